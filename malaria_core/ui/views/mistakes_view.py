"""Galleries of the models' mistakes, and one cell through several models."""

from pathlib import Path

import numpy as np
import streamlit as st

from malaria_core.imaging.decode import decode
from malaria_core.imaging.drawing import jpeg
from malaria_core.imaging.resample import shrink_to
from malaria_core.papers.comparison import side_by_side
from malaria_core.papers.registry import title
from malaria_core.system import paths
from malaria_core.ui import context
from malaria_core.ui.widgets.cell_view import heat_png
from malaria_core.ui.widgets.components import data_url, table
from malaria_core.ui.widgets.text import notice

SHOWN = 8


@st.cache_data(show_spinner="Classifying the test cells, and making their Grad-CAM")
def _mistakes(name: str, data: Path) -> list[tuple[bytes, bool, float, np.ndarray]]:
    found: dict[bool, list[tuple[bytes, bool, float]]] = {True: [], False: []}
    for path, called, p in side_by_side.mistakes(name, data):
        found[called].append((path.read_bytes(), called, p))
        if min(map(len, found.values())) == SHOWN:
            break
    shown = found[True][:SHOWN] + found[False][:SHOWN]
    maps = side_by_side.evidence(name, [picture for picture, *_ in shown]) if shown else []
    return [(*mistake, heat) for mistake, heat in zip(shown, maps, strict=True)]


def _picture(content: bytes) -> str:
    return data_url(jpeg(shrink_to(decode(content).pixels, 300)))


def galleries() -> None:
    if not paths.has_labelled_data():
        notice("The galleries need the labelled data. Run: malaria data fetch nih")
        return
    name = st.segmented_control(
        "Show the mistakes of", side_by_side.runnable(), format_func=title, key="mistaken"
    )
    if not name:
        return
    mistakes = _mistakes(name, paths.labelled_data())
    for heading, side in (("False positives", True), ("False negatives", False)):
        st.subheader(heading, anchor=False)
        figures = "".join(
            f'<figure><img alt="The cell" src="{_picture(picture)}"><div class="layered">'
            f'<img alt="" src="{_picture(picture)}">'
            f'<img alt="Grad-CAM" src="{data_url(heat_png(heat), "png")}"></div>{p:.0%}</figure>'
            for picture, called, p, heat in mistakes
            if called == side
        )
        st.html(f'<div class="thumbnails mistakes">{figures or "None."}</div>')
    st.caption(
        "Undisputed NIH test cells, each with Grad-CAM's evidence of a parasite and the model's "
        "probability. Pictures courtesy of the U.S. National Library of Medicine."
    )


def one_cell() -> None:
    upload = st.file_uploader("One cell, masked on black as the papers' models expect. Not stored.")
    if upload:
        with context.reported():
            verdicts = {
                name: side_by_side.verdict(name, upload.getvalue())
                for name in side_by_side.runnable()
            }
            picture, listing = st.columns([1, 4])
            picture.html(
                f'<img alt="The cell" style="width:100%" src="{_picture(upload.getvalue())}">'
            )
            rows = [
                {
                    "Model": title(name),
                    "Says": "parasite" if called else "no parasite",
                    "Parasite probability": f"{p:.1%}",
                }
                for name, (called, p) in verdicts.items()
            ]
            with listing:
                table("one_cell", rows)
