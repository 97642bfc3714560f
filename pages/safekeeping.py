"""The care of the store: checking it, backing it up, exporting from it, erasing a patient."""

from pathlib import Path
from typing import NamedTuple

import streamlit as st

from malaria_core.errors import RuleError
from malaria_core.laboratory.admin import erasure, safekeeping
from malaria_core.laboratory.admin.erasure_list import ErasureList
from malaria_core.laboratory.admin.study_export import export_study
from malaria_core.laboratory.events import require_supervisor
from malaria_core.laboratory.specimens.registration import patient_spellings
from malaria_core.language import local, tr, translated
from malaria_core.store.tables import now
from malaria_core.store.verification import Verification
from malaria_core.system.paths import typed_folder
from malaria_core.ui import context
from malaria_core.ui.text import headline, notice

MOST_FAULTS_SHOWN = 20

store = context.store()
user = context.user()
require_supervisor(user)
context.show_message()


class Request(NamedTuple):
    """An erasure that waits for the supervisor's word."""

    patient: str
    reason: str


def new_file(folder: str, kind: str) -> Path:
    """A name by the time of day, in the folder that the user typed."""
    return typed_folder(folder) / f"malaria-{kind}-{local(now()):%Y-%m-%d-%H%M%S}.zip"


def show_faults(checked: Verification) -> None:
    """The first few. The command lists them all."""
    for fault in checked.faults[:MOST_FAULTS_SHOWN]:
        notice(translated(fault), "problem")
    if len(checked.faults) > MOST_FAULTS_SHOWN:
        notice(tr("There are more. The command malaria verify lists them all."), "problem")


def copying() -> None:
    """The form for a backup or an export."""
    headline(
        tr("Back up or export"),
        tr(
            "A backup is the whole store, and names patients. An export holds results, cells and "
            "pictures, with no identifier, date, exact age, ward, note or camera data."
        ),
    )
    folder = st.text_input(
        tr("Folder, such as a USB drive, on the computer that runs the dashboard")
    )
    buttons = st.container(horizontal=True)
    backing_up = buttons.form_submit_button(tr("Back up"), type="primary")
    if buttons.form_submit_button(tr("Export, de-identified")):
        with st.spinner(tr("Exporting")):
            total = export_study(store, user, file := new_file(folder, "export"))
        notice(tr("The export is {file}. Specimens in it: {n:,}.", file=file, n=total))
    if backing_up:
        with st.spinner(tr("Backing up")):
            checked = safekeeping.make_backup(store, user, file := new_file(folder, "backup"))
        notice(tr("The backup is {file}.", file=file))
        for warning in safekeeping.backup_warnings(store, file, checked):
            notice(translated(warning), "warning")
        show_faults(checked)


@context.action
def remove_leftovers() -> str:
    """Remove what crashes have left, and say what that was."""
    removed = erasure.remove_leftovers(store, context.user()).removals()
    if not removed:
        return tr("There were no leftovers.")
    return tr("Removed. {things}.", things=". ".join(map(translated, removed)))


def verifying() -> None:
    """The check of the store, and the offer to remove what crashes have left."""
    headline(
        tr("Verify"),
        tr("Checks that no log, verdict, signed specimen or picture has been changed."),
    )
    if not st.button(tr("Verify the store")):
        return
    with st.spinner(tr("Verifying")):
        checked = safekeeping.verify_store(store)
    show_faults(checked)
    notice(translated(checked.summary()))
    with st.expander(tr("Details")):
        st.caption(
            tr("Note the head of the chain elsewhere. It shows later that no entry was cut off.")
        )
        st.code(checked.head, None, wrap_lines=True)
    if checked.faults and (leftovers := erasure.list_leftovers(store, user).removals()):
        headline(tr("Leftovers"), *map(translated, leftovers))
        st.button(tr("Remove the leftovers"), on_click=remove_leftovers)


def ask(patient: str, again: str, reason: str) -> None:
    """Take the request in. Nothing is erased yet."""
    if patient != again:
        raise RuleError("The two identifiers differ.")
    erasure.check_reason(patient, reason)
    with store.read() as session:
        spellings = patient_spellings(session, patient)
    erasure.list_erasure(store, user, patient, spellings)  # refuses an unknown patient
    st.session_state["erasure_request"] = Request(patient, reason)


def drop_request() -> None:
    """Go back to an empty form."""
    st.session_state.pop("erasure_request", None)


@context.action
def erase(request: Request, spellings: list[str], seen: ErasureList) -> None:
    """Erase what the page listed."""
    st.session_state["erased"] = erasure.erase_patient(
        store, context.user(), request.patient, request.reason, spellings, seen
    )
    drop_request()


def erasure_form() -> None:
    """The first step: who, and why."""
    headline(
        tr("Erase a patient"),
        tr(
            "Their identifiers, notes, reports and pictures are removed for good. Verdicts stay, "
            "without a name. You see a list first."
        ),
    )
    with st.form("erase", border=False), context.reported():
        patient = st.text_input(tr("Patient identifier"))
        again = st.text_input(tr("The identifier again"))
        reason = st.text_input(tr("Reason, which stays in the log"))
        if st.form_submit_button(tr("List what would be erased")):
            ask(patient, again, reason)
            st.rerun()


def erasure_list(request: Request) -> None:
    """The second step: the list, and the button that erases it."""
    with store.read() as session:
        spellings = patient_spellings(session, request.patient)
    if len(spellings) > 1:
        headline(
            tr("This identifier is stored in several spellings"),
            tr("They may be different people. Choose those that are this patient."),
            *(
                translated(str(one))
                for one in erasure.list_erasure(store, user, request.patient, spellings).specimens
            ),
        )
        spellings = st.multiselect(tr("Spellings to erase"), spellings, format_func=repr)
        if not spellings:
            return
    listed = erasure.list_erasure(store, user, request.patient, spellings)
    headline(tr("To be removed, for good"), *map(translated, listed.removals()))
    headline(tr("Not removed"), *map(translated, listed.kept()))
    st.button(
        tr("Erase for good"), type="primary", on_click=erase, args=(request, spellings, listed)
    )


left, right = st.columns(2, gap="large")
with left, st.form("copy"), context.reported():
    copying()
with left, st.container(border=True), context.reported():
    verifying()
with right, st.container(border=True):
    if erased := st.session_state.pop("erased", None):
        headline(
            tr("Specimens erased: {n:,}. Removed:", n=len(erased.specimens)),
            *map(translated, erased.removals()),
        )
        headline(tr("Not removed"), *map(translated, erased.kept()))
        st.button(tr("Done"))
    elif request := st.session_state.get("erasure_request"):
        with context.reported():
            erasure_list(request)
        st.button(tr("Cancel"), on_click=drop_request)
    else:
        erasure_form()
