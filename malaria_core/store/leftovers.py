"""Files that a crash can leave behind. They hold patients' data, so each can be found again."""

import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout
from sqlalchemy import select, union
from sqlalchemy.orm import Session

from malaria_core.errors import StoreError
from malaria_core.store.database import Store
from malaria_core.store.tables import Arrival, FieldRow, Specimen
from malaria_core.system.disk import private_folder, unfinished_forms, write_whole

_WORKSPACE = "unfinished"
_OLDER_WORKSPACES = ".scratch-*"
_DESTINATION = "destination"


def digests_in_use(session: Session, *, without_specimens: Iterable[int] = ()) -> list[str]:
    """The pictures that a field, or a place in the queue, names."""
    wanted = ~Specimen.erased & Specimen.id.not_in(without_specimens)
    named = (select(table.digest).join(Specimen).where(wanted) for table in (FieldRow, Arrival))
    return sorted(session.scalars(union(*named)))


@contextmanager
def stray_pictures(store: Store) -> Iterator[list[Path]]:
    """The picture files that no row names. No new row can name one until the block ends.

    A picture is written in the transaction that names it, so only the writer's lock can tell a
    stray from a picture on its way in. The long search is done before that lock is taken.
    """
    with store.read() as session:
        suspects = store.pictures.strays(digests_in_use(session))
    if not suspects:
        yield []
        return
    with store.write() as session:
        yield store.pictures.strays(digests_in_use(session), among=suspects)


def copying_lock(store: Store, timeout: float = -1) -> FileLock:
    """Held by a backup, a restore, an export or an erasure, so that these take turns."""
    return FileLock(store.home / "copying.lock", timeout, mode=0o600)


@contextmanager
def workspace(store: Store, destination: Path | None = None) -> Iterator[Path]:
    """A private folder for one copy of the store. It notes where that copy is being written."""
    with copying_lock(store):
        remove(unfinished_copies(store))
        folder = private_folder(store.home / _WORKSPACE)
        try:
            if destination:
                write_whole(folder / _DESTINATION, os.fsencode(destination.absolute()))
            yield folder
        finally:
            remove(unfinished_copies(store))


def unfinished_copies(store: Store) -> list[Path]:
    """What a backup, restore or export has written so far, here and at its destination."""
    note = store.home / _WORKSPACE / _DESTINATION
    elsewhere = unfinished_forms(Path(os.fsdecode(note.read_bytes()))) if note.exists() else []
    return [*elsewhere, *store.home.glob(_WORKSPACE), *store.home.glob(_OLDER_WORKSPACES)]


@contextmanager
def abandoned_copies(store: Store) -> Iterator[list[Path]]:
    """The unfinished copies, unless one is being made now. None starts until the block ends."""
    with ExitStack() as held:
        abandoned = []
        with suppress(Timeout):
            held.enter_context(copying_lock(store, timeout=0))
            abandoned = unfinished_copies(store)
        yield abandoned


def remove(paths: Iterable[Path]) -> None:
    """Delete files and folders, or say which one stays."""
    for path in paths:
        try:
            if path.is_dir():
                shutil.rmtree(path)
            else:
                path.unlink(missing_ok=True)
        except OSError as error:
            raise StoreError(
                f"{path} cannot be removed: {error.strerror}. It may hold patients' data, so "
                "delete it by hand and try again."
            ) from error
