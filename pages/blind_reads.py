"""Second reads and audits. Nothing here shows the model's or another reader's answer."""

import streamlit as st

from malaria_core.laboratory.assurance import audits, second_reads
from malaria_core.laboratory.specimens.fields import cells_of, included_fields
from malaria_core.laboratory.specimens.pictures import cell_picture
from malaria_core.laboratory.specimens.registration import SPECIES
from malaria_core.ui import context
from malaria_core.ui.widgets import cell_view
from malaria_core.ui.widgets.field_view import bare_field
from malaria_core.ui.widgets.text import notice

store, user = context.store(), context.user()
NOTHING_TO_AUDIT = "There is nothing to audit yet."


def read_specimen() -> None:
    with store.read() as session:
        due = second_reads.due_for(session, user)
        # Stay with the specimen being read, though a more pressing one may have joined the list.
        specimen = max(
            due, key=lambda waiting: waiting.id == st.session_state.get("reading"), default=None
        )
        if specimen is None:
            notice(
                "No specimen waits for your read. You are never given one that you reviewed or "
                "signed."
            )
            return
        fields = included_fields(session, specimen.id)
    st.session_state["reading"] = specimen.id
    side, main = st.columns([2, 5], gap="medium")
    with side:
        notice(
            f"Waiting for you: {len(due)}. Read every field of this one, then give your own count."
        )
        number = st.number_input(
            f"Field, of {len(fields)}", 1, len(fields), key=f"read_field_{specimen.id}"
        )
        with st.form(f"read_{specimen.id}", enter_to_submit=False), context.reported():
            red_cells = st.number_input("Red cells examined", 1, value=1)
            parasitized = st.number_input("Parasitized, without gametocytes", 0)
            present = st.checkbox("Gametocytes seen") or parasitized > 0
            species = st.selectbox("Species", SPECIES, None)
            if st.form_submit_button("Submit the read", type="primary"):
                reading = second_reads.Reading(
                    red_cells, parasitized, present, species if present else None
                )
                second_reads.submit_read(store, user, specimen.id, reading)
                context.done("Your read is recorded.")
    with main:
        bare_field(fields[number - 1], "read", "view")


def audit_cells() -> None:
    audit = audits.next_audit(store, user, whole_field=False)
    if audit is None or audit.number is None:
        notice(NOTHING_TO_AUDIT)
        return
    with store.read() as session:
        cell = cells_of(session, audit.field)[audit.number]
    notice(
        f"Audit {audit.id}: what is the cell in the "
        f"middle?{' Simulated picture.' if audit.field.simulated else ''}"
    )
    portrait = cell_picture(store, audit.field, cell.x, cell.y)
    for column, view in zip(
        st.columns(3)[:2], (cell_view.enlarged, cell_view.surroundings), strict=True
    ):
        with column:
            view(portrait)
    cell_view.verdict_buttons(
        f"audit_{audit.id}",
        context.action(lambda verdict: audits.audit_cell(store, context.user(), audit.id, verdict)),
    )


def audit_field() -> None:
    audit = audits.next_audit(store, user, whole_field=True)
    if audit is None:
        notice(NOTHING_TO_AUDIT)
        return
    notice(
        f"Audit {audit.id}: click every parasitized cell, then submit. A second click removes a "
        "mark."
    )
    if (marks := bare_field(audit.field, f"audit_{audit.id}", "mark")) is not None:
        audits.audit_field(store, user, audit.id, marks)
        context.done("The audit is recorded.")


TASKS = {"Second reads": read_specimen, "Audit cells": audit_cells, "Audit a field": audit_field}
task = st.segmented_control(
    "Task",
    list(TASKS),
    default="Second reads",
    required=True,
    key="task",
    bind="query-params",
    label_visibility="collapsed",
)
context.show_message()
TASKS[str(task)]()
