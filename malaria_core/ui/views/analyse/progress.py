"""How far a specimen has come: what is being analysed, and the count as it runs."""

import time
from collections.abc import Callable

import streamlit as st
from sqlalchemy import func, select

from malaria_core.laboratory.events import REFUSALS
from malaria_core.laboratory.reports.progress import Progress
from malaria_core.laboratory.specimens.fields import specimen_warnings
from malaria_core.laboratory.specimens.revisions import get_specimen
from malaria_core.laboratory.specimens.tallies import tallies_of
from malaria_core.laboratory.worklist import Entry, entry_of
from malaria_core.language import tr, translated, trn
from malaria_core.store.tables import Event, Specimen
from malaria_core.ui import context
from malaria_core.ui.server.capture import PAIRINGS
from malaria_core.ui.text import headline, notice

_BUSY_SECONDS = 0.4
_IDLE_SECONDS = 1
_REDRAW_IN_SWEEP_SECONDS = 5


def follow_analysis(entry: Entry, draw: Callable[[Entry], None] = lambda _: None) -> None:
    """Say so while pictures wait, under what `draw` makes of the specimen as it is by then.

    The whole page is drawn again when that work begins and ends, and for a new refusal.
    """
    specimen_id = entry.specimen.id
    drawn, drawn_at = _stage(entry.specimen), time.monotonic()

    @st.fragment(run_every=_BUSY_SECONDS if entry.specimen.waiting else _IDLE_SECONDS)
    def poll() -> None:
        with context.reported():
            with context.store().read() as session:
                now = entry_of(session, get_specimen(session, specimen_id).id)
            # In a live sweep, the work begins and ends with every frame.
            is_live = any(
                one.is_sweeping and one.seen.specimen_id == specimen_id for one in PAIRINGS.valid()
            )
            is_early = is_live and time.monotonic() - drawn_at < _REDRAW_IN_SWEEP_SECONDS
            if not is_early and _stage(now.specimen) != drawn:
                st.rerun()
            draw(now)
            if now.specimen.waiting and not is_live:
                notice(tr("The analysis goes on if you leave this page."))
            if now.specimen.waiting and (problem := context.analyst().problem):
                notice(translated(problem), "problem")

    poll()


def _stage(specimen: Specimen) -> tuple[int, ...]:
    """While pictures wait, only the first field is worth drawing the page again."""
    fields = sum(tally.fields + tally.spare_fields for tally in tallies_of(specimen).values())
    if specimen.waiting:
        return specimen.revision, min(fields, 1)
    refusals = select(func.count(Event.id)).where(
        Event.specimen_id == specimen.id,
        Event.action.in_(REFUSALS),
    )
    with context.store().read() as session:
        return specimen.revision, fields, session.scalars(refusals).one()


def show_count(entry: Entry) -> None:
    """The way to the next step, and the conclusion so far or as it was signed."""
    specimen = entry.specimen
    if specimen.void:
        headline(tr("Void"))
        return
    undecided = entry.result.undecided if entry.changeable else 0
    # The button comes first and has a key, so that it stays in place and drops no click.
    with st.container():
        if entry.conclusion.films:
            review = trn("Review {n:,} cell", "Review {n:,} cells", undecided)
            st.button(
                review if undecided else tr("Go to the result"),
                key=f"next_step_{specimen.id}",
                type="primary",
                width="stretch",
                on_click=context.go_to,
                args=("review" if undecided else "result", specimen.id),
            )
    for film in entry.result.photographed.values() if entry.changeable else ():
        progress = Progress.of(film)
        st.progress(progress.share, translated(progress.text))
    headline(translated(entry.conclusion.headline), *map(translated, entry.conclusion.details))


def show_warnings(entry: Entry) -> None:
    """Those of an open specimen's fields."""
    with st.container(), context.store().read() as session:
        for warning in specimen_warnings(session, entry.specimen) if entry.changeable else ():
            notice(translated(warning), "warning")
