"""What the Review page offers once no cell waits for this user."""

import streamlit as st

from malaria_core.laboratory.review import decisions
from malaria_core.laboratory.worklist import Entry
from malaria_core.language import tr, trn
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
        notice(
            trn(
                "{n:,} unsure cell waits for a supervisor.",
                "{n:,} unsure cells wait for a supervisor.",
                result.unsure,
            )
        )
    elif result.waiting:
        notice(tr("The review is complete so far. More pictures are being analysed."))
    else:
        notice(tr("The review is complete."))
    buttons = st.container(horizontal=True)
    if buttons.button(tr("Go to the result"), type="primary"):
        context.go_to("result", specimen_id)
    if buttons.button(
        tr("See the decided cells, and name the species")
        if result.stages_seen
        else tr("See the decided cells")
    ):
        context.go_to("species", specimen_id)
    if passed_over:
        buttons.button(
            tr("Review one more page"),
            key=f"more_{specimen_id}_{passed_over}",
            on_click=review_more,
        )
        st.caption(
            trn(
                "{n:,} flagged cell is less suspicious, and needs no review.",
                "{n:,} flagged cells are less suspicious, and need no review.",
                passed_over,
            )
        )
