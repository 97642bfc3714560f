"""The review of one cell."""

from typing import Any

import streamlit as st

from malaria_core.films.registry import film_kind
from malaria_core.laboratory.review import decisions
from malaria_core.laboratory.specimens.fields import cells_as_analysed
from malaria_core.laboratory.specimens.pictures import cell_picture
from malaria_core.laboratory.specimens.verdict_log import sightings_of
from malaria_core.language import tr, translated
from malaria_core.records import Cell
from malaria_core.store.tables import CellRow
from malaria_core.ui import context
from malaria_core.ui.views.review.gradcam import gradcam_layer
from malaria_core.ui.widgets import cell_view, plots

_OTHER_PICTURES_SHOWN = 8


def show_single(
    row: CellRow, upcoming: CellRow | None = None, *, first_parasite: bool = False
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
        bars = evidence.container(height=215, border=False)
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
            plots.probability_bars(cells[row.number].prediction.probabilities, "bars", 210, kind)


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
    kind = film_kind(row.field.film)
    sentences = [tr("Cell {id}.", id=row.id)]
    if reason := cell_view.FLAG_REASONS.get(row.flag):
        sentences.append(translated(reason))
    elif cell.queued:
        sentences.append(tr("It was flagged in another picture."))
    else:
        sentences.append(tr("It was picked out by a person."))
    if row.p_parasitized is not None:
        figure = cell_view.chance(row.p_parasitized)
        sentences.append(tr("Chance of a parasite: {figure}.", figure=figure))
    if cell.label is None and not kind.rule.parasites_inside:
        sentences.append(
            tr("The model found nothing here. You can add a parasite or a white cell.")
        )
    elif cell.label is None:
        sentences.append(
            tr("No cell was found here, so only a parasite counts. Any other verdict adds no cell.")
        )
    if not cell.counted:
        sentences.append(
            tr("It is cut by the edge or lies among piled cells, so it is not counted.")
        )
    elif cell is not row:
        sentences.append(tr("It is counted once, in a picture that shows it better."))
    if cell.verdict:
        name = translated(kind.verdict_names[cell.verdict])
        sentences.append(tr("Verdict so far: {verdict}.", verdict=name))
    if first_parasite:
        sentences.append(tr("A first parasite must be confirmed alone."))
    return " ".join([*sentences, cell_view.simulated_note([row.field])]).strip()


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
        st.caption(tr("The same cell in other pictures"))
        cell_view.thumbnails(pictures, [row.field])
