"""The review: its queue, its verdicts and their undoing. All its state is in the store."""

import uuid
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from sqlalchemy import ColumnExpressionArgument, Select, select
from sqlalchemy.orm import Session, contains_eager

from malaria_core.errors import ConflictError, RuleError
from malaria_core.films.thin.labels import LABELS, RED_CELL_LABELS, STAGES
from malaria_core.films.thin.verdicts import UNSURE, VERDICT_NAMES
from malaria_core.laboratory.events import tidy
from malaria_core.laboratory.specimens.fields import cell_rows_of, cells_of, new_cell_row
from malaria_core.laboratory.specimens.registration import changeable, recount
from malaria_core.records import Cell
from malaria_core.store.database import Store
from malaria_core.store.tables import CellRow, Decision, FieldRow, User

_GROUP_ORDER = (*STAGES, *(label for label in LABELS if label not in STAGES), None)


@dataclass(frozen=True)
class Verdict:
    """Bound to a cell as the reviewer saw it, so that nobody's verdict is replaced unseen."""

    cell_id: int
    revision: int
    verdict: str


def _cells(specimen_id: int, *conditions: ColumnExpressionArgument[bool]) -> Select:
    return (
        select(CellRow).join(FieldRow).options(contains_eager(CellRow.field))
        .where(CellRow.specimen_id == specimen_id, ~FieldRow.excluded, *conditions)
        .order_by(CellRow.p_parasitized.desc(), CellRow.id)
    )  # fmt: skip


def confirmed_parasites(session: Session, specimen_id: int) -> Sequence[CellRow]:
    return session.scalars(_cells(specimen_id, CellRow.verdict.in_(STAGES))).all()


def decided_cells(session: Session, specimen_id: int) -> Sequence[CellRow]:
    return session.scalars(_cells(specimen_id, CellRow.verdict.is_not(None))).all()


def has_single_confirmation(session: Session, specimen_id: int) -> bool:
    return (
        session.scalar(
            _cells(specimen_id, CellRow.verdict.in_(STAGES), CellRow.seen_singly).limit(1)
        )
        is not None
    )


def queue(session: Session, specimen_id: int, user: User) -> list[CellRow]:
    """What this user has still to decide: by the model's label, and the likeliest first."""
    waiting = CellRow.queued & CellRow.verdict.is_(None)
    if user.supervisor:
        waiting |= CellRow.verdict == UNSURE
    cells = session.scalars(_cells(specimen_id, waiting))
    return sorted(cells, key=lambda cell: (cell.verdict == UNSURE, _GROUP_ORDER.index(cell.label)))


def needing_single_view(
    session: Session, specimen_id: int, waiting: list[CellRow]
) -> CellRow | None:
    """The cell that must be seen alone before a gallery can confirm parasites, if any."""
    if has_single_confirmation(session, specimen_id):
        return None
    # A gallery's parasites are left unsupported when the first one's verdict is changed.
    candidates = [
        *confirmed_parasites(session, specimen_id),
        *(cell for cell in waiting if cell.label in STAGES and cell.verdict is None),
    ]
    return max(candidates, key=lambda cell: cell.p_parasitized or 0, default=None)


def decide(
    store: Store,
    user: User,
    specimen_id: int,
    verdicts: Sequence[Verdict],
    *,
    singly: bool,
    note: str = "",
) -> None:
    """Log all of the verdicts or, if one cannot stand, none."""
    action = uuid.uuid4().hex
    with store.write() as session:
        specimen = changeable(session, specimen_id)
        parasites = any(given.verdict in STAGES for given in verdicts)
        if parasites and not singly and not has_single_confirmation(session, specimen_id):
            raise RuleError("A specimen's first parasite must be confirmed singly.")
        for given in verdicts:
            cell = session.get(CellRow, given.cell_id)
            if cell is None or cell.specimen_id != specimen_id:
                raise RuleError("That cell is not in this specimen.")
            if cell.revision != given.revision:
                _refuse_unless_repeated(session, cell, user, given)
            elif cell.verdict == UNSURE and not user.supervisor:
                raise RuleError("This cell is waiting for a supervisor.")
            else:
                record(
                    session,
                    cell,
                    user.name,
                    given.verdict,
                    "single" if singly else "gallery",
                    note,
                    action,
                )
        recount(session, specimen)


