"""Numbers, dates and times, as the reader writes them."""

from datetime import date, datetime
from decimal import Decimal
from functools import cache

from malaria_core.language.readers import ENGLISH, reader


@cache
def symbols(language: str) -> dict[int, str]:
    """For `str.translate`: from the signs in an English number to the language's own."""
    if language == ENGLISH:
        return {}
    from babel import numbers

    return {
        ord("."): numbers.get_decimal_symbol(language),
        ord(","): numbers.get_group_symbol(language),
        ord("%"): numbers.format_percent(0, locale=language).replace("0", ""),
    }


def number(value: float | Decimal, spec: str = ",.0f") -> str:
    """With a format specification of Python's, such as ".1f", "g" or ".0%"."""
    return format(value, spec).translate(symbols(reader().language))


def separators() -> str:
    """The decimal sign and then the sign between thousands, as Plotly takes them."""
    return ".,".translate(symbols(reader().language))


def local(time: datetime) -> datetime:
    """In the laboratory's zone."""
    return time.astimezone(reader().zone)


def entered(time: datetime) -> datetime:
    """The moment that a form's time means. It has no zone, and is the laboratory's."""
    return time.replace(tzinfo=reader().zone).astimezone(reader().zone)


def _date(when: date) -> date:
    return local(when).date() if isinstance(when, datetime) else when


def day(when: date) -> str:
    """2027-01-31 in English, where the order of day and month differs between countries."""
    if reader().language == ENGLISH:
        return _date(when).isoformat()
    from babel.dates import format_date

    return format_date(_date(when), "short", locale=reader().language)


def date_and_time(time: datetime) -> str:
    """To the minute, in the laboratory's zone."""
    return f"{day(time)} {local(time):%H:%M}"


def month(when: date) -> str:
    """Such as "January 2027"."""
    from babel.dates import format_date

    return format_date(_date(when), "LLLL y", locale=reader().language)
