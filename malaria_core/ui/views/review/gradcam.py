"""The Grad-CAM switch of a cell, and the map that it lays over the cell."""

from functools import cache

import streamlit as st

from malaria_core.films.registry import film_kind
from malaria_core.laboratory.models import folder_of
from malaria_core.laboratory.review.explanations import Explainer, HeatMap
from malaria_core.language import tr, translated
from malaria_core.records import Cell
from malaria_core.store.tables import FieldRow
from malaria_core.ui import context
from malaria_core.ui.widgets.cell_view import ENLARGED_SPAN, heat_png
from malaria_core.ui.widgets.components import data_url


@cache
def _explainer() -> Explainer:
    return Explainer()


def gradcam_layer(field: FieldRow, cells: tuple[Cell, ...], number: int) -> str:
    """Draw the switch. Returns the map as HTML, once it is wanted and ready."""
    if not st.toggle(tr("Show where the model looked (Grad-CAM, G)"), key="gradcam"):
        return ""
    kind = film_kind(field.film)
    said = cells[number].prediction
    label = st.pills(  # a list would keep the keys for its own search box
        tr("Evidence for"),
        list(kind.label_names),
        default=max(said.parasite_labels, key=said.probabilities.__getitem__),
        required=True,
        format_func=lambda label: translated(kind.label_names[label]),
        key=f"evidence_{field.id}_{number}",
        wrap=True,
    )
    if not folder_of(context.store(), field):
        st.caption(tr("This map is of today's model, not of the one that flagged the cell."))

    def heat_map() -> HeatMap | None:
        return _explainer().heat_map(context.store(), field, cells, number, str(label))

    @st.fragment(run_every=0.4)
    def wait() -> None:
        st.caption(tr("Grad-CAM is loading. You can go on without it."))
        with context.reported():
            if heat_map():
                st.rerun()

    with context.reported():
        if ready := heat_map():
            return (
                f'<img alt="Grad-CAM" style="width:{ready.span / ENLARGED_SPAN:.1%}" '
                f'src="{data_url(heat_png(ready.levels), "png")}">'
            )
        wait()
    return ""
