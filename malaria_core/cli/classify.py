"""`malaria classify`."""

import json

import typer

from malaria_core.cli.common import (
    AsJson,
    ModelFolder,
    Paths,
    load_model,
    pictures_in,
    print_table,
    say,
)


def classify(paths: Paths, as_json: AsJson = False, model: ModelFolder = None) -> None:
    """Classify pictures of single cells, masked on black or not."""
    from malaria_core import pipeline
    from malaria_core.cli.field_output import prediction_json, rejections_json
    from malaria_core.records import Rejection
    from malaria_core.system.progress import track

    found = pictures_in(paths)
    files = found.pictures
    cells = []
    rejected = []
    results = track(pipeline.classify(files, load_model(model)), "Classifying", len(files))
    for result, file in zip(results, files, strict=True):
        if isinstance(result, Rejection):
            rejected.append(result)
            say(f"{file.name}: {result.reason}")
        else:
            cells.append({"file": file.name, **prediction_json(result)})
    if as_json:
        left_out = {
            "rejected": rejections_json(rejected),
            "skipped": rejections_json(found.skipped),
        }
        print(json.dumps({"cells": cells, **left_out}))
    else:
        rows = (
            [
                cell["file"],
                cell["label"],
                f"{cell['p_parasitized']:.1%}",
                cell["review_reason"] or "",
            ]
            for cell in cells
        )
        print_table(["File", "Label", "Parasite", "Review"], rows)
    raise typer.Exit(1 if rejected else 0)
