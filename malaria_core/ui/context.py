"""The store, the user and the specimen of the page being drawn."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache, wraps
from typing import NoReturn, ParamSpec

import streamlit as st

from malaria_core.errors import MalariaError, RuleError
from malaria_core.laboratory.admin import accounts
from malaria_core.laboratory.specimens.intake import Analyst
from malaria_core.language import tr, translated
from malaria_core.store.database import Store, open_store
from malaria_core.store.tables import User
from malaria_core.ui.text import notice

COOKIE = "malaria_sign_in"
Arguments = ParamSpec("Arguments")
_demo_store: Store | None = None
_is_filling: Callable[[], bool] | None = None


def use_demo(throw_away: Store, is_filling: Callable[[], bool] | None = None) -> None:
    """From now on this process serves that store, without sign-in, and never opens the real one."""
    global _demo_store, _is_filling
    _demo_store, _is_filling = throw_away, is_filling


def is_demo() -> bool:
    """Whether this process serves the throw-away store."""
    return _demo_store is not None


def demo_is_filling() -> bool:
    """Whether the demo's specimens are still being made."""
    return bool(_is_filling and _is_filling())


@cache
def _real_store() -> Store:
    return open_store()


def store() -> Store:
    """The one that this process serves."""
    return _demo_store or _real_store()


@cache
def analyst() -> Analyst:
    """The thread that analyses waiting pictures, started on first use."""
    started = Analyst(store())
    started.start()
    return started


def token() -> str:
    """This browser's sign-in."""
    return st.context.cookies.get(COOKIE, "")


def user(*, active_now: bool = True) -> User:
    """Checked afresh for every run and every action: an open page outlives its sign-in."""
    if is_demo():
        everyone = [found for found in accounts.users(store()) if found.active]
        chosen = st.session_state.get("demo_user")
        return min(
            everyone, key=lambda found: (found.name != chosen, not found.supervisor, found.id)
        )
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
        notice(translated(str(error)), "problem")


def action(callback: Callable[Arguments, object]) -> Callable[Arguments, None]:
    """For a widget's callback: its refusal, or the text it returns, is shown on the next run."""

    @wraps(callback)
    def attempt(*args: Arguments.args, **kwargs: Arguments.kwargs) -> None:
        try:
            if isinstance(message := callback(*args, **kwargs), str):
                st.session_state["message"] = (message, "info")
        except MalariaError as error:
            st.session_state["message"] = (translated(str(error)), "problem")
            st.session_state["refusals"] = refusals() + 1

    return attempt


def refusals() -> int:
    """How many of this tab's actions have been refused."""
    return st.session_state.get("refusals", 0)


def fresh_after_refusal(key: str) -> str:
    """For a box that saves at once. It must not go on showing a choice that was refused."""
    return f"{key}_{refusals()}"


def show_message() -> None:
    """What the last action had to say. It stays in view until the next run, which OK asks for."""
    # Always there, so that what follows keeps its place.
    with st.container(horizontal=True, vertical_alignment="center", gap="xsmall", key="message"):
        if message := st.session_state.pop("message", None):
            notice(*message)
            st.button(tr("OK"), key="dismiss_message")


def done(message: str) -> NoReturn:
    """Draw the page again after a change, with a word of confirmation."""
    st.session_state["message"] = (message, "info")
    st.rerun()


def number_in_address(name: str) -> int | None:
    """None where it is absent, or no id."""
    text = st.query_params.get(name, "")
    return int(text) if text.isdecimal() and len(text) < 10 else None


def go_to(page: str, specimen_id: int, **others: int) -> NoReturn:
    """Open a page on a specimen, with `others` in its address."""
    places = {"specimen": specimen_id, **others}
    st.switch_page(
        f"pages/{page}.py", query_params={name: str(value) for name, value in places.items()}
    )
