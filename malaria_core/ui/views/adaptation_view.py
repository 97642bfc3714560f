"""The laboratory's own models: making a candidate, promoting it, and rolling back."""

from collections.abc import Callable
from concurrent.futures import Future
from concurrent.futures.process import BrokenProcessPool
from functools import partial

import streamlit as st

from malaria_core.errors import ModelError
from malaria_core.laboratory import models
from malaria_core.laboratory.events import require_supervisor
from malaria_core.laboratory.promotions import promotions
from malaria_core.language import tr, translated
from malaria_core.learning.adaptation.candidates import adapt_store
from malaria_core.system.parallel import helper_process
from malaria_core.ui import context
from malaria_core.ui.text import headline, notice
from malaria_core.ui.widgets.components import table
from malaria_core.ui.widgets.film_switch import film_switch

_SHOWN = 5
_latest: list[Future[models.Candidate]] = []
"""This server's latest run. It goes on when the tab is closed."""


def _start(film: str) -> None:
    require_supervisor(context.user())
    store = context.store()
    pool = helper_process()
    _latest[:] = [pool.submit(adapt_store, store.home, store.url, context.user().name, film)]
    pool.shutdown(wait=False)


@st.fragment(run_every=2)
def _wait() -> None:
    if _latest[0].done():
        st.rerun()
    notice(
        tr("A candidate is being fitted. That takes a few minutes, and you may leave this page.")
    )


def _reason_key() -> str:
    """It changes with each action, which empties the box."""
    return f"model_reason_{st.session_state.get('model_actions', 0)}"


def _take_reason(change: Callable[[str], None]) -> None:
    change(st.session_state.get(_reason_key(), ""))
    st.session_state["model_actions"] = st.session_state.get("model_actions", 0) + 1


@context.action
def _promote(name: str) -> str:
    _take_reason(partial(models.promote, context.store(), context.user(), name))
    return tr("New fields are analysed by this model from now on.")


@context.action
def _roll_back(name: str, film: str) -> str:
    _take_reason(partial(models.roll_back, context.store(), context.user(), seen=name, film=film))
    return tr("The earlier model is in use again.")


def _show_fitting(film: str) -> None:
    """The button that starts a run, or how the latest one is going."""
    if _latest and not _latest[0].done():
        _wait()
        return
    start = context.action(_start)
    st.button(
        tr("Learn from our reviews"), f"learn_{film}", type="primary", on_click=start, args=(film,)
    )
    with context.reported():
        try:
            for run in _latest:
                run.result()
        except BrokenProcessPool as error:
            raise ModelError("The fitting was stopped, perhaps for lack of memory.") from error


def _show_candidate(number: int, candidate: models.Candidate, obstacle: str | None) -> None:
    with st.container(border=True):
        headline(candidate.name, translated(candidate.summary()))
        rows = [
            {translated(name): translated(str(value)) for name, value in row.items()}
            for row in candidate.rows()
        ]
        table(f"candidate_{number}", rows)
        if obstacle:
            notice(translated(obstacle), "warning")
        else:
            key = f"promote_{number}_{candidate.name}"
            st.button(tr("Promote"), key=key, on_click=_promote, args=(candidate.name,))


def show_adaptation() -> None:
    """The model in use and the latest candidates. Each button is bound to the model beside it."""
    store = context.store()
    film = film_switch("adapted_film").name
    with store.read() as session:
        standing = promotions(session, film)
        candidates = [one for one in models.candidates(session) if one.film == film][:_SHOWN]
        obstacles = [models.obstacle(store, session, candidate) for candidate in candidates]
    headline(
        tr("In use: {model}", model=standing[-1] if standing else tr("the shipped model")),
        tr(
            "A candidate learns from the verdicts on fully reviewed specimens, and is compared "
            "with the model in use on other patients. Old results keep the model that made them."
        ),
    )
    _show_fitting(film)
    if not candidates:
        return
    st.text_input(tr("Reason for a promotion or a rollback"), key=_reason_key())
    if standing:
        in_use = standing[-1]
        st.button(
            tr("Roll back"), key=f"roll_back_{in_use}", on_click=_roll_back, args=(in_use, film)
        )
    for number, (candidate, obstacle) in enumerate(zip(candidates, obstacles, strict=True)):
        _show_candidate(number, candidate, obstacle)
    st.caption(
        tr(
            "A cell that nobody looked at counts as healthy, so a parasite that only the candidate "
            "finds counts against it. Blind audits and added cells make the comparison fairer."
        )
    )
