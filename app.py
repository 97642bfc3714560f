"""The dashboard's navigation and sign-in. Start it with `malaria serve` or `malaria demo`."""

import streamlit as st

from malaria_core.ui import context
from malaria_core.ui.server import gate
from malaria_core.ui.widgets import shell


def main() -> None:
    """Draw the frame, and the page that was asked for."""
    user = shell.open_page()
    own_account = st.Page("pages/account.py", title="My account")
    daily = [
        st.Page("pages/worklist.py", title="Worklist", default=True),
        st.Page("pages/analyse.py", title="Analyse"),
        st.Page("pages/counter.py", title="Counter"),
        st.Page("pages/review.py", title="Review"),
        st.Page("pages/species.py", title="Species"),
        st.Page("pages/result.py", title="Result"),
        st.Page("pages/patient.py", title="Patient"),
        st.Page("pages/blind_reads.py", title="Blind reads"),
        st.Page("pages/log.py", title="Decision log"),
    ]
    supervision = [
        st.Page("pages/quality.py", title="Quality"),
        st.Page("pages/models.py", title="Models"),
        st.Page("pages/safekeeping.py", title="Records", url_path="records"),
        st.Page("pages/settings.py", title="Settings"),
        st.Page("pages/users.py", title="Users"),
    ]
    pages = [*daily, *(supervision if user.supervisor else []), own_account]
    with context.reported():
        st.navigation([own_account] if user.must_change_password else pages, position="top").run()


app = st.App(main, routes=gate.ROUTES, middleware=gate.MIDDLEWARE)
