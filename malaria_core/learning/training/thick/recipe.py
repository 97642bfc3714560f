"""Building a whole model for thick films: fitted, calibrated, exported and described."""

import shutil
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from pathlib import Path

import keras
import numpy as np

from malaria_core.films.thick.card import Card, Thresholds
from malaria_core.films.thick.labels import LABELS
from malaria_core.films.thick.model import NETWORKS, Model
from malaria_core.inference.cards import Calibration
from malaria_core.inference.runtimes import LITERT
from malaria_core.learning.datasets import labelled, thick
from malaria_core.learning.simulation.film import Scene, simulate
from malaria_core.learning.simulation.thick_film import random_thick_film
from malaria_core.learning.training import architectures
from malaria_core.learning.training.export import export
from malaria_core.learning.training.thick import examples
from malaria_core.learning.training.thick.calibration import calibrate
from malaria_core.learning.training.thick.fit_classifier import SHARES, fit_classifier
from malaria_core.learning.training.thick.fit_recogniser import Overview, fit_recogniser, overview
from malaria_core.learning.training.thick.sampler import Sampler
from malaria_core.system.disk import sha256_of
from malaria_core.system.progress import track

INPUT_SIZE = 64
NOT_VALIDATED = (
    "Any clinical use: the model is for research, and supports a person's decision.",
    "Specificity: the data hold no thick film of a patient without parasites.",
    "Any laboratory but the sources named here, and stains other than Giemsa.",
    "Stages and species, which the model does not name.",
)


@dataclass(frozen=True)
class Recipe:
    """How long each network is trained, and on which data."""

    seed: int = 0
    recogniser_steps: int = 3000
    classifier_steps: int = 7000
    without: str | None = None
    """A source of fields that is used neither to fit nor to calibrate."""
    data_share: float = 1.0
    """Below 1, a quick trial on a part of the data."""

    def scaled(self, count: int) -> int:
        """A number of simulated films or objects, cut down with the data."""
        return max(2, round(count * self.data_share))

    @property
    def every(self) -> int:
        """One in so many real pictures is used."""
        return round(1 / self.data_share)


RECIPES = {
    "thick": Recipe(),
    # These only gauge how the recipe fares in a new laboratory, so they get half the steps.
    **{
        f"without-{source}": Recipe(recogniser_steps=1500, classifier_steps=3500, without=source)
        for source in thick.MARKED_SOURCES
    },
}


def _fields(folder: Path, split: str, recipe: Recipe) -> list[thick.ThickField]:
    fields = [one for one in thick.thick_fields(folder, split) if one.source != recipe.without]
    return fields[:: recipe.every]


def build(folder: Path, recipe: Recipe, output: Path, work: Path) -> Card:
    """Train a thick film's model from random weights.

    Parameters
    ----------
    folder : Path
        The labelled data, laid out as data/README.md describes. Thin films are needed too.
    recipe : Recipe
    output : Path
        Where the networks and their card are written.
    work : Path
        Checkpoints. A run that was interrupted goes on from them.
    """
    keras.utils.set_random_seed(recipe.seed)
    work = work / f"thick-{recipe.seed}-{recipe.without}-{recipe.data_share}"
    fields = _fields(folder, "train", recipe)
    scaled = examples.with_scales(fields)
    recogniser, recogniser_losses = fit_recogniser(
        _overviews(folder, recipe, fields, scaled),
        steps=recipe.recogniser_steps,
        seed=recipe.seed,
        checkpoints=work / f"recogniser-{recipe.recogniser_steps}",
    )
    sampler = Sampler(_examples(folder, recipe, scaled), SHARES, INPUT_SIZE)
    classifier = architectures.thick_classifier(INPUT_SIZE)
    losses = fit_classifier(
        classifier,
        sampler,
        steps=recipe.classifier_steps,
        rate=3e-3,
        seed=recipe.seed,
        checkpoints=work / f"classifier-{recipe.classifier_steps}",
    )
    for network in (recogniser, classifier):
        export(network, work / "model")
    training = asdict(recipe) | {
        "examples": {name: len(group) for name, group in sampler.groups.items()},
        "recogniser_loss": [round(loss, 4) for loss in recogniser_losses],
        "classifier_loss": [round(loss, 4) for loss in losses],
    }
    _first_card(recipe, training, work / "model").write(work / "model")
    marked = [one for one in _fields(folder, "val", recipe) if one.source in thick.MARKED_SOURCES]
    card = calibrate(Model(work / "model", LITERT), marked)
    shutil.copytree(work / "model", output, dirs_exist_ok=True)
    card.write(output)
    return card


