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
    TEACHING_SOURCE,
    UNTESTED_SOURCE,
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
from malaria_core.learning.training.stages import FIRST_STAGE, LATER_STAGES, Stage
from malaria_core.system.disk import sha256_of

CELL_PX = 44
FINDER_CELL_PX = 16
INPUT_SIZE = 64
NOT_VALIDATED = (
    "Any clinical use: the model is for research, and supports a person's decision.",
    "Stages of any species but P. vivax; others were learnt from model-labelled or drawn cells.",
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
    later_stages: int = len(LATER_STAGES)
    """How many of the later stages follow it."""
    without: str | None = None
    """A source of fields that is used neither to fit nor to calibrate."""
    data_share: float = 1.0
    """Below 1, a quick trial on a part of the data."""

    def steps(self, stage: Stage) -> int:
        """The steps of one stage."""
        return max(1, round(stage.length * self.classifier_steps))

    def scaled(self, count: int) -> int:
        """A number of films or grafts, cut down with the data."""
        return max(2, round(count * self.data_share))


RECIPES = {
    "shipped": Recipe(),
    "without-iml": Recipe(without="iml"),
    "without-bbbc041": Recipe(without="bbbc041"),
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
        _sampler(groups, FIRST_STAGE, recipe, recipe.seed),
        steps=recipe.steps(FIRST_STAGE),
        rate=FIRST_STAGE.rate,
        seed=recipe.seed,
        checkpoints=own_work,
    )
    training = asdict(recipe) | {"finder_loss": [round(loss, 4) for loss in finder_losses]}
    training = _keep(fitted, groups, FIRST_STAGE, training, own_work)
    training, networks = _later_stages(groups, recipe, training, own_work, own_work)
    return _publish(folder, recipe, training, networks, output)


def build_from(first_stage: Path, folder: Path, recipe: Recipe, output: Path, work: Path) -> Card:
    """As `build`, but only the later stages, from a model that has had the first."""
    require_cells_and_fields(folder, "train")
    keras.utils.set_random_seed(recipe.seed)
    first = Card.read(first_stage)
    own_work = work / f"{first.weights_identity}-{recipe.seed}-{recipe.classifier_steps}"
    groups = _training_examples(folder, recipe, first_stage)
    training = first.training | {"later_stages": recipe.later_stages, "from": first.identity}
    training, networks = _later_stages(groups, recipe, training, first_stage, own_work)
    return _publish(folder, recipe, training, networks, output)


def _later_stages(
    groups: dict[str, Examples],
    recipe: Recipe,
    training: dict[str, Any],
    networks: Path,
    work: Path,
) -> tuple[dict[str, Any], Path]:
    """Returns the record of training, and the folder of the last stage's networks."""
    for index, stage in enumerate(LATER_STAGES[: recipe.later_stages]):
        own_work = work / f"stage-{index + 2}"
        fitted = fit_further(
            networks,
            _sampler(groups, stage, recipe, recipe.seed + index),
            steps=recipe.steps(stage),
            rate=stage.rate,
            seed=recipe.seed + index + 1,
            checkpoints=own_work,
        )
        for name in ("finder.keras", "finder.tflite"):
            shutil.copyfile(networks / name, own_work / name)
        training = _keep(fitted, groups, stage, training, own_work)
        networks = own_work
    return training, networks


def _training_examples(folder: Path, recipe: Recipe, networks: Path) -> dict[str, Examples]:
    finder = Finder(LiteNetwork(networks / "finder.tflite"), FINDER_CELL_PX)
    fields, singles = _data(folder, "train", recipe)
    return gather(
        fields, singles, finder, cell_px=CELL_PX, films=recipe.scaled(250), seed=recipe.seed
    )


def _sampler(groups: dict[str, Examples], stage: Stage, recipe: Recipe, seed: int) -> Sampler:
    return Sampler(
        groups,
        stage.shares,
        cell_px=CELL_PX,
        size=INPUT_SIZE,
        grafts=recipe.scaled(stage.grafts),
        seed=seed,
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
    fields, singles = _data(folder, "val", recipe)
    validation = gather(
        # Its dirt is what should count as unfamiliar, so it must not set the thresholds.
        [field for field in fields if field.source != UNTESTED_SOURCE],
        singles,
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
