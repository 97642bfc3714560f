"""The wait for the demo's own specimens, which are made while its first screen is read."""

import streamlit as st

from malaria_core.language import tr
from malaria_core.ui import context


def follow_filling() -> None:
    """Say so while more are to come, and then draw the page again."""

    @st.fragment(run_every=1)
    def poll() -> None:
        if not context.demo_is_filling():
            st.rerun()
        st.caption(tr("The demo is still adding its specimens."))

    with st.container():
        if context.demo_is_filling():
            poll()
