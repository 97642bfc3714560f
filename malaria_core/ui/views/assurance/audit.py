"""Blind audits. Nothing here shows the model's answer or a verdict, before the audit or after."""

from malaria_core.films.registry import film_kind
from malaria_core.laboratory.assurance import audits
from malaria_core.laboratory.specimens.fields import cells_of
from malaria_core.laboratory.specimens.pictures import cell_picture
from malaria_core.language import phrase, tr, translated
from malaria_core.store.tables import Audit
from malaria_core.ui import context
from malaria_core.ui.text import notice
from malaria_core.ui.widgets import cell_view
from malaria_core.ui.widgets.field_view import bare_field

_NOTHING_TO_AUDIT = phrase("There is nothing to audit yet. Audits are drawn from analysed fields.")


def _ask(audit: Audit, task: str) -> None:
    film = translated(film_kind(audit.field.film).title)
    name = tr("Audit {id}: {film}.", id=audit.id, film=film.lower())
    notice(f"{name} {task} {cell_view.simulated_note([audit.field])}")


def audit_cells() -> None:
    """One cell after another, each with the verdict buttons."""
    store = context.store()
    audit = audits.next_audit(store, context.user(), whole_field=False)
    if audit is None or audit.number is None:
        notice(translated(_NOTHING_TO_AUDIT))
        return

    @context.action
    def give(verdict: str) -> None:
        audits.audit_cell(store, context.user(), audit.id, verdict)

    with store.read() as session:
        cell = cells_of(session, audit.field)[audit.number]
    _ask(audit, tr("What is in the middle?"))
    portrait = cell_picture(store, audit.field, cell.x, cell.y)
    cell_view.near_and_far(portrait)
    cell_view.verdict_buttons(film_kind(audit.field.film), f"audit_{audit.id}", give)


def audit_field() -> None:
    """A whole field, on which the auditor marks every parasite."""
    audit = audits.next_audit(context.store(), context.user(), whole_field=True)
    if audit is None:
        notice(translated(_NOTHING_TO_AUDIT))
        return
    _ask(audit, tr("Mark every parasite, then submit. Press a mark again to remove it."))
    if (marks := bare_field(audit.field, f"audit_{audit.id}")) is not None:
        audits.audit_field(context.store(), context.user(), audit.id, marks)
        context.done(tr("The audit is recorded."))
