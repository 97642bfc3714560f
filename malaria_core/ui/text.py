"""Text that users typed. Streamlit reads labels and alerts as Markdown, so it never goes there."""

from datetime import datetime, timedelta
from html import escape
from typing import Literal

import streamlit as st


def notice(text: str, kind: Literal["info", "warning", "problem"] = "info") -> None:
    """A coloured box."""
    st.html(f'<div class="notice {kind}" role="alert">{escape(text)}</div>')


def headline(text: str, *details: str) -> None:
    """A bold line, with plain lines under it."""
    lines = "".join(f"<div>{escape(line)}</div>" for line in details)
    st.html(f'<div class="headline"><b>{escape(text)}</b>{lines}</div>')


def local_time(time: datetime) -> str:
    """To the minute, in this machine's zone."""
    return f"{time.astimezone():%Y-%m-%d %H:%M}"


def duration(length: timedelta) -> str:
    """In minutes, hours or days, as suits its length."""
    hours, minutes = divmod(int(length.total_seconds() // 60), 60)
    if hours >= 48:
        return f"{hours // 24} days"
    return f"{hours} h {minutes} min" if hours else f"{minutes} min"
