"""The store, the user and the specimen of the page being drawn."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache, wraps
from typing import NoReturn, ParamSpec

import streamlit as st

from malaria_core.errors import MalariaError, RuleError
from malaria_core.laboratory.admin import accounts
from malaria_core.laboratory.specimens.arrivals import Analyst
from malaria_core.store.database import Store, open_store
from malaria_core.store.tables import User
from malaria_core.ui.widgets.text import notice

COOKIE = "malaria_sign_in"
Arguments = ParamSpec("Arguments")
_demo_store: Store | None = None


def use_demo(throw_away: Store) -> None:
    """From now on this process serves that store, without sign-in, and never opens the real one."""
    global _demo_store
    _demo_store = throw_away


def is_demo() -> bool:
    return _demo_store is not None


@cache
def _real_store() -> Store:
    return open_store()


def store() -> Store:
    return _demo_store or _real_store()


@cache
def analyst() -> Analyst:
    started = Analyst(store())
    started.start()
    return started


def token() -> str:
    return st.context.cookies.get(COOKIE, "")


def user(*, active_now: bool = True) -> User:
    """Checked afresh for every run and every action: an open page outlives its sign-in."""
    if is_demo():
        everyone = [found for found in accounts.users(store()) if found.active]
        chosen = st.session_state.get("demo_user")
        return max(everyone, key=lambda found: (found.name == chosen, found.supervisor))
    found = accounts.signed_in_user(store(), token(), active_now=active_now)
    if found is None:
        raise RuleError("You have been signed out. Reload the page to sign in.")
    return found


@contextmanager
def reported() -> Iterator[None]:
    """Show a refusal where it happens."""
    try:
        yield
    except MalariaError as error:
        notice(str(error), "problem")


def action(callback: Callable[Arguments, object]) -> Callable[Arguments, None]:
    """For a widget's callback: its refusal, or the text it returns, is shown on the next run."""

    @wraps(callback)
    def attempt(*args: Arguments.args, **kwargs: Arguments.kwargs) -> None:
        try:
            if isinstance(message := callback(*args, **kwargs), str):
                st.session_state["message"] = (message, "info")
        except MalariaError as error:
            st.session_state["message"] = (str(error), "problem")

    return attempt


def show_message() -> None:
    with st.container():  # always there, so that what follows keeps its place
        if message := st.session_state.pop("message", None):
            notice(*message)


def done(message: str) -> NoReturn:
    """Draw the page again after a change, with a word of confirmation."""
    st.session_state["message"] = (message, "info")
    st.rerun()


def number_in_address(name: str) -> int | None:
    text = st.query_params.get(name, "")
    return int(text) if text.isdecimal() and len(text) < 10 else None


def go_to(page: str, specimen_id: int, **others: int) -> NoReturn:
    places = {"specimen": specimen_id, **others}
    st.switch_page(
        f"pages/{page}.py", query_params={name: str(value) for name, value in places.items()}
    )
