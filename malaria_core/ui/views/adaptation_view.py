"""The laboratory's own models: making a candidate, promoting it, and rolling back."""

import multiprocessing
from concurrent.futures import Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool

import streamlit as st

from malaria_core.errors import ModelError
from malaria_core.laboratory import models
from malaria_core.learning.adaptation.candidates import adapt_store
from malaria_core.system.parallel import yield_to_parent
from malaria_core.ui import context
from malaria_core.ui.widgets.components import table
from malaria_core.ui.widgets.text import headline, notice

_SHOWN = 5
_latest: list[Future[models.Candidate]] = []
"""This server's latest run. It goes on when the tab is closed."""


def _start() -> None:
    """In a process of its own, so that no page waits for TensorFlow."""
    store = context.store()
    pool = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), yield_to_parent)
    _latest[:] = [pool.submit(adapt_store, store.home, store.url, context.user().name)]
    pool.shutdown(wait=False)


@st.fragment(run_every=2)
def _wait() -> None:
    if _latest[0].done():
        st.rerun()
    notice("A candidate is being fitted. That takes a few minutes, and you may leave this page.")


def show_adaptation() -> None:
    store = context.store()
    with store.read() as session:
        standing, candidates = models.promotions(session), models.candidates(session)[:_SHOWN]
        obstacles = [models.obstacle(store, session, candidate) for candidate in candidates]
    headline(
        f"In use: {standing[-1] if standing else 'the shipped model'}",
        "A candidate learns from the verdicts on fully reviewed specimens, and is compared with "
        "the model in use on other patients. Old results keep the model that made them.",
    )
    if _latest and not _latest[0].done():
        _wait()
    else:
        st.button("Learn from our reviews", type="primary", on_click=context.action(_start))
        with context.reported():
            try:
                for run in _latest:
                    run.result()
            except BrokenProcessPool as error:
                raise ModelError("The fitting was stopped, perhaps for lack of memory.") from error
    reason = st.text_input("Reason for a promotion or a rollback") if candidates else ""
    if standing and st.button("Roll back"):
        models.roll_back(store, context.user(), reason)
        context.done("The earlier model is in use again.")
    for number, (candidate, obstacle) in enumerate(zip(candidates, obstacles, strict=True)):
        with st.container(border=True):
            headline(candidate.name, candidate.summary())
            table(f"candidate_{number}", candidate.rows())
            if obstacle:
                notice(obstacle, "warning")
            elif st.button("Promote", key=f"promote_{number}"):
                models.promote(store, context.user(), candidate.name, reason)
                context.done("New fields are analysed by this model from now on.")
    if candidates:
        st.caption(
            "A cell that nobody looked at counts as healthy, so a parasite that only the candidate "
            "finds counts against it. Blind audits and added cells make the comparison fairer."
        )
