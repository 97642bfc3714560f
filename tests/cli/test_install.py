"""The program outside its checkout, the Python that it is installed with, and `malaria doctor`."""

import json
import os
import platform
import site
import subprocess
import sys
import sysconfig
import tomllib
import venv
import zipfile
from contextlib import suppress
from pathlib import Path
from urllib.error import HTTPError
from urllib.request import urlopen

import pytest
from packaging.requirements import Requirement

import choose_python
from malaria_core.cli.bench.browser import server
from malaria_core.store.database import DATABASE_FILE, Store
from malaria_core.system.paths import APP_ROOT
from tests.support import eventually, malaria

OFFLINE = ("--no-deps", "--no-build-isolation", "--no-index")


def run(*command, **options):
    return subprocess.run(command, check=True, capture_output=True, text=True, **options).stdout


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    run(sys.executable, "-m", "pip", "wheel", *OFFLINE, "-w", folder, APP_ROOT)
    (built,) = folder.glob("*.whl")
    return built


def test_the_wheel_needs_no_file_that_git_ignores(wheel):
    """So an install from git, which builds a wheel from a clone, gives this same wheel."""
    listed = run("git", "ls-files", "--cached", "--others", "--exclude-standard", cwd=APP_ROOT)
    with zipfile.ZipFile(wheel) as archive:
        packed = {name for name in archive.namelist() if ".dist-info/" not in name}
    sources = {name.removeprefix("malaria_core/bundled/") for name in packed}
    assert sources <= set(listed.splitlines())
    assert {
        ".streamlit/config.toml",
        "malaria_core/laboratory/reports/files/paper/fonts/OFL.txt",
    } <= sources


def test_an_install_runs_outside_the_checkout(wheel, tmp_path, film, monkeypatch):
    """The libraries are borrowed from this environment; the program itself is not."""
    monkeypatch.delenv("MALARIA_DATA", raising=False)
    monkeypatch.delenv("PYTHONPATH", raising=False)
    monkeypatch.chdir(tmp_path)
    places = {"base": str(tmp_path / "env"), "platbase": str(tmp_path / "env")}
    venv.create(places["base"])
    scripts = Path(sysconfig.get_path("scripts", "venv", places))
    packages = Path(sysconfig.get_path("purelib", "venv", places))
    (packages / "libraries.pth").write_text("\n".join(site.getsitepackages()))
    run(
        scripts / "python",
        "-m",
        "pip",
        "install",
        "--ignore-installed",
        "--no-compile",
        *OFFLINE,
        wheel,
    )
    where = "from malaria_core.system.paths import APP_ROOT; print(APP_ROOT)"
    assert run(scripts / "python", "-c", where).startswith(str(packages))
    (tmp_path / "a.jpg").write_bytes(film.jpeg())
    summary = json.loads(run(scripts / "malaria", "analyze", "a.jpg", "--json"))["summary"]
    assert summary["parasitized"] + summary["gametocytes"] == 6
    # A Windows console's code page lacks some letters of the comparison.
    windows = os.environ | {"PYTHONIOENCODING": "cp1252"}
    comparison = run(scripts / "malaria", "compare", env=windows, encoding="cp1252")
    assert "one to trust" in comparison
    assert "LeNet-5" in comparison
    # The demo signs reports, so it needs the PDF's template and fonts too.
    with server(tmp_path / "home", "demo", program=[str(scripts / "malaria")]) as address:

        def has_signed_a_report():
            with suppress(HTTPError):
                return urlopen(f"{address}/field/3").read(2) == b"\xff\xd8"

        eventually(has_signed_a_report)


@pytest.mark.parametrize("system", ["linux", "darwin", "win32"])
@pytest.mark.parametrize("version", choose_python.supported_versions())
def test_the_lock_pins_each_dependency_once_within_its_range(system, version):
    computer = {
        "sys_platform": system,
        "python_version": version,
        "python_full_version": f"{version}.0",
    }

    def wanted(lines):
        parsed = map(Requirement, lines)
        return [one for one in parsed if not one.marker or one.marker.evaluate(computer)]

    pins = wanted((APP_ROOT / "requirements.txt").read_text().splitlines())
    project = tomllib.loads((APP_ROOT / "pyproject.toml").read_text())["project"]
    for dependency in wanted(project["dependencies"]):
        ((pinned,),) = (pin.specifier for pin in pins if pin.name == dependency.name)
        assert pinned.version in dependency.specifier, dependency.name


@pytest.mark.parametrize(
    ("system", "machine", "macos", "minor", "reason"),
    [
        ("Linux", "aarch64", "", "14", ""),
        ("Darwin", "arm64", "13.6", "11", ""),
        ("Linux", "x86_64", "", "10", "needs Python 3.11 to 3.14, and this is 3.10"),
        ("Linux", "x86_64", "", "15", "needs Python 3.11 to 3.14, and this is 3.15"),
        ("Darwin", "x86_64", "15.1", "12", "Darwin on x86_64"),
        ("Darwin", "arm64", "12.7", "12", "macOS 13 or later"),
    ],
)
def test_an_unsupported_computer_is_told_why(system, machine, macos, minor, reason, monkeypatch):
    monkeypatch.setattr(platform, "system", lambda: system)
    monkeypatch.setattr(platform, "machine", lambda: machine)
    monkeypatch.setattr(platform, "mac_ver", lambda: (macos, (), machine))
    monkeypatch.setattr(platform, "python_version_tuple", lambda: ("3", minor, "0"))
    obstacle = choose_python.obstacle()
    assert reason in obstacle
    assert bool(obstacle) == bool(reason)


@pytest.mark.skipif(os.name != "posix", reason="make is not used on Windows")
def test_another_python_is_chosen_when_the_usual_one_will_not_do(tmp_path, monkeypatch):
    unsupported = tmp_path / "python3.14"
    unsupported.write_text("#!/bin/sh\nexit 1\n")
    unsupported.chmod(0o755)
    (tmp_path / "python3.12").symlink_to(sys.executable)
    monkeypatch.setattr(sys, "executable", str(unsupported))
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.chdir(tmp_path)
    assert choose_python.choose() == str(tmp_path / "python3.12")
    (tmp_path / ".venv" / "bin").mkdir(parents=True)
    (tmp_path / ".venv" / "bin" / "python").symlink_to(unsupported)
    with pytest.raises(SystemExit, match="Remove it"):
        choose_python.choose()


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
