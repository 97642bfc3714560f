"""The review of a page of cells that the model labelled alike."""

import streamlit as st

from malaria_core.films.thin.kind import THIN
from malaria_core.films.thin.verdicts import (
    LABEL_NAMES,
    VERDICT_KEYS,
    VERDICT_NAMES,
)
from malaria_core.laboratory.review import decisions
from malaria_core.laboratory.specimens.pictures import cell_picture
from malaria_core.store.tables import CellRow
from malaria_core.ui import context
from malaria_core.ui.widgets.components import data_url, mount
from malaria_core.ui.widgets.text import notice

PAGE_SIZE = 24


def show_gallery(waiting: list[CellRow]) -> None:
    label, specimen_id, store = str(waiting[0].label), waiting[0].specimen_id, context.store()
    group = [row for row in waiting if row.label == label and row.verdict is None]
    page = group[:PAGE_SIZE]
    simulated = " Simulated pictures." if any(row.field.simulated for row in page) else ""
    notice(
        f"The model's label is {LABEL_NAMES[label].lower()} for these {len(page)} of "
        f"{len(group)}, shown with their parasite probability. "
        f"Correct the wrong ones, then confirm.{simulated}"
    )

    @context.action
    def confirm() -> None:
        given = [
            decisions.Verdict(*verdict)
            for verdict in st.session_state["gallery"]["confirmed"] or []
        ]
        held = decisions.decide(store, context.user(), specimen_id, given, singly=False)
        if held:
            st.query_params["cell"] = str(held[0].cell_id)

    def look_closer() -> None:
        st.query_params["cell"] = str(st.session_state["gallery"]["opened"])

    cells = [
        {
            "id": row.id,
            "revision": row.revision,
            "proposed": THIN.proposed_verdict(label),
            "score": f"{row.p_parasitized:.0%}",
            "picture": data_url(cell_picture(store, row.field, row.x, row.y)),
        }
        for row in page
    ]
    # The count of runs makes the gallery redraw after a refusal, when its cells are unchanged.
    st.session_state["gallery_runs"] = runs = st.session_state.get("gallery_runs", 0) + 1
    mount(
        "gallery",
        "gallery",
        {"cells": cells, "keys": VERDICT_KEYS, "names": VERDICT_NAMES, "run": runs},
        confirmed=lambda _: confirm(),
        opened=lambda _: look_closer(),
    )
