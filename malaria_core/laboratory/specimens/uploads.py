"""Files that a browser sends one at a time, for the specimen that was on its screen."""

import mimetypes
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath

import numpy as np

from malaria_core.errors import RuleError
from malaria_core.files import PictureFile, first_few, gather_uploads, separate_subfolders
from malaria_core.imaging.drawing import jpeg
from malaria_core.laboratory.specimens.intake import log_rejection, submit
from malaria_core.laboratory.specimens.registration import register_unlabelled
from malaria_core.laboratory.specimens.revisions import Seen, get_specimen, of_same_patient
from malaria_core.records import Rejection
from malaria_core.store.database import Store


class SubfoldersError(RuleError):
    """The pictures lie in several subfolders, and nobody has said that they are one specimen."""


@dataclass(frozen=True)
class Receipt:
    """What became of one file."""

    seen: Seen | None
    """The batch's specimen, for its next file. None until a picture has started one."""
    accession: str
    pictures: int
    """How many were taken for analysis."""
    skipped: list[Rejection]


def check_layout(paths: Iterable[str]) -> None:
    """Refuse a folder that divides its pictures among subfolders, before any is sent.

    Only the paths are known yet, so a file of an unknown type is taken for a picture.
    """
    any_picture = jpeg(np.zeros((8, 8, 3), np.uint8))

    def stand_in(path: str) -> PictureFile:
        if PurePosixPath(path).suffix.lower() == ".zip":
            return PictureFile(f"{path}/picture", any_picture)
        return PictureFile(path, b"" if mimetypes.guess_type(path)[0] else any_picture)

    _require_one_folder(gather_uploads(map(stand_in, paths)).pictures)


def receive(
    store: Store,
    user: str,
    seen: Seen | None,
    file: PictureFile,
    *,
    one_specimen: bool = False,
    film: str | None = None,
) -> Receipt:
    """Submit a file's pictures. Without a specimen, they start one.

    `one_specimen` says that a person has vouched for an archive with several subfolders.
    """
    found = gather_uploads([file])
    if not one_specimen:
        _require_one_folder(found.pictures)
    if not found.pictures:
        return Receipt(seen, "", 0, found.skipped)
    specimen_id = seen.specimen_id if seen else register_unlabelled(store, user)
    with store.read() as session:
        specimen = get_specimen(session, specimen_id)
    seen = seen or Seen.of(specimen)
    submitted = submit(store, user, seen, found.pictures, film)
    refused = [one for one in submitted if isinstance(one, Rejection)]
    return Receipt(seen, specimen.accession, len(submitted) - len(refused), found.skipped + refused)


def log_missing(store: Store, user: str, seen: Seen, missing: Iterable[Rejection]) -> None:
    """Note on the specimen the files that were meant for it and never arrived."""
    with store.write() as session:
        specimen = of_same_patient(session, seen)
        for rejection in missing:
            log_rejection(session, user, specimen.id, rejection)


def _require_one_folder(pictures: Sequence[PictureFile]) -> None:
    if subfolders := separate_subfolders(pictures):
        named = first_few(subfolders)
        raise SubfoldersError(
            f"The pictures lie in {len(subfolders)} subfolders "
            f"({named}), so they may be of several "
            "patients. Add each subfolder to its own specimen."
        )
