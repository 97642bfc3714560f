"""A study's manifest: a table that says whose each slide is, and when it was taken."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, field
from datetime import datetime, tzinfo
from typing import Any, NamedTuple, TypeVar

from malaria_core.errors import RuleError
from malaria_core.laboratory.events import require_past, tidy
from malaria_core.laboratory.specimens.registration import LONGEST_IDENTIFIER
from malaria_core.laboratory.studies import manifest_values as values
from malaria_core.laboratory.studies.manifest_columns import Column, column_headed, plain_heading
from malaria_core.language import phrase
from malaria_core.system.identifiers import identifier_key
from malaria_core.system.sheet_reading import Row, read_table

Value = TypeVar("Value")
_MAY_HOLD_DATES = (Column.DATE, Column.TIME, Column.TIMEPOINT)
_NOT_GIVEN = {"", "-", "--", ".", "?", "na", "n/a", "n.a.", "#n/a", "nd", "nan", "null"}
_NOT_MEASURED = {*_NOT_GIVEN, "none", "missing", "unknown"}
"""An arm may be called "none"."""


class Fault(NamedTuple):
    """Something that must be put right before a study is stored."""

    row: int | None
    text: str

    def __str__(self) -> str:
        return phrase(f"Row {self.row}: {self.text}") if self.row else self.text


class StudyError(RuleError):
    """Every fault at once, so that they can be put right at once."""

    def __init__(self, faults: list[Fault]) -> None:
        super().__init__(faults)
        self.faults = sorted(faults, key=lambda fault: (not fault.row, fault.row))

    def __str__(self) -> str:
        return phrase(f"Nothing was stored. Faults to put right: {len(self.faults):,}.")


@dataclass(frozen=True)
class Described:
    """What is known of a slide. One with no patient is a culture."""

    slide: str
    patient: str = ""
    arm: str = ""
    hours: float | None = None
    taken_at: datetime | None = None
    red_cells_per_ul: int | None = None
    white_cells_per_ul: int | None = None
    row: int | None = field(default=None, compare=False)

    @property
    def series(self) -> tuple[str, str]:
        """The same for the slides of one patient, and for the cultures of one arm."""
        return self.patient, "" if self.patient else self.arm


class Manifest(NamedTuple):
    """One without a fault."""

    slides: dict[str, Described]
    notes: list[str]
    """How it was read, where its writer may have meant otherwise."""


def read_manifest(
    data: bytes,
    slides: Collection[str],
    zone: tzinfo | None = None,
    dates: values.DateOrder | None = None,
) -> Manifest:
    """It must have one row for each of `slides`. Raises StudyError with all its faults."""
    table = read_table(data, _names_slides)
    if not table:
        raise RuleError("The manifest needs a column headed slide, with the subfolders' names.")
    header, *rows = table
    rows = [row for row in rows if row.values != header.values]
    reader = _Reader(header, rows, slides, zone, dates)
    described = [one for row in rows if (one := reader.described(row))]
    faults = [*reader.faults, *_contradictions(described, slides)]
    if faults:
        raise StudyError(faults)
    return Manifest({one.slide: one for one in described}, list(reader.notes()))


def _names_slides(row: Row) -> bool:
    return any(column_headed(value) in (Column.SLIDE, Column.SAMPLE) for value in row.values)


def _as_text(value: Any) -> str:
    """A spreadsheet holds the patient 7 as 7.0."""
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)


class _Reader:
    """Reads rows, and gathers their faults."""

    def __init__(
        self,
        header: Row,
        rows: list[Row],
        slides: Collection[str],
        zone: tzinfo | None,
        dates: values.DateOrder | None,
    ) -> None:
        self.faults: list[Fault] = []
        self._header = header
        self._places = _places(header)
        self._zone = zone
        self._slides = {identifier_key(name): name for name in slides}
        self._spellings: dict[tuple[Column, str], str] = {}
        self._time_is_hours = False
        times = (self._cell(row, column) for row in rows for column in _MAY_HOLD_DATES)
        self._dates = dates or values.date_order(times)

    def described(self, row: Row) -> Described | None:
        """None for a row that names no slide of the folder."""
        if any(value != "" for value in row.values[len(self._header.values) :]):
            too_long = phrase("It has more values than headings. A comma may have split a value.")
            self.faults.append(Fault(row.number, too_long))
        slide = self._read(row, Column.SLIDE, self._slide_named)
        if self._cell(row, Column.SLIDE) is None:
            self.faults.append(Fault(row.number, phrase("It names no slide.")))
        hours, taken_at = self._times(row)
        described = Described(
            slide or "",
            self._name(row, Column.PATIENT, phrase("the patient identifier")),
            self._name(row, Column.ARM, phrase("the arm")),
            hours,
            taken_at,
            self._read(row, Column.RED_CELLS, values.red_cells),
            self._read(row, Column.WHITE_CELLS, self._white_cells),
            row.number,
        )
        return described if slide else None

    def notes(self) -> Iterator[str]:
        """After the rows have been read."""
        unread = [
            _as_text(heading)
            for place, heading in enumerate(self._header.values)
            if heading != "" and place not in self._places.values()
        ]
        if unread:
            yield phrase(f"These columns are not read: {', '.join(unread)}.")
        if self._time_is_hours:
            yield phrase("A time without a unit is read as hours since the start of treatment.")

    def _cell(self, row: Row, column: Column) -> Any:
        place = self._places.get(column)
        value = "" if place is None or place >= len(row.values) else row.values[place]
        empty = {Column.SLIDE: {""}, Column.ARM: _NOT_GIVEN}.get(column, _NOT_MEASURED)
        return None if identifier_key(str(value)) in empty else value

    def _read(self, row: Row, column: Column, parse: Callable[[Any], Value]) -> Value | None:
        if (value := self._cell(row, column)) is None:
            return None
        try:
            return parse(value)
        except RuleError as error:
            self.faults.append(Fault(row.number, str(error)))
            return None

    def _slide_named(self, value: Any) -> str:
        key = identifier_key(_as_text(value)).strip("/\\")
        if key in self._slides:
            return self._slides[key]
        # A spreadsheet turns 007 into 7.
        padded = [name for own, name in self._slides.items() if own.lstrip("0") == key.lstrip("0")]
        if key.isdecimal() and len(padded) == 1:
            return padded[0]
        raise RuleError(f"No subfolder with pictures is called {_as_text(value)}.")

    def _name(self, row: Row, column: Column, what: str) -> str:
        """One patient or arm has one spelling, which is the first that was used."""
        text = self._read(row, column, lambda cell: tidy(_as_text(cell), what, LONGEST_IDENTIFIER))
        return self._spellings.setdefault((column, identifier_key(text)), text) if text else ""

    def _white_cells(self, value: Any) -> int:
        heading = self._header.values[self._places[Column.WHITE_CELLS]]
        return values.white_cells(value, plain_heading(heading))

    def _times(self, row: Row) -> tuple[float | None, datetime | None]:
        """The hours since the start of treatment, and when the blood was taken."""

        def dated(value: Any) -> datetime:
            return values.date_and_time(value, self._dates)

        hours = self._read(row, Column.HOURS, lambda value: values.hours(value, 1))
        days = self._read(
            row, Column.DAYS, lambda value: values.hours(value, values.HOURS_IN_A_DAY)
        )
        if hours is None:
            hours = days
        elif days is not None and abs(hours - days) > values.HOURS_IN_A_DAY:
            self.faults.append(Fault(row.number, phrase("Its hours and its days do not agree.")))
        taken = self._read(row, Column.DATE, dated)
        for column in (Column.TIME, Column.TIMEPOINT):
            if (value := self._cell(row, column)) is None:
                continue
            if (
                column == Column.TIME
                and Column.DATE in self._places
                and values.is_on_a_clock(value)
            ):
                clock = self._read(row, column, values.time_of_day)
                taken = datetime.combine(taken, clock) if taken and clock else taken
            elif not values.is_a_length_of_time(value):
                taken = taken or self._read(row, column, dated)
            elif hours is None:
                hours = self._read(row, column, lambda value: values.hours(value, None))
                self._time_is_hours |= not any(map(str.isalpha, str(value)))
        return hours, taken and self._in_the_past(row, taken)

    def _in_the_past(self, row: Row, taken: datetime) -> datetime:
        taken = taken if taken.tzinfo else taken.replace(tzinfo=self._zone).astimezone(self._zone)
        try:
            require_past(taken, "The time taken")
        except RuleError as error:
            self.faults.append(Fault(row.number, str(error)))
        return taken


def _places(header: Row) -> dict[Column, int]:
    found = defaultdict(list)
    for place, heading in enumerate(header.values):
        if column := column_headed(heading):
            found[column].append(place)
    samples = found.pop(Column.SAMPLE, [])
    found[Column.SLIDE] = found[Column.SLIDE] or samples
    for places in found.values():
        if len(places) > 1:
            first, second = (header.values[place] for place in places[:2])
            twice = phrase(f"The columns {first} and {second} give the same thing. Keep one.")
            raise StudyError([Fault(header.number, twice)])
    return {column: places[0] for column, places in found.items()}


def _contradictions(described: list[Described], slides: Collection[str]) -> Iterator[Fault]:
    of_slide: dict[str, Described] = {}
    with_arm: dict[str, Described] = {}
    for one in described:
        if (first := of_slide.setdefault(one.slide, one)) is not one:
            yield Fault(one.row, phrase(f"Slide {one.slide} is also in row {first.row}."))
        if (
            one.patient
            and one.arm
            and (first := with_arm.setdefault(one.patient, one)).arm != one.arm
        ):
            yield Fault(
                one.row, phrase(f"Patient {one.patient} is in another arm in row {first.row}.")
            )
    for slide in slides:
        if slide not in of_slide:
            yield Fault(None, phrase(f"The subfolder {slide} has no row in the manifest."))
