"""The dashboard's navigation and sign-in. Start it with `malaria serve` or `malaria demo`."""

from functools import partial
from typing import NamedTuple

import streamlit as st

from malaria_core.language import phrase, tr, translated
from malaria_core.store.tables import User
from malaria_core.ui import context
from malaria_core.ui.server import gate
from malaria_core.ui.text import notice
from malaria_core.ui.views.demo import tour
from malaria_core.ui.widgets import shell


class Tab(NamedTuple):
    """A file of `pages/`, as the menu offers it."""

    file: str
    title: str
    for_supervisors: bool = False
    address: str | None = None
    """Where it is not the file's name."""


HOME = "worklist"
WELCOME = "welcome"
"""Only the demo has it, as its first screen."""
OWN_ACCOUNT = "account"
GROUPS = {
    phrase("Bench"): [
        *([Tab(WELCOME, phrase("Start"))] if context.is_demo() else []),
        Tab(HOME, phrase("Worklist")),
        Tab("analyse", phrase("Analyse")),
        Tab("counter", phrase("Counter")),
        Tab("review", phrase("Review")),
        Tab("species", phrase("Species")),
        Tab("result", phrase("Result")),
        Tab("patient", phrase("Patient")),
        Tab("register", phrase("Register")),
        Tab("studies", phrase("Studies")),
    ],
    phrase("Quality"): [
        Tab("monthly", phrase("Monthly figures")),
        Tab("blind_reads", phrase("Blind reads")),
        Tab("log", phrase("Decision log")),
        Tab("quality", phrase("Quality"), for_supervisors=True),
        Tab("models", phrase("Models"), for_supervisors=True),
    ],
    phrase("Administration"): [
        Tab("safekeeping", phrase("Records"), for_supervisors=True, address="records"),
        Tab("settings", phrase("Settings"), for_supervisors=True),
        Tab("users", phrase("Users"), for_supervisors=True),
        Tab(OWN_ACCOUNT, phrase("My account")),
    ],
}


def refuse() -> None:
    """Stands at the address of a page that this user may not open."""
    notice(tr("This page is for supervisors. Ask one if you need something from it."), "warning")
    st.page_link(f"pages/{HOME}.py", label=tr("Go to the worklist"))


def page_of(tab: Tab, user: User) -> st.Page:
    """A page that the user may not open is left out of the menu, and its file is never run."""
    page = partial(
        st.Page,
        title=translated(tab.title),
        url_path=tab.address or tab.file,
        default=tab.file == (WELCOME if context.is_demo() else HOME),
    )
    if user.must_change_password and tab.file != OWN_ACCOUNT:
        return page(partial(st.switch_page, f"pages/{OWN_ACCOUNT}.py"), visibility="hidden")
    if tab.for_supervisors and not user.supervisor:
        return page(refuse, visibility="hidden")
    return page(f"pages/{tab.file}.py")


def main() -> None:
    """Draw the frame, and the page that was asked for."""
    user = shell.open_page()
    pages = {
        translated(group): [page_of(tab, user) for tab in tabs] for group, tabs in GROUPS.items()
    }
    page = st.navigation(pages, position="top")
    shell.show_tabs(page, next(group for group in pages.values() if page in group))
    with context.reported():
        if context.is_demo():
            tour.show_step(page.url_path)
        page.run()


app = st.App(main, routes=gate.ROUTES, middleware=gate.MIDDLEWARE)
