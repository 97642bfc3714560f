"""The sample slides of the first screen. One is analysed at a press, or saved to be dropped in."""

import io
import threading
import zipfile
from contextlib import suppress
from functools import partial
from html import escape
from pathlib import Path
from typing import NamedTuple, NoReturn

import streamlit as st
from sqlalchemy import func, select

from malaria_core.errors import RuleError
from malaria_core.laboratory.specimens.intake import submit
from malaria_core.laboratory.specimens.registration import register
from malaria_core.laboratory.specimens.revisions import Seen, get_specimen
from malaria_core.language import phrase, tr, translated
from malaria_core.store.tables import Specimen
from malaria_core.ui import context
from malaria_core.ui.views.demo.slides import Slide
from malaria_core.ui.widgets.components import data_url
from malaria_core.ui.widgets.downloads import download

PICTURES = Path(__file__).with_name("pictures")
"""Simulated, and drawn in advance, because the simulator would hold up the first screen."""


class Sample(NamedTuple):
    """A slide to try."""

    name: str
    title: str
    slide: Slide


SAMPLES = (
    Sample("rings", phrase("Thin film with rings"), Slide(57, {"ring": 8}, 3)),
    Sample(
        "stages",
        phrase("Thin film with every stage"),
        Slide(63, {"ring": 2, "trophozoite": 2, "schizont": 1, "gametocyte": 1}, 3),
    ),
    Sample("clear", phrase("Thin film without parasites"), Slide(56, {}, 3)),
    Sample("thick", phrase("Thick film with parasites"), Slide(71, {"ring": 8}, 4, thick=True)),
)


def show_samples() -> None:
    """A card for each."""
    with st.container(horizontal=True, key="samples"):
        for sample in SAMPLES:
            with st.container(border=True, key=f"sample_{sample.name}"):
                preview = data_url((PICTURES / f"{sample.name}.jpg").read_bytes())
                st.html(f'<img alt="" src="{preview}"><b>{escape(translated(sample.title))}</b>')
                with st.container(horizontal=True, gap="xsmall"):
                    if st.button(tr("Analyse it"), key=f"analyse_{sample.name}"):
                        analyse(sample.slide, "SAMPLE", f"SIM-{sample.name.upper()}")
                    name = f"simulated-{sample.name}.zip"
                    download(tr("Save"), name, partial(_zipped, sample.slide))


def analyse(slide: Slide, series: str, patient: str) -> NoReturn:
    """Open a new specimen at once. Its pictures follow one by one, as from a camera."""
    store = context.store()
    analyst = context.analyst()
    user = context.user().name
    with store.read() as session:
        latest = session.scalar(select(func.max(Specimen.id))) or 0
    specimen_id = register(store, user, f"{series}-{latest + 1}", patient)
    with store.read() as session:
        seen = Seen.of(get_specimen(session, specimen_id))

    def send_pictures() -> None:
        with suppress(RuleError):  # the visitor has voided it meanwhile
            for field in range(slide.fields):
                submit(store, user, seen, [slide.file(field)])
                analyst.wanted.set()

    threading.Thread(target=send_pictures, daemon=True).start()
    context.go_to("analyse", specimen_id)


def _zipped(slide: Slide) -> bytes:
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for file in map(slide.file, range(slide.fields)):
            archive.writestr(file.name, file.read())
    return content.getvalue()
