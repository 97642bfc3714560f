"""A manifest's numbers and times, as people type them. Nothing ambiguous is guessed.

A value that cannot be read raises RuleError, whose message the manifest puts under its row.
"""

import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import date, datetime, time, timedelta
from typing import Any, Literal

from dateutil import parser

from malaria_core.errors import RuleError
from malaria_core.laboratory.specimens.description import RED_CELLS_PER_UL, WHITE_CELLS_PER_UL
from malaria_core.system.identifiers import identifier_key

DateOrder = Literal["day-first", "month-first"]
HOURS_IN_A_DAY = 24
_HOURS = (-1000, 5000)
_WITH_UNIT = re.compile(
    r"(?P<before>h|hour|d|day|j|jour)? ?(?P<number>[-+]?[\d.,]+) ?"
    r"(?P<after>h|hrs?|hours?|heures?|d|days?|j|jours?)?"
)
_HOURS_AND_MINUTES = re.compile(r"(\d+)[:h]([0-5]\d)(?::00)?")
_DAY_AND_MONTH = re.compile(r"(\d\d?)[/.\- ](\d\d?)[/.\- ]\d{2}")
_ON_A_CLOCK = re.compile(r"([01]?\d|2[0-3]) ?[:h] ?\d\d")
_FRENCH_CLOCK = re.compile(r"(?<=\d) ?h ?(?=\d\d$)")
_EXCELS_DAYS = (30_000, 80_000)
_EXCELS_DAY_0 = datetime(1899, 12, 30)


def _readings(value: Any) -> set[float]:
    """Every number that it could be: 4,500 is two, and 4,5 or 4 500 is one."""
    if isinstance(value, int | float):
        return set() if isinstance(value, bool) else {float(value)}
    text = identifier_key(str(value))  # with plain digits, spaces and minus signs
    found = set()
    for decimal, groups in ((".", ", '’"), (",", ". '’")):
        whole = rf"[1-9]\d{{0,2}}(?:[{groups}]\d\d)*(?:[{groups}]\d{{3}})+|\d*"
        if re.search(r"\d", text) and re.fullmatch(
            rf"[-+]?(?:{whole})(?:[{decimal}]\d*)?(?:e[-+]?\d\d?)?", text
        ):
            with suppress(ValueError):
                found.add(float(re.sub(f"[{groups}]", "", text).replace(decimal, ".")))
    return found


def _the_one(value: Any, meanings: set[float], unfit: RuleError) -> float:
    if len(meanings) > 1:
        low, high = min(meanings), max(meanings)
        raise RuleError(
            f"{value} could mean {low:g} or {high:g}. Write it plainly, and put the unit in the "
            "column's heading."
        )
    if not meanings:
        raise unfit
    return meanings.pop()


def red_cells(value: Any) -> int:
    """Per µL, from that or from millions. No count could be either."""
    meanings = {round(number * unit) for number in _readings(value) for unit in (1, 10**6)}
    unfit = RuleError(f"{value} is no red-cell count from 0.3 to 10 million per µL.")
    return int(_the_one(value, {one for one in meanings if one in RED_CELLS_PER_UL}, unfit))


def white_cells(value: Any, heading: str) -> int:
    """Per µL, from that or from thousands. From 100 to 500, only the heading can tell which."""
    meanings = {round(number * unit) for number in _readings(value) for unit in (1, 1000)}
    meanings = {one for one in meanings if one in WHITE_CELLS_PER_UL}
    if len(meanings) > 1 and re.search(r"10|thousand|mill[ei]|\bk\b|\bg l\b", heading):
        meanings = {max(meanings)}
    elif len(meanings) > 1 and re.search(r"[uμ]l\b|mm3", heading):
        meanings = {min(meanings)}
    unfit = RuleError(f"{value} is no white-cell count from 0.1 to 500 thousand per µL.")
    return int(_the_one(value, set(meanings), unfit))


