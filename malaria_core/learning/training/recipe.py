"""Building a whole model: finder, screen and classifier, calibrated, exported and described."""

import shutil
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import keras
import numpy as np
import pandas as pd

from malaria_core.films.thin.card import Card
from malaria_core.films.thin.colours import COLOURS_FILE
from malaria_core.films.thin.finder import Finder
from malaria_core.films.thin.labels import LABELS
from malaria_core.films.thin.model import NETWORKS
from malaria_core.inference.runtimes import LiteNetwork
from malaria_core.learning.datasets.labelled import (
    SOURCE_TERMS,
    MarkedField,
    marked_fields,
    require_cells_and_fields,
    single_cells,
)
from malaria_core.learning.training.architectures import CAM_LAYER
from malaria_core.learning.training.calibration import PALE_STAIN, choose
from malaria_core.learning.training.cell_data import gather
from malaria_core.learning.training.export import export
from malaria_core.learning.training.fit_classifier import fit_classifiers
from malaria_core.learning.training.fit_finder import fit_finder
from malaria_core.learning.training.sampler import SHARES, Sampler
from malaria_core.system.disk import sha256_of

CELL_PX, FINDER_CELL_PX, INPUT_SIZE = 44, 16, 64
NOT_VALIDATED = (
    "Any clinical use: the model is for research, and supports a person's decision.",
    "Stages of any species but P. vivax; the others were learnt from simulation alone.",
    "The line between trophozoite and gametocyte, which the two staged sources draw differently.",
    "Species, which the model does not name, and Babesia, which it has never seen.",
    "Thick films, and stains other than Giemsa.",
    "Any laboratory but the sources named here.",
)


@dataclass(frozen=True)
class Recipe:
    seed: int = 0
    finder_steps: int = 4000
    classifier_steps: int = 20_000
    without: str | None = None
    """A source of fields that is used neither to fit nor to calibrate."""
    data_share: float = 1.0
    """Below 1, a quick trial on a part of the data."""

    def scaled(self, count: int) -> int:
        return max(2, round(count * self.data_share))


RECIPES = {
    "shipped": Recipe(),
    # These only gauge how the recipe fares in a new laboratory, so they are trained for less long.
    "without-iml": Recipe(finder_steps=1500, classifier_steps=5000, without="iml"),
    "without-bbbc041": Recipe(finder_steps=1500, classifier_steps=5000, without="bbbc041"),
}


def _data(folder: Path, split: str, recipe: Recipe) -> tuple[list[MarkedField], pd.DataFrame]:
    every = round(1 / recipe.data_share)
    fields = [f for f in marked_fields(folder, split) if f.source != recipe.without]
    return fields[::every], single_cells(folder, split)[::every]


def build(folder: Path, recipe: Recipe, output: Path, work: Path) -> Card:
    """Write a model to `output`. A run that was interrupted goes on from what is in `work`."""
    require_cells_and_fields(folder, "train")
    keras.utils.set_random_seed(recipe.seed)
    fields, singles = _data(folder, "train", recipe)
    finder_work = (
        work / f"finder-{recipe.seed}-{recipe.without}-{recipe.data_share}-{recipe.finder_steps}"
    )
    own_work = finder_work / f"classifier-{recipe.classifier_steps}"
    network, finder_losses = fit_finder(
        fields,
        cell_px=FINDER_CELL_PX,
        steps=recipe.finder_steps,
        films=recipe.scaled(250),
        seed=recipe.seed,
        checkpoints=finder_work,
    )
    export(network, own_work)
    finder = Finder(LiteNetwork(own_work / "finder.tflite"), FINDER_CELL_PX)

    groups = gather(
        fields, singles, finder, cell_px=CELL_PX, films=recipe.scaled(250), seed=recipe.seed
    )
    sampler = Sampler(
        groups,
        SHARES,
        cell_px=CELL_PX,
        size=INPUT_SIZE,
        grafts=recipe.scaled(8000),
        seed=recipe.seed,
    )
    fitted = fit_classifiers(
        sampler, steps=recipe.classifier_steps, seed=recipe.seed, checkpoints=own_work
    )
    export(fitted.screen, own_work)
    export(fitted.classifier, own_work)
    np.save(own_work / COLOURS_FILE, fitted.colours)

    training = asdict(recipe) | {
        "examples": {name: len(group.crops) for name, group in groups.items() if name in SHARES},
        "finder_loss": [round(loss, 4) for loss in finder_losses],
        "classifier_loss": [round(loss, 4) for loss in fitted.losses],
    }
    return _publish(folder, recipe, training, own_work, output)


def _publish(
    folder: Path, recipe: Recipe, training: dict[str, Any], work: Path, output: Path
) -> Card:
    finder, screen, classifier = (LiteNetwork(work / f"{name}.tflite") for name in NETWORKS)
    validation = gather(
        *_data(folder, "val", recipe),
        Finder(finder, FINDER_CELL_PX),
        cell_px=CELL_PX,
        films=0,
        seed=0,
    )
    chosen = choose(
        validation,
        screen,
        classifier,
        np.load(work / COLOURS_FILE),
        cell_px=CELL_PX,
        size=INPUT_SIZE,
    )
    files = [work / f"{name}{suffix}" for name in NETWORKS for suffix in (".keras", ".tflite")]
    files.append(work / COLOURS_FILE)
    card = Card(
        name=f"without-{recipe.without}" if recipe.without else "shipped",
        labels=LABELS,
        input_size=INPUT_SIZE,
        cell_px=CELL_PX,
        finder_cell_px=FINDER_CELL_PX,
        interpolation="halve, then bilinear",
        normalisation="density relative to the field's red cell",
        gradcam_layer=CAM_LAYER,
        calibration=chosen.calibration,
        pale_stain=PALE_STAIN,
        thresholds=chosen.thresholds,
        sha256={file.name: sha256_of(file) for file in files},
        sources={name: terms for name, terms in SOURCE_TERMS.items() if name != recipe.without},
        not_validated=NOT_VALIDATED,
        training=training,
        validation=chosen.validation,
        figures={},
    )
    output.mkdir(parents=True, exist_ok=True)
    for file in files:
        shutil.copyfile(file, output / file.name)
    card.write(output)
    return card
