"""Erasing a patient: identifiers, free text, reports and pictures go; the chain stays whole."""

import re
import secrets
import shutil

from sqlalchemy import delete, select, update

from malaria_core.errors import RuleError
from malaria_core.laboratory.events import Action, log_event, require_supervisor, required
from malaria_core.store import chain
from malaria_core.store.backups import SCRATCH
from malaria_core.store.database import Store
from malaria_core.store.engines import compact
from malaria_core.store.tables import (
    Arrival,
    Audit,
    Decision,
    Event,
    FieldRow,
    ReportRow,
    Specimen,
    User,
)
from malaria_core.store.verification import digests_in_use

_UNCLEARED = select(FieldRow).join(Specimen).where(Specimen.erased, FieldRow.digest != "")


def erase_patient(store: Store, user: User, patient: str, reason: str) -> int:
    """Returns the number of specimens erased."""
    require_supervisor(user)
    patient, reason = required(patient, "the patient's identifier"), required(reason, "a reason")
    if re.search(rf"(?<!\w){re.escape(patient)}(?!\w)", reason, re.IGNORECASE):
        raise RuleError("The reason stays in the log, so leave the identifier out of it.")
    with store.write() as session:
        specimens = session.scalars(select(Specimen).where(Specimen.patient == patient)).all()
        ids = [specimen.id for specimen in specimens]
        # A specimen that was once filed under this patient by mistake still names them.
        corrections = (Event.action == Action.CORRECTED) & (
            (Event.detail["was", "patient"].as_string() == patient)
            | (Event.detail["now", "patient"].as_string() == patient)
        )
        named = ReportRow.content["patient"].as_string() == patient
        entries = {
            "decisions": select(Decision.id).where(Decision.specimen_id.in_(ids)),
            "events": select(Event.id).where(Event.specimen_id.in_(ids) | corrections),
            "reports": select(ReportRow.id).where(ReportRow.specimen_id.in_(ids) | named),
        }
        links = [
            link for log in entries for link in chain.blank(session.connection(), log, entries[log])
        ]
        if not links:
            raise RuleError("No specimen has this patient identifier.")
        for specimen in specimens:
            specimen.accession, specimen.patient = f"erased-{secrets.token_hex(6)}", ""
            specimen.taken_at, specimen.red_cells_per_ul = specimen.received_at, None
            specimen.erased = specimen.void = True
            specimen.reads_due, specimen.alert = 0, None
        own_fields = FieldRow.specimen_id.in_(ids)
        session.execute(update(FieldRow).where(own_fields).values(file="", excluded=True))
        open_audits = Audit.field_id.in_(select(FieldRow.id).where(own_fields)) & (
            Audit.done_at.is_(None)
        )
        session.execute(delete(Audit).where(open_audits))
        own_arrivals = delete(Arrival).where(Arrival.specimen_id.in_(ids))
        waiting = session.scalars(own_arrivals.returning(Arrival.digest)).all()
        log_event(session, user.name, chain.ERASED, reason=reason, specimens=ids, links=links)
    _clear_away(store, list(waiting))
    return len(ids)


def finish_erasures(store: Store) -> None:
    """For one that a crash interrupted before its files were gone."""
    with store.read() as session:
        unfinished = session.scalar(_UNCLEARED.limit(1))
    if unfinished:
        _clear_away(store, [])


def _clear_away(store: Store, others: list[str]) -> None:
    for copies in (store.before_migrations, *store.home.glob(f"{SCRATCH}*")):
        shutil.rmtree(copies, ignore_errors=True)
    with store.write() as session:
        digests = {*others, *(field.digest for field in session.scalars(_UNCLEARED))}
        for digest in digests - {*digests_in_use(session)}:
            store.pictures.remove(digest)
    compact(store.engine)
    with store.write() as session:
        for field in session.scalars(_UNCLEARED).all():
            field.digest = ""
