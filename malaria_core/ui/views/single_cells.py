"""Classifying pictures of single cells. Nothing is stored."""

import streamlit as st

from malaria_core.files import PictureFile, gather_uploads
from malaria_core.films.thin.verdicts import LABEL_NAMES
from malaria_core.imaging.decode import decode
from malaria_core.imaging.drawing import jpeg
from malaria_core.imaging.resample import shrink_to
from malaria_core.laboratory.models import current_model
from malaria_core.pipeline import classify
from malaria_core.records import Rejection
from malaria_core.ui import context
from malaria_core.ui.text import headline, notice
from malaria_core.ui.widgets import plots
from malaria_core.ui.widgets.cell_view import FLAG_REASONS
from malaria_core.ui.widgets.components import data_url, table


def show_single_cells() -> None:
    """Take uploads, list each with its label or why it has none, and show the chosen one."""
    uploads = st.file_uploader(
        "Pictures of single cells, masked on black or not. They are not stored.",
        accept_multiple_files=True,
    )
    found = gather_uploads(PictureFile(upload.name, upload.getvalue()) for upload in uploads)
    for skipped in found.skipped:
        notice(f"{skipped.file} was skipped. {skipped.reason}")
    files = found.pictures
    classified = []
    with st.spinner("Classifying"):
        for file, result in zip(
            files, classify(files, current_model(context.store())), strict=True
        ):
            if isinstance(result, Rejection):
                notice(f"{result.file} was not classified. {result.reason}", "problem")
            else:
                classified.append((file, result))
    if not classified:
        return
    listing, picture, bars = st.columns([5, 2, 4])
    rows = [
        {
            "File": file.name,
            "Label": LABEL_NAMES[prediction.label],
            "Parasite": f"{prediction.p_parasitized:.1%}",
            "Review": prediction.flag,
        }
        for file, prediction in classified
    ]
    with listing:
        file, prediction = classified[table("single_cells", rows, list(range(len(rows)))) or 0]
    picture.html(
        '<img alt="The cell" style="width:100%" '
        f'src="{data_url(jpeg(shrink_to(decode(file.read()).pixels, 400)))}">'
    )
    with bars:
        headline(
            LABEL_NAMES[prediction.label],
            file.name,
            f"A person should look: {FLAG_REASONS[prediction.flag]}." if prediction.flag else "",
        )
        plots.probability_bars(prediction.probabilities, "single_bars")
