"""The register of patients' specimens: filtered, printed and downloaded."""

from typing import Any

import streamlit as st

from malaria_core.laboratory.register.files import MOST_LINES_PRINTED, register_sheet, tables_pdf
from malaria_core.laboratory.register.lines import (
    AgeGroup,
    Line,
    Outcome,
    RegisterFilter,
    count_lines,
    register_lines,
    wards,
)
from malaria_core.laboratory.settings import read_settings
from malaria_core.laboratory.specimens.description import SEXES
from malaria_core.laboratory.specimens.registration import SPECIES
from malaria_core.language import date_and_time, day, local, tr, translated, trn
from malaria_core.store.tables import now
from malaria_core.ui import context
from malaria_core.ui.text import date_format, notice
from malaria_core.ui.widgets.components import table
from malaria_core.ui.widgets.downloads import download, sheet_downloads

SHOWN = 200
store = context.store()
settings = read_settings(store)


def choice(label: str, key: str, options: Any, word: Any = translated) -> Any:
    """One of the options, or None for all."""
    return st.selectbox(label, list(options), None, word, key=key, placeholder=tr("All"))


def chosen_filter() -> RegisterFilter:
    """This month, until another period is chosen."""
    with store.read() as session:
        known_wards = wards(session)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        first_day = st.date_input(
            tr("From"), local(now()).date().replace(day=1), key="first_day", format=date_format()
        )
        last_day = st.date_input(tr("To"), None, key="last_day", format=date_format())
        search = st.text_input(tr("Accession number or patient"), key="register_search")
        outcome = choice(tr("Result"), "outcome", Outcome)
    with (
        st.expander(tr("More filters")),
        st.container(horizontal=True, vertical_alignment="bottom"),
    ):
        return RegisterFilter(
            first_day,
            last_day,
            search,
            outcome,
            species=choice(tr("Species"), "species", SPECIES),
            age_group=choice(tr("Age"), "age_group", AgeGroup),
            sex=choice(tr("Sex"), "sex", SEXES),
            ward=choice(tr("Ward"), "ward", known_wards, str),
            only_pregnant=st.checkbox(tr("Pregnant only"), key="only_pregnant"),
        )


def age_in_words(months: int | None) -> str:
    """In months until the second birthday."""
    if months is None:
        return ""
    if months < 24:
        return trn("{n:,} month", "{n:,} months", months)
    return trn("{n:,} year", "{n:,} years", months // 12)


def row_of(line: Line) -> dict[str, str]:
    """A specimen's line, on the screen and on paper."""
    specimen, report = line
    result = translated(report.headline if report else line.outcome)
    if report and report.simulated:
        result = tr("{result} (simulated)", result=result)
    sex = [translated(specimen.sex or ""), tr("pregnant") if specimen.pregnant else ""]
    return {
        tr("Accession"): specimen.accession,
        tr("Patient"): specimen.patient,
        tr("Result"): result,
        tr("Taken"): date_and_time(specimen.taken_at),
        tr("Age"): age_in_words(specimen.age_months),
        tr("Sex"): ", ".join(filter(None, sex)),
        tr("Ward"): specimen.ward,
        tr("Rapid test"): translated(report.rapid_test) if report else "",
        tr("Signed by"): report.signed_by if report else "",
    }


def in_words(chosen: RegisterFilter) -> str:
    """A printed page must say what it leaves out."""
    parts = (
        chosen.first_day and tr("from {day}", day=day(chosen.first_day)),
        chosen.last_day and tr("until {day}", day=day(chosen.last_day)),
        chosen.search,
        *(
            translated(word or "")
            for word in (chosen.outcome, chosen.species, chosen.age_group, chosen.sex)
        ),
        chosen.only_pregnant and tr("pregnant"),
        chosen.ward,
    )
    return " · ".join(str(part) for part in parts if part)


def all_lines() -> list[Line]:
    """Every line that the filter lets through."""
    with store.read() as session:
        return register_lines(session, chosen)


def printed() -> bytes:
    """Those lines on paper."""
    rows = [row_of(line) for line in all_lines()]
    heading = [settings.laboratory, in_words(chosen), tr("Specimens: {n:,}.", n=len(rows))]
    return tables_pdf(tr("Malaria register"), heading, [rows])


chosen = chosen_filter()
with store.read() as session:
    total = count_lines(session, chosen)
    lines = register_lines(session, chosen, SHOWN)[::-1]
if not total:
    notice(tr("No specimen matches. Try an earlier date, or fewer filters."))
    st.stop()
with st.container(horizontal=True, vertical_alignment="center"):
    download(tr("PDF, to print"), "register.pdf", printed, disabled=total > MOST_LINES_PRINTED)
    sheet_downloads("register", lambda: register_sheet(all_lines(), settings.zone))
    remarks = [tr("Specimens: {n:,}.", n=total)]
    if total > SHOWN:
        remarks.append(tr("The latest {n:,} are shown. The files hold all of them.", n=SHOWN))
    if total > MOST_LINES_PRINTED:
        remarks.append(tr("To print, choose {n:,} or fewer.", n=MOST_LINES_PRINTED))
    st.caption(" ".join(remarks))
styles = [{tr("Accession"): "name", tr("Result"): "sentence", tr("Taken"): "short"}] * len(lines)
ids = [line.specimen.id for line in lines]
if clicked := table("register", list(map(row_of, lines)), ids, styles):
    context.go_to("result", clicked)
