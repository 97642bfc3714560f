"""The worklist's table, in which a specimen leads to its next step."""

from collections.abc import Sequence

import streamlit as st

from malaria_core.laboratory.worklist import Entry, State
from malaria_core.language import date_and_time, number, tr, translated
from malaria_core.ui import context
from malaria_core.ui.text import duration
from malaria_core.ui.widgets.components import table

_NEXT_PAGE = {
    State.NEEDS_FIELDS: "analyse",
    State.ANALYSING: "analyse",
    State.COUNTING: "counter",
    State.TO_REVIEW: "review",
    State.WITH_SUPERVISOR: "review",
}
_COLOURS = {
    State.ANALYSING: "busy",
    State.COUNTING: "busy",
    State.WITH_SUPERVISOR: "trouble",
    State.QUERIED: "trouble",
    State.TO_SIGN: "ready",
    State.SIGNED: "done",
    State.VOID: "closed",
}
"""Classes of table.css. Any other state waits for the bench."""


def show_worklist(entries: Sequence[Entry]) -> None:
    """Opens the specimen that is clicked."""
    lines = [_line(entry) for entry in entries]
    rows = [{column: text for column, text, _ in line} for line in lines]
    styles = [{column: style for column, _, style in line} for line in lines]
    if clicked := table("worklist", rows, [next_step(entry) for entry in entries], styles):
        context.go_to(*clicked)
    st.caption(tr("Press a specimen to open its next step. Search finds older ones."))


def next_step(entry: Entry) -> tuple[str, int]:
    """The page on which a specimen is worked on next, and its id."""
    return _NEXT_PAGE.get(entry.state, "result"), entry.specimen.id


def _line(entry: Entry) -> list[tuple[str, str, str]]:
    """Each cell's column, text and style."""
    specimen = entry.specimen
    undecided = entry.result.undecided if entry.changeable else 0
    return [
        (tr("Accession"), specimen.accession, "name"),
        (tr("State"), translated(entry.state), f"state {_COLOURS.get(entry.state, 'waits')}"),
        (tr("Urgent because"), _urgency(entry), "urgent"),
        (tr("Result"), _result(entry), "sentence"),
        (tr("Patient"), specimen.patient, ""),
        (tr("To decide"), number(undecided) if undecided else "", "short"),
        (tr("Waiting"), duration(entry.waiting) if entry.waiting else "", "short"),
        (tr("Taken"), date_and_time(specimen.taken_at), "short"),
    ]


def _urgency(entry: Entry) -> str:
    if not entry.urgent:
        return ""
    lacks_fields = entry.changeable and entry.result.needs_fields and not entry.result.enough_cells
    return f"▲ {translated(entry.urgency)} {tr('Add fields.') if lacks_fields else ''}".strip()


def _result(entry: Entry) -> str:
    if entry.specimen.void:
        return ""
    return ". ".join(map(translated, [entry.conclusion.headline, *entry.obstacles[:1]]))
