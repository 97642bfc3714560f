"""One cell: enlarged, in its surroundings, and the buttons that give a verdict on it."""

from collections.abc import Callable, Iterable
from html import escape
from typing import Any

import cv2
import numpy as np
import streamlit as st

from malaria_core.errors import ConflictError
from malaria_core.films.kind import FilmKind
from malaria_core.imaging.drawing import PORTRAIT_SPAN
from malaria_core.language import number, phrase, tr, translated
from malaria_core.records import Flag
from malaria_core.store.tables import FieldRow
from malaria_core.ui import context
from malaria_core.ui.widgets.components import data_url, mount

FLAG_REASONS: dict[str | None, str] = {
    Flag.PARASITE: phrase("The model calls it a parasite."),
    Flag.UNSURE: phrase("The model is unsure."),
    Flag.UNFAMILIAR: phrase("It is unlike the cells that the model was trained on."),
}
ENLARGED_SPAN = 1.8
"""In cell diameters."""
_RING_SPAN = 1.6


def chance(probability: float) -> str:
    """In whole per cent. The model is never certain, so it never reads 0% or 100%."""
    sign = "<" if probability < 0.01 else ">" if probability > 0.99 else ""
    return sign + number(min(max(probability, 0.01), 0.99), ".0%")


def simulated_note(fields: Iterable[FieldRow]) -> str:
    """What stands beside pictures from these fields. Nothing, if all are real."""
    return tr("Simulated film.") if any(field.simulated for field in fields) else ""


def _portrait(portrait: bytes, description: str, span: float, over: str = "") -> str:
    return (
        f'<div class="portrait"><img alt="{escape(description)}" '
        f'style="width:{PORTRAIT_SPAN / span:.1%}" src="{data_url(portrait)}">{over}</div>'
    )


def enlarged_html(portrait: bytes, over: str = "") -> str:
    """The middle of a portrait. `over` is HTML that is centred on it."""
    return _portrait(portrait, tr("The cell"), ENLARGED_SPAN, over)


def surroundings_html(portrait: bytes) -> str:
    """The whole portrait, with a ring round its cell."""
    ring = f'<span style="width:{_RING_SPAN / PORTRAIT_SPAN:.0%}"></span>'
    return _portrait(portrait, tr("Its surroundings"), PORTRAIT_SPAN, ring)


def near_and_far(portrait: bytes) -> None:
    """Draw the middle of a portrait beside the whole of it."""
    st.html(f'<div class="pictures">{enlarged_html(portrait)}{surroundings_html(portrait)}</div>')


def thumbnails(captioned: list[tuple[str, bytes]], fields: Iterable[FieldRow]) -> None:
    """Small portraits in a row, which were cut from `fields`."""
    if not captioned:
        return
    figures = "".join(
        f"<figure>{_portrait(portrait, '', ENLARGED_SPAN)}{escape(caption)}</figure>"
        for caption, portrait in captioned
    )
    st.html(
        f'<div class="thumbnails">{figures}</div><small>{escape(simulated_note(fields))}</small>'
    )


def mount_verdicts(
    name: str,
    kind: FilmKind,
    data: dict[str, Any],
    give: Callable[[dict[str, Any]], None],
    **others: Callable[[Any], object],
) -> None:
    """Draw a component that gives verdicts. It takes no more until `give` has had the last."""

    def answer(given: dict[str, Any]) -> None:
        st.session_state["answered"] = given["ticket"]
        give(given)

    common = {
        "verdicts": [
            {"verdict": verdict, "name": translated(name), "key": kind.verdict_keys[verdict]}
            for verdict, name in kind.verdict_names.items()
        ],
        "user": context.user().name,
        "answered": st.session_state.get("answered"),
        "refusals": context.refusals(),
    }
    mount(name, name, common | data, given=answer, **others)


def verdict_buttons(kind: FilmKind, subject: str, give: Callable[[str], None]) -> None:
    """`subject` names what is being decided, so that a late press cannot reach the next cell."""

    @context.action
    def give_if_shown(given: dict[str, Any]) -> None:
        if given["subject"] != subject:
            raise ConflictError("That cell is no longer shown. Nothing was saved.")
        give(given["verdict"])

    mount_verdicts("cell", kind, {"subject": subject}, give_if_shown)


def heat_png(heat: np.ndarray) -> bytes:
    """A Grad-CAM map in colour, transparent where it is cold."""
    levels = cv2.resize((heat * 255).astype(np.uint8), (96, 96), interpolation=cv2.INTER_CUBIC)
    colours = cv2.applyColorMap(levels, cv2.COLORMAP_VIRIDIS)
    return cv2.imencode(".png", np.dstack([colours, (levels * 0.6).astype(np.uint8)]))[1].tobytes()
