"""An action lands on what the person was looking at, or is refused."""

from typing import Any, NamedTuple

from sqlalchemy.orm import Session

from malaria_core.errors import ConflictError, RuleError
from malaria_core.laboratory.events import Action, log_event
from malaria_core.store.tables import Event, Specimen


class Seen(NamedTuple):
    """A specimen as it stood on someone's screen."""

    specimen_id: int
    revision: int

    @classmethod
    def of(cls, specimen: Specimen) -> "Seen":
        """The specimen as it was read."""
        return cls(specimen.id, specimen.revision)


def get_specimen(session: Session, specimen_id: int) -> Specimen:
    """An erased specimen is no specimen."""
    specimen = session.get(Specimen, specimen_id)
    if specimen is None or specimen.erased:
        raise RuleError("There is no such specimen. It may have been erased.")
    return specimen


def changeable(session: Session, specimen_id: int) -> Specimen:
    """The specimen, unless it is signed or void."""
    specimen = get_specimen(session, specimen_id)
    if specimen.void:
        raise RuleError("This specimen is void.")
    if specimen.locked:
        raise RuleError("This specimen's report is signed. Open an amendment to change it.")
    return specimen


def as_seen(session: Session, seen: Seen) -> Specimen:
    """The specimen, unless its identifiers, findings or state have changed since it was seen."""
    specimen = get_specimen(session, seen.specimen_id)
    if specimen.revision != seen.revision:
        raise _conflict(session, specimen.revision)
    return specimen


def changeable_as_seen(session: Session, seen: Seen) -> Specimen:
    """The specimen, if it is open and as it was seen."""
    return changeable(session, as_seen(session, seen).id)


def of_same_patient(session: Session, seen: Seen) -> Specimen:
    """For pictures, which take a while to arrive: only a change of patient makes them stale."""
    specimen = changeable(session, seen.specimen_id)
    if specimen.patient_revision > seen.revision:
        raise _conflict(session, specimen.patient_revision)
    return specimen


def revise(
    session: Session, specimen: Specimen, user: str, action: Action, reason: str = "", **detail: Any
) -> None:
    """Log a change after which every form that is open on this specimen is stale."""
    event = log_event(session, user, action, specimen.id, reason, **detail)
    session.flush()
    specimen.revision = event.id


def _conflict(session: Session, revision: int) -> ConflictError:
    change = session.get_one(Event, revision)
    return ConflictError(
        f"Nothing was saved, because this specimen has changed since you saw it ({change.action}, "
        f"by {change.user}). Check it, then try again."
    )
