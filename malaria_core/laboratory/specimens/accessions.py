"""Accession numbers that the laboratory's pattern gives out, or that a barcode scanner types."""

import re

from sqlalchemy import select
from sqlalchemy.orm import Session

from malaria_core.errors import RuleError
from malaria_core.laboratory.settings import current_settings
from malaria_core.store.tables import Serial, Specimen, now
from malaria_core.system.identifiers import identifier_key
from malaria_core.system.numbering import Series, series_on

_KIND_OF_BARCODE = re.compile(r"^\s*\][A-Za-z]\d")
"""Some scanners put this before what they read (ISO/IEC 15424)."""
_DIGITS_ON_AZERTY = re.compile(r"""[&é"'(è_çà][-&é"'(è_çà]{2}""")
"""What a French keyboard layout makes of an American scanner's digits."""


def as_scanned(typed: str) -> str:
    """The identifier alone. Refuses one that the scanner's keyboard layout has garbled."""
    garbled = _DIGITS_ON_AZERTY.search(typed)
    if garbled and garbled[0].strip("_-") and not re.search(r"\d", typed):
        raise RuleError(
            "This looks like digits from a barcode scanner that is set for another keyboard. "
            "Set the scanner to this computer's keyboard, or type the number."
        )
    return _KIND_OF_BARCODE.sub("", typed)


def next_accession(session: Session) -> str | None:
    """What `take_accession` would give now. None where the laboratory has no pattern."""
    series = _todays_series(session)
    return series and series.written(_last_number(session, series) + 1)


def take_accession(session: Session) -> str | None:
    """Within the transaction that registers it. No number is given twice, even after an erasure."""
    series = _todays_series(session)
    if series is None:
        return None
    number = _last_number(session, series) + 1
    serial = _serial_of(session, series) or Serial(series=series.name)
    serial.last = number
    session.add(serial)
    return series.written(number)


def _todays_series(session: Session) -> Series | None:
    settings = current_settings(session)
    today = now().astimezone(settings.zone).date()
    return series_on(today, settings.numbering) if settings.numbering else None


def _serial_of(session: Session, series: Series) -> Serial | None:
    return session.scalar(select(Serial).where(Serial.series == series.name))


def _last_number(session: Session, series: Series) -> int:
    """Typed numbers count too, so a laboratory goes on from its paper register by typing one."""
    before, after = identifier_key(series.name).split("#")
    in_series = re.compile(rf"{re.escape(before)}([0-9]{{1,9}}){re.escape(after)}")
    alike = select(Specimen.accession_key).where(
        Specimen.accession_key.startswith(before, autoescape=True),
        Specimen.accession_key.endswith(after, autoescape=True),
    )
    typed = (int(found[1]) for key in session.scalars(alike) if (found := in_series.fullmatch(key)))
    serial = _serial_of(session, series)
    return max([serial.last if serial else 0, *typed])
