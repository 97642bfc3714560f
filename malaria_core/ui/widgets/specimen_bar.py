"""The specimen that a page is about: choosing it, naming it in a banner, and describing it."""

from datetime import datetime
from html import escape
from typing import Any

import streamlit as st
from sqlalchemy import select

from malaria_core.laboratory.worklist import IS_OPEN, Entry, entries
from malaria_core.store.tables import Specimen
from malaria_core.ui import context
from malaria_core.ui.text import local_time, notice

_MOST_OFFERED = 300
_NEW = "New specimen"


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
        notice("There is no such specimen. It may have been erased.", "problem")
    return found


def remember(specimen_id: int | None) -> None:
    """Keep the specimen in the address, so that a refresh or a link keeps it too."""
    st.session_state["specimen"] = specimen_id
    if st.query_params.get("specimen") != (specimen_id and str(specimen_id)):
        st.query_params.from_dict({"specimen": str(specimen_id)} if specimen_id else {})


def specimen_banner(*, or_new: bool = False) -> Entry | None:
    """Name the chosen specimen, beside a box from which another can be opened."""
    banner, box = st.columns([7, 3], vertical_alignment="center")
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
    st.html(
        f'<div class="banner" data-specimen="{specimen.id}">'
        f"<span>Specimen <b><bdi>{escape(specimen.accession)}</bdi></b></span>"
        f"<span>Patient <b><bdi>{escape(specimen.patient or 'not given')}</bdi></b></span>"
        f"<span>Taken {local_time(specimen.taken_at)}</span><span>{entry.state}</span></div>"
    )


def _offer_others(current: Entry | None, or_new: bool) -> None:
    """The box never holds a choice, so no change of its labels or options can make one."""
    others = select(Specimen.id, Specimen.accession, Specimen.patient).where(IS_OPEN)
    others = others.where(Specimen.id != (current.specimen.id if current else None))
    offered: dict[str, int | None] = {_NEW: None} if or_new and current else {}
    with context.store().read() as session:
        for specimen_id, *names in session.execute(
            others.order_by(Specimen.id.desc()).limit(_MOST_OFFERED)
        ):
            offered[f"{names[0]} · {names[1] or 'no patient yet'}"] = specimen_id

    def open_chosen() -> None:
        label = st.session_state["specimen_box"]
        st.session_state["specimen_box"] = None
        if label in offered:
            remember(offered[label])

    st.selectbox(
        "Specimen",
        list(offered),
        None,
        key="specimen_box",
        on_change=open_chosen,
        placeholder="Open another specimen" if current else "Open a specimen",
        label_visibility="collapsed",
    )


def description_boxes(key: str, specimen: Specimen | None = None) -> None:
    """Within a form. A new specimen's time stays empty, which means the moment of saving."""
    accession, patient, taken, red, white = st.columns([3, 3, 4, 3, 3], vertical_alignment="bottom")
    accession.text_input(
        "Accession number", specimen.accession if specimen else "", key=f"{key}_accession"
    )
    patient.text_input(
        "Patient identifier", specimen.patient if specimen else "", key=f"{key}_patient"
    )
    taken.datetime_input(
        "Time taken" if specimen else "Time taken, if not just now",
        _to_the_minute(specimen.taken_at) if specimen else None,
        step=60,
        key=f"{key}_taken",
    )
    red.number_input(
        "Red cells, million/µL",
        value=specimen.red_cells_per_ul / 1e6 if specimen and specimen.red_cells_per_ul else None,
        step=0.1,
        placeholder="if known",
        key=f"{key}_millions",
    )
    white_cells = specimen.white_cells_per_ul if specimen else None
    white.number_input(
        "White cells, thousand/µL",
        value=white_cells and white_cells / 1e3,
        step=0.1,
        placeholder="if known",
        key=f"{key}_thousands",
    )


def typed_description(key: str) -> dict[str, Any]:
    """What those boxes hold, as keywords for `register` or `correct`."""
    typed = st.session_state
    millions, thousands = typed[f"{key}_millions"], typed[f"{key}_thousands"]
    return {
        "accession": typed[f"{key}_accession"],
        "patient": typed[f"{key}_patient"],
        "taken_at": typed[f"{key}_taken"],
        "red_cells_per_ul": None if millions is None else round(millions * 1e6),
        "white_cells_per_ul": None if thousands is None else round(thousands * 1e3),
    }


def _to_the_minute(time: datetime) -> datetime:
    return time.astimezone().replace(tzinfo=None, second=0, microsecond=0)
