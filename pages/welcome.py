"""The demo's first screen."""

from html import escape

import streamlit as st

from malaria_core.language import tr
from malaria_core.ui.views.demo import samples, tour
from malaria_core.ui.views.demo.filling import follow_filling
from malaria_core.ui.widgets.language_switch import language_switch
from malaria_core.ui.widgets.shell import PRODUCT

words, picture = st.container(key="welcome").columns(2, gap="large", vertical_alignment="center")
with words:
    sentence = tr(
        "Photograph or film a blood smear: the program finds the likely parasites, you "
        "check them, and you get a signed count."
    )
    st.html(f'<h1>{PRODUCT}</h1><p class="promise">{escape(sentence)}</p>')
    with st.container(horizontal=True, vertical_alignment="center"):
        if st.button(tr("Start here"), type="primary", key="start"):
            tour.start()
        st.page_link("pages/worklist.py", label=tr("Or look round the laboratory"))
    st.caption(tr("The tour takes two minutes. Its patient and its films are simulated."))
picture.image(
    samples.PICTURES / "outlined.jpg", tr("A simulated thin film, as the program outlined it.")
)
st.subheader(tr("Sample pictures to try"), anchor=False)
samples.show_samples()
with words:  # last, because Streamlit takes a moment over its first label that is not ASCII
    language_switch()
follow_filling()
