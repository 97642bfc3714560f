"""Running numbers that follow a pattern, such as MAL-{YY}-####."""

import re
from datetime import date
from typing import NamedTuple

from malaria_core.errors import RuleError

_DATE_PARTS = {"{YYYY}": "%Y", "{YY}": "%y", "{MM}": "%m", "{DD}": "%d"}
_PATTERN = re.compile(r"([^#]*)(#+)([^#]*)")
_IN_BRACES = re.compile(r"\{[^{}]*\}|[{}]")


class Series(NamedTuple):
    """The numbers that a pattern gives on one day. A new date in them starts a new series."""

    before: str
    digits: int
    after: str

    @property
    def name(self) -> str:
        """The same however many digits are shown."""
        return f"{self.before}#{self.after}"

    def written(self, number: int) -> str:
        """With as many digits as it needs, if those of the pattern are too few."""
        return f"{self.before}{number:0{self.digits}}{self.after}"


def series_on(day: date, pattern: str) -> Series:
    """Raises RuleError for a pattern that cannot be followed."""
    parts = _PATTERN.fullmatch(" ".join(pattern.split()))
    if parts is None:
        raise RuleError("The pattern needs one run of # for the running number, such as ####.")

    def date_part(found: re.Match[str]) -> str:
        if found[0].upper() not in _DATE_PARTS:
            raise RuleError(f"In a pattern, braces can only be one of: {' '.join(_DATE_PARTS)}")
        return day.strftime(_DATE_PARTS[found[0].upper()])

    before, after = (_IN_BRACES.sub(date_part, text) for text in (parts[1], parts[3]))
    return Series(before, len(parts[2]), after)


def check_pattern(pattern: str) -> None:
    """Refuse one that cannot be followed."""
    series_on(date.today(), pattern)
