"""A study's table, with a row for each slide, and its files."""

import io
from collections.abc import Callable, Sequence
from functools import partial
from math import ceil
from typing import IO

import streamlit as st
from sqlalchemy.orm import Session

from malaria_core.films.thin.kind import THIN
from malaria_core.laboratory.settings import read_settings
from malaria_core.laboratory.studies import outlines
from malaria_core.laboratory.studies.densities import density_of
from malaria_core.laboratory.studies.sheets import slide_sheet, stage_shares
from malaria_core.laboratory.studies.slides import Progress, Slide
from malaria_core.language import number, tr, translated
from malaria_core.store.tables import Study
from malaria_core.system.identifiers import identifier_key
from malaria_core.ui import context
from malaria_core.ui.text import notice, percentage
from malaria_core.ui.widgets.components import table
from malaria_core.ui.widgets.downloads import download, sheet_downloads

_ROWS_IN_A_PAGE = 100
_MOST_FIELDS_IN_A_DOWNLOAD = 1000
_COLOURS = {
    Progress.UNREVIEWED: "waits",
    Progress.BEGUN: "busy",
    Progress.REVIEWED: "done",
    Progress.SIGNED: "done",
}


def show_slides(study: Study, slides: Sequence[Slide]) -> None:
    """A click on a row opens that slide's next step."""
    _show_buttons(study, slides)
    boxes = st.container(horizontal=True, vertical_alignment="bottom")
    search = boxes.text_input(tr("Slide, patient or arm"), key=f"slide_search_{study.id}")
    progress = boxes.selectbox(
        tr("State"), list(Progress), None, translated, f"progress_{study.id}", placeholder=tr("All")
    )
    found = [one for one in slides if progress in (None, one.progress) and _is_called(one, search)]
    if not found:
        notice(tr("No slide matches."))
        return
    pages = ceil(len(found) / _ROWS_IN_A_PAGE)
    page = 1
    if pages > 1:
        label = tr("Page, of {n:,}", n=pages)
        page = boxes.number_input(label, 1, pages, key=f"slide_page_{study.id}_{pages}", width=160)
    shown = found[(page - 1) * _ROWS_IN_A_PAGE :][:_ROWS_IN_A_PAGE]
    styles = [
        {tr("Slide"): "name", tr("State"): f"state {_COLOURS.get(one.progress, '')}"}
        for one in shown
    ]
    if clicked := table("slides", list(map(_row_of, shown)), list(map(_next_step, shown)), styles):
        context.go_to(*clicked)
    st.caption(
        tr(
            "In brackets is the 95% interval. A slide has no reviewed count until a person has "
            "decided its flagged cells. Click a slide to open it."
        )
    )


def _next_step(slide: Slide) -> tuple[str, int]:
    return "review" if slide.to_review else "result", slide.specimen_id or 0


def _is_called(slide: Slide, search: str) -> bool:
    about = slide.described
    names = (about.slide, about.patient, about.arm)
    return not search or any(identifier_key(search) in identifier_key(name) for name in names)


def _show_buttons(study: Study, slides: Sequence[Slide]) -> None:
    store = context.store()
    stem = f"study-{study.id}"
    waiting = next((slide for slide in slides if slide.model and slide.reviewed is None), None)
    fields = sum(film.fields for slide in slides for film in slide.model.values())
    is_large = fields > _MOST_FIELDS_IN_A_DOWNLOAD

    def written(write: Callable[[IO[bytes], Session, Study], None]) -> bytes:
        file = io.BytesIO()
        with store.read() as session:
            write(file, session, study)
        return file.getvalue()

    with st.container(horizontal=True, vertical_alignment="center"):
        if waiting and st.button(tr("Review the next slide"), type="primary"):
            context.go_to(*_next_step(waiting))
        sheet_downloads(f"{stem}-slides", lambda: slide_sheet(slides, read_settings(store).zone))
        for label, name, write in (
            (tr("Outlines, as COCO"), f"{stem}-coco.json", outlines.study_coco),
            (tr("Outlines, for QuPath"), f"{stem}-qupath.zip", outlines.study_geojson),
        ):
            download(label, name, partial(written, write), disabled=is_large)
        if is_large:
            st.caption(
                tr(
                    "For the outlines of more than {n:,} fields, use the command `malaria study`.",
                    n=_MOST_FIELDS_IN_A_DOWNLOAD,
                )
            )


def _row_of(slide: Slide) -> dict[str, str]:
    about = slide.described
    thin = (slide.model if slide.reviewed is None else slide.reviewed).get(THIN.name)
    stages = ", ".join(
        f"{translated(THIN.label_names[stage])} {number(share, '.0%')}"
        for stage, share in stage_shares(thin).items()
        if share
    )
    return {
        tr("Slide"): about.slide,
        tr("State"): translated(slide.progress),
        tr("Patient"): about.patient or tr("Culture"),
        tr("Arm"): about.arm,
        tr("Hours"): "" if about.hours is None else number(about.hours, "g"),
        tr("Parasitaemia: model"): _parasitaemia(slide, reviewed=False),
        tr("Parasitaemia: reviewed"): _parasitaemia(slide, reviewed=True),
        tr("Per µL: model"): _density(slide, reviewed=False),
        tr("Per µL: reviewed"): _density(slide, reviewed=True),
        tr("Stages"): tr("Model: {stages}", stages=stages)
        if stages and slide.reviewed is None
        else stages,
        tr("Warnings"): " ".join(map(translated, slide.warnings)),
    }


def _parasitaemia(slide: Slide, *, reviewed: bool) -> str:
    thin = slide.films(reviewed=reviewed).get(THIN.name)
    if thin is None:
        return ""
    if thin.share is None or thin.interval is None:
        return tr("{n:,} in {cells:,} red cells", n=thin.parasitized, cells=thin.reference_cells)
    return _with_interval(*map(percentage, (thin.share, *thin.interval)))


def _density(slide: Slide, *, reviewed: bool) -> str:
    density = density_of(slide, reviewed=reviewed)
    if density is None:
        return ""
    if not density.per_ul:
        return tr("none seen: under {n:,.0f}", n=density.high)
    return _with_interval(*map(number, (density.per_ul, density.low, density.high)))


def _with_interval(value: str, low: str, high: str) -> str:
    return tr("{value} ({low} to {high})", value=value, low=low, high=high)
