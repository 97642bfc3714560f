"""The dashboard's navigation and sign-in. Start it with `malaria serve` or `malaria demo`."""

from functools import partial
from typing import NamedTuple

import streamlit as st

from malaria_core.store.tables import User
from malaria_core.ui import context
from malaria_core.ui.server import gate
from malaria_core.ui.text import notice
from malaria_core.ui.widgets import shell


class Tab(NamedTuple):
    """A file of `pages/`, as the menu offers it."""

    file: str
    title: str
    for_supervisors: bool = False
    address: str | None = None
    """Where it is not the file's name."""


HOME = "worklist"
OWN_ACCOUNT = "account"
GROUPS = {
    "Bench": [
        Tab(HOME, "Worklist"),
        Tab("analyse", "Analyse"),
        Tab("counter", "Counter"),
        Tab("review", "Review"),
        Tab("species", "Species"),
        Tab("result", "Result"),
        Tab("patient", "Patient"),
    ],
    "Quality": [
        Tab("blind_reads", "Blind reads"),
        Tab("log", "Decision log"),
        Tab("quality", "Quality figures", for_supervisors=True),
        Tab("models", "Models", for_supervisors=True),
    ],
    "Administration": [
        Tab("safekeeping", "Records", for_supervisors=True, address="records"),
        Tab("settings", "Settings", for_supervisors=True),
        Tab("users", "Users", for_supervisors=True),
        Tab(OWN_ACCOUNT, "My account"),
    ],
}


def refuse() -> None:
    """Stands at the address of a page that this user may not open."""
    notice("This page is for supervisors. Ask one if you need something from it.", "warning")
    st.page_link(f"pages/{HOME}.py", label="Go to the worklist")


def page_of(tab: Tab, user: User) -> st.Page:
    """A page that the user may not open is left out of the menu, and its file is never run."""
    page = partial(
        st.Page, title=tab.title, url_path=tab.address or tab.file, default=tab.file == HOME
    )
    if user.must_change_password and tab.file != OWN_ACCOUNT:
        return page(partial(st.switch_page, f"pages/{OWN_ACCOUNT}.py"), visibility="hidden")
    if tab.for_supervisors and not user.supervisor:
        return page(refuse, visibility="hidden")
    return page(f"pages/{tab.file}.py")


def main() -> None:
    """Draw the frame, and the page that was asked for."""
    user = shell.open_page()
    pages = {group: [page_of(tab, user) for tab in tabs] for group, tabs in GROUPS.items()}
    with context.reported():
        st.navigation(pages, position="top").run()


app = st.App(main, routes=gate.ROUTES, middleware=gate.MIDDLEWARE)
