"""A laboratory's reviewed specimens as examples: which to fit on, and which to hold out."""

import zlib
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
from sqlalchemy import func, select
from sqlalchemy.orm import Session

from malaria_core.errors import RuleError
from malaria_core.films.thin.cutting import cut_again
from malaria_core.films.thin.labels import STAGES
from malaria_core.films.thin.verdicts import MODEL_LABEL_OF
from malaria_core.laboratory.specimens.fields import cell_rows_of, cells_of
from malaria_core.learning.training.cell_data import STORED_SIZE, Example, kind_of
from malaria_core.records import Appearance
from malaria_core.store.database import Store
from malaria_core.store.tables import Audit, CellRow, FieldRow, Specimen

FEWEST_TO_FIT, FEWEST_HELD_OUT = 10, 5
"""Confirmed parasites."""
HELD_OUT_SHARE = 0.25
MOST_FIELDS = 300
"""On each side. It keeps time and memory the same however large the store grows."""
_CIRCLE = np.exp(np.linspace(0, 2j * np.pi, 24, endpoint=False)).view(float).reshape(-1, 2) / 2


@dataclass(frozen=True)
class Reviewed:
    examples: list[Example]
    """One field's cells. Those of the `cleared` groups were never looked at by a person."""
    outlined: np.ndarray
    """False for a cell that a person added, where the finder saw none."""


def split_specimens(
    session: Session, fitted_before: Collection[int]
) -> tuple[list[int], list[int]]:
    """To fit on, and to hold out. No patient is on both sides, now or by an earlier fitting."""
    confirmed = dict(
        session.execute(
            select(CellRow.specimen_id, func.count())
            .join(FieldRow)
            .where(CellRow.verdict.in_(STAGES), ~FieldRow.excluded)
            .group_by(CellRow.specimen_id)
        ).all()
    )  # fmt: skip
    patients: dict[str, list[int]] = {}
    parasites: Counter[str] = Counter()
    for specimen in session.scalars(select(Specimen).where(~Specimen.void).order_by(Specimen.id)):
        if "thin" in specimen.tally and not specimen.tally["thin"]["undecided"]:
            patient = specimen.patient or f"specimen {specimen.id}"
            patients.setdefault(patient, []).append(specimen.id)
            parasites[patient] += confirmed.get(specimen.id, 0)
    unseen = [name for name, ids in patients.items() if not set(ids) & set(fitted_before)]
    unseen.sort(key=lambda name: zlib.crc32(str(patients[name][0]).encode()))
    total, held = parasites.total(), 0
    chosen = {name for name in unseen[:: round(1 / HELD_OUT_SHARE)] if not parasites[name]}
    for name in filter(parasites.get, unseen):
        wanted = held < max(FEWEST_HELD_OUT, HELD_OUT_SHARE * total)
        if wanted and total - held - parasites[name] >= FEWEST_TO_FIT:
            chosen.add(name)
            held += parasites[name]
    if held < FEWEST_HELD_OUT:
        raise RuleError(
            f"Adapting needs {FEWEST_TO_FIT} confirmed parasites to learn from, and "
            f"{FEWEST_HELD_OUT} from other patients that no model has learnt from. The fully "
            f"reviewed specimens hold {total}. Patients with any: {len(+parasites)}."
        )
    fitted, held_out = (
        [number for name, ids in patients.items() if (name in chosen) == side for number in ids]
        for side in (False, True)
    )
    return fitted, held_out


def telling_fields(session: Session, specimens: list[int]) -> list[FieldRow]:
    """First those with a missed parasite, then those with any parasite, then the latest."""
    parasite = select(CellRow.field_id).where(CellRow.verdict.in_(STAGES))
    order = (
        FieldRow.id.in_(parasite.where(CellRow.flag.is_(None))),
        FieldRow.id.in_(parasite),
        FieldRow.id,
    )
    included = select(FieldRow).where(FieldRow.specimen_id.in_(specimens), ~FieldRow.excluded)
    return list(
        session.scalars(included.order_by(*(key.desc() for key in order)).limit(MOST_FIELDS))
    )


def reviewed(store: Store, field: FieldRow, cell_px: float) -> Reviewed:
    with store.read() as session:
        cells, rows = cells_of(session, field), cell_rows_of(session, field)
        audits = session.scalars(select(Audit).where(Audit.field_id == field.id)).all()
    # An audit's parasite is only a suspicion, until a supervisor's verdict gives it a row.
    verdicts = {one.number: one.verdict for one in audits if one.verdict not in STAGES}
    verdicts |= {row.number: row.verdict for row in rows if row.verdict}
    taken = []
    for number, cell in enumerate(cells):
        said = verdicts.get(number)
        if label := MODEL_LABEL_OF.get(said or ""):
            taken.append(("laboratory", label, (cell.x, cell.y), cell.outline))
        elif not (said or cell.prediction.review or cell.duplicate):
            taken.append(("cleared", cell.prediction.label, (cell.x, cell.y), cell.outline))
    outlined = len(taken)
    for row in rows:
        if row.number is None and (label := MODEL_LABEL_OF.get(row.verdict or "")):
            taken.append(
                ("laboratory", label, (row.x, row.y), field.diameter * _CIRCLE + (row.x, row.y))
            )
    if not taken:
        return Reviewed([], np.zeros(0, bool))
    sources, labels, centres, outlines = zip(*taken, strict=True)
    crops = cut_again(
        store.pictures.original(field.digest),
        Appearance(field.diameter, tuple(field.stain)),
        np.array(centres),
        np.array(outlines),
        cell_px,
        STORED_SIZE,
    )
    examples = [
        Example(f"{source}/{kind_of(label)}", crop, label, max(field.stain))
        for source, label, crop in zip(sources, labels, crops, strict=True)
    ]
    return Reviewed(examples, np.arange(len(taken)) < outlined)
