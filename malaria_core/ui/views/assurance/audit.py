"""Blind audits. Nothing here shows the model's answer or a verdict, before the audit or after."""

import streamlit as st

from malaria_core.films.registry import film_kind
from malaria_core.laboratory.assurance import audits
from malaria_core.laboratory.specimens.fields import cells_of
from malaria_core.laboratory.specimens.pictures import cell_picture
from malaria_core.store.tables import Audit
from malaria_core.ui import context
from malaria_core.ui.text import notice
from malaria_core.ui.widgets import cell_view
from malaria_core.ui.widgets.field_view import bare_field

_NOTHING_TO_AUDIT = "There is nothing to audit yet."


def _ask(audit: Audit, task: str) -> None:
    notice(f"Audit {audit.id}: {task}{' Simulated picture.' if audit.field.simulated else ''}")


def audit_cells() -> None:
    """One cell after another, each with the verdict buttons."""
    store = context.store()
    audit = audits.next_audit(store, context.user(), whole_field=False)
    if audit is None or audit.number is None:
        notice(_NOTHING_TO_AUDIT)
        return

    @context.action
    def give(verdict: str) -> None:
        audits.audit_cell(store, context.user(), audit.id, verdict)

    with store.read() as session:
        cell = cells_of(session, audit.field)[audit.number]
    _ask(audit, f"what is in the middle? This is a {audit.field.film} film.")
    portrait = cell_picture(store, audit.field, cell.x, cell.y)
    close_up, wide, _ = st.columns(3)
    with close_up:
        cell_view.enlarged(portrait)
    with wide:
        cell_view.surroundings(portrait)
    cell_view.verdict_buttons(film_kind(audit.field.film), f"audit_{audit.id}", give)


def audit_field() -> None:
    """A whole field, on which the auditor marks every parasite."""
    audit = audits.next_audit(context.store(), context.user(), whole_field=True)
    if audit is None:
        notice(_NOTHING_TO_AUDIT)
        return
    _ask(audit, "click every parasite, then submit. A second click removes a mark.")
    if (marks := bare_field(audit.field, f"audit_{audit.id}")) is not None:
        audits.audit_field(context.store(), context.user(), audit.id, marks)
        context.done("The audit is recorded.")
