"""The register: a line for each patient's specimen, with its signed result."""

from dataclasses import dataclass
from datetime import date, timedelta
from enum import StrEnum
from typing import NamedTuple

from sqlalchemy import ColumnElement, Select, func, select
from sqlalchemy.orm import Session, aliased

from malaria_core.laboratory.reports.report import Report
from malaria_core.laboratory.settings import current_settings
from malaria_core.laboratory.worklist import IS_ROUTINE, is_called
from malaria_core.language import phrase
from malaria_core.store.tables import ReportRow, Specimen
from malaria_core.system.identifiers import identifier_key


class Outcome(StrEnum):
    """What the latest signed report says. It stands while an amendment is open."""

    POSITIVE = phrase("Positive")
    NONE_SEEN = phrase("No parasites seen")
    UNSIGNED = phrase("Not signed yet")
    VOID = phrase("Void")


class AgeGroup(StrEnum):
    """By the age that was registered."""

    UNDER_5 = phrase("Under 5 years")
    FROM_5 = phrase("5 to 14 years")
    FROM_15 = phrase("15 years or more")
    UNKNOWN = phrase("Age not known")


_MONTHS_OF = {
    AgeGroup.UNDER_5: range(5 * 12),
    AgeGroup.FROM_5: range(5 * 12, 15 * 12),
    AgeGroup.FROM_15: range(15 * 12, 200 * 12),
}
_PARASITES_SEEN = ReportRow.content["parasites_seen"].as_boolean()
_WITH_OUTCOME = {
    Outcome.POSITIVE: ~Specimen.void & _PARASITES_SEEN.is_(True),
    Outcome.NONE_SEEN: ~Specimen.void & _PARASITES_SEEN.is_(False),
    Outcome.UNSIGNED: ~Specimen.void & _PARASITES_SEEN.is_(None),
    Outcome.VOID: Specimen.void.is_(True),
}


def age_group(months: int | None) -> AgeGroup:
    """Of a patient of this age."""
    groups = (name for name, ages in _MONTHS_OF.items() if months is not None and months in ages)
    return next(groups, AgeGroup.UNKNOWN)


class Line(NamedTuple):
    """A specimen in the register."""

    specimen: Specimen
    report: Report | None
    """The one that stands. A void specimen has none."""

    @property
    def outcome(self) -> Outcome:
        """A count that nobody has signed is no result."""
        if self.report is None:
            return Outcome.VOID if self.specimen.void else Outcome.UNSIGNED
        return Outcome.POSITIVE if self.report.parasites_seen else Outcome.NONE_SEEN

    @property
    def age_group(self) -> AgeGroup:
        """The patient's."""
        return age_group(self.specimen.age_months)

    @property
    def time_to_result(self) -> timedelta | None:
        """From registration to the first signature."""
        signed_at = self.specimen.signed_at
        return signed_at - self.specimen.received_at if self.report and signed_at else None


@dataclass(frozen=True)
class RegisterFilter:
    """Which lines to read. What is left empty does not narrow them."""

    first_day: date | None = None
    last_day: date | None = None
    """On which the blood was taken, in the laboratory's zone."""
    search: str = ""
    outcome: Outcome | None = None
    species: str | None = None
    age_group: AgeGroup | None = None
    sex: str | None = None
    only_pregnant: bool = False
    ward: str | None = None


def register_lines(
    session: Session, chosen: RegisterFilter, latest: int | None = None
) -> list[Line]:
    """In the order in which they were taken: all of them, or only so many of the `latest`."""
    query = _narrowed(session, select(Specimen, ReportRow.content), chosen)
    newest = query.order_by(Specimen.taken_at.desc(), Specimen.id.desc()).limit(latest)
    return [
        Line(specimen, Report.read(content) if content and not specimen.void else None)
        for specimen, content in reversed(session.execute(newest).all())
    ]


def count_lines(session: Session, chosen: RegisterFilter) -> int:
    """How many the filter lets through."""
    return session.scalars(_narrowed(session, select(func.count(Specimen.id)), chosen)).one()


def wards(session: Session) -> dict[str, list[str]]:
    """Each ward under its most usual spelling, with all the ways in which it was typed."""
    typed = select(Specimen.ward).where(Specimen.ward != "").group_by(Specimen.ward)
    spellings: dict[str, list[str]] = {}
    for ward in session.scalars(typed.order_by(func.count().desc(), Specimen.ward)):
        spellings.setdefault(identifier_key(ward), []).append(ward)
    return {own[0]: own for _, own in sorted(spellings.items())}


def _narrowed(session: Session, query: Select, chosen: RegisterFilter) -> Select:
    other = aliased(ReportRow)
    last_version = select(func.max(other.version)).where(other.specimen_id == Specimen.id)
    is_latest = (ReportRow.specimen_id == Specimen.id) & (
        ReportRow.version == last_version.correlate(Specimen).scalar_subquery()
    )
    joined = query.select_from(Specimen).outerjoin(ReportRow, is_latest)
    return joined.where(IS_ROUTINE, ~Specimen.erased, *_conditions(session, chosen))


def _conditions(session: Session, chosen: RegisterFilter) -> list[ColumnElement[bool]]:
    days = current_settings(session).on_days(Specimen.taken_at, chosen.first_day, chosen.last_day)
    conditions = [is_called(chosen.search), *days]
    if chosen.outcome:
        conditions.append(_WITH_OUTCOME[chosen.outcome])
    if chosen.species:
        conditions += [~Specimen.void, ReportRow.content["species"].as_string() == chosen.species]
    if chosen.age_group == AgeGroup.UNKNOWN:
        conditions.append(Specimen.age_months.is_(None))
    elif chosen.age_group:
        ages = _MONTHS_OF[chosen.age_group]
        conditions.append(Specimen.age_months.between(ages[0], ages[-1]))
    if chosen.sex:
        conditions.append(Specimen.sex == chosen.sex)
    if chosen.only_pregnant:
        conditions.append(Specimen.pregnant.is_(True))
    if chosen.ward:
        conditions.append(Specimen.ward.in_(wards(session).get(chosen.ward, [])))
    return conditions
