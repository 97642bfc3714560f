"""What every page has: the sign-in check, the style, the header's links and the footer."""

from collections.abc import Sequence
from html import escape

import streamlit as st
from streamlit.delta_generator import DeltaGenerator
from streamlit.navigation.page import StreamlitPage

from malaria_core.errors import MalariaError
from malaria_core.inference.runtimes import best_runtime
from malaria_core.laboratory.wording import RESEARCH_USE
from malaria_core.language import tr, translated
from malaria_core.store.tables import User
from malaria_core.ui import context
from malaria_core.ui.text import notice, speak
from malaria_core.ui.widgets.components import mount, source

PRODUCT = "Malaria Smear Review"
WATCH = "watch"
"""Where a tab keeps its `SpecimenWatch`."""


def open_page() -> User:
    """Draw the frame and return the user; for someone signed out, stop there."""
    st.set_page_config(PRODUCT, source("icon.svg"), layout="wide")
    st.logo(str(source("logo.svg")), size="large")
    st.html(f"<style>{source('common.css')}{source('shell.css')}</style>")
    try:
        user = context.user()
    except MalariaError as error:
        speak(context.store(), None)
        notice(translated(str(error)), "problem")
        st.stop()
    language = st.session_state.get("demo_language") if context.is_demo() else user.language
    speak(context.store(), language)
    # This run may show another page or specimen. If it does not, the watch is resumed.
    if watch := st.session_state.get(WATCH):
        watch.pause()
    with st.container(key="shell"):
        mount("shell", "shell_script")
        _footer(user)
    return user


def _footer(user: User) -> None:
    demo = [tr("Demo: nothing is kept")] if context.is_demo() else []
    engine = tr("Cells are analysed by {engine}.", engine=translated(best_runtime().name))
    st.html(
        f'<div class="footer"><span>{escape(translated(RESEARCH_USE))}</span>'
        f"<div>{escape(' · '.join([*demo, user.name]))} · <details>"
        f"<summary>{escape(tr('Details'))}</summary><p>{escape(engine)}</p></details></div></div>"
    )


def show_tabs(opened: StreamlitPage, group: Sequence[StreamlitPage]) -> None:
    """The pages of the open group, one click away. A narrow screen only names the open one."""
    with st.container(horizontal=True, gap=None, width="content", key="tabs"):
        for page in group:
            if page.visibility == "visible":
                key = "tab_open" if page is opened else None
                st.container(width="content", key=key).page_link(page)


def folded_on_a_phone(label: str) -> DeltaGenerator:
    """A container that a phone shows only when its label is pressed. A page may have one."""
    st.html(f'<details class="fold"><summary>{escape(label)}</summary></details>')
    return st.container(key="folded")
