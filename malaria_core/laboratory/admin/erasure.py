"""Erasing a patient: identifiers, free text, reports and pictures go; the chain stays whole.

The rows go in one transaction, which logs ERASED. The files follow, and ERASURE_FINISHED is logged
last, so an erasure that was cut short can be told and finished.
"""

import re
import secrets
from collections.abc import Collection
from dataclasses import replace

from sqlalchemy import ColumnElement, delete, func, select, update
from sqlalchemy.orm import Session

from malaria_core.errors import ConflictError, RuleError
from malaria_core.laboratory.admin.accounts import MACHINE
from malaria_core.laboratory.admin.erasure_list import (
    ErasureList,
    Files,
    Traces,
    files_to_remove,
    list_traces,
    traces_of,
)
from malaria_core.laboratory.events import Action, log_event, require_supervisor, required
from malaria_core.store import chain
from malaria_core.store.database import Store
from malaria_core.store.engines import compact
from malaria_core.store.leftovers import (
    abandoned_copies,
    copying_lock,
    digests_in_use,
    remove,
    stray_pictures,
    unfinished_copies,
)
from malaria_core.store.tables import Arrival, Event, FieldRow, Specimen, User
from malaria_core.system.identifiers import identifier_key

_OF_ERASED = FieldRow.specimen_id.in_(select(Specimen.id).where(Specimen.erased))


def is_unfinished(session: Session) -> bool:
    """Whether an erasure stopped before its files were gone."""

    def latest(action: Action, *conditions: ColumnElement[bool]) -> int:
        newest = select(func.max(Event.id)).where(Event.action == action, *conditions)
        return session.scalar(newest) or 0

    # Older stores log no end, and no number of pictures. There the digests were cleared last.
    begun = latest(Action.ERASED, Event.detail["pictures"].as_integer().is_not(None))
    uncleared = select(FieldRow.id).where(_OF_ERASED, FieldRow.digest != "").limit(1)
    return begun > latest(Action.ERASURE_FINISHED) or session.scalar(uncleared) is not None


def list_erasure(
    store: Store, user: User, patient: str, spellings: Collection[str] | None = None
) -> ErasureList:
    """What `erase_patient` would remove now. It changes nothing."""
    require_supervisor(user)
    with store.read() as session:
        traces = _required_traces(session, patient, spellings)
        listed = list_traces(session, traces, resumed=is_unfinished(session))
        in_use = digests_in_use(session, without_specimens=traces.specimen_ids)
    with abandoned_copies(store) as copies:
        unnamed = store.pictures.strays(in_use)
        files = files_to_remove(store, unnamed, copies, traces.digests, erasing=True)
    return replace(listed, files=files)


def erase_patient(
    store: Store,
    user: User,
    patient: str,
    reason: str,
    spellings: Collection[str] | None = None,
    seen: ErasureList | None = None,
) -> ErasureList:
    """Erase the patient under any spelling of the identifier, and return what was removed.

    Where an older store holds several spellings, `spellings` must say which are this person.
    `seen` is the list that the user agreed to, whose specimens must still be the patient's.
    """
    require_supervisor(user)
    reason = check_reason(patient, reason)
    with copying_lock(store):
        with store.write() as session:
            traces = _required_traces(session, patient, spellings)
            listed = list_traces(session, traces, resumed=is_unfinished(session))
            if seen and (seen.specimens, seen.misfiled) != (listed.specimens, listed.misfiled):
                raise ConflictError(
                    "This patient's specimens have just changed, so nothing was erased. Look again."
                )
            if traces:
                _erase_rows(session, user, traces, reason)
        return replace(listed, files=_clear_away(store, user, traces.digests))


def check_reason(patient: str, reason: str) -> str:
    """The reason as it will be logged. It must not bring the identifier back."""
    key = required(identifier_key(patient), "the patient's identifier")
    reason = required(reason, "a reason")
    if re.search(rf"(?<!\w){re.escape(key)}(?!\w)", identifier_key(reason)):
        raise RuleError("The reason stays in the log, so leave the identifier out of it.")
    return reason


def list_leftovers(store: Store, user: User) -> ErasureList:
    """What `remove_leftovers` would remove now. It changes nothing."""
    require_supervisor(user)
    with store.read() as session:
        resumed = is_unfinished(session)
    with abandoned_copies(store) as copies, stray_pictures(store) as strays:
        files = files_to_remove(store, strays, copies, erasing=resumed)
    return ErasureList(files=files, resumed=resumed)


def remove_leftovers(store: Store, user: User) -> ErasureList:
    """Remove the files that crashes have left, and finish any erasure that was cut short."""
    require_supervisor(user)
    with copying_lock(store):
        with store.read() as session:
            resumed = is_unfinished(session)
            is_empty = session.scalar(select(Specimen.id).limit(1)) is None
        if is_empty and store.pictures.strays([]):
            raise RuleError(
                f"The database has no specimens, so the pictures in {store.home} may belong to "
                "another one. Check MALARIA_DATABASE_URL."
            )
        return ErasureList(files=_clear_away(store, user), resumed=resumed)


def finish_erasures(store: Store) -> None:
    """Finish an erasure that was cut short, if there is one."""
    with store.read() as session:
        unfinished = is_unfinished(session)
    if unfinished:
        remove_leftovers(store, MACHINE)


def _required_traces(session: Session, patient: str, spellings: Collection[str] | None) -> Traces:
    """An erasure that was cut short has left no trace, and the same request must finish it."""
    traces = traces_of(session, patient, spellings)
    if not traces and not is_unfinished(session):
        if traces.in_studies:
            raise RuleError(
                "No specimen has this patient identifier. A study's patient has the study's name "
                f"in front: {', '.join(traces.in_studies)}."
            )
        raise RuleError("No specimen has this patient identifier.")
    return traces


def _erase_rows(session: Session, user: User, traces: Traces, reason: str) -> None:
    links = [
        link
        for log, entries in traces.entries.items()
        for link in chain.blank(session.connection(), log, entries)
    ]
    for specimen in traces.specimens:
        specimen.accession = f"erased-{secrets.token_hex(6)}"
        specimen.patient = ""
        specimen.taken_at = specimen.received_at
        specimen.red_cells_per_ul = specimen.white_cells_per_ul = specimen.alert = None
        specimen.age_months = specimen.sex = specimen.pregnant = specimen.hours = None
        specimen.ward = specimen.slide = specimen.arm = ""
        specimen.imported = {}
        specimen.erased = specimen.void = True
        specimen.reads_due = specimen.waiting = 0
    ids = traces.specimen_ids
    own_fields = FieldRow.specimen_id.in_(ids)
    session.execute(update(FieldRow).where(own_fields).values(file="", excluded=True))
    session.execute(delete(Arrival).where(Arrival.specimen_id.in_(ids)))
    log_event(
        session,
        user.name,
        Action.ERASED,
        reason=reason,
        specimens=ids,
        links=links,
        pictures=len(traces.digests),
    )


def _clear_away(store: Store, user: User, own_digests: Collection[str] = ()) -> Files:
    """Remove every file that no row names, and rewrite the database. Each step can be repeated."""
    with store.read() as session:
        erasing = is_unfinished(session)
    with stray_pictures(store) as strays:
        files = files_to_remove(
            store, strays, unfinished_copies(store), own_digests, erasing=erasing
        )
        remove(files.paths())
    with store.write() as session:
        session.execute(update(FieldRow).where(_OF_ERASED).values(digest=""))
    compact(store.engine)
    if erasing or files.strays:
        with store.write() as session:
            log_event(session, user.name, Action.ERASURE_FINISHED, files=len(files.paths()))
    return files
