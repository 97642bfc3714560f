"""The review of one cell."""

import numpy as np
import streamlit as st

from malaria_core.films.thin.kind import THIN
from malaria_core.films.thin.labels import LABELS, STAGES
from malaria_core.films.thin.verdicts import LABEL_NAMES, VERDICT_NAMES
from malaria_core.laboratory.models import folder_of
from malaria_core.laboratory.review import decisions
from malaria_core.laboratory.specimens.fields import cells_of
from malaria_core.laboratory.specimens.pictures import cell_picture
from malaria_core.records import Cell
from malaria_core.store.tables import CellRow
from malaria_core.ui import context
from malaria_core.ui.widgets import cell_view, plots
from malaria_core.ui.widgets.text import notice


def show_single(row: CellRow, *, first_parasite: bool) -> None:
    store, cells = context.store(), tuple[Cell, ...]()
    if row.number is not None:
        with store.read() as session:
            cells = cells_of(session, row.field)
    portrait = cell_picture(store, row.field, row.x, row.y)
    notice(_caption(row, first_parasite), "warning" if first_parasite else "info")
    close, around, evidence = st.columns([4, 4, 5], wrap=False)
    bars, heat = evidence.container(height=200, border=False), None
    if row.number is not None:
        with evidence:
            heat = _gradcam(row, cells, row.number)
    with close:
        cell_view.enlarged(portrait, heat)
    with around:
        cell_view.surroundings(portrait)

    @context.action
    def give(verdict: str) -> None:
        given = [decisions.Verdict(row.id, row.revision, verdict)]
        decisions.decide(
            store,
            context.user(),
            row.specimen_id,
            given,
            singly=True,
            note=st.session_state.get("note", ""),
        )
        st.session_state["note"] = ""
        st.query_params.pop("cell", None)

    cell_view.verdict_buttons(
        f"{row.id}_{row.revision}", give, row.verdict or THIN.proposed_verdict(row.label or "")
    )
    st.text_input(
        "Note",
        key="note",
        placeholder="Note for this verdict (N)",
        max_chars=500,
        label_visibility="collapsed",
    )
    if row.number is not None:
        with bars:  # last, because a plot takes longer to draw than all the rest
            plots.probability_bars(cells[row.number].prediction.probabilities, "bars", 195)


def _caption(row: CellRow, first_parasite: bool) -> str:
    reason = cell_view.FLAG_REASONS.get(row.flag)
    parts = {
        f"Cell {row.id}: flagged because {reason}."
        if reason
        else f"Cell {row.id}: picked out by a person.": True,
        f"Parasite probability {row.p_parasitized or 0:.1%}.": row.label is not None,
        "It is at an edge or was seen before, so it is not counted.": not row.counted,
        f"Verdict so far: {VERDICT_NAMES.get(row.verdict or '')}.": row.verdict is not None,
        "A first parasite is confirmed singly.": first_parasite,
        "Simulated picture.": row.field.simulated,
    }
    return " ".join(text for text, applies in parts.items() if applies)


def _gradcam(row: CellRow, cells: tuple[Cell, ...], number: int) -> np.ndarray | None:
    switch, choice = st.columns(2, vertical_alignment="center", wrap=False)
    if not switch.toggle("Grad-CAM (G)", key="gradcam"):
        return None
    likeliest_stage = max(STAGES, key=cells[number].prediction.probabilities.__getitem__)
    label = choice.selectbox(
        "Evidence for",
        LABELS,
        LABELS.index(likeliest_stage),
        format_func=LABEL_NAMES.__getitem__,
        key=f"cam_{row.id}",
        label_visibility="collapsed",
    )
    if not folder_of(context.store(), row.field.model):
        st.caption("This map is of today's model, not of the one that flagged the cell.")

    def maps() -> np.ndarray | None:
        return cell_view.explainer().maps(context.store(), row.field, cells, number)

    @st.fragment(run_every=0.4)
    def wait() -> None:
        st.caption("Grad-CAM is loading. You can go on without it.")
        with context.reported():
            if maps() is not None:
                st.rerun()

    with context.reported():
        if (ready := maps()) is not None:
            return ready[LABELS.index(label)]
        wait()
    return None
