"""The care of the store: checking it, backing it up, exporting from it, erasing a patient."""

from datetime import datetime
from pathlib import Path

import streamlit as st

from malaria_core.errors import RuleError
from malaria_core.laboratory.admin.erasure import erase_patient
from malaria_core.laboratory.admin.study_export import export_study
from malaria_core.laboratory.events import log_event, require_supervisor
from malaria_core.store.backups import back_up
from malaria_core.store.verification import verify
from malaria_core.ui import context
from malaria_core.ui.widgets.text import headline, notice

store, user = context.store(), context.user()
require_supervisor(user)
context.show_message()


def new_file(folder: str, kind: str) -> Path:
    if not Path(folder.strip()).is_absolute() or not Path(folder.strip()).is_dir():
        raise RuleError("Give the full path of a folder on the computer that runs the dashboard.")
    return Path(folder.strip()) / f"malaria-{kind}-{datetime.now():%Y-%m-%d-%H%M%S}.zip"


left, right = st.columns(2, gap="large")
with left, st.form("copy"), context.reported():
    headline(
        "Back up or export",
        "A backup is the whole store, and names patients. An export holds results, cells and "
        "pictures, with no identifier, date, note or camera data.",
    )
    folder = st.text_input("Folder, such as a USB drive, on the computer that runs the dashboard")
    buttons = st.container(horizontal=True)
    backing_up = buttons.form_submit_button("Back up", type="primary")
    if buttons.form_submit_button("Export, de-identified"):
        with st.spinner("Exporting"):
            total = export_study(store, user, file := new_file(folder, "export"))
        notice(f"{total} specimens are in {file}.")
    if backing_up:
        with st.spinner("Backing up"):
            missing = back_up(store, file := new_file(folder, "backup"))
        with store.write() as session:
            log_event(session, user.name, "backup made", file=str(file))
        notice(f"The backup is {file}.")
        if missing:
            notice(f"Pictures missing from the store, and so from it: {len(missing)}.", "problem")

with left, st.container(border=True):
    headline("Verify", "Checks the logs' hash chain, the verdicts and every picture file.")
    if st.button("Verify the store"):
        with st.spinner("Verifying"):
            checked = verify(store)
        for fault in checked.faults[:20]:
            notice(fault, "problem")
        notice(f"{checked.summary()} Head of the chain: {checked.head}")

with right, st.form("erase", clear_on_submit=True, enter_to_submit=False), context.reported():
    headline(
        "Erase a patient",
        "Their identifiers, notes, reports and pictures are removed for good. Verdicts stay, "
        "without a name. Earlier backups and exports are not changed.",
    )
    patient, again = st.text_input("Patient identifier"), st.text_input("The identifier again")
    reason = st.text_input("Reason, which stays in the log")
    if st.form_submit_button("Erase for good"):
        if patient != again:
            raise RuleError("The two identifiers differ.")
        context.done(f"Specimens erased: {erase_patient(store, user, patient, reason)}.")
