"""The worklist: each specimen's state, with the urgent ones first."""

from dataclasses import dataclass, replace
from datetime import timedelta
from enum import StrEnum
from functools import cached_property

from sqlalchemy import ColumnElement, func, or_, select
from sqlalchemy.orm import Session

from malaria_core.laboratory.reports.report import Conclusion, Report
from malaria_core.laboratory.reports.results import Result
from malaria_core.laboratory.reports.signing import obstacles
from malaria_core.laboratory.reports.stored import latest_reports
from malaria_core.laboratory.settings import current_settings
from malaria_core.laboratory.specimens.revisions import Seen
from malaria_core.language import phrase
from malaria_core.store.tables import Specimen, now
from malaria_core.system.identifiers import identifier_key

IS_ROUTINE = Specimen.study_id.is_(None)
"""A patient's specimen, and not a study's slide."""
IS_OPEN = ~Specimen.void & (~Specimen.locked | Specimen.alert.is_not(None))
_MOST_SHOWN = 200


class State(StrEnum):
    """How far a specimen has come."""

    NEEDS_FIELDS = phrase("Needs fields")
    ANALYSING = phrase("Being analysed")
    COUNTING = phrase("Being counted")
    TO_REVIEW = phrase("To review")
    WITH_SUPERVISOR = phrase("With a supervisor")
    TO_COMPLETE = phrase("To complete")
    TO_SIGN = phrase("Ready to sign")
    SIGNED = phrase("Signed")
    QUERIED = phrase("Signed, queried")
    AMENDING = phrase("Being amended")
    VOID = phrase("Void")


@dataclass(frozen=True)
class Entry:
    """A specimen as lists and pages show it."""

    specimen: Specimen
    result: Result
    """Under today's settings. To show a specimen's result, use `conclusion`."""
    report: Report | None
    """The version that was signed last."""
    obstacles: tuple[str, ...] = ()
    """What stands in the way of a signature, once the counting is over."""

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
        if not (result.enough_cells or on_thick_film):
            return State.NEEDS_FIELDS
        return State.TO_COMPLETE if self.obstacles else State.TO_SIGN

    @property
    def is_open(self) -> bool:
        """Whether anyone has something to do for it."""
        return self.state not in (State.SIGNED, State.VOID)

    @property
    def urgent(self) -> bool:
        """Open, and it reaches an alert threshold or may yet."""
        return bool(self.urgency)

    @cached_property
    def urgency(self) -> str:
        """Why it is urgent, or nothing."""
        if not self.is_open:
            return ""
        if self.specimen.locked:
            return " ".join(self.conclusion.alerts)
        if alerts := self.result.alerts:
            return " ".join(alerts)
        if not self.result.may_alert:
            return ""
        if self.result.undecided:
            return phrase("The model's calls would raise an alert if they were confirmed.")
        return phrase("It may raise an alert, depending on the species.")

    @property
    def waiting(self) -> timedelta | None:
        """How long an open specimen has been in the laboratory."""
        return now() - self.specimen.received_at if self.is_open else None


def entries(
    session: Session,
    *conditions: ColumnElement[bool],
    limit: int | None = None,
    with_obstacles: bool = True,
) -> list[Entry]:
    """The newest first. Obstacles take a few queries each, and matter only for the `state`."""
    settings = current_settings(session)
    chosen = select(Specimen).where(~Specimen.erased, *conditions)
    chosen = chosen.order_by(Specimen.id.desc()).limit(limit)
    reports = latest_reports(session, chosen.with_only_columns(Specimen.id))
    found = [
        Entry(specimen, Result.of(specimen, settings), reports.get(specimen.id))
        for specimen in session.scalars(chosen)
    ]
    return [_with_obstacles(session, entry) for entry in found] if with_obstacles else found


def _with_obstacles(session: Session, entry: Entry) -> Entry:
    if entry.state != State.TO_SIGN:
        return entry
    return replace(entry, obstacles=tuple(obstacles(session, entry.specimen, entry.result)))


def entry_of(session: Session, specimen_id: int) -> Entry:
    """Of a specimen that is known to exist."""
    return entries(session, Specimen.id == specimen_id)[0]


def is_called(search: str) -> ColumnElement[bool]:
    """Whether the text is any part of a specimen's accession number or its patient's identifier."""
    keys = (Specimen.accession_key, Specimen.patient_key)
    return or_(*(key.contains(identifier_key(search), autoescape=True) for key in keys))


def worklist(session: Session, search: str = "") -> list[Entry]:
    """Open specimens, urgent and then longest waiting first; then the latest closed ones.

    A study's slides come last, and only in answer to a search.
    """
    matches = is_called(search)
    waiting = sorted(
        entries(session, matches, IS_ROUTINE, IS_OPEN),
        key=lambda entry: (not entry.urgent, entry.specimen.received_at),
    )
    closed = entries(session, matches, IS_ROUTINE, ~IS_OPEN, limit=_MOST_SHOWN)
    slides = entries(session, matches, ~IS_ROUTINE, limit=_MOST_SHOWN) if search.strip() else []
    return waiting + closed + slides


def patient_history(session: Session, patient: str) -> list[Entry]:
    """In the order in which the specimens were taken. Void ones are among them."""
    found = entries(session, Specimen.patient == patient)
    return sorted(found, key=lambda entry: (entry.specimen.hours or 0, entry.specimen.taken_at))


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
    """Those seen most often first, and those of studies last."""
    named = (
        select(Specimen.patient)
        .where(Specimen.patient != "", ~Specimen.void)
        .group_by(Specimen.patient)
    )
    in_a_study = func.count(Specimen.study_id) > 0
    return list(session.scalars(named.order_by(in_a_study, func.count().desc(), Specimen.patient)))
