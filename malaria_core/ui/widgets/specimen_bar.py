"""The specimen that a page is about: choosing it, naming it in a banner, and describing it."""

from datetime import datetime
from html import escape
from typing import Any

import streamlit as st
from sqlalchemy import select

from malaria_core.laboratory.specimens.description import SEXES
from malaria_core.laboratory.worklist import IS_OPEN, Entry, entries
from malaria_core.language import date_and_time, entered, local, phrase, tr, translated
from malaria_core.store.tables import Specimen
from malaria_core.ui import context
from malaria_core.ui.text import date_format, notice

_MOST_OFFERED = 300
_MONTHS_IN = {phrase("years"): 12, phrase("months"): 1}
_YES_OR_NO = {True: phrase("yes"), False: phrase("no")}


def chosen_specimen() -> Entry | None:
    """The one in the address or, after a move to another page, the last one in this tab.

    No other ever stands in for it: where it does not exist, this says so and gives None.
    """
    asked = "specimen" in st.query_params
    wanted = context.number_in_address("specimen") if asked else st.session_state.get("specimen")
    if not asked and wanted is None:
        return None
    with context.store().read() as session:
        found = next(iter(entries(session, Specimen.id == wanted)), None)
    if found:
        remember(found.specimen.id)
    else:
        st.session_state["specimen"] = None
        notice(tr("There is no such specimen. It may have been erased."), "problem")
    return found


def remember(specimen_id: int | None) -> None:
    """Keep the specimen in the address, so that a refresh or a link keeps it too."""
    st.session_state["specimen"] = specimen_id
    if st.query_params.get("specimen") != (specimen_id and str(specimen_id)):
        st.query_params.from_dict({"specimen": str(specimen_id)} if specimen_id else {})


def specimen_banner(*, or_new: bool = False) -> Entry | None:
    """Name the chosen specimen, beside a box from which another can be opened."""
    banner, box = st.container(key="specimen_bar").columns([7, 3], vertical_alignment="center")
    with banner:
        entry = chosen_specimen()
        _name(entry)
    with box:
        _offer_others(entry, or_new)
    return entry


def _name(entry: Entry | None) -> None:
    """When `data-specimen` changes, shell.js hides whatever was drawn for the one before."""
    if entry is None:
        st.html('<div data-specimen=""></div>')
        return
    specimen = entry.specimen

    def bold(text: str) -> str:
        return f"<b><bdi>{escape(text)}</bdi></b>"

    parts = [
        tr("Specimen {accession}", accession=bold(specimen.accession)),
        tr("Culture")
        if specimen.is_culture
        else tr("Patient {patient}", patient=bold(specimen.patient or tr("not given"))),
        "" if specimen.undated else tr("Taken {time}", time=date_and_time(specimen.taken_at)),
        translated(entry.state),
    ]
    spans = "".join(f"<span>{part}</span>" for part in parts if part)
    st.html(f'<div class="banner" data-specimen="{specimen.id}">{spans}</div>')


def _offer_others(current: Entry | None, or_new: bool) -> None:
    """The box never holds a choice, so no change of its labels or options can make one.

    Beside a study's slide it offers that study's, and otherwise the patients' specimens.
    """
    others = select(Specimen.id, Specimen.accession, Specimen.patient).where(
        IS_OPEN,
        Specimen.id != (current.specimen.id if current else None),
        Specimen.study_id == (current.specimen.study_id if current else None),
    )
    offered: dict[str, int | None] = {tr("New specimen"): None} if or_new and current else {}
    with context.store().read() as session:
        for specimen_id, accession, patient in session.execute(
            others.order_by(Specimen.id.desc()).limit(_MOST_OFFERED)
        ):
            offered[f"{accession} · {patient or tr('no patient')}"] = specimen_id

    def open_chosen() -> None:
        label = st.session_state["specimen_box"]
        st.session_state["specimen_box"] = None
        if label in offered:
            remember(offered[label])

    st.selectbox(
        tr("Specimen"),
        list(offered),
        None,
        key="specimen_box",
        on_change=open_chosen,
        placeholder=tr("Open another specimen") if current else tr("Open a specimen"),
        label_visibility="collapsed",
    )


def description_boxes(
    key: str, specimen: Specimen | None = None, next_number: str | None = None
) -> None:
    """Within a form. A new specimen's time stays empty, which means the moment of saving."""
    known = specimen or Specimen()
    accession, patient, taken, ward = st.columns(4, vertical_alignment="bottom")
    accession.text_input(
        tr("Accession number"),
        known.accession or "",
        placeholder=next_number or tr("Type or scan"),
        key=f"{key}_accession",
    )
    patient.text_input(tr("Patient identifier"), known.patient or "", key=f"{key}_patient")
    taken.datetime_input(
        tr("Time taken") if specimen else tr("Time taken, if not just now"),
        _to_the_minute(specimen.taken_at) if specimen and not specimen.undated else None,
        step=60,
        format=date_format(),
        key=f"{key}_taken",
    )
    ward.text_input(tr("Ward"), known.ward or "", key=f"{key}_ward")
    # Side by side even on a phone, where columns would stack.
    with st.container(horizontal=True, vertical_alignment="bottom"):
        _particular_boxes(key, known)
        for name, label, per_ul, unit in (
            ("millions", tr("Red cells, million/µL"), known.red_cells_per_ul, 1e6),
            ("thousands", tr("White cells, thousand/µL"), known.white_cells_per_ul, 1e3),
        ):
            st.number_input(
                label,
                value=per_ul and per_ul / unit,
                step=0.1,
                key=f"{key}_{name}",
            )


def _particular_boxes(key: str, known: Specimen) -> None:
    months = known.age_months
    in_months = months is not None and (months < 12 or months % 12 > 0)
    st.number_input(
        tr("Age"),
        value=None if months is None else float(months if in_months else months // 12),
        step=1.0,
        format="%g",
        key=f"{key}_age",
    )
    st.selectbox(tr("Age in"), list(_MONTHS_IN), int(in_months), translated, key=f"{key}_age_unit")
    for name, label, chosen, options in (
        ("sex", tr("Sex"), known.sex, {sex: sex for sex in SEXES}),
        ("pregnant", tr("Pregnant"), known.pregnant, _YES_OR_NO),
    ):
        words: dict[Any, str] = {None: phrase("not known"), **options}
        st.selectbox(
            label,
            list(words.values()),
            list(words).index(chosen),
            translated,
            key=f"{key}_{name}",
        )


def typed_description(key: str) -> dict[str, Any]:
    """What those boxes hold, as keywords for `register` or `correct`."""

    def typed(name: str) -> Any:
        return st.session_state[f"{key}_{name}"]

    def scaled(name: str, unit: float) -> int | None:
        return None if typed(name) is None else round(typed(name) * unit)

    return {
        "accession": typed("accession"),
        "patient": typed("patient"),
        "taken_at": typed("taken") and entered(typed("taken")),
        "red_cells_per_ul": scaled("millions", 1e6),
        "white_cells_per_ul": scaled("thousands", 1e3),
        "age_months": scaled("age", _MONTHS_IN[typed("age_unit")]),
        "sex": typed("sex") if typed("sex") in SEXES else None,
        "pregnant": {word: value for value, word in _YES_OR_NO.items()}.get(typed("pregnant")),
        "ward": typed("ward"),
    }


def _to_the_minute(time: datetime) -> datetime:
    return local(time).replace(tzinfo=None, second=0, microsecond=0)
