"""The program outside its checkout, and `malaria doctor`."""

import json
import os
import site
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path
from urllib.request import urlopen

import pytest

from malaria_core.cli.bench.browser import server
from malaria_core.store.database import DATABASE_FILE, Store
from malaria_core.system.paths import APP_ROOT
from tests.support import malaria


def run(*command, **options):
    return subprocess.run(command, check=True, capture_output=True, text=True, **options).stdout


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_install_runs_outside_the_checkout(source, tmp_path, film, monkeypatch):
    """The libraries are borrowed from this environment; the program itself is not."""
    monkeypatch.delenv("MALARIA_DATA", raising=False)
    places = {"base": str(tmp_path / "env"), "platbase": str(tmp_path / "env")}
    venv.create(places["base"])
    scripts, packages = (
        Path(sysconfig.get_path(n, "venv", places)) for n in ("scripts", "purelib")
    )
    (packages / "libraries.pth").write_text("\n".join(site.getsitepackages()))
    pip, quietly = (
        (scripts / "python", "-m", "pip"),
        ("--no-deps", "--no-build-isolation", "--no-index"),
    )
    if source == "wheel":
        run(sys.executable, "-m", "pip", "wheel", *quietly, "-w", tmp_path, APP_ROOT)
    wanted = next(tmp_path.glob("*.whl"), f"git+{APP_ROOT.as_uri()}")
    run(*pip, "install", "--ignore-installed", *quietly, wanted, cwd=tmp_path)
    where = "from malaria_core.paths import APP_ROOT; print(APP_ROOT)"
    assert run(scripts / "python", "-c", where, cwd=tmp_path).startswith(str(packages))
    (tmp_path / "a.jpg").write_bytes(film.jpeg())
    summary = json.loads(run(scripts / "malaria", "analyze", "a.jpg", "--json", cwd=tmp_path))[
        "summary"
    ]
    assert summary["parasitized"] + summary["gametocytes"] == 6
    assert "one to trust" in run(scripts / "malaria", "compare", cwd=tmp_path)
    assert (packages / "malaria_core" / "bundled" / ".streamlit" / "config.toml").exists()
    monkeypatch.chdir(tmp_path)
    with server(tmp_path / "home", "demo", program=[str(scripts / "malaria")]) as address:
        assert urlopen(f"{address}/field/1").read(2) == b"\xff\xd8"


def findings():
    done = malaria("doctor", "--json")
    return done.returncode, {one["subject"]: one for one in json.loads(done.stdout)["findings"]}


def test_doctor_reports_a_sound_install_and_changes_nothing(tmp_path, model):
    status, found = findings()
    assert (status, (tmp_path / "home").exists()) == (0, False)
    assert model.card.identity in found["Model"]["state"]
    assert "streamlit 1." in found["Libraries"]["state"]
    assert "the models run through" in found["GPU"]["state"]


def test_doctor_says_how_to_fix_a_store(store):
    with store.engine.begin() as connection:
        connection.exec_driver_sql("UPDATE alembic_version SET version_num = '9999'")
    (store.models / "adapted-1").mkdir(parents=True)
    status, found = findings()
    assert status == 1
    assert "Update the program" in found["Database"]["remedy"]
    assert "--roll-back" in found["Model"]["remedy"]


def test_doctor_finds_a_damaged_and_open_database(tmp_path):
    Store(tmp_path / "home").close()
    (tmp_path / "home" / DATABASE_FILE).write_bytes(b"damaged" * 999)
    (tmp_path / "home" / DATABASE_FILE).chmod(0o644)
    _, found = findings()
    assert found["Database"]["remedy"] == "Restore a backup."
    assert ("Privacy" in found) == (os.name == "posix")


def test_doctor_names_a_wrong_database_url_without_its_password(monkeypatch):
    monkeypatch.setenv("MALARIA_DATABASE_URL", "mysql://user:secret@localhost/name")
    status, found = findings()
    assert (status, "postgresql://" in found["Store"]["remedy"]) == (1, True)
    assert "secret" not in str(found)


def test_output_survives_a_windows_code_page(monkeypatch):
    monkeypatch.setenv("PYTHONIOENCODING", "cp1252")
    done = subprocess.run([sys.executable, "-m", "malaria_core", "compare"], capture_output=True)
    assert (done.returncode, b"LeNet-5" in done.stdout) == (0, True)
