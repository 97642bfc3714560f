"""The review of one cell."""

from typing import Any

import streamlit as st

from malaria_core.films.registry import film_kind
from malaria_core.laboratory.review import decisions
from malaria_core.laboratory.specimens.fields import cells_as_analysed
from malaria_core.laboratory.specimens.pictures import cell_picture
from malaria_core.laboratory.specimens.verdict_log import sightings_of
from malaria_core.records import Cell
from malaria_core.store.tables import CellRow
from malaria_core.ui import context
from malaria_core.ui.views.review.gradcam import gradcam_layer
from malaria_core.ui.widgets import cell_view, plots

_OTHER_PICTURES_SHOWN = 8


def show_single(
    row: CellRow, *, first_parasite: bool = False, upcoming: CellRow | None = None
) -> None:
    """`upcoming` is the cell that will follow, whose pictures the browser gets in advance."""
    kind = film_kind(row.field.film)
    main, side = st.columns([8, 4], gap="medium")
    evidence = side.container(key="evidence")
    cells: tuple[Cell, ...] = ()
    heat = ""
    if row.number is not None:
        with context.store().read() as session:
            cells = cells_as_analysed(session, row.field)
        bars = evidence.container(height=200, border=False)
        with evidence:
            heat = gradcam_layer(row.field, cells, row.number)
    proposed = kind.proposed_verdict(row.label) if row.label else None
    data = _view(row, first_parasite, heat) | {
        "highlighted": row.best.verdict or proposed,
        "upcoming": _view(upcoming) if upcoming else None,
    }
    with main:
        cell_view.mount_verdicts("cell", kind, data, _give)
    with evidence:
        _other_pictures(row)
    if row.number is not None:
        with bars:  # last, because a plot takes longer to draw than all the rest
            plots.probability_bars(cells[row.number].prediction.probabilities, "bars", 195, kind)


def close_cell() -> None:
    """For a callback: go back to where the cell was opened, which may be its field."""
    st.query_params.pop("cell", None)
    if st.query_params.pop("picked", None):
        context.go_to("analyse", st.session_state["specimen"])


@context.action
def _give(given: dict[str, Any]) -> None:
    specimen_id, cell_id, revision = given["subject"]
    verdict = decisions.Verdict(cell_id, revision, given["verdict"])
    decisions.decide(
        context.store(), context.user(), specimen_id, [verdict], singly=True, note=given["note"]
    )
    close_cell()


def _view(row: CellRow, first_parasite: bool = False, heat: str = "") -> dict[str, Any]:
    portrait = cell_picture(context.store(), row.field, row.x, row.y)
    return {
        "subject": [row.specimen_id, row.id, row.revision_shown],
        "pictures": cell_view.enlarged_html(portrait, heat) + cell_view.surroundings_html(portrait),
        "caption": _caption(row, first_parasite),
        "warning": first_parasite,
    }


def _caption(row: CellRow, first_parasite: bool) -> str:
    cell = row.best
    if reason := cell_view.FLAG_REASONS.get(row.flag):
        sentences = [f"Cell {row.id}: flagged because {reason}."]
    elif cell.queued:
        sentences = [f"Cell {row.id}: flagged in another picture."]
    else:
        sentences = [f"Cell {row.id}: picked out by a person."]
    if row.p_parasitized is not None:
        sentences.append(f"Parasite probability {row.p_parasitized:.1%}.")
    if cell.label is None and not film_kind(row.field.film).rule.parasites_inside:
        sentences.append("The model found nothing here. A parasite or a white cell is added.")
    elif cell.label is None:
        sentences.append(
            "No cell was found here, so only a parasite counts. Any other verdict adds no cell."
        )
    if not cell.counted:
        sentences.append("It is at an edge or among piled cells, so it is not counted.")
    elif cell is not row:
        sentences.append("It is counted once, in a picture that shows it better.")
    if cell.verdict:
        name = film_kind(row.field.film).verdict_names[cell.verdict]
        sentences.append(f"Verdict so far: {name}.")
    if first_parasite:
        sentences.append("A first parasite is confirmed singly.")
    if row.field.simulated:
        sentences.append("Simulated picture.")
    return " ".join(sentences)


def _other_pictures(row: CellRow) -> None:
    with context.store().read() as session:
        others = [
            other
            for other in sightings_of(session, row)
            if other.id != row.id and not other.field.excluded
        ]
        pictures = [
            (other.field.file, cell_picture(context.store(), other.field, other.x, other.y))
            for other in others[:_OTHER_PICTURES_SHOWN]
        ]
    if pictures:
        st.caption("The same cell in other pictures")
        cell_view.thumbnails(pictures)
