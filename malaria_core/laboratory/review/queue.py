"""Which of a specimen's cells a person has to see, and which have been decided."""

from collections.abc import Sequence

from sqlalchemy import ColumnExpressionArgument, Select, select
from sqlalchemy.orm import Session, contains_eager

from malaria_core.films.kind import UNSURE
from malaria_core.films.registry import film_kind, parasite_verdicts
from malaria_core.store.tables import CellRow, FieldRow, User


def _cells(specimen_id: int, *conditions: ColumnExpressionArgument[bool]) -> Select:
    """Each cell once, in its best sighting, the likeliest parasite first."""
    return (
        select(CellRow).join(FieldRow).options(contains_eager(CellRow.field))
        .where(CellRow.specimen_id == specimen_id, CellRow.best_id.is_(None), ~FieldRow.excluded)
        .where(*conditions)
        .order_by(CellRow.p_parasitized.desc().nulls_last(), CellRow.id)
    )  # fmt: skip


def confirmed_parasites(session: Session, specimen_id: int) -> Sequence[CellRow]:
    """The cells in which a person saw a parasite."""
    return session.scalars(_cells(specimen_id, CellRow.verdict.in_(parasite_verdicts()))).all()


def decided_cells(session: Session, specimen_id: int) -> Sequence[CellRow]:
    """The cells that have any verdict."""
    return session.scalars(_cells(specimen_id, CellRow.verdict.is_not(None))).all()


def has_single_confirmation(session: Session, specimen_id: int) -> bool:
    """Whether a parasite was confirmed on its own, and not among a page of others."""
    singly = _cells(specimen_id, CellRow.verdict.in_(parasite_verdicts()), CellRow.seen_singly)
    return session.scalar(singly.limit(1)) is not None


def waiting_cells(session: Session, specimen_id: int, user: User) -> list[CellRow]:
    """What this user has still to decide: by film and the model's label, the likeliest first."""
    waiting = CellRow.queued & CellRow.verdict.is_(None)
    if user.supervisor:
        waiting |= CellRow.verdict == UNSURE

    def group(cell: CellRow) -> tuple[bool, str, int]:
        labels = [*film_kind(cell.field.film).label_names, None]
        return cell.verdict == UNSURE, cell.field.film, labels.index(cell.label)

    return sorted(session.scalars(_cells(specimen_id, waiting)), key=group)


def needing_single_view(
    session: Session, specimen_id: int, waiting: list[CellRow]
) -> CellRow | None:
    """The cell that must be seen alone before a gallery can confirm parasites, if any."""
    if has_single_confirmation(session, specimen_id):
        return None
    parasites = parasite_verdicts()
    # A gallery's parasites are left unsupported when the first one's verdict is changed.
    candidates = [
        *confirmed_parasites(session, specimen_id),
        *(cell for cell in waiting if cell.label in parasites and cell.verdict is None),
    ]
    return max(candidates, key=lambda cell: cell.p_parasitized or 0, default=None)
