"""A whole field, zoomable: with its outlines, or bare for a blind read.

Every click comes back with the id of the field that was on screen.
"""

from collections.abc import Callable, Sequence
from html import escape
from typing import Any

import numpy as np
import streamlit as st

from malaria_core.films.kind import UNSURE, FilmKind
from malaria_core.films.registry import film_kind
from malaria_core.imaging.drawing import FLAGGED_COLOUR
from malaria_core.laboratory.specimens.fields import cell_rows_of, cells_as_analysed, cells_of
from malaria_core.language import tr, translated
from malaria_core.records import Cell
from malaria_core.store.tables import CellRow, FieldRow
from malaria_core.ui import context
from malaria_core.ui.widgets.components import mount

Place = tuple[int, int]
_NO_LABEL_COLOUR = "#555555"
_DIAMOND = 0.6 * np.array([(1, 0), (0, 1), (-1, 0), (0, -1)])  # in diameters


def outlined_field(field: FieldRow, on_pick: Callable[[int, int, int], None] | None) -> None:
    """With the model's answers and the verdicts. `on_pick` gets a click's field id, x and y."""
    kind = film_kind(field.film)
    with context.store().read() as session:
        cells = cells_of(session, field)
        outlines = _outlines(kind, field, cells, cell_rows_of(session, field))
    data = _picture(field, cells) | {"cells": outlines, "mode": "pick" if on_pick else "view"}
    data["digest"] = field.digest[:8]
    mount("field", "field", data, picked=lambda click: on_pick and on_pick(*click))
    names = {
        kind.label_colours[label]: translated(name) for label, name in kind.label_names.items()
    }
    legend = " ".join(
        f'<span><i style="background:{colour}"></i>{escape(name)}</span>'
        for colour, name in (names | {FLAGGED_COLOUR: tr("Flagged")}).items()
    )
    hints = [
        tr("A cell with “?” waits for a verdict."),
        tr(
            "A dashed cell is not counted here: it is cut by the edge, lies among piled cells, or "
            "is clearer in another picture."
        ),
        tr("Press any cell to give it a verdict.") if on_pick else "",
    ]
    st.html(f'<div class="legend">{legend}<div>{escape(" ".join(hints))}</div></div>')


def bare_field(field: FieldRow, key: str) -> list[Place] | None:
    """Nothing of the model's answer is sent. Returns this field's marks once they are submitted."""
    submitted = mount("field", key, _bare(field, "mark"), submitted=lambda _: None).submitted
    if submitted is None or submitted["field"] != field.id:
        return None
    return _places(submitted["marks"])


def marked_field(
    field: FieldRow,
    key: str,
    marks: Sequence[Place],
    on_change: Callable[[int, list[Place]], None],
) -> None:
    """A bare field on which a click sets or removes a mark, starting from `marks`.

    `on_change` is a callback, which gets the id of the field that was clicked and all its marks.
    Keep `key` the same from field to field, so that a click just before a move still arrives.
    """
    data = _bare(field, "mark-at-once") | {"marks": list(marks)}
    mount("field", key, data, changed=lambda now: on_change(now["field"], _places(now["marks"])))


def _places(marks: list[list[int]]) -> list[Place]:
    return [(int(x), int(y)) for x, y in marks]


def _bare(field: FieldRow, mode: str) -> dict[str, Any]:
    with context.store().read() as session:
        return _picture(field, cells_as_analysed(session, field)) | {"cells": [], "mode": mode}


def _picture(field: FieldRow, cells: Sequence[Cell]) -> dict[str, Any]:
    """The view starts on the part that has cells, which leaves out an eyepiece's dark border."""
    low = np.zeros(2)
    high = np.array([field.width, field.height])
    if cells and not film_kind(field.film).is_sparse:
        centres = np.array([(cell.x, cell.y) for cell in cells])
        low = np.maximum(centres.min(axis=0) - field.diameter, low)
        high = np.minimum(centres.max(axis=0) + field.diameter, high)
    return {
        "field": field.id,
        "width": field.width,
        "height": field.height,
        "diameter": field.diameter,
        "box": [*low.tolist(), *(high - low).tolist()],
    }


def _outlines(
    kind: FilmKind, field: FieldRow, cells: Sequence[Cell], rows: Sequence[CellRow]
) -> list[dict[str, Any]]:
    numbered = {row.number: row for row in rows}
    found = [
        _shape(cell.x, cell.y, cell.outline, dashed=not cell.counted)
        | _meaning(kind, cell.prediction.label, numbered.get(number))
        for number, cell in enumerate(cells)
        # A thick film's plain spots only serve to match pictures, and would bury the rest.
        if not (kind.is_sparse and cell.prediction.label == "other" and number not in numbered)
    ]
    on_bare_glass = [
        _shape(row.x, row.y, field.diameter * _DIAMOND + (row.x, row.y), dashed=not row.counted)
        | _meaning(kind, None, row)
        for row in rows
        if row.number is None and row.best.verdict
    ]
    return found + on_bare_glass


def _shape(x: int, y: int, outline: np.ndarray, *, dashed: bool) -> dict[str, Any]:
    return {"x": x, "y": y, "outline": outline.ravel().tolist(), "dashed": dashed}


def _meaning(kind: FilmKind, label: str | None, row: CellRow | None) -> dict[str, Any]:
    """A verdict on any sighting of the cell comes before the model's label."""
    verdict = row.best.verdict if row else None
    waits = verdict == UNSURE or (verdict is None and row is not None and row.best.queued)
    label = kind.label_of_verdict.get(verdict or "", label or "")
    is_parasite = label in kind.parasite_labels
    name = translated({**kind.verdict_names, **kind.label_names}.get(label, ""))
    colour = kind.label_colours.get(label, _NO_LABEL_COLOUR)
    return {
        "colour": FLAGGED_COLOUR if waits and not is_parasite else colour,
        "bold": waits or is_parasite,
        "title": translated(kind.verdict_names[verdict]) if verdict else name,
        "tag": (name.lower() if is_parasite and not kind.is_sparse else "")
        + ("?" if waits else ""),
    }
