import os
import uuid
from contextlib import closing

import psycopg
import pytest
from hypothesis import Phase, settings
from sqlalchemy import make_url

from malaria_core.films.thin.model import shipped_model
from malaria_core.learning.simulation.film import Scene, simulate
from malaria_core.store.database import open_store
from malaria_core.system import paths

os.environ.pop("MALARIA_DATABASE_URL", None)  # no test may touch a real store
# Shrinking a failure that involves a store takes minutes, so the first example found is shown.
settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=50,
    phases=[Phase.explicit, Phase.generate],
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def own_home(tmp_path, monkeypatch):
    monkeypatch.setenv("MALARIA_HOME", str(tmp_path / "home"))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))


@pytest.fixture(params=["sqlite", "postgresql"])
def new_database(request):
    """Gives the URL of an empty database each time it is called, or None for SQLite."""
    if request.param == "sqlite":
        yield lambda: None
        return
    if not (server := os.environ.get("MALARIA_TEST_POSTGRESQL")):
        pytest.skip("needs a PostgreSQL server: set MALARIA_TEST_POSTGRESQL (see .ci/run)")
    names = []
    with psycopg.connect(server, autocommit=True) as connection:

        def made():
            names.append(f"test_{uuid.uuid4().hex}")
            connection.execute(f"CREATE DATABASE {names[-1]}")
            return make_url(server).set(database=names[-1]).render_as_string(hide_password=False)

        yield made
        for name in names:
            connection.execute(f"DROP DATABASE {name} WITH (FORCE)")


@pytest.fixture
def store(own_home):
    """On SQLite. Commands that a test runs open the same store."""
    with closing(open_store()) as opened:
        yield opened


@pytest.fixture
def any_store(new_database, monkeypatch):
    """On each engine in turn, for what concerns storage or concurrency."""
    monkeypatch.setenv("MALARIA_DATABASE_URL", new_database() or "")
    with closing(open_store()) as opened:
        yield opened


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


def group_of(item):
    """Tests that share a costly start go to one worker. Any other file is a group of its own."""
    folder, name = item.path.parent.name, item.path.stem
    if folder == "browser":
        at_bench = name in (
            "test_analyse",
            "test_review",
            "test_species",
            "test_result",
            "test_thick",
        )
        return "1 the bench" if at_bench else "0 the other pages"
    return "2 tensorflow" if folder in ("papers", "learning") else f"3 {folder} {name}"


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """The longest groups come first, so that both workers end together."""
    items.sort(key=group_of)
    for item in items:
        item.add_marker(pytest.mark.xdist_group(group_of(item)))