def _first_card(recipe: Recipe, training: dict[str, object], networks: Path) -> Card:
    """Before calibration."""
    files = [networks / f"{name}{suffix}" for name in NETWORKS for suffix in (".keras", ".tflite")]
    terms = thick.SOURCE_TERMS | {
        "thin films": "The recogniser saw the thin sources of the thin film's model, under their "
        "terms. BBBC041 is for non-commercial use only.",
        labelled.TEACHING_SOURCE: "CDC DPDx image gallery; mostly public domain, with attribution.",
    }
    return Card(
        name=f"thick-without-{recipe.without}" if recipe.without else "thick",
        labels=LABELS,
        input_size=INPUT_SIZE,
        nucleus_px=examples.NUCLEUS_PX,
        gradcam_layer=architectures.CAM_LAYER,
        calibration=Calibration(temperature=1, parasite_offset=0),
        thresholds=Thresholds(call=0.5, review=0.02),
        sha256={file.name: sha256_of(file) for file in files},
        sources={name: text for name, text in terms.items() if name != recipe.without},
        not_validated=NOT_VALIDATED,
        training=training,
        validation={},
        figures={},
    )


def _examples(folder: Path, recipe: Recipe, scaled: list[examples.Scaled]) -> examples.Groups:
    simulated = examples.simulated_fields(recipe.scaled(100), recipe.seed)
    groups = examples.field_examples(track([*scaled, *simulated], "Finding spots"))
    patches = thick.patches(folder, "train")
    for label, kind in (("parasite", "parasite"), ("look-alike", "other")):
        paths = patches[label][:: recipe.every]
        groups[f"patches/{kind}"] = [examples.lifted(path, kind) for path in paths]
    return groups | examples.drawn_examples(recipe.scaled(3000), recipe.seed)


def _overviews(
    folder: Path, recipe: Recipe, fields: list[thick.ThickField], scaled: list[examples.Scaled]
) -> Iterator[Overview]:
    nuclei = {one.field.path: one.nucleus for one in scaled}
    for field in track(fields, "Reading thick films"):
        nucleus = nuclei.get(field.path, np.nan)
        yield from overview(field.path.read_bytes(), field.source, thick=True, nucleus=nucleus)
    for path in thick.teaching_pictures(folder, "train"):
        yield from overview(path.read_bytes(), labelled.TEACHING_SOURCE, thick=True)
    for thin in track(
        labelled.marked_fields(folder, "train")[:: recipe.every], "Reading thin films"
    ):
        yield from overview(thin.path.read_bytes(), thin.source, thick=False)
    rng = np.random.default_rng(recipe.seed)
    for index in track(range(recipe.scaled(120)), "Simulating films"):
        seed = recipe.seed * 100_000 + 30_000 + index
        nucleus = 24 if index % 2 else 50
        film = random_thick_film(seed, nucleus, across=(5, 12) if nucleus > 24 else (12, 32))
        yield from overview(film.jpeg(), "simulated", thick=True, nucleus=nucleus)
        scene = Scene(
            width=480,
            height=384,
            diameter=rng.uniform(16, 50),
            coverage=rng.uniform(0.05, 1),  # from the film's tail to where the cells pile up
            overlap=rng.uniform(0.05, 0.6),
            objects={"leukocyte": int(rng.integers(4)), "ring": 2, "other": int(rng.integers(20))},
        )
        yield from overview(simulate(scene, seed).jpeg(), "simulated", thick=False)
