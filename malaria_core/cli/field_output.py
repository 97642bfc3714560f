"""Analysed fields on standard output, as JSON or as a table."""

import json
import sys
from collections import Counter
from collections.abc import Iterable
from itertools import cycle
from typing import Any

from malaria_core.cli.common import print_table, say
from malaria_core.films.thick.kind import THICK_RULE
from malaria_core.films.thin.kind import THIN
from malaria_core.laboratory.counts import ModelCount
from malaria_core.laboratory.wording import RESEARCH_USE, density_range, percent
from malaria_core.records import Cell, Field, Prediction, Rejection
from malaria_core.unfolding import whole_of

Results = Iterable[Field | Rejection]
_Summary = dict[str, Any]
_COLUMNS = {
    "thin": ("red_cells", "parasitized", "gametocytes", "to_review"),
    "thick": ("white_cells", "parasites", "to_review"),
}


def prediction_json(prediction: Prediction) -> dict[str, Any]:
    """The keys that a cell has in the JSON of both `analyze` and `classify`."""
    return {
        "label": prediction.label,
        "p_parasitized": round(prediction.p_parasitized, 6),
        "probabilities": prediction.probabilities,
        "review": prediction.review,
        "review_reason": prediction.flag,
    }


def place_in_file(field: Field, cell: Cell) -> list[int]:
    """A cell's x and y, and then its box. For a tile, they are pixels of the whole scan."""
    return [at + start for at, start in zip((cell.x, cell.y, *cell.box), cycle(field.origin))]


def _cell_json(field: Field, cell: Cell) -> dict[str, Any]:
    x, y, *box = place_in_file(field, cell)
    return {
        "x": x,
        "y": y,
        "box": box,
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
        "region": [
            *result.origin,
            *(
                start + side
                for start, side in zip(result.origin, (result.width, result.height), strict=True)
            ),
        ],
        "cells": [_cell_json(result, cell) for cell in result.cells],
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


def say_passed_over(parts: Iterable[Rejection]) -> None:
    """Tell how many frames or tiles of each video or scan were of no use, and why."""
    for (name, reason), count in Counter((whole_of(one.file), one.reason) for one in parts).items():
        say(f"{name}: {count} of its parts were left out. {reason}")


def _remarks(field: Field) -> str:
    remarks = ["Simulated."] if field.simulated else []
    if repeated := sum(cell.duplicate for cell in field.cells):
        remarks.append(f"{repeated} cells are counted in another field.")
    return " ".join([*remarks, *field.warnings])


def print_summary(results: Results) -> int:
    """Print a table and a count for each film. Returns how many pictures were rejected."""
    count = ModelCount()
    rows: dict[str | None, list[tuple[int, list[object]]]] = {"thin": [], "thick": [], None: []}
    for number, result in enumerate(results):
        if isinstance(result, Rejection):
            rows[None].append((number, [result.file, f"Rejected: {result.reason}"]))
            continue
        count.add(result.cells)
        counts = _counts(ModelCount().add(result.cells).summary(), result.film)
        rows[result.film].append((number, [result.file, *counts, _remarks(result)]))
    total = count.summary()
    films = [film for film in _COLUMNS if rows[film]] or ["thin"]
    for film in films:
        blanks = [""] * len(_COLUMNS[film])
        rejected = [(number, [row[0], *blanks, row[1]]) for number, row in rows[None]]
        own = sorted(rows[film] + (rejected if film == films[0] else []))
        print_table(
            ["Field", *(name.replace("_", " ").capitalize() for name in _COLUMNS[film]), "Remarks"],
            [*(row for _, row in own), ["Total", *_counts(total, film), ""]],
        )
        if film == "thin":
            _say_parasitaemia(total)
        elif total["thick"]:
            _say_density(total["thick"])
    print(f"This is the model's own count, which no person has reviewed. {RESEARCH_USE}")
    return len(rows[None])


def _counts(summary: _Summary, film: str) -> list[int]:
    own = summary if film == "thin" else summary["thick"] or {}
    return [own.get(name, 0) for name in _COLUMNS[film]]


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
