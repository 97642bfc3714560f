"""The count above a review. It alone is drawn again as fields arrive, in a box of fixed height."""

import streamlit as st

from malaria_core.laboratory.worklist import Entry, entries
from malaria_core.language import tr, translated, trn
from malaria_core.store.tables import Specimen
from malaria_core.ui import context
from malaria_core.ui.text import headline

_EVERY_SECONDS = 2


def show_count(drawn: Entry, *, running: bool) -> None:
    """How many cells are left, and the result so far.

    It must not run where an answer leads to another page: Streamlit would apply a poll that
    crosses that move to the new page, and break it.
    """
    unshown = [drawn]

    @st.fragment(run_every=_EVERY_SECONDS)
    def poll() -> None:
        own = Specimen.id == drawn.specimen.id
        with context.store().read() as session:
            for entry in unshown or entries(session, own, with_obstacles=False):
                _count(entry)
        unshown.clear()

    with st.container(key="running_count"):
        if running:
            poll()
        else:
            _count(drawn)


def _count(entry: Entry) -> None:
    result = entry.result
    confirmed = sum(film.tally.confirmed for film in result.films.values())
    parts = [translated(result.headline)]
    if result.waiting:
        parts.append(trn("{n:,} picture to come", "{n:,} pictures to come", result.waiting))
    headline(
        tr(
            "{left:,} to decide · {confirmed:,} confirmed",
            left=result.undecided,
            confirmed=confirmed,
        ),
        " · ".join(parts),
    )
