"""Analysed fields on standard output, as JSON or as a table."""

import json
import sys
from collections.abc import Iterable
from typing import Any

from malaria_core.cli.common import print_table, say
from malaria_core.films.thin.kind import THIN
from malaria_core.laboratory.counts import ModelCount
from malaria_core.laboratory.wording import RESEARCH_USE, percent
from malaria_core.records import Cell, Field, Prediction, Rejection

Results = Iterable[Field | Rejection]


def prediction_json(prediction: Prediction) -> dict[str, Any]:
    """The keys that a cell has in the JSON of both `analyze` and `classify`."""
    return {
        "label": prediction.label,
        "p_parasitized": round(prediction.p_parasitized, 6),
        "probabilities": prediction.probabilities,
        "review": prediction.review,
        "review_reason": prediction.flag,
    }


def _cell_json(cell: Cell) -> dict[str, Any]:
    return {
        "x": cell.x,
        "y": cell.y,
        "box": cell.box,
        **prediction_json(cell.prediction),
        "rank": cell.rank,
        "edge": cell.edge,
        "duplicate": cell.duplicate,
    }


def _field_json(result: Field | Rejection) -> dict[str, Any]:
    if isinstance(result, Rejection):
        return {
            "file": result.file,
            "status": "rejected",
            "reason": result.reason,
            "warnings": [],
            "cells": [],
        }
    return {
        "file": result.file,
        "status": "ok",
        "reason": None,
        "warnings": result.warnings,
        "simulated": result.simulated,
        "cell_diameter": round(result.appearance.diameter, 1),
        "cells": [_cell_json(cell) for cell in result.cells],
    }


def rejections_json(rejections: Iterable[Rejection]) -> list[dict[str, str]]:
    """Files that were refused or skipped, each with its reason."""
    return [{"file": one.file, "reason": one.reason} for one in rejections]


def print_json(results: Results, skipped: Iterable[Rejection] = ()) -> int:
    """Print the fields and their summary as JSON. Returns how many were rejected."""
    count = ModelCount()
    rejected = 0
    for number, result in enumerate(results):
        sys.stdout.write((",\n" if number else '{"fields": [\n') + json.dumps(_field_json(result)))
        if isinstance(result, Field):
            count.add(result.cells)
        else:
            rejected += 1
            say(f"{result.file}: {result.reason}")
    print(f'\n], "skipped": {json.dumps(rejections_json(skipped))},')
    print(f'"summary": {json.dumps(count.summary())}}}')
    return rejected


def _remarks(field: Field) -> str:
    remarks = ["Simulated."] if field.simulated else []
    if repeated := sum(cell.duplicate for cell in field.cells):
        remarks.append(f"{repeated} cells are counted in another field.")
    return " ".join([*remarks, *field.warnings])


def print_summary(results: Results) -> int:
    """Print a table of the fields, and the parasitaemia. Returns how many were rejected."""
    count = ModelCount()
    rejected = 0
    rows: list[list[object]] = []
    columns = ("red_cells", "parasitized", "gametocytes", "to_review")
    for result in results:
        if isinstance(result, Rejection):
            rejected += 1
            rows.append([result.file, *[""] * len(columns), f"Rejected: {result.reason}"])
            continue
        count.add(result.cells)
        own = ModelCount().add(result.cells).summary()
        rows.append([result.file, *(own[name] for name in columns), _remarks(result)])
    total = count.summary()
    print_table(
        ["Field", "Red cells", "Parasitized", "Gametocytes", "To review", "Remarks"],
        [*rows, ["Total", *(total[name] for name in columns), ""]],
    )
    if total["interval"]:
        low, high = map(percent, total["interval"])
        print(
            f"Provisional parasitaemia {percent(total['parasitaemia'])} (95% interval {low} to "
            f"{high})."
        )
    else:
        print(f"Under {THIN.rule.fewest} red cells give no percentage. Add more fields.")
    print(f"This is the model's own count, which no person has reviewed. {RESEARCH_USE}")
    return rejected
