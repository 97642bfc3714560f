"""A whole store as one ZIP: its database as a SQLite file, its pictures and its own models."""

import shutil
import sqlite3
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from sqlalchemy import select
from sqlalchemy.exc import DatabaseError
from sqlalchemy.orm import Session

from malaria_core.errors import StoreError
from malaria_core.language import phrase
from malaria_core.store import formats
from malaria_core.store.database import DATABASE_FILE, Store
from malaria_core.store.leftovers import digests_in_use, workspace
from malaria_core.store.pictures import Damage
from malaria_core.store.tables import Arrival, Event
from malaria_core.store.verification import (
    RowCheck,
    Verification,
    picture_faults,
    verify,
    verify_database,
)
from malaria_core.system.disk import whole_file
from malaria_core.system.parallel import in_parallel
from malaria_core.system.progress import track

_ATTEMPTS = 3


class _PictureRefusedError(Exception):
    """A waiting picture was refused, and so deleted, just after the database was copied."""


@contextmanager
def _explained(doing: str) -> Iterator[None]:
    try:
        yield
    except (OSError, sqlite3.Error, DatabaseError, zipfile.BadZipFile, zlib.error) as error:
        cause = getattr(error, "strerror", None) or getattr(error, "orig", error)
        raise StoreError(f"{doing} failed: {cause}.") from error


@contextmanager
def new_archive(store: Store, file: Path) -> Iterator[tuple[zipfile.ZipFile, Path]]:
    """A ZIP that appears whole or not at all, and a private folder to work in meanwhile.

    Pictures are compressed already, so nothing is compressed again.
    """
    with _explained(phrase(f"Writing {file}")), workspace(store, file) as folder:
        # Making the folder would put the copy on this disk when a drive is not plugged in.
        if not file.parent.is_dir():
            raise StoreError(
                f"There is no folder {file.parent.absolute()}. Plug the drive in, or make the "
                "folder first."
            )
        if file.exists():
            raise StoreError(f"{file} exists already. Choose a new name.")
        with (
            whole_file(file) as target,
            zipfile.ZipFile(target, "w", strict_timestamps=False) as archive,
        ):
            yield archive, folder


def back_up(store: Store, file: Path, checks: Sequence[RowCheck] = ()) -> Verification:
    """Works while the store is in use. Returns what `restore` will find in the backup."""
    for _ in range(_ATTEMPTS):
        with suppress(_PictureRefusedError), new_archive(store, file) as (archive, folder):
            formats.snapshot(store.engine, folder / DATABASE_FILE)
            with closing(Store(folder)) as copy, copy.read() as session:
                damaged = _add_pictures(store, session, archive)
                checked = verify_database(session, checks)
                checked = checked.with_faults(picture_faults(session, damaged))
            archive.write(folder / DATABASE_FILE, DATABASE_FILE)
            for path in store.models.glob("adapted-*/*"):
                archive.write(path, path.relative_to(store.home))
            return checked
    raise StoreError("Pictures are being refused just now. Back up when their analysis has ended.")


def _add_pictures(store: Store, copy: Session, archive: zipfile.ZipFile) -> dict[str, Damage]:
    """Returns the damaged ones. A changed picture goes in too: it may be all that is left."""
    waiting = set(copy.scalars(select(Arrival.digest)))
    digests = sorted(digests_in_use(copy), key=lambda digest: digest not in waiting)
    pictures = in_parallel(store.pictures.examine, digests)
    damaged = {}
    for digest, picture in zip(track(digests, "Backing up"), pictures, strict=True):
        if picture.content is not None:
            name = store.pictures.path(digest).relative_to(store.home).as_posix()
            archive.writestr(name, picture.content)
        elif digest in waiting:
            with store.read() as live:
                if digest not in digests_in_use(live):
                    raise _PictureRefusedError
        if picture.damage:
            damaged[digest] = picture.damage
    return damaged


def restore(
    file: Path, store: Store, checks: Sequence[RowCheck] = (), *, despite_faults: bool = False
) -> Verification:
    """Into an empty store only, so that no restore can replace newer work."""
    with _explained(phrase("The restore")), workspace(store) as folder, store.write() as session:
        if session.scalar(select(Event.id).limit(1)):
            raise StoreError(
                f"The store in {store.home} is in use. Restore into a new MALARIA_HOME, or an "
                "empty database."
            )
        _unpack(file, folder)
        with closing(Store(folder)) as unpacked, unpacked.engine.connect() as source:
            checked = verify(unpacked, checks=checks)
            if checked.faults and not despite_faults:
                raise StoreError(
                    f"The backup is not whole. Faults: {len(checked.faults)}. {checked.faults[0]} "
                    "To restore all the rest, add --despite-faults."
                )
            for path in [*folder.glob("pictures/*/*"), *folder.glob("models/*/*")]:
                with (
                    path.open("rb") as old,
                    whole_file(store.home / path.relative_to(folder)) as new,
                ):
                    shutil.copyfileobj(old, new)
                path.unlink()
            formats.copy_rows(source, session.connection())
    return checked


def _unpack(file: Path, folder: Path) -> None:
    no_backup = StoreError(f"{file} is cut off, or is no backup of a store.")
    with file.open("rb") as opened:
        if not zipfile.is_zipfile(opened):
            raise no_backup
    with zipfile.ZipFile(file) as archive:
        if DATABASE_FILE not in archive.namelist():
            raise no_backup
        if sum(entry.file_size for entry in archive.filelist) > shutil.disk_usage(folder).free:
            raise StoreError(f"The disk of {folder.parent} has no room for this backup.")
        own = [name for name in archive.namelist() if name.startswith(("pictures/", "models/"))]
        archive.extractall(folder, [DATABASE_FILE, *own])
