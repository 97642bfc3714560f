"""Choosing and describing the specimen that a page is about."""

from datetime import datetime
from typing import Any

import streamlit as st

from malaria_core.laboratory.worklist import IS_OPEN, Entry, entries
from malaria_core.store.tables import Specimen
from malaria_core.ui import context


def chosen_id() -> int | None:
    """The address comes first, so that a refresh or a link keeps the specimen."""
    return context.number_in_address("specimen") or st.session_state.get("specimen")


def remember(specimen_id: int | None) -> None:
    st.session_state["specimen"] = specimen_id
    if specimen_id != context.number_in_address("specimen"):
        st.query_params.from_dict({"specimen": str(specimen_id)} if specimen_id else {})


def choose_specimen(*, or_new: bool = False) -> Entry | None:
    """A box of the open specimens. Without `or_new`, the latest stands in for no choice."""
    wanted = chosen_id()
    with context.store().read() as session:
        found = {
            entry.specimen.id: entry
            for entry in entries(session, IS_OPEN, limit=300)
            + entries(session, Specimen.id == wanted)
        }
    if wanted not in found:
        wanted = None if or_new else next(iter(found), None)
    remember(wanted)
    options: list[int] = [*([0] if or_new else []), *found]
    if options:
        names = {
            number: " · ".join(filter(None, [entry.specimen.accession, entry.specimen.patient]))
            for number, entry in found.items()
        }
        key = f"specimen_box_{wanted}"
        st.selectbox(
            "Specimen",
            options,
            options.index(wanted or 0),
            format_func=lambda number: names.get(number, "New specimen"),
            key=key,
            on_change=lambda: remember(st.session_state[key] or None),
            label_visibility="collapsed",
        )
    return found[wanted] if wanted else None


def specimen_inputs(specimen: Specimen | None = None) -> dict[str, Any]:
    """The boxes of a form, as keywords for `register` or `correct`."""
    accession, patient, taken, count = st.columns([3, 3, 4, 3])
    known = specimen.red_cells_per_ul / 1e6 if specimen and specimen.red_cells_per_ul else None
    time = specimen.taken_at.astimezone().replace(tzinfo=None) if specimen else datetime.now()
    millions = count.number_input(
        "Red cells, million/µL", value=known, step=0.1, placeholder="if known"
    )
    return {
        "accession": accession.text_input(
            "Accession number", specimen.accession if specimen else ""
        ),
        "patient": patient.text_input("Patient identifier", specimen.patient if specimen else ""),
        "taken_at": taken.datetime_input(
            "Time taken", time, step=60, key=f"taken_{specimen.id if specimen else 0}"
        ),
        "red_cells_per_ul": None if millions is None else round(millions * 1e6),
    }
