import os

import pytest
from hypothesis import settings

from malaria_core import paths
from malaria_core.inference.model import shipped_model
from malaria_core.simulation.film import Scene, simulate
from malaria_core.store.database import Store

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=50)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def own_home(tmp_path, monkeypatch):
    monkeypatch.setenv("MALARIA_HOME", str(tmp_path / "home"))


@pytest.fixture
def store(tmp_path):
    opened = Store(tmp_path / "home")
    yield opened
    opened.close()


@pytest.fixture(scope="session")
def model():
    return shipped_model()


@pytest.fixture(scope="session")
def film():
    objects = {"ring": 3, "trophozoite": 1, "schizont": 1, "gametocyte": 1, "leukocyte": 1}
    return simulate(Scene(960, 720, 64, objects=objects, dirt=0), seed=1)


@pytest.fixture(scope="session")
def data():
    if not os.environ.get("MALARIA_DATA"):
        pytest.skip("needs the labelled data: set MALARIA_DATA (see data/README.md)")
    return paths.labelled_data()
