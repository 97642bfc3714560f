"""Building a whole model: finder, screen and classifier, calibrated, exported and described."""

import shutil
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import keras
import numpy as np
import pandas as pd

from malaria_core.films.thin.card import Card, read_card
from malaria_core.films.thin.colours import COLOURS_FILE
from malaria_core.films.thin.finder import Finder
from malaria_core.films.thin.labels import LABELS
from malaria_core.films.thin.model import NETWORKS
from malaria_core.inference.runtimes import LiteNetwork
from malaria_core.learning.datasets.labelled import (
    SOURCE_TERMS,
    TEACHING_SOURCE,
    MarkedField,
    marked_fields,
    require_cells_and_fields,
    single_cells,
)
from malaria_core.learning.training.architectures import CAM_LAYER
from malaria_core.learning.training.calibration import PALE_STAIN, choose
from malaria_core.learning.training.cell_data import Examples, gather
from malaria_core.learning.training.export import export
from malaria_core.learning.training.finder.fit import fit_finder
from malaria_core.learning.training.fit_classifier import Fitted, fit_classifiers, fit_further
from malaria_core.learning.training.sampler import Sampler
from malaria_core.learning.training.stages import FIRST_STAGE, SECOND_STAGE, Stage
from malaria_core.system.disk import sha256_of

CELL_PX = 44
FINDER_CELL_PX = 16
INPUT_SIZE = 64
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
    """How long each part is trained, and on which data."""

    seed: int = 0
    finder_steps: int = 4000
    classifier_steps: int = 20_000
    """Of the first stage, which starts from random weights."""
    second_stage: float = 0.4
    """Its length beside the first. It adds P. falciparum in fields, and more kinds of graft."""
    without: str | None = None
    """A source of fields that is used neither to fit nor to calibrate."""
    data_share: float = 1.0
    """Below 1, a quick trial on a part of the data."""

    @property
    def second_steps(self) -> int:
        """The steps of the second stage."""
        return round(self.second_stage * self.classifier_steps)

    def scaled(self, count: int) -> int:
        """A number of films or grafts, cut down with the data."""
        return max(2, round(count * self.data_share))


RECIPES = {
    "shipped": Recipe(),
    # These only gauge how the recipe fares in a new laboratory, so they are trained for less long.
    "without-iml": Recipe(finder_steps=1500, classifier_steps=5000, second_stage=0, without="iml"),
    "without-bbbc041": Recipe(
        finder_steps=1500, classifier_steps=5000, second_stage=0, without="bbbc041"
    ),
}


def _data(folder: Path, split: str, recipe: Recipe) -> tuple[list[MarkedField], pd.DataFrame]:
    every = round(1 / recipe.data_share)
    fields = [f for f in marked_fields(folder, split) if f.source != recipe.without]
    return fields[::every], single_cells(folder, split)[::every]


def build(folder: Path, recipe: Recipe, output: Path, work: Path) -> Card:
    """Train a whole model from random weights.

    Parameters
    ----------
    folder : Path
        The labelled data, laid out as data/README.md describes.
    recipe : Recipe
    output : Path
        Where the networks and their card are written.
    work : Path
        Checkpoints. A run that was interrupted goes on from them.

    Examples
    --------
    >>> build(labelled_data(), Recipe(), Path("runs/models"), Path("runs/work"))  # doctest: +SKIP
    """
    require_cells_and_fields(folder, "train")
    keras.utils.set_random_seed(recipe.seed)
    finder_work = (
        work / f"finder-{recipe.seed}-{recipe.without}-{recipe.data_share}-{recipe.finder_steps}"
    )
    own_work = finder_work / f"classifier-{recipe.classifier_steps}"
    network, finder_losses = fit_finder(
        _data(folder, "train", recipe)[0],
        cell_px=FINDER_CELL_PX,
        steps=recipe.finder_steps,
        films=recipe.scaled(250),
        seed=recipe.seed,
        checkpoints=finder_work,
    )
    export(network, own_work)
    groups = _training_examples(folder, recipe, own_work)
    fitted = fit_classifiers(
        _sampler(groups, FIRST_STAGE, recipe),
        steps=recipe.classifier_steps,
        seed=recipe.seed,
        checkpoints=own_work,
    )
    training = asdict(recipe) | {"finder_loss": [round(loss, 4) for loss in finder_losses]}
    training = _keep(fitted, groups, FIRST_STAGE, training, own_work)
    if recipe.second_steps:
        second_work = own_work / f"second-{recipe.second_steps}"
        training = _second_stage(groups, recipe, training, own_work, second_work)
        own_work = second_work
    return _publish(folder, recipe, training, own_work, output)


