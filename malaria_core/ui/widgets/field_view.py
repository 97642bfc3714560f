"""A whole field, zoomable: with its outlines, or bare for a blind read."""

from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
import streamlit as st

from malaria_core.films.thin.labels import LABEL_COLOURS, LABELS, STAGES
from malaria_core.films.thin.verdicts import LABEL_NAMES, MODEL_LABEL_OF
from malaria_core.laboratory.specimens.fields import cell_rows_of, cells_of
from malaria_core.records import Cell
from malaria_core.store.tables import CellRow, FieldRow
from malaria_core.ui import context
from malaria_core.ui.widgets.components import component


def _mount(
    field: FieldRow, cells: Sequence[Cell], drawn: list[dict[str, Any]], mode: str, key: str
) -> Any:
    centres = np.array([(cell.x, cell.y) for cell in cells])
    low = np.maximum(centres.min(axis=0) - field.diameter, 0)
    high = np.minimum(centres.max(axis=0) + field.diameter, (field.width, field.height))
    data = {
        "picture": f"/field/{field.id}",
        "width": field.width,
        "height": field.height,
        "diameter": field.diameter,
        "box": [*low.tolist(), *(high - low).tolist()],
        "cells": drawn,
        "mode": mode,
    }
    return component("field")(
        key=key, data=data, on_picked_change=lambda: None, on_marked_change=lambda: None
    )


def _drawn(
    x: int, y: int, outline: np.ndarray, label: str, *, counted: bool, row: CellRow | None
) -> dict[str, Any]:
    verdict = row.verdict if row else None
    label = MODEL_LABEL_OF.get(verdict or "", label)
    waiting = (
        row is not None and (row.queued or verdict is not None) and verdict not in MODEL_LABEL_OF
    )
    return {
        "x": x,
        "y": y,
        "outline": outline.ravel().tolist(),
        "colour": LABEL_COLOURS[label],
        "style": "flagged " * (waiting or label in STAGES) + "uncounted" * (not counted),
        "title": LABEL_NAMES[verdict or label],
        "tag": (label if label in STAGES else "") + ("?" if waiting else ""),
    }


def outlined_field(field: FieldRow) -> tuple[int, int] | None:
    """Returns the place of a click."""
    with context.store().read() as session:
        cells, rows = cells_of(session, field), cell_rows_of(session, field)
    numbered = {row.number: row for row in rows}
    drawn = [
        _drawn(
            cell.x,
            cell.y,
            cell.outline,
            cell.prediction.label,
            counted=cell.counted,
            row=numbered.get(number),
        )
        for number, cell in enumerate(cells)
    ]
    diamond = 0.6 * field.diameter * np.array([(1, 0), (0, 1), (-1, 0), (0, -1)])
    drawn += [
        _drawn(
            row.x, row.y, diamond + np.array([row.x, row.y]), "other", counted=row.counted, row=row
        )
        for row in rows
        if row.number is None and row.verdict
    ]
    picked = _mount(field, cells, drawn, "pick", "field").picked
    legend = " &nbsp; ".join(
        f'<span style="color:{LABEL_COLOURS[label]}">⬤</span>&nbsp;{LABEL_NAMES[label]}'
        for label in LABELS
    )
    st.html(
        f"<small>{legend}<br>? waits for a verdict. Dashed: at an edge or seen before, not "
        "counted. Click a cell to give it a verdict, such as a missed parasite.</small>"
    )
    return picked


def bare_field(
    field: FieldRow, key: str, mode: Literal["view", "mark"]
) -> list[tuple[int, int]] | None:
    """Nothing of the model's answer is sent. Returns the marks once they are submitted."""
    with context.store().read() as session:
        marked = _mount(field, cells_of(session, field), [], mode, key).marked
    return None if marked is None else [(int(x), int(y)) for x, y in marked]
