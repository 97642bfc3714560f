"""Fitting a thick film's classifier further, on one laboratory's verdicts."""

import shutil
import tempfile
from collections import defaultdict
from pathlib import Path
from typing import Any

import keras
import numpy as np

from malaria_core.films.thick.card import Thresholds
from malaria_core.films.thick.labels import PARASITE, PARASITE_VERDICTS
from malaria_core.films.thick.model import Model
from malaria_core.inference.runtimes import LITERT
from malaria_core.learning.adaptation.fine_tuning import Tuning, adapted_card, tunable
from malaria_core.learning.training.cell_data import Example
from malaria_core.learning.training.export import export
from malaria_core.learning.training.thick import examples as spots
from malaria_core.learning.training.thick.fit_classifier import fit_classifier
from malaria_core.learning.training.thick.sampler import Sampler

# A laboratory has no public data at hand, so simulation keeps the rest from being forgotten.
SHARES: dict[str, float] = {
    "laboratory/parasite": 16, "laboratory/other": 12, "laboratory/leukocyte": 1,
    "cleared/other": 30, "cleared/leukocyte": 5,
    "simulated/parasite": 5, "simulated/other": 6, "simulated/leukocyte": 2,
    "simulated/impostor": 2, "simulated/part of a parasite": 1, "simulated/no parasite": 1,
    "drawn/parasite": 4, "drawn/other": 4,
}  # fmt: skip
NAME = "adapted-thick"
_GENTLENESS = 0.3
"""Of the thin film's rate, since a thick field gives far fewer examples."""
_DRAWN_FOR_A_FILM = 20
_REVIEW_BUDGET = 0.02
"""The share of the spots that were cleared which may go to review."""
_MOST_CHECKED = 3000


def fine_tune(
    base: Model, examples: list[Example], folder: Path, tuning: Tuning, **training: Any
) -> Model:
    """Write the tuned model to `folder`. The recogniser and the calibration stay the base's."""
    card = base.card
    keras.utils.set_random_seed(tuning.seed)
    groups = _own_groups(examples) | spots.field_examples(
        spots.simulated_fields(tuning.films, tuning.seed)
    )
    groups |= spots.drawn_examples(_DRAWN_FOR_A_FILM * tuning.films, tuning.seed)
    sampler = Sampler(groups, SHARES, card.input_size)
    classifier = tunable(card.checked_file(base.folder, "classifier.keras"))
    with tempfile.TemporaryDirectory() as scratch:
        fit_classifier(
            classifier,
            sampler,
            steps=tuning.steps,
            rate=_GENTLENESS * tuning.rate,
            seed=tuning.seed,
            checkpoints=Path(scratch),
        )
    export(classifier, folder)
    for name in ("recogniser.keras", "recogniser.tflite"):
        shutil.copyfile(card.checked_file(base.folder, name), folder / name)
    counts = {name: len(group) for name, group in sampler.groups.items()}
    adapted = adapted_card(card, folder, counts, training).model_copy(update={"name": NAME})
    adapted.write(folder)
    if cleared := groups.get("cleared/other", [])[:_MOST_CHECKED]:
        p = Model(folder, LITERT).judge(sampler.plain(cleared)).probabilities[:, PARASITE]
        own = card.thresholds
        review = float(np.clip(np.quantile(p, 1 - _REVIEW_BUDGET), own.review, own.call))
        limits = Thresholds(call=own.call, review=review)
        adapted.model_copy(update={"thresholds": limits}).write(folder)
    return Model(folder)


def _own_groups(examples: list[Example]) -> spots.Groups:
    groups: spots.Groups = defaultdict(list)
    for example in examples:
        kind = "parasite" if example.known in PARASITE_VERDICTS else example.known
        middle = len(example.crop) // 2
        spot = spots.Example(example.crop[..., :3].copy(), middle, middle, kind)
        groups[f"{example.group.partition('/')[0]}/{kind}"].append(spot)
    return dict(groups)
