"""The studies in the store, and their slides."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import lru_cache

from sqlalchemy import Engine, String, cast, exists, func, select
from sqlalchemy.orm import Session

from malaria_core.errors import RuleError
from malaria_core.laboratory.events import Action, storable
from malaria_core.laboratory.settings import settings_revision
from malaria_core.laboratory.specimens.fields import refusals_warning
from malaria_core.laboratory.studies.folders import in_counting_order
from malaria_core.laboratory.studies.slides import Slide, with_hours
from malaria_core.laboratory.worklist import entries
from malaria_core.language import phrase
from malaria_core.store.tables import Event, FieldRow, Specimen, Study
from malaria_core.system.identifiers import identifier_key

SIMULATED = phrase("The picture is simulated.")
IN_ANOTHER_SLIDE = phrase("The same picture is also in another slide.")


def studies(session: Session) -> list[Study]:
    """The newest first, without those that have no slide left."""
    standing = exists().where(Specimen.study_id == Study.id, ~Specimen.void)
    return list(session.scalars(select(Study).where(standing).order_by(Study.id.desc())))


def is_withdrawn(session: Session, study: Study) -> bool:
    """Whether it has slides, and all of them are void."""
    own = select(Specimen.void).where(Specimen.study_id == study.id, ~Specimen.erased)
    return set(session.scalars(own)) == {True}


def find_study(session: Session, name: str) -> Study | None:
    """However its name is typed."""
    key = identifier_key(storable(name))
    return next(
        (
            study
            for study in session.scalars(select(Study)).all()
            if identifier_key(study.name) == key
        ),
        None,
    )


def get_study(session: Session, name: str) -> Study:
    """One that must exist."""
    study = find_study(session, name)
    if study is None:
        raise RuleError(f"No study is called {name}.")
    return study


def slides_of(session: Session, study: Study) -> list[Slide]:
    """In the order of their names, with each patient's code as the manifest gave it.

    A page asks for thousands again after each one's review, so only the changed ones are read.
    """
    warnings = _warnings(session, study)
    settings = settings_revision(session)
    in_study = (Specimen.study_id == study.id) & ~Specimen.erased
    counts = (
        cast(column, String) for column in (Specimen.tally, Specimen.model_tally, Specimen.eyepiece)
    )
    marks = select(Specimen.id, Specimen.revision, Specimen.waiting, *counts).where(in_study)
    keys = {row.id: (*row, settings, *warnings.get(row.id, ())) for row in session.execute(marks)}
    memory = _memory(session.get_bind(), study.id)
    earlier = memory.slides
    slides = {key: earlier[key] for key in keys.values() if key in earlier}
    changed = [specimen_id for specimen_id, key in keys.items() if key not in slides]
    for entry in entries(session, Specimen.id.in_(changed), with_obstacles=False):
        specimen_id = entry.specimen.id
        slides[keys[specimen_id]] = Slide.of(entry, warnings.get(specimen_id, ()), study.name)
    memory.slides = slides
    return with_hours(
        sorted(slides.values(), key=lambda one: in_counting_order(one.described.slide))
    )


@dataclass
class _Memory:
    slides: dict[tuple, Slide] = field(default_factory=dict)
    """By all that each one follows from."""


@lru_cache(maxsize=2)
def _memory(database: Engine, study_id: int) -> _Memory:
    return _Memory()


def slides_analysed(session: Session) -> tuple[int, int]:
    """Of the study that was imported last: how many slides have been begun, and of how many."""
    imports = select(Event.detail).where(Event.action == Action.STUDY_IMPORTED)
    latest = session.scalar(imports.order_by(Event.id.desc()).limit(1))
    if latest is None:
        return 0, 0
    begun = select(func.count(Specimen.id)).join(Study)
    begun = begun.where(Study.name == latest["study"], cast(Specimen.imported, String) != "{}")
    return min(session.scalars(begun).one(), latest["slides"]), latest["slides"]


def warning_lines(of_fields: Mapping[str, int], refused: int) -> list[str]:
    """From how many of a slide's fields have each warning."""
    lines = [phrase(f"{text} Fields: {fields:,}.") for text, fields in of_fields.items()]
    if refused:
        lines.append(refusals_warning(refused))
    return lines


def _warnings(session: Session, study: Study) -> dict[int, list[str]]:
    """For all its slides in three queries, since there may be thousands."""
    own = select(Specimen.id).where(Specimen.study_id == study.id, ~Specimen.void)
    included = FieldRow.specimen_id.in_(own) & ~FieldRow.excluded
    of_fields: dict[int, Counter[str]] = defaultdict(Counter)

    def add(specimen_id: int, texts: Iterable[str], fields: int) -> None:
        of_fields[specimen_id].update(dict.fromkeys(texts, fields))

    alike = (FieldRow.specimen_id, cast(FieldRow.warnings, String), FieldRow.simulated)
    for specimen_id, texts, simulated, fields in session.execute(
        select(*alike, func.count()).where(included).group_by(*alike)
    ):
        add(specimen_id, [*json.loads(texts), *([SIMULATED] if simulated else [])], fields)
    repeated = select(FieldRow.digest).where(included).group_by(FieldRow.digest)
    repeated = repeated.having(func.min(FieldRow.specimen_id) != func.max(FieldRow.specimen_id))
    sharing = select(FieldRow.specimen_id, func.count()).where(FieldRow.digest.in_(repeated))
    for specimen_id, fields in session.execute(
        sharing.where(included).group_by(FieldRow.specimen_id)
    ):
        add(specimen_id, [IN_ANOTHER_SLIDE], fields)
    refusals = select(Event.specimen_id).where(Event.action == Action.PICTURE_REJECTED)
    refused = Counter(session.scalars(refusals.where(Event.specimen_id.in_(own))))
    return {
        specimen_id: warning_lines(of_fields[specimen_id], refused[specimen_id])
        for specimen_id in {*of_fields, *refused}
        if specimen_id is not None
    }
