"""What was read of a scan, as a map from which its fields can be opened."""

import streamlit as st

from malaria_core.laboratory.specimens.fields import fields_of
from malaria_core.language import tr
from malaria_core.records import Tile
from malaria_core.ui import context
from malaria_core.ui.views.analyse.strip import open_field, opened_field
from malaria_core.ui.widgets.components import mount


def show_overview(specimen_id: int) -> None:
    """Of the scan to which the shown field belongs, or else of the latest, if there is one."""
    with context.store().read() as session:
        fields = fields_of(session, specimen_id)
    tiles = {field.id: Tile(**field.tile) for field in fields if field.tile}
    if not tiles:
        return
    shown_field_id = opened_field(specimen_id)
    scan = tiles.get(shown_field_id or 0, tiles[max(tiles)])
    own = [
        {
            "id": field.id,
            "number": number,
            "box": [tile.left, tile.top, field.width, field.height],
            "excluded": field.excluded,
        }
        for number, field in enumerate(fields, 1)
        if (tile := tiles.get(field.id)) and tile.scan == scan.scan
    ]
    data = {
        "specimen": specimen_id,
        "shown": shown_field_id,
        "width": scan.scan_width,
        "height": scan.scan_height,
        "tiles": own,
    }
    mount("overview", "overview", data, chosen=lambda click: open_field(*click))
    st.caption(
        tr("What was read of the scan. Dark parts were blank or unreadable, or are still to come.")
    )
