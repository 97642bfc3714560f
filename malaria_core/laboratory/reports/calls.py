"""Telephoning a clinician about a result that reaches an alert threshold."""

from datetime import datetime

from sqlalchemy.orm import Session

from malaria_core.errors import RuleError
from malaria_core.laboratory.events import Action, events_of, require_past, required
from malaria_core.laboratory.reports.report import Call
from malaria_core.laboratory.reports.results import Result
from malaria_core.laboratory.reports.stored import latest_report
from malaria_core.laboratory.settings import read_settings
from malaria_core.laboratory.specimens.revisions import Seen, changeable_as_seen, revise
from malaria_core.store.database import Store
from malaria_core.store.tables import Specimen, User, now

_LONGEST_NAME = 80


def record_call(
    store: Store, user: User, seen: Seen, told: str, at: datetime | None = None
) -> None:
    """Without a time, the call was made now."""
    at = (at or now()).astimezone(read_settings(store).zone)
    require_past(at, "The time of the call")
    with store.write() as session:
        specimen = changeable_as_seen(session, seen)
        if _predates(at, specimen):
            raise RuleError("The time of the call is before the specimen was taken.")
        told = required(told, "the name of the person told", _LONGEST_NAME)
        revise(session, specimen, user.name, Action.TELEPHONED, told=told, at=at.isoformat())


def _predates(time: datetime, specimen: Specimen) -> bool:
    return time < specimen.taken_at.replace(second=0, microsecond=0)  # forms give whole minutes


def _calls(session: Session, specimen: Specimen, after_event: int) -> list[Call]:
    events = events_of(session, specimen.id, Action.TELEPHONED)
    calls = (Call(by=event.user, **event.detail) for event in events if event.id > after_event)
    return [call for call in calls if not _predates(call.at, specimen)]


def calls_about(session: Session, specimen: Specimen) -> list[Call]:
    """Without those made while the specimen was filed under another patient."""
    return _calls(session, specimen, specimen.patient_revision)


def call_is_due(session: Session, specimen: Specimen, result: Result) -> bool:
    """A call about a signed report stands for its amendment only if that report alerted too."""
    if not result.alerts:
        return False
    since = specimen.patient_revision
    signed = latest_report(session, specimen.id)
    if signed and not signed.alerts:
        since = max(since, events_of(session, specimen.id, Action.SIGNED)[-1].id)
    return not _calls(session, specimen, since)
