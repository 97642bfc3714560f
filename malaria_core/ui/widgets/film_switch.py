"""The choice between the thin film and the thick one, on a page that shows one at a time."""

from collections.abc import Collection

import streamlit as st

from malaria_core.films.kind import FilmKind
from malaria_core.films.registry import KINDS
from malaria_core.language import tr, translated


def film_switch(key: str, films: Collection[str] = KINDS.keys()) -> FilmKind:
    """Nothing is drawn where there is no choice. Without any film, it is the thin one."""
    offered = [name for name in KINDS if name in films] or list(KINDS)[:1]
    if len(offered) == 1:
        return KINDS[offered[0]]
    chosen = st.segmented_control(
        tr("Film"),
        offered,
        default=offered[0],
        required=True,
        format_func=lambda name: translated(KINDS[name].title),
        key=key,
        label_visibility="collapsed",
    )
    return KINDS[str(chosen)]
