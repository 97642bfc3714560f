"""The thumbnails of a specimen's fields, with next and previous."""

from collections import Counter
from collections.abc import Sequence

import streamlit as st

from malaria_core.films.thin.kind import THIN
from malaria_core.imaging.drawing import FLAGGED_COLOUR
from malaria_core.laboratory.review import queue
from malaria_core.store.tables import FieldRow
from malaria_core.ui import context
from malaria_core.ui.widgets.components import mount


def open_field(specimen_id: int, field_id: int) -> None:
    """For a callback. This tab remembers the choice for each specimen, through other pages."""
    st.session_state[f"shown_field_{specimen_id}"] = field_id


def opened_field(specimen_id: int) -> int | None:
    """The id of the field that this tab last opened."""
    return st.session_state.get(f"shown_field_{specimen_id}")


def choose_field(fields: Sequence[FieldRow]) -> FieldRow:
    """Draw the thumbnails. Until a field is opened, the latest is."""
    specimen_id = fields[0].specimen_id
    chosen = opened_field(specimen_id)
    shown = next((field for field in fields if field.id == chosen), fields[-1])
    open_field(specimen_id, shown.id)
    with context.store().read() as session:
        to_decide = queue.waiting_cells(session, specimen_id, context.user(active_now=False))
        waiting = Counter(row.field_id for row in to_decide)
        parasites = Counter(row.field_id for row in queue.confirmed_parasites(session, specimen_id))
    data = {
        "specimen": specimen_id,
        "shown": shown.id,
        "colours": {"waiting": FLAGGED_COLOUR, "parasites": THIN.label_colours["ring"]},
        "fields": [
            {
                "id": field.id,
                "excluded": field.excluded,
                "waiting": waiting[field.id],
                "parasites": parasites[field.id],
            }
            for field in fields
        ],
    }
    mount("strip", "strip", data, chosen=lambda click: open_field(*click))
    return shown
