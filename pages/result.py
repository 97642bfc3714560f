"""A specimen's result, what a person adds to it, and its signed reports."""

import re

import streamlit as st

from malaria_core.laboratory.assurance.second_reads import request_second_read
from malaria_core.laboratory.reports import signing
from malaria_core.laboratory.reports.exports import report_csv, report_fhir, report_json
from malaria_core.laboratory.reports.pdf import MOST_THUMBNAILS
from malaria_core.laboratory.reports.report import Report
from malaria_core.laboratory.reports.results import Result
from malaria_core.laboratory.review.decisions import confirmed_parasites
from malaria_core.laboratory.specimens import registration
from malaria_core.laboratory.specimens.pictures import cell_picture
from malaria_core.laboratory.worklist import Entry
from malaria_core.store.tables import Specimen
from malaria_core.ui import context
from malaria_core.ui.widgets.cell_view import thumbnails
from malaria_core.ui.widgets.specimen_bar import choose_specimen, specimen_inputs
from malaria_core.ui.widgets.text import headline, local_time, notice

store, user = context.store(), context.user()


def show_result(entry: Entry) -> None:
    specimen, result = entry.specimen, entry.result
    stages = ", ".join(f"{stage} {count}" for stage, count in result.tally.stages.items())
    headline(result.headline, *result.details, f"Stages confirmed: {stages}." if stages else "")
    if result.may_be_severe:
        notice(
            "Severe: the clinician must be telephoned."
            if result.severe
            else "This may be severe. Finish it first.",
            "problem",
        )
    if specimen.alert:
        notice(specimen.alert, "problem")
    with store.read() as session:
        for warning in signing.specimen_warnings(session, specimen):
            notice(warning, "warning")
        for call in signing.calls_about(session, specimen.id):
            notice(f"{call.by} telephoned {call.told} at {local_time(call.at)}.")
        confirmed = confirmed_parasites(session, specimen.id)[:MOST_THUMBNAILS]
        thumbnails(
            [(str(row.verdict), cell_picture(store, row.field, row.x, row.y)) for row in confirmed]
        )


@context.action
def save_finding(specimen_id: int, name: str, key: str) -> None:
    registration.record_findings(
        store, context.user(), specimen_id, **{name: st.session_state[key]}
    )


def enter_findings(entry: Entry) -> None:
    specimen = entry.specimen
    boxes = (
        ("species", "Species", registration.SPECIES),
        ("thick_film", "Thick film", registration.TEST_RESULTS),
        ("rapid_test", "Rapid test", registration.TEST_RESULTS),
    )
    for column, (name, label, choices) in zip(st.columns(3), boxes, strict=True):
        value = getattr(specimen, name)
        key = f"{name}_{specimen.id}_{value}"
        column.selectbox(
            label,
            choices,
            choices.index(value) if value else None,
            key=key,
            on_change=save_finding,
            args=(specimen.id, name, key),
        )
    if entry.result.may_be_severe:
        with st.form(f"call_{specimen.id}", clear_on_submit=True), context.reported():
            who, when = st.columns(2)
            told, at = (
                who.text_input("Who was telephoned"),
                when.datetime_input("When", step=60, key="call_time"),
            )
            if st.form_submit_button("Record the call"):
                signing.record_call(store, user, specimen.id, told, at)
                st.rerun()


@context.action
def sign(specimen_id: int, seen: Result) -> str:
    signing.sign(
        store, context.user(), specimen_id, seen, st.session_state[f"comment_{specimen_id}"]
    )
    return "The report is signed and locked."


def offer_signing(entry: Entry) -> None:
    with store.read() as session:
        remaining = signing.obstacles(session, entry.specimen, entry.result)
    if not user.may_sign:
        remaining.append("Your account may not sign reports.")
    for obstacle in remaining:
        notice(obstacle, "warning")
    with st.form(f"sign_{entry.specimen.id}", border=False, enter_to_submit=False):
        st.text_input("Comment for the report", key=f"comment_{entry.specimen.id}", max_chars=500)
        st.form_submit_button(
            "Sign the report",
            type="primary",
            disabled=bool(remaining),
            on_click=sign,
            args=(entry.specimen.id, entry.result),
        )


def offer_corrections(specimen: Specimen) -> None:
    with (
        st.expander("Correct or void this specimen", not specimen.patient),
        st.form(f"correct_{specimen.id}", border=False),
        context.reported(),
    ):
        description, reason = specimen_inputs(specimen), st.text_input("Reason")
        buttons = st.container(horizontal=True)
        save, void = (
            buttons.form_submit_button("Save the correction"),
            buttons.form_submit_button("Void the specimen"),
        )
        if save:
            registration.correct(store, user, specimen.id, reason, **description)
            context.done("The correction is logged.")
        if void:
            registration.void(store, user, specimen.id, reason)
            context.done("The specimen is void.")


def offer_amendment(specimen: Specimen) -> None:
    if user.may_sign:
        with st.form(f"amend_{specimen.id}"), context.reported():
            reason = st.text_input("Reason for an amendment")
            if st.form_submit_button("Open an amendment"):
                signing.open_amendment(store, user, specimen.id, reason)
                context.done("The specimen is open again. Signing it makes a new version.")
    if specimen.reads_due:
        notice("It waits for a blind read.")
    elif user.supervisor and st.button("Send for a second read"):
        request_second_read(store, user, specimen.id)
        st.rerun()


def show_reports(specimen: Specimen) -> None:
    with store.read() as session:
        for age, row in enumerate(signing.reports_of(session, specimen.id)):
            report = Report.read(row.content)
            name = f"{re.sub(r'[^A-Za-z0-9-]+', '_', report.accession)}-v{report.version}"
            standing = " (withdrawn)" if specimen.void else " (replaced)" if age else ""
            files = {
                "PDF": (row.pdf, "pdf"),
                "CSV": (report_csv(report), "csv"),
                "JSON": (report_json(report), "json"),
                "FHIR": (report_fhir(report), "fhir.json"),
            }
            with st.container(border=True):
                headline(
                    f"Report, version {report.version}{standing}",
                    report.headline,
                    f"Signed by {report.signed_by}, {local_time(report.signed_at)}",
                )
                buttons = st.container(horizontal=True)
                for label, (content, suffix) in files.items():
                    buttons.download_button(
                        label,
                        content,
                        f"{name}.{suffix}",
                        key=f"{label}_{row.id}",
                        on_click="ignore",
                    )


left, right = st.columns([3, 2], gap="large")
with left:
    chosen = choose_specimen()
    context.show_message()
if chosen is None:
    notice("No specimen is open. Choose one on the Worklist.")
    st.stop()
with left:
    if chosen.specimen.void:
        headline("Void", "The reason is in the log.")
    else:
        show_result(chosen)
    if changeable := not (chosen.specimen.void or chosen.specimen.locked):
        enter_findings(chosen)
with right:
    if changeable:
        offer_signing(chosen)
    show_reports(chosen.specimen)
    if chosen.specimen.locked:
        offer_amendment(chosen.specimen)
if changeable:
    offer_corrections(chosen.specimen)
