"""A supervisor's rulings on possible misses and on queried reports. None needs an amendment."""

from dataclasses import dataclass
from math import dist
from typing import NamedTuple

from sqlalchemy import select
from sqlalchemy.orm import Session

from malaria_core.errors import ConflictError, RuleError
from malaria_core.films.registry import film_kind, parasite_verdicts
from malaria_core.laboratory.assurance.second_reads import due_for
from malaria_core.laboratory.events import Action, log_event, require_supervisor, required
from malaria_core.laboratory.reports.queries import refresh_alert
from malaria_core.laboratory.review import misses
from malaria_core.laboratory.specimens.revisions import Seen, as_seen
from malaria_core.store.database import Store
from malaria_core.store.tables import AuditMark, ReportQuery, Specimen, User


class SeenMiss(NamedTuple):
    """A possible miss as it stood on a supervisor's screen."""

    mark_id: int
    verdict: str | None
    """The cell's standing verdict."""
    upheld_as: str | None


@dataclass(frozen=True)
class PossibleMiss:
    """An unsettled mark, as a supervisor is shown it."""

    mark: AuditMark
    specimen: Specimen
    seen: SeenMiss
    is_anonymous: bool
    """The supervisor may yet read the specimen blind, so it must not be named to them."""

    @property
    def reviewed_as(self) -> str | None:
        """The verdict with which a reviewer dismissed the cell, if one did."""
        verdict = misses.reviewers_verdict(self.mark)
        return None if verdict in parasite_verdicts() else verdict


def possible_misses(session: Session, user: User) -> list[PossibleMiss]:
    """Those that wait for a ruling, and then the upheld ones that wait for an amendment."""
    unseen = due_for(session, user)
    found = []
    for mark in misses.unsettled_misses(session):
        specimen = session.get_one(Specimen, mark.specimen_id)
        found.append(PossibleMiss(mark, specimen, _seen(session, mark), specimen in unseen))
    return sorted(found, key=lambda miss: miss.seen.upheld_as is not None)


def _seen(session: Session, mark: AuditMark) -> SeenMiss:
    return SeenMiss(mark.id, misses.standing_verdict(mark), misses.ruling_on(session, mark))


def rule_on_miss(store: Store, user: User, seen: SeenMiss, verdict: str, reason: str) -> None:
    """A parasite's verdict upholds the possible miss, and any other overrules it.

    On an open specimen it becomes the cell's verdict. A signed one is left as it is, and an upheld
    parasite joins its count when an amendment is opened.
    """
    require_supervisor(user)
    with store.write() as session:
        mark = next(iter(misses.unsettled_misses(session, AuditMark.id == seen.mark_id)), None)
        if mark is None or _seen(session, mark) != seen:
            raise ConflictError(
                "Nothing was saved, because that possible miss has changed or been settled since "
                "you saw it."
            )
        kind = film_kind(mark.audit.field.film)
        if verdict not in kind.label_of_verdict:
            raise RuleError("Choose what the cell is.")
        reason = required(reason, "a reason")
        specimen = session.get_one(Specimen, mark.specimen_id)
        is_upheld = verdict in kind.parasite_labels
        of_specimen = misses.unsettled_misses(session, AuditMark.specimen_id == specimen.id)
        same_cell = [other for other in of_specimen if _is_same_cell(mark, other)]
        for one in same_cell:
            one.reviewed_as = misses.reviewers_verdict(one)
            one.ruling = verdict
            one.closed = not is_upheld
        if not specimen.locked:
            misses.give_verdict(session, mark, user.name, verdict, reason)
        log_event(
            session,
            user.name,
            Action.MISS_UPHELD if is_upheld else Action.MISS_OVERRULED,
            specimen.id,
            reason,
            marks=[one.id for one in same_cell],
            verdict=verdict,
        )
        refresh_alert(session, specimen)


def _is_same_cell(mark: AuditMark, other: AuditMark) -> bool:
    """Two auditors may have marked one cell."""
    if mark.cell and other.cell:
        return mark.cell.best is other.cell.best
    field = mark.audit.field
    is_near = dist((mark.x, mark.y), (other.x, other.y)) < field.diameter / 2
    return is_near and field is other.audit.field


def queried_reports(session: Session, user: User) -> list[tuple[ReportQuery, Specimen]]:
    """The open queries, the oldest first, but for specimens that this user may yet read blind."""
    unseen = [specimen.id for specimen in due_for(session, user)]
    found = select(ReportQuery, Specimen).join(Specimen)
    found = found.where(~ReportQuery.closed, ~Specimen.void, Specimen.id.not_in(unseen))
    return [(query, owner) for query, owner in session.execute(found.order_by(ReportQuery.id))]


def overrule_query(store: Store, user: User, seen: Seen, query_id: int, reason: str) -> None:
    """Let the report stand. A third read that the query called for is no longer needed."""
    require_supervisor(user)
    with store.write() as session:
        specimen = as_seen(session, seen)
        query = session.get(ReportQuery, query_id)
        if query is None or query.specimen_id != specimen.id or query.closed:
            raise ConflictError("Nothing was saved, because that query has just been settled.")
        reason = required(reason, "a reason")
        query.closed = True
        if query.read and not query.read.third:
            specimen.reads_due = 0
        log_event(session, user.name, Action.QUERY_OVERRULED, specimen.id, reason, query=query.id)
        refresh_alert(session, specimen)
