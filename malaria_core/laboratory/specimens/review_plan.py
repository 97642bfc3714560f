"""Which of a film's fields are needed for its count, and which cells wait for a person."""

from collections import Counter
from collections.abc import Sequence

from sqlalchemy import Row, select, update
from sqlalchemy.orm import Session

from malaria_core.films.kind import UNSURE, CountingRule, FilmKind
from malaria_core.laboratory.ranking import cells_to_show
from malaria_core.records import Flag
from malaria_core.store.tables import CellRow, FieldRow, Specimen


def plan_review(session: Session, specimen: Specimen, kind: FilmKind, rule: CountingRule) -> None:
    """Set `spare` on the film's fields and `queued` on its cells, from the verdicts so far."""
    of_film = (FieldRow.specimen_id == specimen.id) & (FieldRow.film == kind.name)
    fields = session.execute(
        select(FieldRow.id, FieldRow.cleared_cells, FieldRow.shares_until, FieldRow.spare)
        .where(of_film, ~FieldRow.excluded)
        .order_by(FieldRow.id)
    ).all()
    cells = session.execute(
        select(
            CellRow.id, CellRow.field_id, CellRow.label, CellRow.flag, CellRow.verdict,
            CellRow.counted, CellRow.queued,
        )
        .join(FieldRow)
        .where(of_film, ~FieldRow.excluded, CellRow.best_id.is_(None))
        .order_by(CellRow.p_parasitized.desc().nulls_last(), FieldRow.digest, CellRow.number)
    ).all()  # fmt: skip
    needed, reference_cells = _needed_fields(kind, rule, fields, cells)
    uncalled = [
        cell for cell in cells if cell.flag not in (None, Flag.PARASITE) and cell.field_id in needed
    ]
    found = [cell.verdict in kind.parasite_labels for cell in uncalled]
    shown = uncalled[: cells_to_show(rule, reference_cells, found, specimen.extra_pages)]
    called = [
        cell
        for cell in cells
        if cell.flag == Flag.PARASITE
        and (cell.field_id in needed or cell.label in rule.urgent_labels)
    ]
    queued = {cell.id for cell in (*called, *shown)}
    spare_changes = [one.id for one in fields if one.spare == (one.id in needed)]
    queue_changes = [cell.id for cell in cells if cell.queued != (cell.id in queued)]
    for table, column, ids in (
        (FieldRow, FieldRow.spare, spare_changes),
        (CellRow, CellRow.queued, queue_changes),
    ):
        if ids:
            flipped = update(table).where(table.id.in_(ids)).values({column: ~column})
            session.execute(flipped.execution_options(synchronize_session="fetch"))


def _needed_fields(
    kind: FilmKind, rule: CountingRule, fields: Sequence[Row], cells: Sequence[Row]
) -> tuple[set[int], int]:
    """Whole fields in their order, until they hold enough parasites; and their reference cells.

    An undecided call counts as a parasite here. If it is dismissed, more fields are needed. Later
    fields whose calls are all decided stay in the count, so that no work is thrown away.
    """
    reference = Counter({field.id: field.cleared_cells for field in fields})
    parasitized = Counter[int]()
    for cell in cells:
        label = kind.label_of_verdict.get(cell.verdict or UNSURE, cell.label)
        reference[cell.field_id] += cell.counted and label in rule.reference_labels
        parasitized[cell.field_id] += cell.counted and label in rule.parasitized_labels
    so_far = Counter[str]()
    last = 0
    for field in fields:
        # A later field that holds some of this one's cells must be counted with it.
        last = max(last, field.id, field.shares_until)
        so_far.update(reference=reference[field.id], parasitized=parasitized[field.id])
        if rule.is_enough(so_far["parasitized"], so_far["reference"]):
            break
    later = [cell for cell in cells if cell.field_id > last and cell.flag == Flag.PARASITE]
    saves_work = any(
        cell.verdict is None and cell.label not in rule.urgent_labels for cell in later
    )
    needed = {field.id for field in fields if field.id <= last or not saves_work}
    return needed, sum(reference[field_id] for field_id in needed)
