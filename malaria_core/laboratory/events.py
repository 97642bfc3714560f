"""The event log, and the checks that every logged action makes."""

from datetime import datetime, timedelta
from enum import StrEnum
from typing import Any

from sqlalchemy import select
from sqlalchemy.orm import Session

from malaria_core.errors import RuleError
from malaria_core.store.tables import Event, User, now

LONGEST_TEXT = 500


class Action(StrEnum):
    """What an event can be. Stores hold these words, so they never change."""

    REGISTERED = "specimen registered"
    CORRECTED = "specimen corrected"
    FINDINGS = "findings entered"
    VOIDED = "specimen voided"
    FIELD_ADDED = "field added"
    FIELD_EXCLUDED = "field excluded"
    FIELD_INCLUDED = "field included"
    PICTURE_REJECTED = "picture rejected"
    MORE_REVIEW = "more review asked for"
    COUNT_BEGUN = "eyepiece count begun"
    COUNT_FINISHED = "eyepiece count finished"
    COUNT_RESUMED = "eyepiece count resumed"
    COUNT_DISCARDED = "eyepiece count discarded"
    TELEPHONED = "clinician telephoned"
    SIGNED = "report signed"
    AMENDMENT_OPENED = "amendment opened"

    CELL_AUDITED = "cell audited"
    FIELD_AUDITED = "field audited"
    READ_REQUESTED = "second read requested"
    READ_DECLINED = "blind read declined"
    SECOND_READ = "second read"
    THIRD_READ = "third read"
    MISS_UPHELD = "possible miss upheld"
    MISS_OVERRULED = "possible miss overruled"
    QUERY_OVERRULED = "query overruled"
    QUERY_SETTLED = "query settled"

    SETTINGS_CHANGED = "settings changed"
    MODEL_ADAPTED = "model adapted"
    MODEL_PROMOTED = "model promoted"
    MODEL_ROLLED_BACK = "model rolled back"

    USER_ADDED = "user added"
    USER_CHANGED = "user changed"
    PASSWORD_SET = "password set"
    SIGNED_IN = "signed in"
    BACKUP_MADE = "backup made"
    STORE_RESTORED = "store restored"
    EXPORTED = "specimens exported"
    ERASED = "patient erased"
    ERASURE_FINISHED = "erasure finished"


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
