"""A specimen's result, what a person adds to it, and its signed reports."""

import streamlit as st

from malaria_core.language import tr
from malaria_core.ui import context
from malaria_core.ui.text import notice
from malaria_core.ui.views.result import forms, summary
from malaria_core.ui.widgets.specimen_bar import specimen_banner

user = context.user()
entry = specimen_banner()
context.show_message()
if entry is None:
    notice(tr("No specimen is open. Choose one above, or on the Worklist."))
    st.stop()

specimen = entry.specimen
left, right = st.columns([3, 2], gap="large")
with left:
    if specimen.void:
        summary.void_result(entry)
    elif specimen.locked and entry.report:
        summary.signed_result(entry, entry.report)
    else:
        calls = summary.open_result(entry)
        forms.findings(entry)
        if entry.result.may_alert:
            forms.call(entry, len(calls))
    if not specimen.void:
        summary.parasites(entry)
with right:
    if entry.changeable:
        forms.signature(entry)
    summary.reports(entry)
    if specimen.locked and user.may_sign:
        forms.amendment(entry)
    if specimen.locked:
        forms.second_read(entry)
if entry.changeable:
    forms.correction(entry)
if not specimen.void and (user.may_sign or not specimen.signed_at):
    forms.voiding(entry)
