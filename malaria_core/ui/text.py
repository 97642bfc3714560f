"""Text on a page, and the language that it is in.

Streamlit reads labels and alerts as Markdown, so text that users typed never goes there.
"""

from datetime import timedelta
from html import escape
from typing import Literal

import streamlit as st
from streamlit.runtime.scriptrunner import get_script_run_ctx

from malaria_core.laboratory.settings import read_settings
from malaria_core.laboratory.wording import percent
from malaria_core.language import (
    ENGLISH,
    Reader,
    find_reader_with,
    preferred_language,
    reader,
    translated,
    trn,
)
from malaria_core.store.database import Store


def speak(store: Store, language: str | None) -> None:
    """Give this tab a user's language, or else the browser's, and the laboratory's zone."""
    browsers = preferred_language(st.context.headers.get("Accept-Language", ""))
    st.session_state["reader"] = Reader(language or browsers, read_settings(store).zone)


def _reader_of_tab() -> Reader:
    in_tab = get_script_run_ctx(suppress_warning=True) is not None
    return st.session_state.get("reader", Reader()) if in_tab else Reader()


find_reader_with(_reader_of_tab)


def notice(text: str, kind: Literal["info", "warning", "problem"] = "info") -> None:
    """A coloured box."""
    st.html(f'<div class="notice {kind}" role="alert">{escape(text)}</div>')


def headline(text: str, *details: str) -> None:
    """A bold line, with plain lines under it."""
    lines = "".join(f"<div>{escape(line)}</div>" for line in details)
    st.html(f'<div class="headline"><b>{escape(text)}</b>{lines}</div>')


def date_format() -> str:
    """The `format` of a date's box, in the order in which the reader's dates are shown."""
    return "YYYY-MM-DD" if reader().language == ENGLISH else "DD/MM/YYYY"


def percentage(share: float) -> str:
    """A parasitaemia, as reports word it."""
    return translated(percent(share))


def duration(length: timedelta) -> str:
    """In minutes, hours or days, as suits its length."""
    hours, minutes = divmod(int(length.total_seconds() // 60), 60)
    if hours >= 48:
        return trn("{n:,} day", "{n:,} days", hours // 24)
    if hours and minutes:
        return f"{hours} h {minutes} min"
    return f"{hours} h" if hours else f"{minutes} min"
