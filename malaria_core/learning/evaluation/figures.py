"""The accuracy figures of a model on one split, from the photograph to the verdict."""

from collections import Counter
from collections.abc import Collection
from pathlib import Path
from typing import Any

import numpy as np

from malaria_core.files import PictureFile
from malaria_core.films.thin.labels import STAGES
from malaria_core.films.thin.model import Model
from malaria_core.learning.datasets.labelled import (
    MarkedField,
    marked_fields,
    require_cells_and_fields,
    single_cells,
)
from malaria_core.learning.evaluation.robustness import flip_figures, graft_figures
from malaria_core.learning.evaluation.scoring import (
    Figure,
    Scored,
    parasite_f1,
    resampled,
    score,
    share,
    stage_confusion,
    stage_figures,
)
from malaria_core.pipeline import analyse, classify
from malaria_core.records import Prediction
from malaria_core.system.progress import track

MICROSCOPES = ("iml", "bbbc041")
INFECTED_SOURCES = (*MICROSCOPES, "nlm")


def score_fields(fields: list[MarkedField], model: Model) -> list[Scored]:
    results = analyse((PictureFile(field.path.name, field.path) for field in fields), model)
    tracked = track(results, "Analysing fields", len(fields))
    return [score(field, result) for field, result in zip(fields, tracked, strict=True)]


def _counts(scored: list[Scored], sources: Collection[str]) -> list[dict[str, int]]:
    return [field.counts() for field in scored if field.marked.source in sources]


def _total(scored: list[Scored], sources: Collection[str]) -> Counter[str]:
    return sum(map(Counter, _counts(scored, sources)), Counter())


def source_figures(scored: list[Scored], source: str) -> dict[str, Figure]:
    total = _total(scored, [source])
    return {
        f"Cells found: {source}": share(total["found"], total["red_marks"]),
        f"Parasite F1: {source}": parasite_f1(_counts(scored, [source])),
        f"Parasites shown: {source}": share(total["shown"], total["parasites"]),
        f"Needless reviews: {source}": share(total["needless"], total["red_cells"]),
    }


def field_figures(scored: list[Scored]) -> dict[str, Figure]:
    phone, infected = _total(scored, ["nlm"]), _total(scored, INFECTED_SOURCES)
    clean = _total(scored, ["txl", "chula"])
    phone_counts = np.array([(c["counted"], c["red_marks"]) for c in _counts(scored, ["nlm"])])
    teaching = _counts(scored, ["cdc"])
    return {
        **source_figures(scored, "iml"),
        **source_figures(scored, "bbbc041"),
        "Cells found: phone": share(phone["found"], phone["red_marks"]),
        "Count over marks: phone": resampled(
            lambda sums: float(sums[0] / sums[1]),
            phone_counts,
            f"{phone['counted']} for {phone['red_marks']}",
        ),
        "Parasites called: phone": share(phone["hits"], phone["parasites"]),
        "Parasites shown: phone": share(phone["shown"], phone["parasites"]),
        "False alarms: phone": share(phone["false_alarms"], phone["red_cells"]),
        "Parasites shown: all": share(infected["shown"], infected["parasites"]),
        "Needless reviews: all": share(infected["needless"], infected["red_cells"]),
        "False alarms: txl and chula": share(clean["false_alarms"], clean["red_cells"]),
        # These pictures have no marks, so every flagged cell is counted as needless or false.
        "Pictures with a cell shown: cdc": share(
            sum(c["needless"] > 0 for c in teaching), len(teaching)
        ),
        "Pictures with a cell called: cdc": share(
            sum(c["false_alarms"] > 0 for c in teaching), len(teaching)
        ),
    }


def single_cell_figures(folder: Path, split: str, model: Model) -> dict[str, Figure]:
    cells = single_cells(folder, split)
    results = classify((PictureFile(path.name, path) for path in cells["path"]), model)
    tracked = track(results, "Classifying single cells", len(cells))
    right = np.array(
        [
            isinstance(result, Prediction) and (result.label in STAGES) == parasitized
            for result, parasitized in zip(tracked, cells["parasitized"], strict=True)
        ]
    )
    undisputed = right[~cells["disputed"].to_numpy()]
    return {
        "NIH cells right: undisputed": share(int(undisputed.sum()), len(undisputed)),
        "NIH cells right: all labels": share(int(right.sum()), len(right)),
    }


def left_out_figures(fields: list[MarkedField], source: str, model: Model) -> dict[str, Figure]:
    scored = score_fields([field for field in fields if field.source == source], model)
    return {f"{name}, left out": figure for name, figure in source_figures(scored, source).items()}


def evaluate(folder: Path, split: str, model: Model) -> dict[str, Any]:
    """Models trained without a source are scored too, if they lie in the model's folder."""
    require_cells_and_fields(folder, split)
    fields = marked_fields(folder, split)
    scored = score_fields(fields, model)
    staged = [field for field in scored if field.marked.source in MICROSCOPES]
    confusions = np.array([stage_confusion(field) for field in staged])
    figures = (
        field_figures(scored)
        | stage_figures(confusions)
        | single_cell_figures(folder, split, model)
    )
    for source in MICROSCOPES:
        if (model.folder / f"without-{source}").is_dir():
            figures |= left_out_figures(fields, source, Model(model.folder / f"without-{source}"))
    figures |= flip_figures(staged, model) | graft_figures(fields, model)
    return {"split": split, "figures": figures, "stage_confusion": confusions.sum(axis=0).tolist()}


def describe(folder: Path, model_folder: Path) -> None:
    """Write a model's figures on `test` into its card."""
    model = Model(model_folder)
    if source := model.card.training["without"]:
        figures = {
            "split": "test",
            "figures": left_out_figures(marked_fields(folder, "test"), source, model),
        }
    else:
        figures = evaluate(folder, "test", model)
    model.card.model_copy(update={"figures": figures}).write(model_folder)