def is_a_length_of_time(value: Any) -> bool:
    """Such as 24, 24 h, D3 or 36:30, and not a date."""
    if _excels_date(value):
        return False
    if isinstance(value, str):
        text = value.lower()
        is_number = _WITH_UNIT.fullmatch(text) and text.count(".") < 2
        return bool(is_number or _HOURS_AND_MINUTES.fullmatch(text))
    return not isinstance(value, date)


def hours(value: Any, unit: int | None) -> float:
    """`unit` is the hours in a bare number, where the column's heading says."""
    if isinstance(value, timedelta):
        return value / timedelta(hours=1)
    text = identifier_key(str(value))
    if unit != HOURS_IN_A_DAY and (clock := _HOURS_AND_MINUTES.fullmatch(text)):
        return int(clock[1]) + int(clock[2]) / 60
    numbers = _readings(value)
    if not numbers and (parts := _WITH_UNIT.fullmatch(text)):
        numbers = _readings(parts["number"])
        if word := parts["before"] or parts["after"]:
            unit = 1 if word.startswith("h") else HOURS_IN_A_DAY
    if unit is None and numbers & {1, 2, 3}:
        raise RuleError(f"{value} could be hours or days. Head the column with hours or days.")
    meanings = {number * (unit or 1) for number in numbers}
    unfit = RuleError(f"{value} is no time since the start of treatment, such as 24 h or 3 d.")
    return _the_one(value, {one for one in meanings if _HOURS[0] <= one <= _HOURS[1]}, unfit)


def _excels_date(value: Any) -> datetime | None:
    """A date that has lost its format shows as a number of days."""
    days = min(_readings(value), default=0)
    if not _EXCELS_DAYS[0] < days < _EXCELS_DAYS[1]:
        return None
    return _EXCELS_DAY_0 + timedelta(minutes=round(days * HOURS_IN_A_DAY * 60))


def date_order(values: Iterable[Any]) -> DateOrder | None:
    """What a column's own dates show: 25/03/2027 settles it for them all."""
    found = [parts for value in values if (parts := _DAY_AND_MONTH.match(str(value)))]
    is_day_first = any(int(parts[1]) > 12 or "." in parts[0] for parts in found)
    is_month_first = any(int(parts[2]) > 12 for parts in found)
    if is_day_first == is_month_first:
        return None
    return "day-first" if is_day_first else "month-first"


def date_and_time(value: Any, order: DateOrder | None) -> datetime:
    """Without a zone unless the text has one. A date alone is its midnight."""
    if isinstance(value, date):
        return value if isinstance(value, datetime) else datetime.combine(value, time.min)
    if found := _excels_date(value):
        return found
    text = _FRENCH_CLOCK.sub(":", str(value))
    parts = _DAY_AND_MONTH.match(text)
    if parts and order is None and int(parts[1]) != int(parts[2]):
        raise RuleError(
            f"In {value}, either the day or the month could be first. Write it as year-month-day, "
            "or say which comes first (--dates)."
        )
    unreadable = RuleError(f"{value} is no date. Write it like 2027-01-31 14:30.")
    try:
        # What the text leaves out is taken from the default, so two defaults show it.
        first, second = (
            parser.parse(text, default=default, dayfirst=bool(parts) and order == "day-first")
            for default in (datetime(2000, 1, 1), datetime(2004, 3, 3))
        )
    except (ValueError, OverflowError) as error:
        raise unreadable from error
    is_swapped = parts and first.day != int(parts[1 if order == "day-first" else 2])
    if first != second or is_swapped or first.year < 1900:
        raise unreadable
    return first


def is_on_a_clock(value: Any) -> bool:
    """Such as 8:30 or 8h30, and not 24 h or 36:00."""
    return isinstance(value, datetime | time) or bool(_ON_A_CLOCK.match(str(value)))


def time_of_day(value: Any) -> time:
    """For a column beside one of dates."""
    if isinstance(value, datetime | time):
        return value.time() if isinstance(value, datetime) else value
    text = _FRENCH_CLOCK.sub(":", str(value))
    try:
        return parser.parse(text).time()
    except (ValueError, OverflowError) as error:
        raise RuleError(f"{value} is no time of day. Write it like 14:30.") from error
