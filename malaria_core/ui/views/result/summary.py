"""What the Result page says of a specimen: as it stands, or as it was signed."""

import streamlit as st

from malaria_core.laboratory.events import Action, events_of
from malaria_core.laboratory.reports.calls import call_is_due, calls_about
from malaria_core.laboratory.reports.files.downloads import Standing, signed_versions
from malaria_core.laboratory.reports.report import Call, Conclusion, Report
from malaria_core.laboratory.reports.signing import parasite_portraits
from malaria_core.laboratory.specimens.fields import included_fields, specimen_warnings
from malaria_core.laboratory.worklist import Entry
from malaria_core.ui import context
from malaria_core.ui.text import headline, local_time, notice
from malaria_core.ui.widgets.cell_view import thumbnails


def open_result(entry: Entry) -> list[Call]:
    """For a specimen that can still change. Returns the calls made about it."""
    specimen = entry.specimen
    result = entry.result
    with context.store().read() as session:
        calls = calls_about(session, specimen)
        is_due = call_is_due(session, specimen, result)
        warnings = specimen_warnings(session, specimen)
    _conclusion(entry.conclusion)
    if is_due:
        notice(" ".join([*result.alerts, "The clinician must be telephoned."]), "problem")
    elif result.alerts:
        notice(" ".join(result.alerts), "warning")
    elif result.may_alert:
        notice("This may reach an alert threshold. Finish it first.", "problem")
    if result.films and result.needs_fields:
        notice("Add more fields, if the slide allows it.", "warning")
    _remarks(entry, warnings, calls)
    return calls


def signed_result(entry: Entry, report: Report) -> None:
    """From the stored report alone, whatever the settings are today."""
    _conclusion(report)
    facts = [
        ("Species", report.species),
        ("Thick film", report.thick_film),
        ("Rapid test", report.rapid_test),
        ("Comment", report.comment),
        ("Reason for amendment", report.amendment_reason),
    ]
    headline("", *(f"{name}: {value}" for name, value in facts if value))
    if report.alerts:
        notice(" ".join(report.alerts), "warning")
    _remarks(entry, report.warnings, report.calls)


def void_result(entry: Entry) -> None:
    """Who voided the specimen, when and why."""
    with context.store().read() as session:
        events = events_of(session, entry.specimen.id, Action.VOIDED)
    headline("Void", *(f"By {one.user}, {local_time(one.at)}: {one.reason}" for one in events))


def _conclusion(conclusion: Conclusion) -> None:
    films = [film for film in conclusion.films.values() if film.stages]
    stages = "; ".join(
        f"{film.stages_in_words} ({film.title.lower()})" if len(films) > 1 else film.stages_in_words
        for film in films
    )
    headline(
        conclusion.headline, *conclusion.details, f"Stages confirmed: {stages}." if stages else ""
    )


def _remarks(entry: Entry, warnings: list[str], calls: list[Call]) -> None:
    if entry.specimen.alert:
        notice(entry.specimen.alert, "problem")
    for warning in warnings:
        notice(warning, "warning")
    for call in calls:
        notice(f"{call.by} telephoned {call.told} at {local_time(call.at)}.")


def parasites(entry: Entry) -> None:
    """Those that the report shows."""
    with context.store().read() as session:
        portraits = parasite_portraits(context.store(), session, entry.specimen.id)
        simulated = any(field.simulated for field in included_fields(session, entry.specimen.id))
    thumbnails(portraits)
    if portraits and simulated:
        st.caption("Simulated pictures.")


def reports(entry: Entry) -> None:
    """Each signed version, with its files."""
    with context.store().read() as session:
        versions = signed_versions(session, entry.specimen)
    for version in versions:
        report = version.report
        standing = "" if version.standing is Standing.CURRENT else f" ({version.standing})"
        with st.container(border=True):
            headline(
                f"Report, version {report.version}{standing}",
                report.headline,
                f"Signed by {report.signed_by}, {local_time(report.signed_at)}",
            )
            buttons = st.container(horizontal=True)
            for label, (name, content) in version.files().items():
                buttons.download_button(
                    label, content, name, key=f"{label}_{report.id}", on_click="ignore"
                )
