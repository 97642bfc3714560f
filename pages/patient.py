"""One patient's parasites over the days of treatment."""

import streamlit as st

from malaria_core.laboratory.specimens.registration import join_spellings, patient_spellings
from malaria_core.laboratory.studies.clearance import latest_episode
from malaria_core.laboratory.studies.slides import Slide, timed_from, with_hours
from malaria_core.laboratory.worklist import Entry, patient_history, patients
from malaria_core.language import date_and_time, number, tr, translated
from malaria_core.ui import context
from malaria_core.ui.text import notice
from malaria_core.ui.widgets.clearance_plots import show_course
from malaria_core.ui.widgets.components import table
from malaria_core.ui.widgets.specimen_bar import chosen_specimen
from malaria_core.ui.widgets.trends import show_parasitaemia

store = context.store()


def offer_joining(patient: str, others: list[str]) -> None:
    """An older store can hold several spellings of one identifier."""
    notice(
        tr(
            "Other specimens are filed under {spellings}. They are kept apart until a supervisor "
            "says that this is one person.",
            spellings=", ".join(others),
        ),
        "warning",
    )
    key = f"join_{hash((patient, *others))}"

    @context.action
    def join() -> str:
        join_spellings(store, context.user(), patient, st.session_state[f"{key}_reason"])
        return tr("The specimens are now filed under one patient.")

    if context.user().supervisor:
        with st.form(key, width=500):
            st.text_input(tr("Reason"), key=f"{key}_reason")
            st.form_submit_button(tr("This is one person: join the spellings"), on_click=join)


def timed(history: list[Entry]) -> list[Slide]:
    """A study says when hour 0 was. Otherwise the user may choose among the specimens."""
    slides = [Slide.of(entry) for entry in history]
    standing = [entry.specimen for entry in history if not entry.specimen.void]
    if any(specimen.study_id for specimen in standing):
        return with_hours(slides)
    starts = {f"{date_and_time(one.taken_at)} · {one.accession}": one.taken_at for one in standing}
    usual = latest_episode(list(starts.values()))
    key = f"hour_0_{hash(tuple(starts))}"
    chosen = st.selectbox(tr("Hour 0"), list(starts), usual, key=key, width=340)
    return [timed_from(starts.get(chosen), slide) for slide in slides]


def row_of(entry: Entry, slide: Slide) -> dict[str, object]:
    """A specimen's line in the table."""
    films = slide.films(reviewed=True).values()
    densities = [
        number(film.parasites_per_ul)
        + (f" ({translated(film.title).lower()})" if len(films) > 1 else "")
        for film in films
        if film.parasites_per_ul
    ]
    about = slide.described
    return {
        tr("Accession"): entry.specimen.accession,
        tr("Result"): "" if entry.specimen.void else translated(entry.conclusion.headline),
        tr("State"): translated(entry.state),
        tr("Taken"): about.taken_at and date_and_time(about.taken_at),
        tr("Hours"): None if about.hours is None else number(about.hours),
        tr("Parasites per µL"): "; ".join(densities),
        tr("Gametocytes"): max((film.gametocytes for film in films), default=None),
        tr("Species"): translated(slide.species or ""),
    }


current = chosen_specimen()
with store.read() as session:
    names = patients(session)
if not names:
    notice(tr("No specimen has a patient's identifier yet."))
    st.stop()
own = current.specimen.patient if current else None
boxes = st.container(horizontal=True)
patient = boxes.selectbox(
    tr("Patient"),
    names,
    names.index(own) if own in names else None,
    key=f"patient_{hash(own)}",
    placeholder=tr("Choose a patient"),
    width=340,
)
context.show_message()
if patient is None:
    st.stop()
with store.read() as session:
    history = patient_history(session, patient)
    if others := [name for name in patient_spellings(session, patient) if name != patient]:
        offer_joining(patient, others)
with boxes:
    slides = timed(history)
left, right = st.columns([3, 2], gap="medium")
earlier = [slide for slide in slides if (slide.described.hours or 0) < 0]
plotted = [slide for slide in slides if slide not in earlier]
with left:
    show_course(plotted)
    if earlier:
        notice(
            tr("Specimens from before hour 0, which are not in the plot: {n:,}.", n=len(earlier))
        )
with right:
    show_parasitaemia(plotted, history[0].result.settings.severe_share)
rows = list(map(row_of, history, slides))
styles = [{tr("Accession"): "name", tr("Result"): "sentence", tr("Taken"): "short"}] * len(rows)
if clicked := table("history", rows, [entry.specimen.id for entry in history], styles):
    context.go_to("result", clicked)
