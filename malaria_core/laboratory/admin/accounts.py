"""Accounts, passwords and sign-ins."""

import hashlib
import secrets
from datetime import timedelta
from functools import cache
from typing import NamedTuple

from argon2 import PasswordHasher
from argon2.exceptions import VerificationError
from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from malaria_core.errors import ConflictError, RuleError
from malaria_core.laboratory.events import Action, log_event, require_supervisor, required, storable
from malaria_core.laboratory.settings import current_settings
from malaria_core.language import LANGUAGES, phrase
from malaria_core.store.database import Store
from malaria_core.store.tables import Guesses, SignIn, User, now
from malaria_core.system.identifiers import identifier_key

SHORTEST_PASSWORD = 10
FREE_GUESSES = 3
_LONGEST_NAME = 40
_FIRST_WAIT_SECONDS = 5
_LONGEST_WAIT_SECONDS = 900
_ACTIVITY_NOTED_EVERY = timedelta(seconds=10)
_WRONG = phrase("The user name or the password is wrong.")
_HASHER = PasswordHasher()
MACHINE = User(name=phrase("command line"), supervisor=True, may_sign=False)
"""Whoever runs commands on this machine, and so can read the store's files anyway."""


class Rights(NamedTuple):
    """What an account may do."""

    supervisor: bool
    may_sign: bool
    active: bool

    @classmethod
    def of(cls, user: User) -> "Rights":
        """A user's rights as they stand."""
        return cls(user.supervisor, user.may_sign, user.active)


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


def _hashed(password: str) -> str:
    if len(password) < SHORTEST_PASSWORD:
        raise RuleError(f"A password needs at least {SHORTEST_PASSWORD} characters.")
    return _HASHER.hash(password)


@cache
def _nobodys_hash() -> str:
    return _HASHER.hash(secrets.token_hex())


def _namesakes(session: Session, name: str) -> list[User]:
    """The users whom a name may mean. An older store can hold two whose names differ only in form.

    Each of those is known by the exact spelling alone.
    """
    key = identifier_key(name)
    alike = [user for user in session.scalars(select(User)) if identifier_key(user.name) == key]
    return [user for user in alike if user.name == " ".join(name.split())] or alike


def _existing(session: Session, name: str) -> User:
    found = _namesakes(session, name)
    if not found:
        raise RuleError(f"There is no user named {name}.")
    if len(found) > 1:
        spellings = ", ".join(repr(user.name) for user in found)
        raise RuleError(f"Several users have this name. Spell it exactly as one of: {spellings}.")
    return found[0]


def users(store: Store) -> list[User]:
    """Every account, active or not, by name."""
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
    required(identifier_key(name), "a user name")
    user = User(
        name=required(name, "a user name", _LONGEST_NAME),
        supervisor=supervisor,
        may_sign=may_sign,
        password_hash=_hashed(password),
        must_change_password=by is not MACHINE,
    )
    with store.write() as session:
        if only_if_first and session.scalar(select(User.id).limit(1)):
            raise RuleError("The first supervisor has been made already.")
        if _namesakes(session, user.name) or identifier_key(user.name) == MACHINE.name:
            raise RuleError("That user name is taken.")
        session.add(user)
        log_event(
            session,
            by.name,
            Action.USER_ADDED,
            name=user.name,
            supervisor=supervisor,
            may_sign=may_sign,
        )
    return user


def change_user(
    store: Store,
    by: User,
    name: str,
    *,
    supervisor: bool,
    may_sign: bool,
    active: bool,
    password: str = "",
    seen: Rights | None = None,
) -> bool:
    """Set a user's rights and, if given, their password: both or neither.

    `seen` are the rights that the supervisor had on screen, which must still hold. Returns whether
    anything changed.
    """
    require_supervisor(by)
    wanted = Rights(supervisor, may_sign, active)
    hashed = _hashed(password) if password else None
    with store.write() as session:
        user = _existing(session, name)
        before = Rights.of(user)
        if seen not in (None, before):
            raise ConflictError(
                f"Someone else has just changed {user.name}, so nothing was saved. Look again."
            )
        if wanted != before:
            _set_rights(session, by, user, wanted)
        if hashed:
            _set_password(session, by, user, hashed, temporary=by is not MACHINE)
    return wanted != before or hashed is not None


def _set_rights(session: Session, by: User, user: User, rights: Rights) -> None:
    if rights.active != user.active:
        _end_sign_ins(session, user)
    user.supervisor, user.may_sign, user.active = rights
    if not session.scalar(select(User.id).where(User.supervisor, User.active).limit(1)):
        raise RuleError("The laboratory needs at least one active supervisor.")
    log_event(session, by.name, Action.USER_CHANGED, name=user.name, **rights._asdict())


