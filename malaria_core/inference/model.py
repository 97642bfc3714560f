"""A model ready to run: finder, screen and classifier under one card."""

import copy
from functools import cache
from pathlib import Path

import numpy as np

from malaria_core.inference.card import read_card
from malaria_core.inference.finder import Finder
from malaria_core.inference.runtimes import Network, Runtime, best_runtime
from malaria_core.inference.triage import calibrated, cleared, doubted, triage
from malaria_core.paths import SHIPPED_MODEL
from malaria_core.records import Prediction

NETWORKS = ("finder", "screen", "classifier")


def from_four_sides(network: Network, crops: np.ndarray) -> np.ndarray:
    """The mean output over four views, so that a verdict depends less on how the slide lay."""
    mirrored = crops.transpose(0, 2, 1, 3)
    views = [crops, crops[:, ::-1, ::-1], mirrored[:, ::-1], mirrored[:, :, ::-1]]
    return network(np.concatenate(views)).reshape(len(views), len(crops), -1).mean(axis=0)


class Model:
    """The screen and the classifier each give the logits of LABELS, then a novelty distance."""

    def __init__(self, folder: Path, runtime: Runtime | None = None) -> None:
        self.folder = folder
        self.card = read_card(folder)
        self.runtime = runtime or best_runtime()
        finder, self.screen, self.classifier = (
            self.runtime.load(self.card.checked_file(folder, name + self.runtime.suffix))
            for name in NETWORKS
        )
        self.finder = Finder(finder, self.card.finder_cell_px)

    def with_thresholds(self, *, call: float | None, review: float | None) -> "Model":
        """The same networks under a laboratory's own thresholds, and so with another identity."""
        own = self.card.thresholds
        call = call or own.call
        chosen = own.model_copy(update={"call": call, "review": min(review or own.review, call)})
        model = copy.copy(self)
        model.card = self.card.model_copy(update={"thresholds": chosen})
        return model

    def classify(self, crops: np.ndarray) -> list[Prediction]:
        """For the cells of a field. Only those that the screen doubts reach the classifier."""
        limits, screened = self.card.thresholds, self.screen(crops)
        probabilities = calibrated(screened[:, :-1], self.card.calibration["screen"])
        predictions = cleared(probabilities, limits)
        passed = doubted(
            probabilities, screened[:, -1], limits.screen_parasite, limits.screen_novelty
        )
        if passed.any():
            outputs = from_four_sides(self.classifier, crops[passed])
            closer = calibrated(outputs[:, :-1], self.card.calibration["field"])
            for index, said in zip(
                np.flatnonzero(passed), triage(closer, outputs[:, -1], limits), strict=True
            ):
                predictions[index] = said
        return predictions

    def classify_singles(self, crops: np.ndarray) -> list[Prediction]:
        """For cells that someone picked out, of which far more are infected than in a field."""
        outputs = from_four_sides(self.classifier, crops)
        probabilities = calibrated(outputs[:, :-1], self.card.calibration["cutout"])
        return triage(probabilities, outputs[:, -1], self.card.thresholds)


@cache
def shipped_model() -> Model:
    return Model(SHIPPED_MODEL)
