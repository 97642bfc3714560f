"""Analysed fields as JSON, a table, CSV and pictures. Each field is written as it comes."""

import csv
import json
import sys
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import Any

from malaria_core.cli.common import print_table, say
from malaria_core.errors import MalariaError
from malaria_core.files import PictureFile
from malaria_core.films.thin.labels import LABEL_COLOURS, LABELS
from malaria_core.imaging import drawing
from malaria_core.imaging.decode import decode
from malaria_core.laboratory.counts import FEWEST_RED_CELLS, ModelCount
from malaria_core.laboratory.wording import RESEARCH_USE, percent
from malaria_core.records import Cell, Field, Prediction, Rejection
from malaria_core.system.spreadsheet import ENCODING, as_text

Results = Iterable[Field | Rejection]


def prediction_json(said: Prediction) -> dict[str, Any]:
    return {
        "label": said.label,
        "p_parasitized": round(said.p_parasitized, 6),
        "probabilities": said.probabilities,
        "review": said.review,
        "review_reason": said.flag,
    }


def _cell_json(cell: Cell) -> dict[str, Any]:
    return {
        "x": cell.x,
        "y": cell.y,
        "box": cell.box,
        **prediction_json(cell.prediction),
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


def print_json(results: Results) -> int:
    """Returns how many were rejected."""
    count, rejected = ModelCount(), 0
    for number, result in enumerate(results):
        sys.stdout.write((",\n" if number else '{"fields": [\n') + json.dumps(_field_json(result)))
        if isinstance(result, Field):
            count.add(result.cells)
        else:
            rejected += 1
            say(f"{result.file}: {result.reason}")
    print(f'\n], "summary": {json.dumps(count.summary())}}}')
    return rejected


def print_summary(results: Results) -> int:
    """Returns how many were rejected."""
    count, rejected, rows = ModelCount(), 0, list[list[object]]()
    columns = ("red_cells", "parasitized", "gametocytes", "to_review")
    for result in results:
        if isinstance(result, Rejection):
            rejected += 1
            rows.append([result.file, *[""] * len(columns), f"Rejected: {result.reason}"])
            continue
        count.add(result.cells)
        own, repeated = (
            ModelCount().add(result.cells).summary(),
            sum(cell.duplicate for cell in result.cells),
        )
        remarks = {"Simulated.": result.simulated, f"{repeated} cells seen before.": repeated}
        rows.append(
            [
                result.file,
                *(own[name] for name in columns),
                " ".join(chain(filter(remarks.get, remarks), result.warnings)),
            ]
        )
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
        print(f"Under {FEWEST_RED_CELLS} red cells give no percentage. Add more fields.")
    print(f"This is the model's own count, which no person has reviewed. {RESEARCH_USE}")
    return rejected


def also_to_csv(results: Results, path: Path) -> Iterator[Field | Rejection]:
    try:
        with path.open("w", newline="", encoding=ENCODING, errors="replace") as file:
            writer = csv.writer(file)
            writer.writerow(
                [
                    "file",
                    "x",
                    "y",
                    "x0",
                    "y0",
                    "x1",
                    "y1",
                    "label",
                    "p_parasitized",
                    *(f"p_{label}" for label in LABELS),
                    "review",
                    "edge",
                    "duplicate",
                ]
            )
            for result in results:
                for cell in result.cells if isinstance(result, Field) else ():
                    said = cell.prediction
                    numbers = [round(said.p_parasitized, 6), *said.probabilities.values()]
                    writer.writerow(
                        [
                            as_text(result.file),
                            cell.x,
                            cell.y,
                            *cell.box,
                            said.label,
                            *numbers,
                            said.review,
                            cell.edge,
                            cell.duplicate,
                        ]
                    )
                yield result
    except OSError as error:
        raise MalariaError(f"{path} cannot be written: {error.strerror}.") from error


def also_annotated(
    results: Results, files: list[PictureFile], folder: Path
) -> Iterator[Field | Rejection]:
    """Numbered, since pictures from two folders may have one name."""
    for number, (result, file) in enumerate(zip(results, files, strict=True), 1):
        if isinstance(result, Field):
            photo = decode(file.read(), enough_pixels=3_000_000)
            picture = drawing.annotated(photo, result.cells, LABEL_COLOURS)
            try:
                folder.mkdir(parents=True, exist_ok=True)
                (folder / f"{number:03}-{Path(file.name).stem}-outlined.jpg").write_bytes(
                    drawing.jpeg(picture)
                )
            except OSError as error:
                raise MalariaError(f"{folder} cannot be written: {error.strerror}.") from error
        yield result