def choose_language(store: Store, user: User, language: str) -> None:
    """One's own, on every browser. It changes no record, so it is not logged."""
    if language not in LANGUAGES:
        raise RuleError("The program does not speak that language.")
    with store.write() as session:
        session.get_one(User, user.id).language = language


def reset_password(store: Store, by: User, name: str, password: str) -> None:
    """Set someone's password without knowing the old one, and sign them out everywhere."""
    require_supervisor(by)
    hashed = _hashed(password)
    with store.write() as session:
        _set_password(session, by, _existing(session, name), hashed, temporary=by is not MACHINE)


def change_password(store: Store, name: str, old: str, new: str) -> None:
    """Change one's own password, which ends all of one's sign-ins."""
    checked = _check_password(store, name, old)
    if new == old:
        raise RuleError("The new password must differ from the old one.")
    hashed = _hashed(new)
    with store.write() as session:
        user = _unchanged(session, checked)
        _set_password(session, user, user, hashed, temporary=False)


def _set_password(session: Session, by: User, user: User, hashed: str, *, temporary: bool) -> None:
    user.password_hash = hashed
    user.must_change_password = temporary
    _end_sign_ins(session, user)
    session.execute(delete(Guesses).where(Guesses.name_hash == _digest(user.name)))
    log_event(session, by.name, Action.PASSWORD_SET, name=user.name)


def _end_sign_ins(session: Session, user: User) -> None:
    session.execute(delete(SignIn).where(SignIn.user_id == user.id))


def _book_guess(session: Session, name_hash: str) -> None:
    """Each guess is booked before it is tried, so that guessing in parallel gains nothing."""
    guesses = session.scalar(select(Guesses).where(Guesses.name_hash == name_hash))
    guesses = guesses or Guesses(name_hash=name_hash, failures=0, last_at=now())
    if guesses.failures >= FREE_GUESSES:
        doubled = _FIRST_WAIT_SECONDS * 2 ** (guesses.failures - FREE_GUESSES)
        left = min(doubled, _LONGEST_WAIT_SECONDS) - (now() - guesses.last_at).total_seconds()
        if left > 0:
            raise RuleError(f"Too many wrong passwords. Try again in {left + 0.5:.0f} seconds.")
    guesses.failures += 1
    guesses.last_at = now()
    session.add(guesses)


def _check_password(store: Store, name: str, password: str) -> User:
    with store.write() as session:
        found = _namesakes(session, name)
        user = found[0] if len(found) == 1 else None
        # Only a hash is kept, since people type passwords into the name box.
        name_hash = _digest(user.name if user else storable(identifier_key(name)))
        _book_guess(session, name_hash)
    try:
        _HASHER.verify(user.password_hash if user and user.active else _nobodys_hash(), password)
    except VerificationError:
        user = None
    if user is None:
        raise RuleError(_WRONG)
    with store.write() as session:
        session.execute(delete(Guesses).where(Guesses.name_hash == name_hash))
    return user


def _unchanged(session: Session, checked: User) -> User:
    """A supervisor may have reset or closed the account while its password was being checked."""
    user = session.get_one(User, checked.id)
    if user.password_hash != checked.password_hash or not user.active:
        raise RuleError(_WRONG)
    return user


def sign_in(store: Store, name: str, password: str) -> str:
    """Returns the token by which this sign-in is known. Only its hash is stored."""
    checked = _check_password(store, name, password)
    token = secrets.token_urlsafe(32)
    with store.write() as session:
        user = _unchanged(session, checked)
        session.execute(delete(SignIn).where(SignIn.last_seen < now() - timedelta(days=1)))
        session.add(SignIn(token_hash=_digest(token), user_id=user.id, last_seen=now()))
        log_event(session, user.name, Action.SIGNED_IN)
    return token


def signed_in_user(store: Store, token: str, *, active_now: bool = False) -> User | None:
    """Who holds a token, unless they have been idle too long. `active_now` restarts that clock."""
    own = select(SignIn).where(SignIn.token_hash == _digest(token))
    with store.read() as session:
        found = session.scalar(own)
        limit = timedelta(minutes=current_settings(session).idle_minutes)
    if found is None or not found.user.active or now() - found.last_seen > limit:
        return None
    if active_now and now() - found.last_seen > _ACTIVITY_NOTED_EVERY:
        with store.write() as session:
            for row in session.scalars(own):
                row.last_seen = now()
    return found.user


def sign_out(store: Store, token: str) -> None:
    """End this one sign-in."""
    with store.write() as session:
        session.execute(delete(SignIn).where(SignIn.token_hash == _digest(token)))
