"""One cell: enlarged, in its surroundings, with Grad-CAM, and the verdict buttons."""

from collections.abc import Callable
from functools import cache
from html import escape

import cv2
import numpy as np
import streamlit as st

from malaria_core.films.thin.model import shipped_model
from malaria_core.films.thin.verdicts import VERDICT_KEYS, VERDICT_NAMES
from malaria_core.imaging.drawing import PORTRAIT_SPAN
from malaria_core.laboratory.review.explanations import Explainer
from malaria_core.records import Flag
from malaria_core.system.paths import SHIPPED_MODEL
from malaria_core.ui.widgets.components import data_url

FLAG_REASONS: dict[str | None, str] = {
    Flag.PARASITE: "the model calls it a parasite",
    Flag.UNSURE: "the model is unsure",
    Flag.UNFAMILIAR: "it is unlike the cells that the model was trained on",
}
_ENLARGED_SPAN = 1.8


@cache
def explainer() -> Explainer:
    return Explainer(SHIPPED_MODEL)


def enlarged(portrait: bytes, heat: np.ndarray | None = None) -> None:
    layers = (
        f'<img alt="The cell" style="width:{PORTRAIT_SPAN / _ENLARGED_SPAN:.1%}" '
        f'src="{data_url(portrait)}">'
    )
    if heat is not None:
        card = shipped_model().card
        width = card.input_size / card.cell_px / _ENLARGED_SPAN
        layers += (
            f'<img alt="Grad-CAM" style="width:{width:.1%}" '
            f'src="{data_url(heat_png(heat), "png")}">'
        )
    st.html(f'<div class="portrait">{layers}</div>')


def surroundings(portrait: bytes) -> None:
    picture = f'<img alt="Its surroundings" style="width:100%" src="{data_url(portrait)}">'
    st.html(
        f'<div class="portrait">{picture}<span '
        f'style="width:{1.6 / PORTRAIT_SPAN:.0%}"></span></div>'
    )


def thumbnails(captioned: list[tuple[str, bytes]]) -> None:
    figures = "".join(
        f'<figure><div class="portrait"><img alt="" style="width:220%" src="{data_url(portrait)}">'
        f"</div>{escape(caption)}</figure>"
        for caption, portrait in captioned
    )
    st.html(f'<div class="thumbnails">{figures}</div>')


def heat_png(heat: np.ndarray) -> bytes:
    levels = cv2.resize((heat * 255).astype(np.uint8), (96, 96), interpolation=cv2.INTER_CUBIC)
    colours = cv2.applyColorMap(levels, cv2.COLORMAP_VIRIDIS)
    return cv2.imencode(".png", np.dstack([colours, (levels * 0.6).astype(np.uint8)]))[1].tobytes()


def verdict_buttons(
    subject: str, give: Callable[[str], None], highlighted: str | None = None
) -> None:
    """`subject` names what is being decided, so that a late press cannot reach the next cell."""
    with st.container(horizontal=True, gap="xsmall"):
        for verdict, name in VERDICT_NAMES.items():
            st.button(
                name,
                key=f"{verdict}_{subject}",
                shortcut=VERDICT_KEYS[verdict],
                type="primary" if verdict == highlighted else "secondary",
                on_click=give,
                args=(verdict,),
            )
