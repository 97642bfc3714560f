"""A laboratory's reviewed specimens as examples: which to fit on, and which to hold out."""

import zlib
from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
from sqlalchemy import ColumnElement, func, select
from sqlalchemy.orm import Session

from malaria_core.errors import RuleError
from malaria_core.films.analysers import ANALYSERS
from malaria_core.films.kind import UNSURE
from malaria_core.films.registry import film_kind, parasite_verdicts
from malaria_core.laboratory.review.picking import cell_at
from malaria_core.laboratory.specimens.fields import cell_rows_of, cells_of
from malaria_core.learning.training.cell_data import STORED_SIZE, Example, kind_of
from malaria_core.records import Appearance, circle
from malaria_core.store.database import Store
from malaria_core.store.tables import Audit, AuditMark, CellRow, FieldRow, Specimen

FEWEST_TO_FIT = 10
FEWEST_HELD_OUT = 5
"""Both are numbers of confirmed parasites."""
HELD_OUT_SHARE = 0.25
MOST_FIELDS = 300
"""On each side. It keeps time and memory the same however large the store grows."""
_CIRCLE = circle(24) / 2


@dataclass(frozen=True)
class Reviewed:
    """One field's cells as examples."""

    examples: list[Example]
    """Those of the `cleared` groups were never looked at by a person."""
    outlined: np.ndarray
    """False for a cell that a person added, where the finder saw none."""


class SpecimenSplit(NamedTuple):
    """The ids of the specimens on each side."""

    fitted: list[int]
    held_out: list[int]


@dataclass
class _Patient:
    specimens: list[int]
    parasites: int


class _LabelledCell(NamedTuple):
    source: Literal["laboratory", "cleared"]
    label: str
    centre: tuple[int, int]
    outline: np.ndarray


def split_specimens(
    session: Session, fitted_before: Collection[int], film: str = "thin"
) -> SpecimenSplit:
    """No patient is on both sides, now or by an earlier fitting. Raises RuleError for too few."""
    patients = _reviewed_patients(session, film)
    total = sum(patient.parasites for patient in patients)
    unseen = [one for one in patients if set(one.specimens).isdisjoint(fitted_before)]
    # Shuffled, but in an order that later specimens do not disturb.
    unseen.sort(key=lambda patient: zlib.crc32(str(patient.specimens[0]).encode()))
    chosen = [one for one in unseen[:: round(1 / HELD_OUT_SHARE)] if not one.parasites]
    held = 0
    for patient in unseen:
        wanted = patient.parasites and held < max(FEWEST_HELD_OUT, HELD_OUT_SHARE * total)
        if wanted and total - held - patient.parasites >= FEWEST_TO_FIT:
            chosen.append(patient)
            held += patient.parasites
    if held < FEWEST_HELD_OUT:
        raise RuleError(
            f"Adapting needs {FEWEST_TO_FIT} confirmed parasites to learn from, and "
            f"{FEWEST_HELD_OUT} from other patients that no model has learnt from. The fully "
            f"reviewed specimens hold {total}. Patients with any: "
            f"{sum(patient.parasites > 0 for patient in patients)}. "
            f"This counts {film} films only."
        )
    everyone = {number for patient in patients for number in patient.specimens}
    held_out = {number for patient in chosen for number in patient.specimens}
    return SpecimenSplit(sorted(everyone - held_out), sorted(held_out))


def _usable(film: str) -> ColumnElement[bool]:
    return ~FieldRow.excluded & (FieldRow.film == film)


def _reviewed_patients(session: Session, film: str) -> list[_Patient]:
    """A specimen without a patient counts as a patient of its own."""
    counts = (
        select(CellRow.specimen_id, func.count())
        .join(FieldRow)
        .where(CellRow.verdict.in_(parasite_verdicts()), CellRow.best_id.is_(None), _usable(film))
        .group_by(CellRow.specimen_id)
    )
    confirmed = dict(session.execute(counts).all())
    patients: defaultdict[str | int, _Patient] = defaultdict(lambda: _Patient([], 0))
    for specimen in session.scalars(select(Specimen).where(~Specimen.void).order_by(Specimen.id)):
        if film in specimen.tally and not specimen.tally[film]["undecided"]:
            patient = patients[specimen.patient_key or specimen.id]
            patient.specimens.append(specimen.id)
            patient.parasites += confirmed.get(specimen.id, 0)
    return list(patients.values())


def most_informative_fields(
    session: Session, specimens: list[int], film: str = "thin"
) -> list[FieldRow]:
    """First those with a missed parasite, then those with any parasite, then the latest."""
    parasite = select(CellRow.field_id).where(CellRow.verdict.in_(parasite_verdicts()))
    order = (
        FieldRow.id.in_(parasite.where(CellRow.flag.is_(None))),
        FieldRow.id.in_(parasite),
        FieldRow.id,
    )
    included = select(FieldRow).where(FieldRow.specimen_id.in_(specimens), _usable(film))
    return list(
        session.scalars(included.order_by(*(key.desc() for key in order)).limit(MOST_FIELDS))
    )


def reviewed(store: Store, field: FieldRow, cell_px: float) -> Reviewed:
    """Cut a stored field's cells again. One that another picture shows better is left to that."""
    with store.read() as session:
        rows = [row for row in cell_rows_of(session, field) if row.best_id is None]
        found = list(_found_cells(session, field, rows))
    cells = [*found, *_added_cells(field, rows)]
    if not cells:
        return Reviewed([], np.zeros(0, bool))
    crops = ANALYSERS[field.film].cut_again(
        store.pictures.original(field.digest),
        Appearance(field.diameter, tuple(field.stain)),
        np.array([cell.centre for cell in cells]),
        np.array([cell.outline for cell in cells]),
        cell_px,
        STORED_SIZE,
    )
    examples = [
        Example(f"{cell.source}/{kind_of(cell.label)}", crop, cell.label, max(field.stain))
        for cell, crop in zip(cells, crops, strict=True)
    ]
    return Reviewed(examples, np.arange(len(cells)) < len(found))


def _found_cells(session: Session, field: FieldRow, rows: list[CellRow]) -> Iterator[_LabelledCell]:
    audits = session.scalars(select(Audit).where(Audit.field_id == field.id))
    cells = cells_of(session, field)
    verdicts = {one.number: one.verdict for one in audits if one.verdict not in parasite_verdicts()}
    # An auditor's parasite is only a suspicion, until a supervisor has ruled on it.
    marks = session.scalars(select(AuditMark).join(Audit).where(Audit.field_id == field.id))
    for mark in marks:
        verdicts[cell_at(cells, mark.x, mark.y, field.diameter)] = mark.ruling or UNSURE
    verdicts |= {row.number: row.verdict for row in rows if row.verdict}
    for number, cell in enumerate(cells):
        if cell.duplicate:
            continue
        verdict = verdicts.get(number)
        if label := film_kind(field.film).label_of_verdict.get(verdict or ""):
            yield _LabelledCell("laboratory", label, (cell.x, cell.y), cell.outline)
        elif not verdict and not cell.prediction.review:
            yield _LabelledCell("cleared", cell.prediction.label, (cell.x, cell.y), cell.outline)


def _added_cells(field: FieldRow, rows: list[CellRow]) -> Iterator[_LabelledCell]:
    """They have no outline, so each is given a circle of the field's usual size."""
    for row in rows:
        if row.number is None and (
            label := film_kind(field.film).label_of_verdict.get(row.verdict or "")
        ):
            centre = (row.x, row.y)
            yield _LabelledCell("laboratory", label, centre, field.diameter * _CIRCLE + centre)