def build_from(first_stage: Path, folder: Path, recipe: Recipe, output: Path, work: Path) -> Card:
    """As `build`, but only the second stage, from a model that has had the first."""
    require_cells_and_fields(folder, "train")
    keras.utils.set_random_seed(recipe.seed)
    first = read_card(first_stage)
    own_work = work / first.weights_identity / f"second-{recipe.seed}-{recipe.second_steps}"
    groups = _training_examples(folder, recipe, first_stage)
    training = first.training | {"second_stage": recipe.second_stage, "from": first.identity}
    training = _second_stage(groups, recipe, training, first_stage, own_work)
    return _publish(folder, recipe, training, own_work, output)


def _second_stage(
    groups: dict[str, Examples], recipe: Recipe, training: dict[str, Any], start: Path, work: Path
) -> dict[str, Any]:
    fitted = fit_further(
        start,
        _sampler(groups, SECOND_STAGE, recipe),
        steps=recipe.second_steps,
        seed=recipe.seed + 1,
        checkpoints=work,
    )
    for name in ("finder.keras", "finder.tflite"):
        shutil.copyfile(start / name, work / name)
    return _keep(fitted, groups, SECOND_STAGE, training, work)


def _training_examples(folder: Path, recipe: Recipe, networks: Path) -> dict[str, Examples]:
    finder = Finder(LiteNetwork(networks / "finder.tflite"), FINDER_CELL_PX)
    fields, singles = _data(folder, "train", recipe)
    return gather(
        fields, singles, finder, cell_px=CELL_PX, films=recipe.scaled(250), seed=recipe.seed
    )


def _sampler(groups: dict[str, Examples], stage: Stage, recipe: Recipe) -> Sampler:
    return Sampler(
        groups,
        stage.shares,
        cell_px=CELL_PX,
        size=INPUT_SIZE,
        grafts=recipe.scaled(stage.grafts),
        seed=recipe.seed,
        overlaps=stage.overlaps,
        emphasis=stage.emphasis,
    )


def _keep(
    fitted: Fitted,
    groups: dict[str, Examples],
    stage: Stage,
    training: dict[str, Any],
    work: Path,
) -> dict[str, Any]:
    """Write a stage's networks, and return the record of training with that stage added."""
    export(fitted.screen, work)
    export(fitted.classifier, work)
    np.save(work / COLOURS_FILE, fitted.colours)
    losses = [round(loss, 4) for loss in fitted.losses]
    return training | {
        "examples": {
            name: len(group.crops) for name, group in groups.items() if name in stage.shares
        },
        "classifier_loss": [*training.get("classifier_loss", ()), *losses],
    }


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
    sources = {TEACHING_SOURCE, *(group.partition("/")[0] for group in training["examples"])}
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
        sources={name: terms for name, terms in SOURCE_TERMS.items() if name in sources},
        not_validated=NOT_VALIDATED,
        training=training,
        validation=asdict(chosen.validation),
        figures={},
    )
    output.mkdir(parents=True, exist_ok=True)
    for file in files:
        shutil.copyfile(file, output / file.name)
    card.write(output)
    return card
