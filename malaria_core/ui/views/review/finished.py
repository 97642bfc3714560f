"""What the Review page offers once no cell waits for this user."""

import streamlit as st

from malaria_core.laboratory.review import decisions
from malaria_core.laboratory.worklist import Entry
from malaria_core.ui import context
from malaria_core.ui.text import notice


def show_finished(entry: Entry) -> None:
    """The way to the result, back to the decided cells, and on to less suspicious ones."""
    specimen_id = entry.specimen.id
    result = entry.result
    passed_over = sum(film.tally.passed_over for film in result.films.values())

    @context.action
    def review_more() -> None:
        decisions.ask_for_more(context.store(), context.user(), specimen_id, passed_over)

    if result.unsure:
        notice(f"Unsure cells that wait for a supervisor: {result.unsure}.")
    else:
        notice(f"The review is complete{' so far' if result.waiting else ''}.")
    buttons = st.container(horizontal=True)
    if buttons.button("Go to the result", type="primary"):
        context.go_to("result", specimen_id)
    if buttons.button(
        "See the decided cells" + (", and name the species" if result.stages_seen else "")
    ):
        context.go_to("species", specimen_id)
    if passed_over:
        buttons.button(
            "Review one more page", key=f"more_{specimen_id}_{passed_over}", on_click=review_more
        )
        st.caption(f"Less suspicious flagged cells, which need no review: {passed_over:,}.")
