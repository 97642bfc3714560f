"""How far a specimen has come: what is being analysed, what was refused, and the count."""

from collections import defaultdict

import streamlit as st

from malaria_core.laboratory.specimens.fields import rejections_of, specimen_warnings
from malaria_core.laboratory.specimens.revisions import get_specimen
from malaria_core.laboratory.specimens.tallies import tallies_of
from malaria_core.laboratory.worklist import Entry
from malaria_core.store.tables import Specimen
from malaria_core.ui import context
from malaria_core.ui.text import headline, notice

_BUSY_SECONDS = 0.4
_IDLE_SECONDS = 1


def follow_analysis(entry: Entry, refusals_shown: int | None = None) -> None:
    """Show how many pictures wait. The page is drawn again when that work begins and ends.

    A page that lists refusals says how many it has drawn, and is drawn again for a new one.
    """
    drawn = entry.specimen

    @st.fragment(run_every=_BUSY_SECONDS if drawn.waiting else _IDLE_SECONDS)
    def poll() -> None:
        with context.reported():
            with context.store().read() as session:
                now = get_specimen(session, drawn.id)
                refused = len(rejections_of(session, drawn.id))
            has_new_refusal = not now.waiting and refusals_shown not in (None, refused)
            if has_new_refusal or _stage(now) != _stage(drawn):
                st.rerun()
            if now.waiting:
                notice(f"Pictures still to be analysed: {now.waiting}. You may leave this page.")
            if now.waiting and (problem := context.analyst().problem):
                notice(problem, "problem")

    poll()


def _stage(specimen: Specimen) -> tuple[int, bool, int]:
    """While pictures wait, only the first field is worth drawing the page again."""
    fields = sum(tally.fields for tally in tallies_of(specimen).values())
    return specimen.revision, specimen.waiting > 0, min(fields, 1) if specimen.waiting else fields


def show_refusals(specimen_id: int) -> int:
    """Every refused picture, the latest first, together by reason. Returns their number."""
    files_by_reason = defaultdict(list)
    with context.store().read() as session:
        for rejection in reversed(rejections_of(session, specimen_id)):
            files_by_reason[rejection.reason].append(rejection.file)
    with st.container(key="refusals"):
        for reason, files in files_by_reason.items():
            if len(files) == 1:
                notice(f"{files[0]} was not analysed. {reason}", "problem")
            else:
                names = ", ".join(reversed(files))
                notice(f"{len(files)} were not analysed. {reason} They are {names}.", "problem")
    return sum(map(len, files_by_reason.values()))


def show_count(entry: Entry) -> None:
    """The conclusion so far, or as it was signed, and the way to the next step."""
    specimen = entry.specimen
    if specimen.void:
        headline("Void")
        return
    # The details of several films are long, and would push the next step off the screen.
    details = entry.conclusion.details
    is_long = len(entry.conclusion.films) > 1
    headline(entry.conclusion.headline, *([] if is_long else details))
    if entry.changeable:
        _show_progress(entry)
    undecided = entry.result.undecided if entry.changeable else 0
    if entry.conclusion.films:
        review = f"Review {undecided} cells" if undecided > 1 else "Review 1 cell"
        # The key keeps it one button while its number grows, so that no click is dropped.
        st.button(
            review if undecided else "Go to the result",
            key=f"next_step_{specimen.id}",
            type="primary",
            on_click=context.go_to,
            args=("review" if undecided else "result", specimen.id),
        )
    if is_long:
        headline("", *details)


def _show_progress(entry: Entry) -> None:
    for film in entry.result.photographed.values():
        examined, rule = film.tally.reference_cells, film.rule
        st.progress(
            rule.progress(film.parasitized, examined),
            f"{examined:,} of {rule.cells_wanted(film.parasitized):,} {rule.reference_name}",
        )
    with context.store().read() as session:
        for warning in specimen_warnings(session, entry.specimen):
            notice(warning, "warning")
