"""How fast parasites are cleared: the half-life, and who is still positive on day 3."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import pairwise, takewhile
from math import log
from statistics import linear_regression, median, median_high
from typing import NamedTuple, TypeVar

from malaria_core.laboratory.studies.densities import Density, density_of
from malaria_core.laboratory.studies.slides import Progress, Slide
from malaria_core.language import phrase

Item = TypeVar("Item")
Key = TypeVar("Key", bound=Hashable)

FEWEST_TIMES = 3
_DAY_3 = 72
_DAY_3_LEEWAY = 12
_FITTED_HOURS = 7 * 24
"""Parasites after the first week are a recurrence, and no part of the clearance."""
_POOLED_HOURS = 6
_NEW_EPISODE = timedelta(days=42)


class Point(NamedTuple):
    """A density at a time."""

    hours: float
    density: Density


class Fit(NamedTuple):
    """A straight line through the logarithms of falling densities."""

    half_life: float
    """In hours."""
    points: int
    hours: tuple[float, float]
    """Of the first and the last of them."""
    per_ul: tuple[float, float]
    """The line's densities at those hours."""


def point_of(slide: Slide, *, reviewed: bool) -> Point | None:
    """None where `why_left_out` has a reason."""
    hours, density = slide.described.hours, density_of(slide, reviewed=reviewed)
    return None if hours is None or density is None else Point(hours, density)


def points_of(slides: Iterable[Slide], *, reviewed: bool) -> list[Point]:
    """In the order of time. A person's counts and the model's are never mixed."""
    return sorted(point for slide in slides if (point := point_of(slide, reviewed=reviewed)))


def why_left_out(slide: Slide, *, reviewed: bool) -> str | None:
    """Why a slide has no point on a plot."""
    if point_of(slide, reviewed=reviewed):
        return None
    if slide.progress == Progress.VOID:
        return phrase("It is void.")
    if slide.described.hours is None:
        return phrase("Its time is not known.")
    if reviewed and slide.asexual_seen:
        return phrase("Parasites were seen, but too few cells were counted for a density.")
    if not (slide.model or slide.reviewed):
        return phrase("Nothing has been counted yet.")
    if reviewed and slide.progress == Progress.UNREVIEWED and not slide.to_review:
        return phrase("The model flagged no cell. Look at its fields, and sign it.")
    if reviewed and slide.reviewed is None:
        return phrase("Its review is not finished.")
    return phrase("Too few cells were counted for a density.")


def fit_clearance(points: Sequence[Point]) -> Fit | None:
    """From the peak to the lowest density before the first slide with no parasite.

    That leaves out a rise at the start and a recurrence. None with under FEWEST_TIMES times.
    """
    week = [point for point in points if 0 <= point.hours <= _FITTED_HOURS]
    if not week:
        return None
    peak = max(range(len(week)), key=lambda place: week[place].density.per_ul)
    falling = list(takewhile(lambda point: point.density.per_ul, week[peak:]))
    lowest = min(range(len(falling)), key=lambda place: falling[place].density.per_ul, default=0)
    hours = [point.hours for point in falling[: lowest + 1]]
    if len(set(hours)) < FEWEST_TIMES:
        return None
    logarithms = [log(point.density.per_ul, 2) for point in falling[: lowest + 1]]
    slope, intercept = linear_regression(hours, logarithms)
    if slope >= 0:
        return None
    first, last = (2 ** (intercept + slope * hour) for hour in (hours[0], hours[-1]))
    return Fit(-1 / slope, len(hours), (hours[0], hours[-1]), (first, last))


def positive_on_day_3(slides: Iterable[Slide]) -> bool | None:
    """By the reviewed slides nearest to 72 hours. None without one from 60 to 84 hours."""
    read = [
        (abs(slide.described.hours - _DAY_3), not slide.asexual_seen)
        for slide in slides
        if slide.described.hours is not None
        and (slide.asexual_seen or density_of(slide, reviewed=True))
    ]
    if not read:
        return None
    distance, is_clear = min(read)
    return not is_clear if distance <= _DAY_3_LEEWAY else None


@dataclass(frozen=True)
class Course:
    """One patient's slides, or those of an arm's cultures."""

    patient: str
    arm: str
    slides: list[Slide]
    fit: Fit | None
    on_day_3: bool | None
    """Always by a person's word: a few false alarms would make nearly everyone positive."""


@dataclass(frozen=True)
class Arm:
    """The courses that had one treatment."""

    name: str
    courses: list[Course]
    points: list[Point]

    @property
    def half_lives(self) -> list[float]:
        """Of the courses that have one."""
        return [course.fit.half_life for course in self.courses if course.fit]

    @property
    def on_day_3(self) -> list[bool]:
        """Of the patients who have a reviewed slide of that day."""
        return [course.on_day_3 for course in self.courses if course.on_day_3 is not None]

    @property
    def medians(self) -> list[Point]:
        """Of the slides at about the same hour. One with no parasite counts as the lowest."""
        pooled = _grouped(self.points, lambda point: round(point.hours / _POOLED_HOURS))
        return [_median_point(points) for _, points in sorted(pooled.items())]


def _median_point(points: Sequence[Point]) -> Point:
    densities = [point.density for point in points]
    values = [density.per_ul for density in densities]
    limits = [density.high for density in densities if not density.per_ul]
    middle = median(values)
    high = middle if median_high(values) else median(limits)
    return Point(median(point.hours for point in points), Density("", middle, middle, high))


def arms_of(slides: Sequence[Slide], *, reviewed: bool) -> list[Arm]:
    """By name. A patient's arm may be given on only one of their slides."""
    courses = [
        Course(
            patient,
            max(slide.described.arm for slide in own),
            own,
            fit_clearance(points_of(own, reviewed=reviewed)),
            positive_on_day_3(own) if patient else None,
        )
        for (patient, _), own in _grouped(slides, lambda slide: slide.described.series).items()
    ]
    return [
        Arm(
            name,
            own,
            points_of((one for course in own for one in course.slides), reviewed=reviewed),
        )
        for name, own in sorted(_grouped(courses, lambda course: course.arm).items())
    ]


def latest_episode(times: Sequence[datetime]) -> int:
    """Among the times of a patient's specimens, the place of the first after the last long gap."""
    gaps = enumerate((after - before for before, after in pairwise(times)), 1)
    return max((place for place, gap in gaps if gap > _NEW_EPISODE), default=0)


def _grouped(items: Iterable[Item], key: Callable[[Item], Key]) -> dict[Key, list[Item]]:
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return groups
