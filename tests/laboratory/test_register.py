"""The register and a month's figures, against known totals."""

import io
from datetime import date, timedelta
from zoneinfo import ZoneInfo

from pypdf import PdfReader

from malaria_core.laboratory.register.files import month_sheet, register_sheet, tables_pdf
from malaria_core.laboratory.register.lines import (
    AgeGroup,
    Outcome,
    RegisterFilter,
    count_lines,
    register_lines,
)
from malaria_core.laboratory.register.monthly import monthly_figures, months_on_record
from tests.laboratory.known_month import MONTH, ZONE, fill_month
from tests.support import set_settings


def counts(groups):
    return {name: (one.tested, one.positive) for name, one in groups.items() if one.tested}


def test_a_month_in_the_laboratorys_zone_and_its_register(any_store):
    set_settings(any_store, time_zone=ZONE)
    fill_month(any_store)
    with any_store.read() as session:
        figures = monthly_figures(session, date(2021, 2, 17))
        assert months_on_record(session)[-2:] == [MONTH, date(2021, 1, 1)]
        assert monthly_figures(session, date(2020, 2, 1)).everyone.positivity is None
    assert (figures.everyone.tested, figures.everyone.positive) == (5, 3)
    assert {name: n for name, n in figures.everyone.species.items() if n} == {
        "falciparum": 2,
        "vivax": 1,
    }
    assert list(counts(figures.by_age).values()) == [(2, 2), (1, 0), (1, 1), (1, 0)]
    assert counts(figures.by_sex) == {"female": (2, 1), "male": (2, 2), None: (1, 0)}
    assert counts(figures.by_age_and_sex)[AgeGroup.FROM_15, "female"] == (1, 1)
    assert counts(figures.by_ward) == {"Ward 1": (3, 2), "=Antenatal": (1, 1), None: (1, 0)}
    assert counts(figures.by_day) == {1: (1, 1), 3: (2, 1), 9: (1, 1), 28: (1, 0)}
    assert (figures.median_time, figures.slow_time) == (
        timedelta(minutes=40),
        timedelta(minutes=200),
    )
    everyone = month_sheet(figures).csv().decode().splitlines()[1]
    assert everyone == "2021-02,all,all,5,3,2,1,0,0,0,0,0,4,2,1,1,0,40,200"

    def found(latest=None, **narrowed):
        chosen = RegisterFilter(MONTH, date(2021, 2, 28), **narrowed)
        with any_store.read() as session:
            lines = register_lines(session, chosen, latest)
            assert latest or count_lines(session, chosen) == len(lines)
        return lines

    def names(**narrowed):
        return [line.specimen.accession.removeprefix("M ") for line in found(**narrowed)]

    assert names(outcome=Outcome.POSITIVE) == ["first minute", "again", "amended"]
    assert names(outcome=Outcome.NONE_SEEN) == ["five", "last minute"]
    assert names(outcome=Outcome.UNSIGNED) == ["unsigned"]
    assert names(outcome=Outcome.VOID) == ["void"]
    assert names(species="vivax") == names(only_pregnant=True) == ["amended"]
    assert names(ward="Ward 1", sex="male") == names(search="CHILD") == ["first minute", "again"]
    assert names(age_group=AgeGroup.FROM_5) == ["five"]
    assert names(age_group=AgeGroup.UNKNOWN) == ["unsigned", "last minute"]
    assert names(latest=1) == ["last minute"]
    text = register_sheet(found(), ZoneInfo(ZONE)).csv().decode()
    assert "2021-02-01 00:00:00,M first minute,M child,4.92,Under 5 years,male" in text
    assert ",'=Antenatal,Positive,vivax," in text


def test_a_long_table_is_printed_whole_with_its_heading_on_every_page():
    rows = [{"Accession": f"A-{number}", "Ward": "#pagebreak() *é*"} for number in range(90)]
    pages = PdfReader(io.BytesIO(tables_pdf("Register", ["Kigali"], [rows, []]))).pages
    texts = [page.extract_text() for page in pages]
    assert len(texts) > 1
    assert all("Accession" in text and "For research use." in text for text in texts)
    assert "".join(texts).count("#pagebreak() *é*") == 90
