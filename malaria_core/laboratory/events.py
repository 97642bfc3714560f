"""The event log, and the checks that every logged action makes."""

from datetime import datetime, timedelta
from typing import Any

from sqlalchemy.orm import Session

from malaria_core.errors import RuleError
from malaria_core.store.tables import Event, User, now

LONGEST_TEXT = 500


def log_event(
    session: Session,
    user: str,
    action: str,
    specimen_id: int | None = None,
    reason: str = "",
    **detail: Any,
) -> None:
    session.add(
        Event(user=user, action=action, specimen_id=specimen_id, reason=reason, detail=detail)
    )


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
    if not text.strip():
        raise RuleError(f"Give {what}.")
    return tidy(text, what, longest)


def require_past(time: datetime, what: str) -> None:
    """With some leeway, since the ward's clock and this one may differ."""
    if time.astimezone() > now() + timedelta(minutes=10):
        raise RuleError(f"{what} is in the future.")


def require_supervisor(user: User) -> None:
    if not user.supervisor:
        raise RuleError("Only a supervisor can do this.")
