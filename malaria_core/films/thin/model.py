"""A model ready to run: finder, screen and classifier under one card."""

import copy
from collections.abc import Sequence
from functools import cache
from pathlib import Path

import numpy as np

from malaria_core.films.thin.card import Card
from malaria_core.films.thin.colours import COLOURS_FILE, rarity
from malaria_core.films.thin.finder import Finder
from malaria_core.films.thin.triage import calibrated, cleared, doubted, triage
from malaria_core.inference.cards import Calibration
from malaria_core.inference.runtimes import Runtime, best_runtime
from malaria_core.inference.views import from_four_sides
from malaria_core.records import Prediction
from malaria_core.system.paths import SHIPPED_MODEL

NETWORKS = ("finder", "screen", "classifier")


class Model:
    """The thin film's networks, loaded from a folder and checked against its card.

    The screen gives the logits of LABELS; the classifier those, and then a novelty distance.

    Parameters
    ----------
    folder : Path
        As `malaria train` writes it.
    runtime : Runtime, optional
        What runs the networks. By default, the best one for this machine.

    Examples
    --------
    >>> Model(SHIPPED_MODEL).card.name
    'shipped'
    """

    def __init__(self, folder: Path, runtime: Runtime | None = None) -> None:
        self.folder = folder
        self.card = Card.read(folder)
        self.runtime = runtime or best_runtime()
        finder, self.screen, self.classifier = (
            self.runtime.load(self.card.checked_file(folder, name + self.runtime.suffix))
            for name in NETWORKS
        )
        self.colours = np.load(self.card.checked_file(folder, COLOURS_FILE))
        self.finder = Finder(finder, self.card.finder_cell_px)

    def with_thresholds(self, *, call: float | None, review: float | None) -> "Model":
        """The same networks under a laboratory's own thresholds, and so with another identity."""
        own = self.card.thresholds
        call = call or own.call
        chosen = own.model_copy(update={"call": call, "review": min(review or own.review, call)})
        model = copy.copy(self)
        model.card = self.card.model_copy(update={"thresholds": chosen})
        return model

    def classify(self, crops: np.ndarray, stain: Sequence[float]) -> list[Prediction]:
        """Label the cells of a field. Only those that the screen doubts reach the classifier.

        Parameters
        ----------
        crops : ndarray of uint8, shape (cells, card.input_size, card.input_size, 4)
            Encoded relative density, and the cell's mask.
        stain : sequence of 3 floats
            The optical density of the field's typical red cell.

        Returns
        -------
        list of Prediction
            One for each crop, in order.
        """
        limits = self.card.thresholds
        rare = rarity(crops, self.colours)
        probabilities = calibrated(self.screen(crops), self.card.calibration["screen"])
        predictions = cleared(probabilities, limits)
        passed = np.flatnonzero(doubted(probabilities, limits.screen) | (rare > limits.rarity))
        if passed.size:
            discount = self.card.pale_stain.discount(max(stain))
            closer = self._look_closely(
                crops[passed], rare[passed], self.card.calibration["field"], discount
            )
            for index, prediction in zip(passed, closer, strict=True):
                predictions[index] = prediction
        return predictions

    def classify_singles(self, crops: np.ndarray) -> list[Prediction]:
        """For cells that someone picked out, of which far more are infected than in a field."""
        return self._look_closely(
            crops, rarity(crops, self.colours), self.card.calibration["cutout"], 0
        )

    def _look_closely(
        self, crops: np.ndarray, rare: np.ndarray, calibration: Calibration, discount: float
    ) -> list[Prediction]:
        outputs = from_four_sides(self.classifier, crops)
        probabilities = calibrated(outputs[:, :-1], calibration, discount)
        return triage(probabilities, outputs[:, -1], rare, self.card.thresholds)


@cache
def shipped_model() -> Model:
    """The model that comes with the program, loaded once."""
    return Model(SHIPPED_MODEL)
