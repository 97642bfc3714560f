"""Accounts, passwords and sign-ins."""

import hashlib
import secrets
from datetime import timedelta
from functools import cache

from argon2 import PasswordHasher
from argon2.exceptions import VerificationError
from sqlalchemy import delete, func, select
from sqlalchemy.orm import Session

from malaria_core.errors import RuleError
from malaria_core.laboratory.events import log_event, require_supervisor, required
from malaria_core.laboratory.settings import current_settings
from malaria_core.store.database import Store
from malaria_core.store.tables import Guesses, SignIn, User, now

SHORTEST_PASSWORD = 10
FREE_GUESSES = 3
_LONGEST_WAIT = 900
_HASHER = PasswordHasher()
MACHINE = User(name="command line", supervisor=True, may_sign=False)
"""Whoever runs commands on this machine, and so can read the store's files anyway."""


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


def _hashed(password: str) -> str:
    if len(password) < SHORTEST_PASSWORD:
        raise RuleError(f"A password needs at least {SHORTEST_PASSWORD} characters.")
    return _HASHER.hash(password)


@cache
def _nobodys_hash() -> str:
    return _HASHER.hash(secrets.token_hex())


def _named(session: Session, name: str) -> User | None:
    return session.scalar(
        select(User).where(func.lower(User.name) == func.lower(" ".join(name.split())))
    )


def _existing(session: Session, name: str) -> User:
    user = _named(session, name)
    if user is None:
        raise RuleError(f"There is no user named {name}.")
    return user


def users(store: Store) -> list[User]:
    with store.read() as session:
        return list(session.scalars(select(User).order_by(User.name)))


def add_user(
    store: Store,
    by: User,
    name: str,
    password: str,
    *,
    supervisor: bool = False,
    may_sign: bool = False,
    only_if_first: bool = False,
) -> User:
    """A password that a supervisor chose for someone else has to be changed at first use."""
    require_supervisor(by)
    user = User(
        name=required(name, "a user name", 40),
        supervisor=supervisor,
        may_sign=may_sign,
        password_hash=_hashed(password),
        must_change_password=by is not MACHINE,
    )
    with store.write() as session:
        if only_if_first and session.scalar(select(User.id).limit(1)):
            raise RuleError("The first supervisor has been made already.")
        if _named(session, name) or user.name.lower() == MACHINE.name:
            raise RuleError("That user name is taken.")
        session.add(user)
        log_event(
            session, by.name, "user added", name=user.name, supervisor=supervisor, may_sign=may_sign
        )
    return user


def change_user(
    store: Store, by: User, name: str, *, supervisor: bool, may_sign: bool, active: bool
) -> None:
    require_supervisor(by)
    with store.write() as session:
        user = _existing(session, name)
        user.supervisor, user.may_sign, user.active = supervisor, may_sign, active
        if not session.scalar(select(User.id).where(User.supervisor, User.active).limit(1)):
            raise RuleError("The laboratory needs at least one active supervisor.")
        log_event(
            session,
            by.name,
            "user changed",
            name=user.name,
            supervisor=supervisor,
            may_sign=may_sign,
            active=active,
        )


def reset_password(store: Store, by: User, name: str, password: str) -> None:
    require_supervisor(by)
    _set_password(store, by, name, password, temporary=by is not MACHINE)


def change_password(store: Store, name: str, old: str, new: str) -> None:
    user = _verify(store, name, old)
    if new == old:
        raise RuleError("The new password must differ from the old one.")
    _set_password(store, user, name, new, temporary=False)


def _set_password(store: Store, by: User, name: str, password: str, *, temporary: bool) -> None:
    hashed = _hashed(password)
    with store.write() as session:
        user = _existing(session, name)
        user.password_hash, user.must_change_password = hashed, temporary
        session.execute(delete(SignIn).where(SignIn.user_id == user.id))
        session.execute(delete(Guesses).where(Guesses.name_hash == _name_hash(name)))
        log_event(session, by.name, "password set", name=user.name)


def _name_hash(name: str) -> str:
    return _digest(" ".join(name.lower().split()))  # people type passwords into the name box


def _verify(store: Store, name: str, password: str) -> User:
    """Each guess is booked before it is tried, so that guessing in parallel gains nothing."""
    same_name = Guesses.name_hash == _name_hash(name)
    with store.write() as session:
        guesses = session.scalar(select(Guesses).where(same_name)) or Guesses(
            name_hash=_name_hash(name), failures=0, last_at=now()
        )
        if guesses.failures >= FREE_GUESSES:
            wait = min(5 * 2 ** (guesses.failures - FREE_GUESSES), _LONGEST_WAIT)
            if (left := wait - (now() - guesses.last_at).total_seconds()) > 0:
                raise RuleError(f"Too many wrong passwords. Try again in {left + 0.5:.0f} seconds.")
        guesses.failures, guesses.last_at = guesses.failures + 1, now()
        session.add(guesses)
        user = _named(session, name)
    try:
        _HASHER.verify(user.password_hash if user and user.active else _nobodys_hash(), password)
    except VerificationError:
        user = None
    if user is None:
        raise RuleError("The user name or the password is wrong.")
    with store.write() as session:
        session.execute(delete(Guesses).where(same_name))
    return user


def sign_in(store: Store, name: str, password: str) -> str:
    """Returns the token by which this sign-in is known. Only its hash is stored."""
    user, token = _verify(store, name, password), secrets.token_urlsafe(32)
    with store.write() as session:
        session.execute(delete(SignIn).where(SignIn.last_seen < now() - timedelta(days=1)))
        session.add(SignIn(token_hash=_digest(token), user_id=user.id, last_seen=now()))
        log_event(session, user.name, "signed in")
    return token


def signed_in_user(store: Store, token: str, *, active_now: bool = False) -> User | None:
    """Who holds a token, unless they have been idle too long. `active_now` restarts that clock."""
    own = select(SignIn).where(SignIn.token_hash == _digest(token))
    with store.read() as session:
        found, limit = (
            session.scalar(own),
            timedelta(minutes=current_settings(session).idle_minutes),
        )
    if found is None or not found.user.active or now() - found.last_seen > limit:
        return None
    if active_now and now() - found.last_seen > timedelta(seconds=10):
        with store.write() as session:
            for row in session.scalars(own):
                row.last_seen = now()
    return found.user


def sign_out(store: Store, token: str) -> None:
    with store.write() as session:
        session.execute(delete(SignIn).where(SignIn.token_hash == _digest(token)))
