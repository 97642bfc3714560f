"""Entering a study's slides in the store, and checking them against those that it has already."""

import hashlib
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from sqlalchemy import select
from sqlalchemy.orm import Session, undefer

from malaria_core.errors import PictureError, RuleError
from malaria_core.files import PictureFile
from malaria_core.laboratory.events import (
    Action,
    log_event,
    require_supervisor,
    required,
    storable,
    tidy,
)
from malaria_core.laboratory.specimens.description import description_of
from malaria_core.laboratory.specimens.registration import (
    file_under,
    log_correction,
    within_study,
    write_voiding,
)
from malaria_core.laboratory.specimens.revisions import revise
from malaria_core.laboratory.studies.manifest import Fault, StudyError
from malaria_core.laboratory.studies.plans import Plan
from malaria_core.laboratory.studies.stored import find_study, get_study, is_withdrawn
from malaria_core.language import phrase
from malaria_core.store.database import Store
from malaria_core.store.tables import Specimen, Study, User, now
from malaria_core.system.identifiers import identifier_key

_LONGEST_NAME = 40
_SLIDES_AT_ONCE = 25
"""In one transaction, for which every other writer waits."""
_FINGERPRINTED_BYTES = 2**18


def name_within(folder: Path, file: PictureFile) -> str:
    """The same wherever the study's folder is moved to."""
    return storable(Path(file.name).relative_to(folder).as_posix())


def fingerprint(file: PictureFile) -> str:
    """Enough to tell a file from another of the same name. Empty if it cannot be read."""
    with suppress(PictureError), (file.container or file).open() as stream:
        return hashlib.sha256(stream.read(_FINGERPRINTED_BYTES)).hexdigest()[:16]
    return ""


def stored_slides(session: Session, study: Study | None) -> dict[str, Specimen]:
    """By the key of each one's name."""
    if study is None:
        return {}
    own = select(Specimen).where(Specimen.study_id == study.id, ~Specimen.erased)
    found = session.scalars(own.options(undefer(Specimen.imported)))
    return {identifier_key(specimen.slide): specimen for specimen in found}


def check_against_store(session: Session, plan: Plan, name: str, reason: str = "") -> str:
    """Returns the study's name as it is, or will be, stored. Raises StudyError.

    What a stored slide lacks may be filled in. Any other change needs a `reason`.
    """
    name = required(name, "the study's name", _LONGEST_NAME)
    if "/" in name or not identifier_key(name):
        raise RuleError("A study's name needs letters or digits, and cannot hold a slash.")
    study = find_study(session, name)
    if study and is_withdrawn(session, study):
        raise RuleError(f"The study {study.name} was withdrawn. Give this one another name.")
    name = study.name if study else name
    stored = stored_slides(session, study)
    alike = Specimen.accession_key.startswith(identifier_key(f"{name}/"), autoescape=True)
    taken = set(session.scalars(select(Specimen.accession_key).where(alike)))
    faults = []
    for slide, described in plan.described.items():
        if specimen := stored.get(identifier_key(slide)):
            texts = _conflicts(plan, name, slide, specimen, reason)
            faults += [Fault(described.row, text) for text in texts]
        elif identifier_key(within_study(name, slide)) in taken:
            text = phrase(f"Another specimen has the accession number {within_study(name, slide)}.")
            faults.append(Fault(described.row, text))
    if faults:
        raise StudyError(faults)
    return name


def _conflicts(plan: Plan, name: str, slide: str, specimen: Specimen, reason: str) -> Iterator[str]:
    if not _is_same_folder(plan, slide, specimen):
        yield phrase(
            f"The study has a slide {slide} already, with other pictures. If this is another "
            "study, give it another name."
        )
    changes = _changes(plan, name, slide, specimen)
    before = description_of(specimen)
    if changes and specimen.locked:
        yield phrase(
            f"Slide {slide} is signed, and the manifest now says otherwise. Amend it first."
        )
    elif any(before[column] not in (None, "") for column in changes) and not reason.strip():
        yield phrase(
            f"The manifest differs from what is stored for slide {slide}. To correct the store, "
            "give a reason (--correct)."
        )


def _is_same_folder(plan: Plan, slide: str, specimen: Specimen) -> bool:
    """One file is compared, since reading every one again would make resuming slow."""
    known = {name: mark for name, mark in specimen.imported.items() if mark}
    for file in plan.folder.slides[slide]:
        if mark := known.get(name_within(plan.folder.path, file)):
            return mark == fingerprint(file)
    return not known


def _changes(plan: Plan, name: str, slide: str, specimen: Specimen) -> dict[str, Any]:
    """What the manifest leaves empty stays as it is."""
    described = plan.described[slide]
    columns = ("arm", "hours", "taken_at", "red_cells_per_ul", "white_cells_per_ul")
    given = {column: getattr(described, column) for column in columns}
    if identifier_key(patient := within_study(name, described.patient)) != specimen.patient_key:
        given["patient"] = patient
    return {
        column: value
        for column, value in given.items()
        if value not in (None, "") and value != getattr(specimen, column) and not specimen.void
    }


def enrol(store: Store, user: str, plan: Plan, name: str, reason: str = "") -> Study:
    """Make the study and its slides, or bring them up to date. A fault stores nothing."""
    reason = tidy(reason, "the reason")
    with store.read() as session:
        name = check_against_store(session, plan, name, reason)
    with store.write() as session:
        study = find_study(session, name) or Study(name=name)
        session.add(study)
        session.flush()
        log_event(session, user, Action.STUDY_IMPORTED, study=name, slides=len(plan.described))
        ids = {key: specimen.id for key, specimen in stored_slides(session, study).items()}
    slides = list(plan.described)
    for start in range(0, len(slides), _SLIDES_AT_ONCE):
        with store.write() as session:
            for slide in slides[start : start + _SLIDES_AT_ONCE]:
                if known := ids.get(identifier_key(slide)):
                    _update(
                        session, user, plan, study, slide, session.get_one(Specimen, known), reason
                    )
                else:
                    _add(session, user, plan, study, slide)
    return study


def _add(session: Session, user: str, plan: Plan, study: Study, slide: str) -> None:
    specimen = Specimen(
        accession=within_study(study.name, slide),
        patient="",
        study_id=study.id,
        slide=slide,
        taken_at=now(),
        undated=True,
    )
    _apply(session, specimen, _changes(plan, study.name, slide, specimen))
    session.add(specimen)
    session.flush()
    revise(session, specimen, user, Action.REGISTERED)


def _update(
    session: Session,
    user: str,
    plan: Plan,
    study: Study,
    slide: str,
    specimen: Specimen,
    reason: str,
) -> None:
    changes = _changes(plan, study.name, slide, specimen)
    if changes and not specimen.locked:
        before = description_of(specimen)
        _apply(session, specimen, changes)
        log_correction(session, specimen, user, reason, before)


def _apply(session: Session, specimen: Specimen, changes: dict[str, Any]) -> None:
    for column, value in changes.items():
        if column == "patient":
            file_under(session, specimen, value)
        else:
            setattr(specimen, column, value)
    specimen.undated &= "taken_at" not in changes


def withdraw_study(store: Store, user: User, name: str, reason: str) -> None:
    """Void every slide, as for a study that was imported by mistake."""
    require_supervisor(user)
    with store.write() as session:
        for specimen in stored_slides(session, get_study(session, name)).values():
            if not specimen.void:
                write_voiding(session, user, specimen, reason)
