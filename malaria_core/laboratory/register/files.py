"""The register and a month's figures as spreadsheets, in English, and any table on paper."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import timedelta, tzinfo
from pathlib import Path

from malaria_core.laboratory.register.lines import Line
from malaria_core.laboratory.register.monthly import MonthlyFigures, Totals
from malaria_core.laboratory.reports.files.typesetting import printable, typeset
from malaria_core.laboratory.specimens.registration import SPECIES
from malaria_core.laboratory.wording import RESEARCH_USE
from malaria_core.language import date_and_time, translated
from malaria_core.store.tables import now
from malaria_core.system.spreadsheet import Sheet

MOST_LINES_PRINTED = 5000
_LAYOUT = Path(__file__).with_name("tables.typ")
_REGISTER_COLUMNS = (
    "taken_at", "accession", "patient", "age_years", "age_group", "sex", "pregnant", "ward",
    "outcome", "species", "result", "rapid_test", "signed_by", "version", "minutes_to_result",
    "simulated",
)  # fmt: skip
_MONTH_COLUMNS = (
    "month", "by", "group", "tested", "positive", *SPECIES, "patients_tested", "patients_positive",
    "not_signed", "void", "simulated", "median_minutes", "nine_in_ten_minutes",
)  # fmt: skip
_NOT_KNOWN = "not known"


def register_sheet(lines: Iterable[Line], zone: tzinfo | None) -> Sheet:
    """Times are those of the laboratory's clock."""
    return Sheet(_REGISTER_COLUMNS, [_register_row(line, zone) for line in lines])


def _register_row(line: Line, zone: tzinfo | None) -> tuple[object, ...]:
    specimen, report = line
    taken_at = specimen.taken_at.astimezone(zone).replace(tzinfo=None, microsecond=0)
    age = None if specimen.age_months is None else round(specimen.age_months / 12, 2)
    known = (
        taken_at, specimen.accession, specimen.patient, age, line.age_group, specimen.sex,
        specimen.pregnant, specimen.ward, line.outcome,
    )  # fmt: skip
    if report is None:
        return known
    return (
        *known, report.species, report.headline, report.rapid_test, report.signed_by,
        report.version, _minutes(line.time_to_result), report.simulated,
    )  # fmt: skip


def month_sheet(figures: MonthlyFigures) -> Sheet:
    """A row for each group. Only the first, of all specimens, has the last columns."""
    month = f"{figures.month:%Y-%m}"
    first, *others = (
        (month, by, group, totals.tested, totals.positive, *totals.species.values())
        for by, group, totals in _groups(figures)
    )
    whole = (
        figures.patients_tested, figures.patients_positive, figures.unsigned, figures.void,
        figures.simulated, _minutes(figures.median_time), _minutes(figures.slow_time),
    )  # fmt: skip
    return Sheet(_MONTH_COLUMNS, [(*first, *whole), *others])


def _groups(figures: MonthlyFigures) -> Iterator[tuple[str, str, Totals]]:
    yield "all", "all", figures.everyone
    yield from (("age", age, totals) for age, totals in figures.by_age.items())
    yield from (("sex", sex or _NOT_KNOWN, totals) for sex, totals in figures.by_sex.items())
    for (age, sex), totals in figures.by_age_and_sex.items():
        yield "age and sex", f"{age}, {sex or _NOT_KNOWN}", totals
    yield "pregnancy", "pregnant", figures.pregnant
    yield from (("ward", ward or _NOT_KNOWN, totals) for ward, totals in figures.by_ward.items())


def _minutes(length: timedelta | None) -> int | None:
    return None if length is None else round(length / timedelta(minutes=1))


def tables_pdf(
    title: str, lines: Sequence[str], tables: Iterable[Sequence[Mapping[str, str]]]
) -> bytes:
    """A4 pages on their side, with a page's own tables. A long table repeats its heading."""
    return typeset(
        str(_LAYOUT),
        title=printable(title),
        lines=[printable(line) for line in lines if line],
        tables=[
            [list(map(printable, texts)) for texts in (rows[0], *(row.values() for row in rows))]
            for rows in tables
            if rows
        ],
        footer=printable(f"{date_and_time(now())} · {translated(RESEARCH_USE)}"),
    )
