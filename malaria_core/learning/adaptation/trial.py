"""What adapting gains in a new laboratory: the model without `iml`, taught by 20 of its fields."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from malaria_core.errors import DataError
from malaria_core.films.thin.model import Model
from malaria_core.learning.adaptation.candidates import classified
from malaria_core.learning.adaptation.fine_tuning import Tuning, fine_tune
from malaria_core.learning.datasets.labelled import PARASITE_MARKS, MarkedField, marked_fields
from malaria_core.learning.evaluation.figures import score_fields, source_figures
from malaria_core.learning.evaluation.scoring import Figure
from malaria_core.learning.training.cell_data import Example, field_examples

SOURCE = "iml"
FIELDS = 20


def adaptation_figures(folder: Path, split: str, model: Model) -> dict[str, Figure]:
    """The figures on a split before adapting, and after it on two choices of fields."""
    base = Model(model.folder / f"without-{SOURCE}")
    train, scored = (
        [field for field in marked_fields(folder, name) if field.source == SOURCE]
        for name in ("train", split)
    )
    if len(train) < FIELDS or not scored:
        raise DataError(f"This needs the {SOURCE} fields (see data/README.md).")
    shuffled = [train[at] for at in np.random.default_rng(0).permutation(len(train))]
    richest = sorted(shuffled, key=lambda field: -np.isin(field.labels, PARASITE_MARKS).sum())

    def figures(model: Model, stage: str) -> dict[str, Figure]:
        measured = source_figures(score_fields(scored, model), SOURCE)
        return {f"{name}, {stage}": one for name, one in measured.items() if "found" not in name}

    measured = figures(base, "before adapting")
    for choice, fields in (("random", shuffled), ("most infected", richest)):
        examples = [example for field in fields[:FIELDS] for example in _as_reviewed(field, base)]
        with tempfile.TemporaryDirectory() as scratch:
            adapted = fine_tune(base, examples, Path(scratch), Tuning())
            measured |= figures(adapted, f"after {FIELDS} {choice} fields")
    return measured


def _as_reviewed(field: MarkedField, model: Model) -> Iterator[Example]:
    """As if a person had decided each flagged cell by its mark, and added the missed parasites."""
    examples = field_examples(field, model.finder, model.card.cell_px)
    for example, prediction in zip(examples, classified(model, examples), strict=True):
        kind = example.group.partition("/")[2].replace("unmarked", "healthy")
        seen = prediction.review or kind == "parasite"
        yield example._replace(group=f"{'laboratory' if seen else 'cleared'}/{kind}")
