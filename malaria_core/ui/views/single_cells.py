"""Classifying pictures of single cells. Nothing is stored."""

from html import escape

import streamlit as st

from malaria_core.files import PictureFile, gather_uploads
from malaria_core.films.thin.verdicts import LABEL_NAMES
from malaria_core.imaging.decode import decode
from malaria_core.imaging.drawing import jpeg
from malaria_core.imaging.resample import shrink_to
from malaria_core.laboratory.models import current_model
from malaria_core.language import tr, translated
from malaria_core.pipeline import classify
from malaria_core.records import Rejection
from malaria_core.ui import context
from malaria_core.ui.text import headline, notice
from malaria_core.ui.widgets import plots
from malaria_core.ui.widgets.cell_view import FLAG_REASONS, chance
from malaria_core.ui.widgets.components import data_url, table


def show_single_cells() -> None:
    """Take uploads, list each with its label or why it has none, and show the chosen one."""
    uploads = st.file_uploader(
        tr("Pictures of single cells, masked on black or not. They are not stored."),
        accept_multiple_files=True,
    )
    found = gather_uploads(PictureFile(upload.name, upload.getvalue()) for upload in uploads)
    for skipped in found.skipped:
        notice(
            tr("{file} was skipped. {reason}", file=skipped.file, reason=translated(skipped.reason))
        )
    files = found.pictures
    classified = []
    with st.spinner(tr("Classifying")):
        for file, result in zip(
            files, classify(files, current_model(context.store())), strict=True
        ):
            if isinstance(result, Rejection):
                reason = translated(result.reason)
                notice(
                    tr("{file} was not classified. {reason}", file=result.file, reason=reason),
                    "problem",
                )
            else:
                classified.append((file, result))
    if not classified:
        return
    listing, picture, bars = st.columns([5, 2, 4])
    rows = [
        {
            tr("File"): file.name,
            tr("Model's label"): translated(LABEL_NAMES[prediction.label]),
            tr("Chance of a parasite"): chance(prediction.p_parasitized),
            tr("Needs review"): tr("yes") if prediction.review else tr("no"),
        }
        for file, prediction in classified
    ]
    with listing:
        file, prediction = classified[table("single_cells", rows, list(range(len(rows)))) or 0]
    picture.html(
        f'<img alt="{escape(tr("The cell"))}" style="width:100%" '
        f'src="{data_url(jpeg(shrink_to(decode(file.read()).pixels, 400)))}">'
    )
    with bars:
        headline(
            translated(LABEL_NAMES[prediction.label]),
            file.name,
            f"{tr('A person should look.')} {translated(FLAG_REASONS[prediction.flag])}"
            if prediction.flag
            else "",
        )
        plots.probability_bars(prediction.probabilities, "single_bars")
