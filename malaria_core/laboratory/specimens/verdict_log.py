"""Writing verdicts. One given on any sighting of a cell is the cell's."""

import uuid
from collections.abc import Sequence
from enum import StrEnum

from sqlalchemy import Select, exists, select
from sqlalchemy.orm import Session, aliased

from malaria_core.errors import RuleError
from malaria_core.films.registry import film_kind
from malaria_core.laboratory.events import tidy
from malaria_core.laboratory.sightings import is_blurrier
from malaria_core.language import phrase
from malaria_core.store.tables import CellRow, Decision

PROGRAM = phrase("(the program)")


class How(StrEnum):
    """How an entry came into the decision log."""

    SINGLE = "single"
    GALLERY = "gallery"
    AUDIT = "audit"
    UNDO = "undo"
    CARRIED = "carried"
    """From another sighting of the same cell."""


def record(
    session: Session,
    cell: CellRow,
    user: str,
    verdict: str | None,
    how: How,
    note: str = "",
    action: str = "",
    undoes: int | None = None,
) -> None:
    """The only writer of verdicts. The entries of one `action` are undone together."""
    may_be_none = how in (How.UNDO, How.CARRIED)
    kind = film_kind(cell.field.film)
    if verdict not in kind.verdict_names and not may_be_none:
        raise RuleError(f"{verdict} is not a verdict.")
    # A parasite that was confirmed singly stays so when only its stage is put right.
    was_confirmed_singly = cell.seen_singly and cell.verdict in kind.parasite_labels
    cell.seen_singly = how != How.GALLERY or bool(was_confirmed_singly)
    cell.verdict = verdict
    cell.revision += 1
    session.add(
        Decision(
            user=user,
            specimen_id=cell.specimen_id,
            cell_id=cell.id,
            revision=cell.revision,
            model=cell.field.model,
            model_label=cell.label,
            p_parasitized=cell.p_parasitized,
            verdict=verdict,
            note=tidy(note, "a note"),
            how=how,
            action=action or uuid.uuid4().hex,
            undoes_id=undoes,
        )
    )


def standing_entries(specimen_id: int) -> Select:
    """The verdicts that people gave and have not undone, the latest first."""
    undoing = aliased(Decision)
    return (
        select(Decision)
        .where(Decision.specimen_id == specimen_id, Decision.how.not_in((How.UNDO, How.CARRIED)))
        .where(
            ~exists().where(undoing.cell_id == Decision.cell_id, undoing.undoes_id == Decision.id)
        )
        .order_by(Decision.id.desc())
    )


def sightings_of(session: Session, cell: CellRow) -> Sequence[CellRow]:
    """Every row of the same cell, the best first."""
    others = select(CellRow).where(CellRow.best_id == cell.best.id).order_by(CellRow.id)
    return [cell.best, *session.scalars(others)]


def latest_verdict(session: Session, rows: Sequence[CellRow]) -> Decision | None:
    """The last entry that stands on any of these rows."""
    own = Decision.cell_id.in_([row.id for row in rows])
    return session.scalar(standing_entries(rows[0].specimen_id).where(own).limit(1))


def carry_verdict(session: Session, cell: CellRow) -> None:
    """Give the cell's best sighting, which is the one counted, the latest verdict on any."""
    best = cell.best
    latest = latest_verdict(session, sightings_of(session, cell))
    if latest and _is_overtaken(latest, session.get_one(CellRow, latest.cell_id), best):
        latest = None
    verdict = latest.verdict if latest else None
    if best.verdict != verdict:
        note = phrase(f"From entry {latest.id}, on another picture of this cell") if latest else ""
        record(session, best, PROGRAM, verdict, How.CARRIED, note)
    best.seen_singly = latest is not None and latest.how != How.GALLERY


def _is_overtaken(entry: Decision, judged: CellRow, best: CellRow) -> bool:
    """A dismissed cell is looked at again when a later picture may show what was missed."""
    parasites = film_kind(best.field.film).parasite_labels
    shows_more = judged.label not in parasites or is_blurrier(
        judged.field.sharpness, than=best.field.sharpness
    )
    is_new_call = best.label in parasites and best.field.added_at > entry.at
    return entry.verdict not in parasites and is_new_call and shows_more
