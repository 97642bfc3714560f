"""What is installed, what is wrong with it, and how to put that right. It changes nothing."""

import os
import platform
import shutil
from collections.abc import Iterator
from importlib import metadata
from typing import NamedTuple

from sqlalchemy.exc import DatabaseError

from malaria_core.errors import MalariaError
from malaria_core.system import paths

PROGRAM = "malaria-smear-review"
LITTLE_ROOM = 10**9
_REINSTALL = "Install the program again."


class Finding(NamedTuple):
    """One line of the report."""

    subject: str
    state: str
    remedy: str = ""
    """Empty when nothing is wrong."""


def checkup() -> Iterator[Finding]:
    """Look at the program, its libraries, the GPU, the models and the store."""
    yield Finding("Program", metadata.version(PROGRAM))
    yield Finding("Python", f"{platform.python_version()} on {platform.platform(terse=True)}")
    for subject, check in (
        ("Libraries", _libraries),
        ("GPU", _gpu),
        ("Models", _models),
        ("Store", _store),
    ):
        try:
            yield from check()
        except (ImportError, MalariaError) as error:
            yield Finding(subject, "cannot be used", f"{error}")
    data = paths.data_folder() if paths.has_labelled_data() else "none; only training needs them"
    yield Finding("Labelled data", str(data))


def _libraries() -> Iterator[Finding]:
    from packaging.requirements import Requirement

    versions = []
    for wanted in map(Requirement, metadata.requires(PROGRAM) or ()):
        if wanted.marker is None:
            found = next((one.version for one in metadata.distributions(name=wanted.name)), None)
            if found and wanted.specifier.contains(found, prereleases=True):
                versions.append(f"{wanted.name} {found}")
            else:
                yield Finding(wanted.name, found or "missing", f'Run: pip install "{wanted}"')
    yield Finding("Libraries", ", ".join(versions))


def _gpu() -> Iterator[Finding]:
    from malaria_core.inference.runtimes import best_runtime, cuda_devices, tensorflow_has_gpu

    devices = cuda_devices()
    runtime = best_runtime()
    unused = devices and not tensorflow_has_gpu() and not os.environ.get("MALARIA_RUNTIME")
    yield Finding(
        "GPU",
        f"{devices or 'none'} found; the models run through {runtime.name}",
        "TensorFlow cannot use it. Install the gpu extra." if unused else "",
    )


def _models() -> Iterator[Finding]:
    from malaria_core.films.analysers import ANALYSERS

    shipped = (paths.SHIPPED_MODEL, paths.SHIPPED_THICK_MODEL)
    for folder in (*shipped, *sorted((paths.home() / "models").glob("adapted-*"))):
        film = "thick" if "thick" in folder.name.split("-") else "thin"
        subject = "Model" if film == "thin" else "Model for thick films"
        try:
            card = ANALYSERS[film].load_model(folder).card
            for name in card.sha256:
                card.checked_file(folder, name)
            yield Finding(subject, f"{card.identity}: its files match its card")
        except MalariaError as error:
            own = f"Restore a backup, or run: malaria adapt --film {film} --roll-back --reason TEXT"
            yield Finding(subject, str(error), _REINSTALL if folder in shipped else own)


def _store() -> Iterator[Finding]:
    from malaria_core.store import engines, formats
    from malaria_core.store.database import DATABASE_FILE

    home = paths.home().absolute()
    url = paths.database_url()
    nearest = next((folder for folder in (home, *home.parents) if folder.exists()), None)
    if nearest is None:
        yield Finding("Store folder", str(home), "Plug its drive in, or change MALARIA_HOME.")
        return
    writable = nearest.is_dir() and os.access(nearest, os.W_OK)
    free = shutil.disk_usage(nearest).free
    yield Finding(
        "Store folder", str(home), "" if writable else "Set MALARIA_HOME to a folder of yours."
    )
    yield Finding("Free disk", f"{free / 1e9:.1f} GB", "Make room." if free < LITTLE_ROOM else "")
    if not url and not (home / DATABASE_FILE).exists():
        yield Finding("Database", "not made yet; `malaria serve` makes it")
        return
    if os.name == "posix" and not url and (home / DATABASE_FILE).stat().st_mode & 0o077:
        yield Finding("Privacy", "others can read the database", f'Run: chmod -R go= "{home}"')
    engine = engines.postgresql_engine(url) if url else engines.sqlite_engine(home / DATABASE_FILE)
    try:
        with engine.connect() as connection:
            found = formats.format_of(connection)
    except DatabaseError as error:
        remedy = "Check MALARIA_DATABASE_URL and the server." if url else "Restore a backup."
        yield Finding("Database", " ".join(str(error.orig).split()), remedy)
        return
    finally:
        engine.dispose()
    known = formats.known_formats()
    due = "; it is brought up to date when next opened" if found in (None, *known[1:]) else ""
    newer = "" if found in (None, *known) else "It is from a newer version. Update the program."
    yield Finding("Database", f"{engine.dialect.name}, format {found or 'none'}{due}", newer)
