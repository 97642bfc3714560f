"""The event log, and the checks that every logged action makes."""

from datetime import datetime, timedelta
from enum import StrEnum
from typing import Any

from sqlalchemy import select
from sqlalchemy.orm import Session

from malaria_core.errors import RuleError
from malaria_core.language import phrase
from malaria_core.store.tables import Event, User, now

LONGEST_TEXT = 500


class Action(StrEnum):
    """What an event can be. Stores hold these words, so they never change."""

    REGISTERED = phrase("specimen registered")
    CORRECTED = phrase("specimen corrected")
    FINDINGS = phrase("findings entered")
    VOIDED = phrase("specimen voided")
    FIELD_ADDED = phrase("field added")
    FIELD_EXCLUDED = phrase("field excluded")
    FIELD_INCLUDED = phrase("field included")
    PICTURE_REJECTED = phrase("picture rejected")
    PART_SKIPPED = phrase("frame or tile skipped")
    MORE_REVIEW = phrase("more review asked for")
    COUNT_BEGUN = phrase("eyepiece count begun")
    COUNT_FINISHED = phrase("eyepiece count finished")
    COUNT_RESUMED = phrase("eyepiece count resumed")
    COUNT_DISCARDED = phrase("eyepiece count discarded")
    TELEPHONED = phrase("clinician telephoned")
    SIGNED = phrase("report signed")
    AMENDMENT_OPENED = phrase("amendment opened")

    CELL_AUDITED = phrase("cell audited")
    FIELD_AUDITED = phrase("field audited")
    READ_REQUESTED = phrase("second read requested")
    READ_DECLINED = phrase("blind read declined")
    SECOND_READ = phrase("second read")
    THIRD_READ = phrase("third read")
    MISS_UPHELD = phrase("possible miss upheld")
    MISS_OVERRULED = phrase("possible miss overruled")
    QUERY_OVERRULED = phrase("query overruled")
    QUERY_SETTLED = phrase("query settled")

    SETTINGS_CHANGED = phrase("settings changed")
    MODEL_ADAPTED = phrase("model adapted")
    MODEL_PROMOTED = phrase("model promoted")
    MODEL_ROLLED_BACK = phrase("model rolled back")

    USER_ADDED = phrase("user added")
    USER_CHANGED = phrase("user changed")
    PASSWORD_SET = phrase("password set")
    SIGNED_IN = phrase("signed in")
    BACKUP_MADE = phrase("backup made")
    STORE_RESTORED = phrase("store restored")
    STUDY_IMPORTED = phrase("study imported")
    EXPORTED = phrase("specimens exported")
    ERASED = phrase("patient erased")
    ERASURE_FINISHED = phrase("erasure finished")


REFUSALS = (Action.PICTURE_REJECTED, Action.PART_SKIPPED)
"""Their reason is the program's own text."""


def log_event(
    session: Session,
    user: str,
    action: Action,
    specimen_id: int | None = None,
    reason: str = "",
    **detail: Any,
) -> Event:
    """Users' text belongs in `reason` and `detail`, which erasure blanks."""
    event = Event(user=user, action=action, specimen_id=specimen_id, reason=reason, detail=detail)
    session.add(event)
    return event


def events_of(session: Session, specimen_id: int, action: Action) -> list[Event]:
    """The oldest first."""
    own = select(Event).where(Event.specimen_id == specimen_id, Event.action == action)
    return list(session.scalars(own.order_by(Event.id)))


def storable(text: str) -> str:
    """A database holds neither a NUL nor the undecodable bytes that a file's name may have."""
    return text.replace("\0", "").encode(errors="replace").decode()


def tidy(text: str, what: str, longest: int = LONGEST_TEXT) -> str:
    """One line, without stray spaces."""
    text = " ".join(storable(text).split())
    if len(text) > longest:
        raise RuleError(f"Keep {what} to {longest} characters.")
    return text


def required(text: str, what: str, longest: int = LONGEST_TEXT) -> str:
    """Tidied, and refused if it is empty."""
    if not text.strip():
        raise RuleError(f"Give {what}.")
    return tidy(text, what, longest)


def require_past(time: datetime, what: str) -> None:
    """With some leeway, since the ward's clock and this one may differ."""
    if time.astimezone() > now() + timedelta(minutes=10):
        raise RuleError(f"{what} is in the future.")


def require_supervisor(user: User) -> None:
    """Refuse anyone else."""
    if not user.supervisor:
        raise RuleError("Only a supervisor can do this.")


def require_signer(user: User) -> None:
    """Refuse anyone who may not sign reports."""
    if not user.may_sign:
        raise RuleError("Your account may not sign, amend or void reports.")
