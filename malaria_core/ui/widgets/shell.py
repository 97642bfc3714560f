"""What every page has: the sign-in check, the style and the footer."""

from html import escape

import streamlit as st

from malaria_core.errors import MalariaError
from malaria_core.inference.runtimes import best_runtime
from malaria_core.laboratory.wording import RESEARCH_USE
from malaria_core.store.tables import User
from malaria_core.ui import context
from malaria_core.ui.text import notice
from malaria_core.ui.widgets.components import mount, source

WATCH = "watch"
"""Where a tab keeps its `SpecimenWatch`."""
_ICON = (
    '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 8 8"><circle cx="4" cy="4" r="4" '
    'fill="#d98fb5"/><circle cx="5" cy="3" r="1.3" fill="#4b2991"/></svg>'
)


def open_page() -> User:
    """Draw the frame and return the user; for someone signed out, stop there."""
    st.set_page_config("Malaria Smear Review", _ICON, layout="wide")
    st.html(f"<style>{source('common.css')}{source('shell.css')}</style>")
    try:
        user = context.user()
    except MalariaError as error:
        notice(str(error), "problem")
        st.stop()
    # This run may show another page or specimen. If it does not, the watch is resumed.
    if watch := st.session_state.get(WATCH):
        watch.pause()
    demo = "Demo: nothing is kept · " if context.is_demo() else ""
    status = f"{demo}{escape(user.name)} · {best_runtime().name}"
    with st.container(key="shell"):
        mount("shell", "shell_script")
        st.html(f'<div class="footer"><span>{RESEARCH_USE}</span><span>{status}</span></div>')
    return user
