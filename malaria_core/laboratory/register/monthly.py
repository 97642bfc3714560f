"""The figures of one month, from the signed reports of the specimens taken in it."""

from calendar import monthrange
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from typing import TypeVar

import numpy as np
from sqlalchemy import func, select
from sqlalchemy.orm import Session

from malaria_core.laboratory.register.lines import (
    AgeGroup,
    Line,
    Outcome,
    RegisterFilter,
    register_lines,
    wards,
)
from malaria_core.laboratory.settings import current_settings
from malaria_core.laboratory.specimens.description import SEXES
from malaria_core.laboratory.specimens.registration import SPECIES
from malaria_core.laboratory.worklist import IS_ROUTINE
from malaria_core.store.tables import Specimen, now

Key = TypeVar("Key", bound=Hashable)


@dataclass(frozen=True)
class Totals:
    """Of some signed specimens."""

    tested: int
    species: dict[str, int]
    """The positive ones, each under one of SPECIES."""

    @classmethod
    def of(cls, lines: Iterable[Line]) -> "Totals":
        """Lines with no report add nothing."""
        reports = [line.report for line in lines if line.report]
        found = Counter(one.species or "undetermined" for one in reports if one.parasites_seen)
        return cls(len(reports), {name: found[name] for name in SPECIES})

    @property
    def positive(self) -> int:
        """With parasites of any stage, on any film."""
        return sum(self.species.values())

    @property
    def positivity(self) -> float | None:
        """None where nothing was tested."""
        return self.positive / self.tested if self.tested else None


@dataclass(frozen=True)
class MonthlyFigures:
    """None stands for a sex or a ward that was not given."""

    month: date
    laboratory: str
    everyone: Totals
    by_age: dict[AgeGroup, Totals]
    by_sex: dict[str | None, Totals]
    by_age_and_sex: dict[tuple[AgeGroup, str | None], Totals]
    pregnant: Totals
    by_ward: dict[str | None, Totals]
    by_day: dict[int, Totals]
    patients_tested: int
    patients_positive: int
    """A patient who came on several days counts once."""
    unsigned: int
    void: int
    simulated: int
    median_time: timedelta | None
    slow_time: timedelta | None
    """Nine results in ten took no longer."""


def months_on_record(session: Session) -> list[date]:
    """The first day of each, from this month back to that of the first specimen."""
    zone = current_settings(session).zone
    first = session.scalar(select(func.min(Specimen.taken_at)).where(IS_ROUTINE, ~Specimen.erased))
    months = [now().astimezone(zone).date().replace(day=1)]
    while first and months[-1] > first.astimezone(zone).date():
        months.append((months[-1] - timedelta(days=1)).replace(day=1))
    return months


def monthly_figures(session: Session, month: date) -> MonthlyFigures:
    """`month` is any day in it. It begins and ends at midnight in the laboratory's zone."""
    settings = current_settings(session)
    days = range(1, monthrange(month.year, month.month)[1] + 1)
    lines = register_lines(
        session, RegisterFilter(month.replace(day=1), month.replace(day=days[-1]))
    )
    signed = [line for line in lines if line.report]
    outcomes = Counter(line.outcome for line in lines)
    ward_of = {typed: ward for ward, spellings in wards(session).items() for typed in spellings}
    sexes = (*SEXES, None)
    median, slow = _times_to_result(signed)
    return MonthlyFigures(
        month=month.replace(day=1),
        laboratory=settings.laboratory,
        everyone=Totals.of(signed),
        by_age=_split(signed, lambda line: line.age_group, AgeGroup),
        by_sex=_split(signed, lambda line: line.specimen.sex, sexes),
        by_age_and_sex=_split(
            signed,
            lambda line: (line.age_group, line.specimen.sex),
            [(age, sex) for age in AgeGroup for sex in sexes],
        ),
        pregnant=Totals.of(line for line in signed if line.specimen.pregnant),
        by_ward=_split(
            signed, lambda line: ward_of.get(line.specimen.ward), [*ward_of.values(), None]
        ),
        by_day=_split(
            signed, lambda line: line.specimen.taken_at.astimezone(settings.zone).day, days
        ),
        patients_tested=len({line.specimen.patient for line in signed}),
        patients_positive=len(
            {line.specimen.patient for line in signed if line.outcome == Outcome.POSITIVE}
        ),
        unsigned=outcomes[Outcome.UNSIGNED],
        void=outcomes[Outcome.VOID],
        simulated=sum(line.report.simulated for line in lines if line.report),
        median_time=median,
        slow_time=slow,
    )


def _split(
    lines: Sequence[Line], group_of: Callable[[Line], Key], groups: Iterable[Key]
) -> dict[Key, Totals]:
    members = defaultdict(list)
    for line in lines:
        members[group_of(line)].append(line)
    return {group: Totals.of(members[group]) for group in groups}


def _times_to_result(lines: Sequence[Line]) -> tuple[timedelta | None, timedelta | None]:
    times = (line.time_to_result for line in lines)
    seconds = [time.total_seconds() for time in times if time is not None]
    if not seconds:
        return None, None
    slow = np.quantile(seconds, 0.9, method="inverted_cdf")
    return timedelta(seconds=float(np.median(seconds))), timedelta(seconds=float(slow))
