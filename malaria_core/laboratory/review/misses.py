"""Possible misses: an auditor's marks on cells that do not stand as parasites.

A mark changes nothing of a signed specimen. On an open one, it sends its cell to a supervisor.
"""

from itertools import takewhile

from sqlalchemy import ColumnElement, select
from sqlalchemy.orm import Session

from malaria_core.films.kind import UNSURE
from malaria_core.films.registry import film_kind, parasite_verdicts
from malaria_core.laboratory.events import Action, events_of, log_event
from malaria_core.laboratory.review.picking import row_at
from malaria_core.laboratory.specimens.tallies import recount
from malaria_core.laboratory.specimens.verdict_log import (
    How,
    record,
    sightings_of,
    standing_entries,
)
from malaria_core.language import phrase
from malaria_core.store.tables import AuditMark, CellRow, Decision, Specimen


def standing_verdict(mark: AuditMark) -> str | None:
    """What the marked cell stands as now."""
    return mark.cell.best.verdict if mark.cell else None


def reviewers_verdict(mark: AuditMark) -> str | None:
    """The verdict that was given without sight of the mark, before the audit or after it."""
    if mark.reviewed_as or mark.referred or mark.ruling:
        return mark.reviewed_as
    verdict = standing_verdict(mark)
    return None if verdict == UNSURE else verdict


def waits_for_review(mark: AuditMark) -> bool:
    """The model flagged the cell and nobody has decided it, so nobody has missed it yet."""
    return mark.cell is not None and mark.cell.best.queued and mark.cell.best.verdict is None


def ruling_on(session: Session, mark: AuditMark) -> str | None:
    """A supervisor's verdict on the mark, which may have been given in the review queue."""
    if mark.ruling or mark.closed or not (mark.referred and mark.cell):
        return mark.ruling
    own = Decision.cell_id.in_([row.id for row in sightings_of(session, mark.cell)])
    entries = session.scalars(standing_entries(mark.specimen_id).where(own)).all()
    since_referral = takewhile(lambda entry: entry.how != How.AUDIT, entries)
    verdicts = [entry.verdict for entry in since_referral]
    # Once it is confirmed, a later verdict, which anyone can give, does not overrule it.
    confirmed = next((verdict for verdict in verdicts if verdict in parasite_verdicts()), None)
    latest = standing_verdict(mark)
    return confirmed or (None if latest == UNSURE else latest)


def unsettled_misses(session: Session, *conditions: ColumnElement[bool]) -> list[AuditMark]:
    """Those that wait for a ruling, or were upheld and are not in the count. The oldest first."""
    return [mark for mark in _open_marks(session, *conditions) if _is_unsettled(session, mark)]


def _open_marks(session: Session, *conditions: ColumnElement[bool]) -> list[AuditMark]:
    chosen = select(AuditMark).join(Specimen).where(~AuditMark.closed, ~Specimen.void, *conditions)
    return list(session.scalars(chosen.order_by(AuditMark.id)))


def _is_excluded(mark: AuditMark) -> bool:
    return (mark.cell.best if mark.cell else mark.audit).field.excluded


def _is_unsettled(session: Session, mark: AuditMark) -> bool:
    if _is_excluded(mark) or standing_verdict(mark) in parasite_verdicts():
        return False
    if ruling := ruling_on(session, mark):
        return ruling in parasite_verdicts()
    return not waits_for_review(mark)


def give_verdict(session: Session, mark: AuditMark, user: str, verdict: str, note: str) -> None:
    """Write a verdict on the marked cell of an open specimen."""
    record(session, _row_of(session, mark), user, verdict, How.AUDIT, note)
    recount(session, session.get_one(Specimen, mark.specimen_id))


def _row_of(session: Session, mark: AuditMark) -> CellRow:
    mark.cell = mark.cell or row_at(session, mark.audit.field, mark.x, mark.y)
    return mark.cell.best


def _in_words(mark: AuditMark, verdict: str) -> str:
    return film_kind(mark.audit.field.film).verdict_names.get(verdict, verdict).lower()


def refer(session: Session, mark: AuditMark) -> None:
    """Send the marked cell of an open specimen to the supervisor's review queue."""
    verdict = _in_words(mark, mark.audit.verdict or "parasite")
    note = phrase(f"In a blind audit: {verdict}")
    give_verdict(session, mark, mark.audit.user, UNSURE, note)
    mark.referred = True


def bring_into_amendment(session: Session, specimen: Specimen) -> None:
    """Write on the cells what had to wait while the specimen was signed."""
    ruled_by = {
        mark_id: event.user
        for action in (Action.MISS_UPHELD, Action.MISS_OVERRULED)
        for event in events_of(session, specimen.id, action)
        for mark_id in event.detail["marks"]
    }
    own = AuditMark.specimen_id == specimen.id
    # Older versions wrote an audit's "unsure" on a signed specimen, where it outlasts a ruling.
    for mark in session.scalars(select(AuditMark).where(own, AuditMark.closed)).all():
        if mark.ruling and mark.id in ruled_by and standing_verdict(mark) == UNSURE:
            give_verdict(
                session, mark, ruled_by[mark.id], mark.ruling, phrase("Overruled while signed")
            )
    for mark in unsettled_misses(session, own):
        _row_of(session, mark)
        if mark.ruling:
            give_verdict(
                session, mark, ruled_by[mark.id], mark.ruling, phrase("Upheld while signed")
            )
        elif standing_verdict(mark) not in parasite_verdicts():
            refer(session, mark)


def close_marks(session: Session, specimen: Specimen, user: str) -> None:
    """At a signature, which no unsettled miss allows. The log says what became of each miss."""
    for mark in _open_marks(session, AuditMark.specimen_id == specimen.id):
        if _is_excluded(mark):  # it stays open, in case the field is put back
            outcome = phrase("its field is excluded")
        else:
            verdict = _in_words(mark, standing_verdict(mark) or phrase("undecided"))
            outcome = phrase(f"signed as {verdict}")
            mark.ruling = ruling_on(session, mark)
            mark.closed = True
            if mark.ruling is None:  # the reviewer saw the parasite too
                continue
        log_event(session, user, Action.QUERY_SETTLED, specimen.id, mark=mark.id, outcome=outcome)
