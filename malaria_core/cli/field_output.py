"""Analysed fields on standard output, as JSON or as a table."""

import json
import sys
from collections.abc import Callable, Iterable
from typing import Any

from malaria_core.cli.common import print_table, say
from malaria_core.films.thick.kind import THICK_RULE
from malaria_core.films.thin.kind import THIN
from malaria_core.laboratory.counts import ModelCount
from malaria_core.laboratory.wording import RESEARCH_USE, density_range, percent
from malaria_core.records import Cell, Field, Prediction, Rejection

Results = Iterable[Field | Rejection]
_Summary = dict[str, Any]
_THIN_COLUMNS = ("red_cells", "parasitized", "gametocytes", "to_review")
_THICK_COLUMNS = ("white_cells", "parasites", "to_review")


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
            "film": None,
            "warnings": [],
            "cells": [],
        }
    return {
        "file": result.file,
        "status": "ok",
        "reason": None,
        "film": result.film,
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
    """Print a table and a count for each film. Returns how many pictures were rejected."""
    read = list(results)
    thick = [one for one in read if isinstance(one, Field) and one.film == "thick"]
    others = [one for one in read if isinstance(one, Rejection) or one.film != "thick"]
    rejected = [one for one in others if isinstance(one, Rejection)]
    has_thin = len(others) > len(rejected)
    if has_thin or not thick:
        _say_parasitaemia(_print_fields(others, _THIN_COLUMNS, lambda summary: summary))
    if thick:
        rows: Results = [*thick, *([] if has_thin else rejected)]
        _say_density(_print_fields(rows, _THICK_COLUMNS, lambda summary: summary["thick"]))
    print(f"This is the model's own count, which no person has reviewed. {RESEARCH_USE}")
    return len(rejected)


def _print_fields(
    results: Results, columns: tuple[str, ...], part: Callable[[_Summary], _Summary]
) -> _Summary:
    """Of one film, whose `part` of a summary holds the columns. Returns that part of the total."""
    count = ModelCount()
    rows: list[list[object]] = []
    for result in results:
        if isinstance(result, Rejection):
            rows.append([result.file, *[""] * len(columns), f"Rejected: {result.reason}"])
            continue
        count.add(result.cells)
        own = part(ModelCount().add(result.cells).summary())
        rows.append([result.file, *(own[name] for name in columns), _remarks(result)])
    total = part(count.summary())
    print_table(
        ["Field", *(name.replace("_", " ").capitalize() for name in columns), "Remarks"],
        [*rows, ["Total", *(total[name] for name in columns), ""]],
    )
    return total


def _say_parasitaemia(total: _Summary) -> None:
    if total["interval"]:
        low, high = map(percent, total["interval"])
        print(
            f"Provisional parasitaemia {percent(total['parasitaemia'])} (95% interval {low} to "
            f"{high})."
        )
    else:
        print(f"Under {THIN.rule.fewest} red cells give no percentage. Add more fields.")


def _say_density(total: _Summary) -> None:
    if total["interval"]:
        print(
            f"Thick film: provisionally {total['per_ul']:,.0f} parasites per µL (95% interval "
            f"{density_range(*total['interval'])}), at an assumed "
            f"{THICK_RULE.assumed_per_ul:,} white cells per µL."
        )
    counts = total["parasites"], total["white_cells"]
    if THICK_RULE.is_too_heavy(*counts, THICK_RULE.assumed_per_ul):
        print("There are too many parasites for a thick film. Count them on the thin film.")
    elif counts[1] < (wanted := THICK_RULE.cells_wanted(counts[0])):
        print(f"The thick film's count needs {wanted:,} white cells. Add more fields.")
