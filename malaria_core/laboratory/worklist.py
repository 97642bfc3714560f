"""The worklist: each specimen's state, with the urgent ones first."""

from dataclasses import dataclass
from datetime import timedelta
from enum import StrEnum
from functools import cached_property

from sqlalchemy import ColumnElement, func, or_, select
from sqlalchemy.orm import Session

from malaria_core.laboratory.reports.report import Conclusion, Report
from malaria_core.laboratory.reports.results import Result
from malaria_core.laboratory.reports.stored import latest_reports
from malaria_core.laboratory.settings import current_settings
from malaria_core.laboratory.specimens.revisions import Seen
from malaria_core.store.tables import Specimen, now
from malaria_core.system.identifiers import identifier_key

IS_OPEN = ~Specimen.void & (~Specimen.locked | Specimen.alert.is_not(None))
_CLOSED_SHOWN = 200


class State(StrEnum):
    """How far a specimen has come."""

    NEEDS_FIELDS = "Needs fields"
    ANALYSING = "Being analysed"
    COUNTING = "Being counted"
    TO_REVIEW = "To review"
    WITH_SUPERVISOR = "With a supervisor"
    TO_SIGN = "Ready to sign"
    SIGNED = "Signed"
    QUERIED = "Signed, queried"
    AMENDING = "Being amended"
    VOID = "Void"


@dataclass(frozen=True)
class Entry:
    """A specimen as lists and pages show it."""

    specimen: Specimen
    result: Result
    """Under today's settings. To show a specimen's result, use `conclusion`."""
    report: Report | None
    """The version that was signed last."""

    @property
    def seen(self) -> Seen:
        """For the actions of a page that is drawn from this."""
        return Seen.of(self.specimen)

    @cached_property
    def conclusion(self) -> Conclusion:
        """Frozen while the specimen is signed."""
        return self.report if self.report and self.specimen.locked else self.result.conclusion

    @property
    def changeable(self) -> bool:
        """Neither signed nor void."""
        return not (self.specimen.locked or self.specimen.void)

    @property
    def state(self) -> State:
        """What the specimen waits for."""
        specimen = self.specimen
        result = self.result
        if specimen.void:
            return State.VOID
        if specimen.locked:
            return State.QUERIED if specimen.alert else State.SIGNED
        if result.waiting:
            return State.ANALYSING
        if result.undecided:
            return State.WITH_SUPERVISOR if result.unsure == result.undecided else State.TO_REVIEW
        if result.is_being_counted:
            return State.COUNTING
        if specimen.signed_at:
            return State.AMENDING
        on_thick_film = result.thick_film_reading == "positive"
        return State.TO_SIGN if result.enough_cells or on_thick_film else State.NEEDS_FIELDS

    @property
    def is_open(self) -> bool:
        """Whether anyone has something to do for it."""
        return self.state not in (State.SIGNED, State.VOID)

    @property
    def urgent(self) -> bool:
        """Open, and it reaches an alert threshold or may yet."""
        if self.specimen.locked:
            return self.is_open and bool(self.conclusion.alerts)
        return self.is_open and self.result.may_alert

    @property
    def waiting(self) -> timedelta | None:
        """How long an open specimen has been in the laboratory."""
        return now() - self.specimen.received_at if self.is_open else None


def entries(
    session: Session, *conditions: ColumnElement[bool], limit: int | None = None
) -> list[Entry]:
    """The newest first."""
    settings = current_settings(session)
    chosen = select(Specimen).where(~Specimen.erased, *conditions)
    chosen = chosen.order_by(Specimen.id.desc()).limit(limit)
    reports = latest_reports(session, chosen.with_only_columns(Specimen.id))
    return [
        Entry(specimen, Result.of(specimen, settings), reports.get(specimen.id))
        for specimen in session.scalars(chosen)
    ]


def entry_of(session: Session, specimen_id: int) -> Entry:
    """Of a specimen that is known to exist."""
    return entries(session, Specimen.id == specimen_id)[0]


def worklist(session: Session, search: str = "") -> list[Entry]:
    """Open specimens, urgent and then longest waiting first; then the latest closed ones."""
    keys = (Specimen.accession_key, Specimen.patient_key)
    matches = or_(*(key.contains(identifier_key(search), autoescape=True) for key in keys))
    waiting = sorted(
        entries(session, matches, IS_OPEN),
        key=lambda entry: (not entry.urgent, entry.specimen.received_at),
    )
    return waiting + entries(session, matches, ~IS_OPEN, limit=_CLOSED_SHOWN)


def patient_history(session: Session, patient: str) -> list[Entry]:
    """In the order in which the specimens were taken."""
    found = entries(session, Specimen.patient == patient, ~Specimen.void)
    return sorted(found, key=lambda entry: entry.specimen.taken_at)


def patients_spelt_several_ways(session: Session) -> list[str]:
    """One spelling of each. A supervisor has to say whether the spellings are one person."""
    several = (
        select(func.min(Specimen.patient))
        .where(Specimen.patient_key != "", ~Specimen.void)
        .group_by(Specimen.patient_key)
        .having(func.min(Specimen.patient) != func.max(Specimen.patient))
    )
    return sorted(session.scalars(several))


def patients(session: Session) -> list[str]:
    """Those seen most often first."""
    named = (
        select(Specimen.patient)
        .where(Specimen.patient != "", ~Specimen.void)
        .group_by(Specimen.patient)
    )
    return list(session.scalars(named.order_by(func.count().desc(), Specimen.patient)))
