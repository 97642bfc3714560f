"""Galleries of the models' mistakes, and one cell through several models."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import streamlit as st

from malaria_core.imaging.decode import decode
from malaria_core.imaging.drawing import jpeg
from malaria_core.imaging.resample import shrink_to
from malaria_core.language import number, tr, translated
from malaria_core.papers.comparison import side_by_side
from malaria_core.papers.comparison.results import read_comparison
from malaria_core.papers.comparison.side_by_side import Call
from malaria_core.papers.registry import title
from malaria_core.system import paths
from malaria_core.ui.text import notice
from malaria_core.ui.widgets.cell_view import heat_png
from malaria_core.ui.widgets.components import data_url, table

SHOWN = 8
"""Of each kind of mistake."""
_PICTURE_PX = 300


class Mistake(NamedTuple):
    """A test cell that a model gets wrong."""

    picture: bytes
    call: Call
    heat: np.ndarray


@st.cache_resource(show_spinner=False)
def _mistakes(name: str, data: Path) -> list[Mistake]:
    pictures = []
    calls: list[Call] = []
    for path, call in side_by_side.mistakes(name, data):
        if sum(earlier.parasite == call.parasite for earlier in calls) < SHOWN:
            pictures.append(path.read_bytes())
            calls.append(call)
        if len(calls) == 2 * SHOWN:
            break
    maps = side_by_side.evidence(name, pictures) if pictures else []
    return list(map(Mistake, pictures, calls, maps))


def _title(name: str) -> str:
    return translated(title(name))


def _address(pixels: np.ndarray) -> str:
    return data_url(jpeg(shrink_to(pixels, _PICTURE_PX)))


def _figure(mistake: Mistake) -> str:
    cell = _address(decode(mistake.picture).pixels)
    alt, caption = tr("The cell"), tr("Parasite: {share:.0%}", share=mistake.call.p_parasitized)
    return (
        f'<figure><img alt="{alt}" src="{cell}"><div class="layered"><img alt="" src="{cell}">'
        f'<img alt="Grad-CAM" src="{data_url(heat_png(mistake.heat), "png")}"></div>'
        f"{caption}</figure>"
    )


def _describe_small_models() -> None:
    """Their weights need not be those behind the tables' rows."""
    runs = [model.run for model in read_comparison().side_by_side.values() if model.run]
    described = "; ".join(
        tr(
            "{model}, {errors} errors after learning from {cells:,} cells",
            model=_title(run.name),
            errors=run.errors,
            cells=run.train_cells,
        )
        for run in runs
    )
    st.caption(
        tr(
            "The papers' models here are the copies that come with the program: {models}.",
            models=described,
        )
    )


def galleries() -> None:
    """False positives and false negatives among the NIH test cells, with their Grad-CAM."""
    if not paths.has_labelled_data():
        notice(tr("The galleries need the labelled data. Run: malaria data fetch nih"))
        return
    name = st.segmented_control(
        tr("Show the mistakes of"), side_by_side.runnable(), format_func=_title, key="mistaken"
    )
    _describe_small_models()
    if not name:
        return
    with st.spinner(tr("Classifying the test cells, and making their Grad-CAM")):
        mistakes = _mistakes(name, paths.labelled_data())
    for heading, called in ((tr("False positives"), True), (tr("False negatives"), False)):
        st.subheader(heading, anchor=False)
        figures = "".join(_figure(one) for one in mistakes if one.call.parasite == called)
        st.html(f'<div class="thumbnails mistakes">{figures or tr("None.")}</div>')
    st.caption(
        tr(
            "Undisputed NIH test cells, each with Grad-CAM's evidence of a parasite and the "
            "model's probability. Pictures courtesy of the U.S. National Library of Medicine."
        )
    )


def one_cell() -> None:
    """What each model that ships says of an uploaded cell."""
    upload = st.file_uploader(tr("One cell, on its glass or masked on black. Not stored."))
    if not upload:
        return
    picture = upload.getvalue()
    # The shipped model comes first, and refuses what is not one cell.
    calls = {name: side_by_side.call_of(name, picture) for name in side_by_side.runnable()}
    forms = {
        tr("As uploaded"): decode(picture).pixels,
        tr("As the papers' models see it"): side_by_side.on_black(picture),
    }
    figures = "".join(
        f'<figure><img alt="{text}" src="{_address(pixels)}" style="object-fit:contain">{text}'
        "</figure>"
        for text, pixels in forms.items()
    )
    pictures, listing = st.columns([1, 3])
    pictures.html(f'<div class="thumbnails mistakes">{figures}</div>')
    rows = [
        {
            tr("Model"): _title(name),
            tr("Says"): tr("Parasite") if call.parasite else tr("No parasite"),
            tr("Parasite probability"): number(call.p_parasitized, ".1%"),
        }
        for name, call in calls.items()
    ]
    with listing:
        table("one_cell", rows)
    _describe_small_models()
