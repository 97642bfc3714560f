"""Fitting a model's screen and classifier further, on one laboratory's cells."""

import shutil
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import keras
import numpy as np

from malaria_core.films.thin.card import Card, Thresholds
from malaria_core.films.thin.colours import COLOURS_FILE, rarity, rarity_table
from malaria_core.films.thin.model import Model
from malaria_core.films.thin.triage import calibrated, parasitized
from malaria_core.inference.cards import BaseCard
from malaria_core.inference.runtimes import LiteNetwork, load_network
from malaria_core.inference.views import from_four_sides
from malaria_core.learning.training.calibration import (
    REVIEW_BUDGET,
    SCREEN_PASSES,
    UNFAMILIAR_SHARE,
)
from malaria_core.learning.training.cell_data import (
    Example,
    Examples,
    centred,
    grouped,
    simulated_examples,
)
from malaria_core.learning.training.export import export
from malaria_core.learning.training.fit_classifier import (
    BATCH,
    fit_side_by_side,
    for_fitting,
    with_novelty,
)
from malaria_core.learning.training.sampler import Sampler
from malaria_core.system.disk import sha256_of

# A laboratory has no public data at hand, so simulation keeps the rest from being forgotten.
SHARES: dict[str, float] = {
    "laboratory/parasite": 16, "laboratory/healthy": 12, "laboratory/leukocyte": 1,
    "laboratory/other": 1, "cleared/healthy": 40, "cleared/leukocyte": 0.5, "cleared/other": 1,
    "simulated/parasite": 5, "simulated/healthy": 2, "simulated/leukocyte": 1, "simulated/other": 1,
    "graft/own parasite": 12, "graft/drawn parasite": 8, "graft/drawn look-alike": 8,
}  # fmt: skip
CALL = 0.5
"""The base's own was chosen for other weights, and a few dozen parasites cannot choose one."""
_USUAL_CELLS = 3000
_GRAFTS_FOR_A_FILM = 20
_LOWEST_REVIEW = 1e-4
_LOWEST_SCREEN = 1e-6


@dataclass(frozen=True)
class Tuning:
    """How long and how fast to fit, and how many simulated films to mix in."""

    steps: int = 1000
    rate: float = 1e-3
    films: int = 30
    seed: int = 0


def fine_tune(
    base: Model, examples: list[Example], folder: Path, tuning: Tuning, **training: Any
) -> Model:
    """Write the tuned model to `folder`. The finder and the calibration stay the base's."""
    card = base.card
    keras.utils.set_random_seed(tuning.seed)
    films = simulated_examples(base.finder, card.cell_px, tuning.films, tuning.seed)
    groups = grouped([*examples, *(example for film in films for example in film)])
    sampler = Sampler(
        groups,
        SHARES,
        cell_px=card.cell_px,
        size=card.input_size,
        grafts=_GRAFTS_FOR_A_FILM * tuning.films,
        seed=tuning.seed,
    )
    screen, classifier = (
        for_fitting(tunable(card.checked_file(base.folder, f"{name}.keras")))
        for name in ("screen", "classifier")
    )
    with tempfile.TemporaryDirectory() as scratch:
        fit_side_by_side(
            screen,
            classifier,
            sampler,
            steps=tuning.steps,
            rate=tuning.rate,
            seed=tuning.seed,
            checkpoints=Path(scratch),
        )
    rng = np.random.default_rng(tuning.seed)
    usual, known = sampler.batch(min(_USUAL_CELLS, tuning.steps * BATCH), rng)
    export(screen, folder)
    export(with_novelty(classifier, usual), folder)
    own_colours = rarity_table(usual[known[:, 0] == 1])
    np.save(folder / COLOURS_FILE, np.minimum(base.colours, own_colours))
    for name in ("finder.keras", "finder.tflite"):
        shutil.copyfile(card.checked_file(base.folder, name), folder / name)
    counts = {name: len(group.crops) for name, group in groups.items()}
    limits = _thresholds(card, folder, groups["cleared/healthy"])
    adapted_card(card, folder, counts, training).model_copy(update={"thresholds": limits}).write(
        folder
    )
    return Model(folder)


def adapted_card(
    card: BaseCard, folder: Path, examples: dict[str, int], training: dict[str, Any]
) -> BaseCard:
    """For the files in `folder`. Nothing has been measured of them."""
    changes = {
        "name": "adapted",
        "sha256": {name: sha256_of(folder / name) for name in card.sha256},
        "sources": card.sources | {"laboratory": "This laboratory's own verdicts."},
        "training": {"from": card.identity, "examples": examples, **training},
        "validation": {},
        "figures": {},
    }
    return card.model_copy(update=changes)


def tunable(file: Path) -> keras.Model:
    """A fitted network, ready to go on learning."""
    network = load_network(file)
    for layer in network.layers:
        if isinstance(layer, keras.layers.BatchNormalization):
            layer.trainable = False  # one laboratory's averages would replace everyone's
    return network


def _thresholds(card: Card, folder: Path, healthy: Examples) -> Thresholds:
    """The usual shares of healthy cells go on and go to review, as this laboratory's look."""
    chosen = np.random.default_rng(0).permutation(len(healthy.crops))[:_USUAL_CELLS]
    crops = centred(healthy.crops[chosen], card.input_size)
    discounts = np.array([card.pale_stain.discount(stain) for stain in healthy.stains[chosen]])
    screened = calibrated(LiteNetwork(folder / "screen.tflite")(crops), card.calibration["screen"])
    outputs = from_four_sides(LiteNetwork(folder / "classifier.tflite"), crops)
    p = parasitized(calibrated(outputs[:, :-1], card.calibration["field"], discounts))
    rare = rarity(crops, np.load(folder / COLOURS_FILE))
    return Thresholds(
        call=CALL,
        review=float(np.clip(np.quantile(p, 1 - REVIEW_BUDGET), _LOWEST_REVIEW, CALL)),
        screen=max(_LOWEST_SCREEN, float(np.quantile(parasitized(screened), 1 - SCREEN_PASSES))),
        novelty=float(np.quantile(outputs[:, -1], 1 - UNFAMILIAR_SHARE)),
        rarity=max(card.thresholds.rarity, float(np.quantile(rare, 1 - UNFAMILIAR_SHARE))),
    )