def _entry(session: Session, cell_id: int, revision: int) -> Decision | None:
    return session.scalar(
        select(Decision).where(Decision.cell_id == cell_id, Decision.revision == revision)
    )


def _refuse_unless_repeated(session: Session, cell: CellRow, user: User, given: Verdict) -> None:
    latest = _entry(session, cell.id, cell.revision)
    if latest is None or (latest.user, latest.verdict) != (user.name, given.verdict):
        who = latest.user if latest else "Someone"
        what = VERDICT_NAMES.get(cell.verdict or "", "undecided").lower()
        raise ConflictError(f"{who} has just marked cell {cell.id} as {what}. Nothing was saved.")


def record(
    session: Session,
    cell: CellRow,
    user: str,
    verdict: str | None,
    how: str,
    note: str = "",
    action: str = "",
    undoes: int | None = None,
) -> None:
    """The only writer of verdicts."""
    if verdict not in VERDICT_NAMES and how != "undo":
        raise RuleError(f"{verdict} is not a verdict.")
    cell.verdict, cell.seen_singly, cell.revision = verdict, how != "gallery", cell.revision + 1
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


def undo(store: Store, user: User, specimen_id: int) -> None:
    """Take back this user's last action that still stands, by new entries."""
    with store.write() as session:
        specimen = changeable(session, specimen_id)
        log = session.scalars(
            select(Decision).where(Decision.specimen_id == specimen_id).order_by(Decision.id)
        ).all()
        undone = {entry.undoes_id for entry in log}
        standing = [entry for entry in log if entry.how != "undo" and entry.id not in undone]
        own = [entry for entry in standing if entry.user == user.name and entry.how != "audit"]
        if not own:
            raise RuleError("You have no verdict here to undo.")
        action, entries = (
            uuid.uuid4().hex,
            [entry for entry in own if entry.action == own[-1].action],
        )
        for entry in entries:
            *earlier, latest = (other for other in standing if other.cell_id == entry.cell_id)
            if latest is not entry:
                raise ConflictError(
                    f"{latest.user} has since decided cell {entry.cell_id}. Nothing was undone."
                )
            cell = session.get_one(CellRow, entry.cell_id)
            record(
                session,
                cell,
                user.name,
                earlier[-1].verdict if earlier else None,
                "undo",
                action=action,
                undoes=entry.id,
            )
            cell.seen_singly = bool(earlier) and earlier[-1].how != "gallery"
        recount(session, specimen)


def cell_at(cells: Sequence[Cell], x: float, y: float, diameter: float) -> int | None:
    """The number of the cell that a click lands in, or just beside."""
    depths = [cv2.pointPolygonTest(cell.outline.astype(np.int32), (x, y), True) for cell in cells]
    return int(np.argmax(depths)) if depths and max(depths) > -0.1 * diameter else None


def row_at(session: Session, field: FieldRow, x: int, y: int) -> CellRow:
    """The row of the cell at a place, made if need be. Alone, that changes no count."""
    if not (0 <= x < field.width and 0 <= y < field.height):
        raise RuleError("That place is outside the picture.")
    cells, rows = cells_of(session, field), cell_rows_of(session, field)
    number = cell_at(cells, x, y, field.diameter)
    for row in rows:
        if row.number == number and (
            number is not None or np.hypot(row.x - x, row.y - y) < field.diameter / 2
        ):
            return row
    if number is None:
        nearest = min(cells, key=lambda cell: np.hypot(cell.x - x, cell.y - y))
        row = CellRow(
            specimen_id=field.specimen_id,
            field_id=field.id,
            x=x,
            y=y,
            counted=not nearest.duplicate,
            queued=False,
        )
    else:
        row = new_cell_row(field, number, cells[number])
        field.cleared_red_cells -= row.counted and row.label in RED_CELL_LABELS
    session.add(row)
    session.flush()
    return row


def pick_out(store: Store, field_id: int, x: int, y: int) -> int:
    """Open the cell under a click for a verdict, such as a parasite that the model missed."""
    with store.write() as session:
        field = session.get_one(FieldRow, field_id)
        changeable(session, field.specimen_id)
        if field.excluded:
            raise RuleError("This field is excluded from the count.")
        return row_at(session, field, x, y).id
