"""The worklist: each specimen's state, with the urgent ones first."""

from dataclasses import dataclass
from datetime import timedelta
from enum import StrEnum

from sqlalchemy import ColumnElement, func, select
from sqlalchemy.orm import Session

from malaria_core.laboratory.reports.results import Result
from malaria_core.laboratory.settings import current_settings
from malaria_core.store.tables import Specimen, now

IS_OPEN = ~Specimen.void & (~Specimen.locked | Specimen.alert.is_not(None))
_CLOSED_SHOWN = 200


class State(StrEnum):
    NEEDS_FIELDS = "Needs fields"
    ANALYSING = "Being analysed"
    TO_REVIEW = "To review"
    WITH_SUPERVISOR = "With a supervisor"
    TO_SIGN = "Ready to sign"
    SIGNED = "Signed"
    QUERIED = "Signed, queried"
    AMENDING = "Being amended"
    VOID = "Void"


@dataclass(frozen=True)
class Entry:
    specimen: Specimen
    result: Result

    @property
    def state(self) -> State:
        specimen, tally = self.specimen, self.result.tally
        if specimen.void:
            return State.VOID
        if specimen.locked:
            return State.QUERIED if specimen.alert else State.SIGNED
        if tally.waiting:
            return State.ANALYSING
        if tally.undecided:
            return State.WITH_SUPERVISOR if tally.unsure == tally.undecided else State.TO_REVIEW
        if specimen.signed_at:
            return State.AMENDING
        return State.TO_SIGN if self.result.enough_cells else State.NEEDS_FIELDS

    @property
    def is_open(self) -> bool:
        return self.state not in (State.SIGNED, State.VOID)

    @property
    def urgent(self) -> bool:
        return self.is_open and self.result.may_be_severe

    @property
    def waiting(self) -> timedelta | None:
        return now() - self.specimen.received_at if self.is_open else None


def entries(
    session: Session, *conditions: ColumnElement[bool], limit: int | None = None
) -> list[Entry]:
    """The newest first."""
    settings = current_settings(session)
    found = session.scalars(
        select(Specimen)
        .where(~Specimen.erased, *conditions)
        .order_by(Specimen.id.desc())
        .limit(limit)
    )
    return [Entry(specimen, Result.of(specimen, settings)) for specimen in found]


def worklist(session: Session, search: str = "") -> list[Entry]:
    """Open specimens, urgent and then longest waiting first; then the latest closed ones."""
    text = search.strip()
    matches = Specimen.accession.icontains(text, autoescape=True) | Specimen.patient.icontains(
        text, autoescape=True
    )
    waiting = sorted(
        entries(session, matches, IS_OPEN),
        key=lambda entry: (not entry.urgent, entry.specimen.received_at),
    )
    return waiting + entries(session, matches, ~IS_OPEN, limit=_CLOSED_SHOWN)


def patient_history(session: Session, patient: str) -> list[Entry]:
    found = entries(session, Specimen.patient == patient, ~Specimen.void)
    return sorted(found, key=lambda entry: entry.specimen.taken_at)


def patients(session: Session) -> list[str]:
    """Those seen most often first."""
    named = (
        select(Specimen.patient)
        .where(Specimen.patient != "", ~Specimen.void)
        .group_by(Specimen.patient)
    )
    return list(session.scalars(named.order_by(func.count().desc(), Specimen.patient)))
