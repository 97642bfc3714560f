"""The tour: one specimen from its pictures to a signed report, and then its patient's trend.

It keeps no state. The step follows from the open specimen, so a refresh or a detour loses nothing.
"""

from typing import NamedTuple, NoReturn

import streamlit as st

from malaria_core.laboratory.worklist import Entry, entries
from malaria_core.language import phrase, tr, translated
from malaria_core.store.tables import Specimen
from malaria_core.ui import context
from malaria_core.ui.text import notice
from malaria_core.ui.views.demo.samples import analyse
from malaria_core.ui.views.demo.slides import TOUR_PATIENT, Slide
from malaria_core.ui.widgets.specimen_bar import remember

_SERIES = "TOUR"
_SLIDE = Slide(50, {"ring": 1}, fields=8, look_alikes=0.2)


class Step(NamedTuple):
    """What to do, and on which page."""

    page: str
    task: str


_LOOK, _REVIEW, _SIGN, _REPORT, _TREND = STEPS = (
    Step(
        "analyse",
        phrase(
            "This patient is on day 3 of treatment. The program outlines every cell as the "
            "pictures arrive. When all 8 fields are here, press the blue Review button."
        ),
    ),
    Step(
        "review",
        phrase(
            "You decide each flagged cell. Press the blue button if you agree with the model. "
            "When no cell is left, go to the result."
        ),
    ),
    Step("result", phrase("Choose the species falciparum. Then press Sign the report.")),
    Step("result", phrase("The report is signed and locked. Press PDF to read it.")),
    Step(
        "patient",
        phrase("The last point is your report. The parasites fall with each day of treatment."),
    ),
)


def start() -> NoReturn:
    """Each tour has a specimen of its own."""
    analyse(_SLIDE, _SERIES, TOUR_PATIENT)


def show_step(page: str) -> None:
    """Above any page, while the open specimen is a tour's. `page` is the page's address."""
    with st.container(horizontal=True, vertical_alignment="center", gap="xsmall", key="tour"):
        if entry := _touring():
            step = _step_of(entry, page)
            place = tr("Tour, step {n} of {total}.", n=STEPS.index(step) + 1, total=len(STEPS))
            notice(f"{place} {translated(step.task)}")
            if step is _REPORT and st.button(tr("See the patient's trend"), type="primary"):
                context.go_to(_TREND.page, entry.specimen.id)
            if step is not _REPORT and step.page != page and st.button(tr("Go to this step")):
                context.go_to(step.page, entry.specimen.id)
            if st.button(tr("End the tour"), type="primary" if step is _TREND else "tertiary"):
                remember(None)
                st.switch_page("pages/worklist.py")


def _touring() -> Entry | None:
    opened = context.number_in_address("specimen") or st.session_state.get("specimen")
    is_of_a_tour = Specimen.accession.startswith(f"{_SERIES}-") & ~Specimen.void
    with context.store().read() as session:
        return next(iter(entries(session, Specimen.id == opened, is_of_a_tour)), None)


def _step_of(entry: Entry, page: str) -> Step:
    if entry.specimen.locked:
        return _TREND if page == _TREND.page else _REPORT
    if page == _LOOK.page or not entry.result.photographed:
        return _LOOK
    return _REVIEW if entry.result.undecided else _SIGN
