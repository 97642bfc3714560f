"""A whole store as one ZIP: its database as a SQLite file, its pictures and its own models."""

import shutil
import sqlite3
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from sqlalchemy import select
from sqlalchemy.exc import DatabaseError

from malaria_core.errors import StoreError
from malaria_core.store import formats
from malaria_core.store.database import DATABASE_FILE, Store
from malaria_core.store.tables import Event
from malaria_core.store.verification import Verification, digests_in_use, verify
from malaria_core.system.disk import whole_file
from malaria_core.system.progress import track

SCRATCH = ".scratch-"


@contextmanager
def _scratch(store: Store, doing: str) -> Iterator[Path]:
    """Within the store's folder, which is private, and on the disk that has its files."""
    try:
        with tempfile.TemporaryDirectory(prefix=SCRATCH, dir=store.home) as folder:
            yield Path(folder)
    except (OSError, sqlite3.Error, DatabaseError, zipfile.BadZipFile, zlib.error) as error:
        raise StoreError(f"The {doing} failed: {getattr(error, 'orig', error)}.") from error


@contextmanager
def new_archive(file: Path) -> Iterator[zipfile.ZipFile]:
    """Pictures are compressed already, so nothing is compressed again."""
    if file.exists():
        raise StoreError(f"{file} exists already. Choose a new name.")
    try:
        with (
            whole_file(file) as target,
            zipfile.ZipFile(target, "w", strict_timestamps=False) as archive,
        ):
            yield archive
    except OSError as error:
        raise StoreError(f"{file} cannot be written: {error.strerror}.") from error


def back_up(store: Store, file: Path) -> list[str]:
    """Works while the store is in use. Returns the pictures that were missing from it."""
    with _scratch(store, "backup") as scratch, new_archive(file) as archive:
        formats.snapshot(store.engine, scratch / DATABASE_FILE)
        with closing(Store(scratch)) as copy, copy.read() as session:
            pictures = [store.pictures.path(digest) for digest in digests_in_use(session)]
        archive.write(scratch / DATABASE_FILE, DATABASE_FILE)
        files = [*filter(Path.exists, pictures), *store.models.glob("adapted-*/*")]
        for path in track(files, "Backing up"):
            archive.write(path, path.relative_to(store.home))
    return [path.name for path in pictures if not path.exists()]


def restore(file: Path, store: Store, *, despite_faults: bool = False) -> Verification:
    """Into an empty store only, so that no restore can replace newer work."""
    with _scratch(store, "restore") as scratch, store.write() as session:
        if session.scalar(select(Event.id).limit(1)):
            raise StoreError(
                f"The store in {store.home} is in use. Restore into a new MALARIA_HOME, or an "
                "empty database."
            )
        with zipfile.ZipFile(file) as archive:
            if DATABASE_FILE not in archive.namelist():
                raise StoreError(f"{file} is cut off, or is no backup of a store.")
            if sum(entry.file_size for entry in archive.filelist) > shutil.disk_usage(scratch).free:
                raise StoreError(f"The disk of {store.home} has no room for this backup.")
            archive.extractall(scratch)
        with closing(Store(scratch)) as unpacked, unpacked.engine.connect() as source:
            checked = verify(unpacked)
            if checked.faults and not despite_faults:
                raise StoreError(f"The backup is not whole. {checked.faults[0]}")
            for path in [*scratch.glob("pictures/*/*"), *scratch.glob("models/*/*")]:
                with (
                    path.open("rb") as old,
                    whole_file(store.home / path.relative_to(scratch)) as new,
                ):
                    shutil.copyfileobj(old, new)
                path.unlink()
            formats.copy_rows(source, session.connection())
    return checked
