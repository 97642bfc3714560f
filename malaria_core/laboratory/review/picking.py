"""From a click on a field to a cell that can be given a verdict."""

from collections.abc import Iterable, Sequence

import cv2
import numpy as np
from sqlalchemy.orm import Session

from malaria_core.errors import RuleError
from malaria_core.laboratory.specimens.fields import cell_rows_of, cells_as_analysed, get_field
from malaria_core.laboratory.specimens.repeats import match_fields, new_cell_row
from malaria_core.laboratory.specimens.revisions import changeable
from malaria_core.records import Cell
from malaria_core.store.database import Store
from malaria_core.store.tables import CellRow, FieldRow

_JUST_BESIDE = 0.1  # diameters


def require_inside(field: FieldRow, places: Iterable[tuple[int, int]]) -> None:
    """Refuse a place that is not on the picture."""
    if not all(0 <= x < field.width and 0 <= y < field.height for x, y in places):
        raise RuleError("That place is outside the picture.")


def cell_at(cells: Sequence[Cell], x: float, y: float, diameter: float) -> int | None:
    """The number of the cell that a click lands in, or just beside."""
    depths = [cv2.pointPolygonTest(cell.outline.astype(np.int32), (x, y), True) for cell in cells]
    return int(np.argmax(depths)) if depths and max(depths) > -_JUST_BESIDE * diameter else None


def row_at(session: Session, field: FieldRow, x: int, y: int) -> CellRow:
    """The row of the cell at a place of an open specimen, made if need be. No count changes."""
    specimen = changeable(session, field.specimen_id)
    if field.excluded:
        raise RuleError("This field is excluded from the count.")
    require_inside(field, [(x, y)])
    cells = cells_as_analysed(session, field)
    number = cell_at(cells, x, y, field.diameter)
    for row in cell_rows_of(session, field):
        is_near = np.hypot(row.x - x, row.y - y) < field.diameter / 2
        if row.number == number and (number is not None or is_near):
            return row
    if number is None:
        row = CellRow(specimen_id=specimen.id, field=field, x=x, y=y, counted=False, queued=False)
    else:
        row = new_cell_row(field, number, cells[number])
    session.add(row)
    match_fields(session, specimen, field)
    return row


def pick_out(store: Store, field_id: int, x: int, y: int) -> int:
    """Open the cell under a click for a verdict, such as a parasite that the model missed."""
    with store.write() as session:
        return row_at(session, get_field(session, field_id), x, y).id
