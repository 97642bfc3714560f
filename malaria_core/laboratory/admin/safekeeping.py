"""Verifying, backing up and restoring, with the laboratory's checks and an entry in the log."""

from contextlib import suppress
from pathlib import Path

from sqlalchemy import delete
from sqlalchemy.orm import Session

from malaria_core.errors import StoreError
from malaria_core.laboratory.admin.consistency import specimen_faults
from malaria_core.laboratory.admin.erasure import finish_erasures, is_unfinished
from malaria_core.laboratory.events import Action, log_event, require_supervisor, storable
from malaria_core.language import phrase
from malaria_core.store import backups
from malaria_core.store.database import Store
from malaria_core.store.leftovers import abandoned_copies, remove
from malaria_core.store.tables import SignIn, User
from malaria_core.store.verification import LEFTOVERS_REMEDY, Verification, verify

_CHECKS = (specimen_faults,)
_UNFINISHED = phrase("An erasure is not finished.")


def verify_store(store: Store, earlier_head: str = "") -> Verification:
    """Check the chain, the specimens against their reports and the log, and every file."""
    checked = verify(store, earlier_head, _CHECKS)
    with store.read() as session:
        if is_unfinished(session):
            return checked.with_faults([f"{_UNFINISHED} {LEFTOVERS_REMEDY}"])
    return checked


def make_backup(store: Store, user: User, file: Path) -> Verification:
    """A store with faults is backed up all the same. The result names them."""
    require_supervisor(user)
    with suppress(StoreError):  # a backup matters more than an erasure that cannot end
        finish_erasures(store)
    checked = backups.back_up(store, file, _CHECKS)
    try:
        with store.write() as session:
            _log_copy(session, user, Action.BACKUP_MADE, file, checked)
    except StoreError as error:
        raise StoreError(f"The backup is {file}, but it is not in the log. {error}") from error
    return checked


def _log_copy(
    session: Session, user: User, action: Action, file: Path, checked: Verification
) -> None:
    name = storable(str(file.absolute()))
    log_event(session, user.name, action, file=name, faults=len(checked.faults))


def backup_warnings(store: Store, file: Path, checked: Verification) -> list[str]:
    """Why a backup that was just made is not to be relied on."""
    warnings = []
    if checked.faults:
        warnings.append(
            phrase(
                f"Faults in the store, and so in this backup: {len(checked.faults)}. Keep your "
                "earlier backups. Restoring this one needs --despite-faults."
            )
        )
    if file.stat().st_dev == store.home.stat().st_dev:
        warnings.append(phrase("It is on the same disk as the store. Copy it to another one."))
    return warnings


def restore_backup(
    store: Store, user: User, file: Path, *, despite_faults: bool = False
) -> Verification:
    """Fill an empty store. Sign-ins from the time of the backup do not come back."""
    require_supervisor(user)
    checked = backups.restore(file, store, _CHECKS, despite_faults=despite_faults)
    with store.write() as session:
        session.execute(delete(SignIn))
        _log_copy(session, user, Action.STORE_RESTORED, file, checked)
    return checked


def recover(store: Store) -> None:
    """After a crash: delete unfinished copies of the store, and finish an erasure."""
    with abandoned_copies(store) as copies:
        remove(copies)
    finish_erasures(store)
