"""What the Result page says of a specimen: as it stands, or as it was signed."""

import streamlit as st

from malaria_core.laboratory.events import Action, events_of
from malaria_core.laboratory.reports.calls import call_is_due, calls_about
from malaria_core.laboratory.reports.files.downloads import Standing, signed_versions
from malaria_core.laboratory.reports.report import Call, Conclusion, Report
from malaria_core.laboratory.reports.signing import parasite_portraits
from malaria_core.laboratory.specimens.fields import included_fields, specimen_warnings
from malaria_core.laboratory.worklist import Entry
from malaria_core.language import date_and_time, tr, translated
from malaria_core.ui import context
from malaria_core.ui.text import headline, notice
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
        notice(f"{_alerts(result.alerts)} {tr('The clinician must be telephoned.')}", "problem")
    elif result.alerts:
        notice(_alerts(result.alerts), "warning")
    elif result.may_alert:
        notice(tr("This may reach an alert threshold. Finish it first."), "problem")
    if result.films and result.needs_fields:
        notice(tr("Add more fields, if the slide allows it."), "warning")
    _remarks(entry, warnings, calls)
    return calls


def signed_result(entry: Entry, report: Report) -> None:
    """From the stored report alone, whatever the settings are today."""
    _conclusion(report)
    facts = [
        (tr("Species"), translated(report.species or "")),
        (tr("Thick film"), translated(report.thick_film or "")),
        (tr("Rapid test"), translated(report.rapid_test or "")),
        (tr("Comment"), report.comment),
        (tr("Reason for amendment"), report.amendment_reason),
    ]
    headline("", *(tr("{name}: {value}", name=name, value=value) for name, value in facts if value))
    if report.alerts:
        notice(_alerts(report.alerts), "warning")
    _remarks(entry, report.warnings, report.calls)


def void_result(entry: Entry) -> None:
    """Who voided the specimen, when and why."""
    with context.store().read() as session:
        events = events_of(session, entry.specimen.id, Action.VOIDED)
    headline(
        tr("Void"),
        *(
            tr(
                "By {user}, {time}: {reason}",
                user=one.user,
                time=date_and_time(one.at),
                reason=one.reason,
            )
            for one in events
        ),
    )


def _alerts(alerts: list[str]) -> str:
    return " ".join(map(translated, alerts))


def _conclusion(conclusion: Conclusion) -> None:
    films = [film for film in conclusion.films.values() if film.stages]
    stages = "; ".join(
        translated(film.stages_in_words)
        + (f" ({translated(film.title).lower()})" if len(films) > 1 else "")
        for film in films
    )
    headline(
        translated(conclusion.headline),
        *map(translated, conclusion.details),
        tr("Stages confirmed: {stages}.", stages=stages) if stages else "",
    )


def _remarks(entry: Entry, warnings: list[str], calls: list[Call]) -> None:
    if entry.specimen.alert:
        notice(translated(entry.specimen.alert), "problem")
    for warning in warnings:
        notice(translated(warning), "warning")
    for call in calls:
        notice(
            tr(
                "{user} telephoned {told} at {time}.",
                user=call.by,
                told=call.told,
                time=date_and_time(call.at),
            )
        )


def parasites(entry: Entry) -> None:
    """Those that the report shows."""
    with context.store().read() as session:
        portraits = parasite_portraits(context.store(), session, entry.specimen.id)
        fields = included_fields(session, entry.specimen.id)
    thumbnails([(translated(stage), portrait) for stage, portrait in portraits], fields)


def reports(entry: Entry) -> None:
    """Each signed version, with its files."""
    with context.store().read() as session:
        versions = signed_versions(session, entry.specimen)
    for version in versions:
        report = version.report
        standing = (
            "" if version.standing is Standing.CURRENT else f" ({translated(version.standing)})"
        )
        with st.container(border=True):
            headline(
                tr("Report, version {version}", version=report.version) + standing,
                translated(report.headline),
                tr(
                    "Signed by {user}, {time}",
                    user=report.signed_by,
                    time=date_and_time(report.signed_at),
                ),
            )
            buttons = st.container(horizontal=True)
            for label, (name, content) in version.files().items():
                buttons.download_button(
                    translated(label), content, name, key=f"{label}_{report.id}", on_click="ignore"
                )
