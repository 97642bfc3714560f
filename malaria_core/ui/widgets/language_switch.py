"""Choosing the language of the pages."""

import streamlit as st

from malaria_core.laboratory.admin import accounts
from malaria_core.laboratory.wording import TRANSLATED_BY_MODEL
from malaria_core.language import ENGLISH, LANGUAGES, reader, tr, translated
from malaria_core.ui import context


@context.action
def _choose(key: str) -> None:
    if context.is_demo():  # its visitors share their accounts
        st.session_state["demo_language"] = st.session_state[key]
    else:
        accounts.choose_language(context.store(), context.user(), st.session_state[key])


def language_switch() -> None:
    """Each language by its own name and, in a translation, whose work that is."""
    language = reader().language
    key = f"language_{language}"
    st.segmented_control(
        tr("Language"),
        list(LANGUAGES),
        default=language,
        required=True,
        format_func=LANGUAGES.__getitem__,
        key=key,
        on_change=_choose,
        args=(key,),
        label_visibility="collapsed",
    )
    if language != ENGLISH:
        st.caption(translated(TRANSLATED_BY_MODEL))
