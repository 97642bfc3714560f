"""The thick film's model, ready to run: the recogniser and the classifier under one card."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from malaria_core.films.thick.card import Card
from malaria_core.films.thick.labels import LABELS, LEUKOCYTE, OTHER, PARASITE
from malaria_core.inference.runtimes import Runtime, best_runtime
from malaria_core.inference.views import with_other_sides
from malaria_core.records import Flag, Prediction
from malaria_core.system.paths import SHIPPED_THICK_MODEL

NETWORKS = ("recogniser", "classifier")
USUAL_RADIUS = 0.18
"""Of a parasite, in nuclei."""
IS_PARASITE = np.arange(len(LABELS)) == PARASITE
_PLAINLY_NOTHING = 4.0
"""Where "other" leads by this many logits, a spot is looked at from one side only."""


@dataclass(frozen=True)
class Judged:
    """What the classifier says of some spots."""

    logits: np.ndarray
    probabilities: np.ndarray
    """Like the logits, of shape (spots, labels)."""
    radii: np.ndarray
    """In nuclei, of each spot if it is a parasite."""


class Model:
    """The thick film's networks, loaded from a folder and checked against its card.

    Examples
    --------
    >>> Model(SHIPPED_THICK_MODEL).card.name
    'thick'
    """

    def __init__(self, folder: Path, runtime: Runtime | None = None) -> None:
        self.folder = folder
        self.card = Card.read(folder)
        self.runtime = runtime or best_runtime()
        self.recogniser, self.classifier = (
            self.runtime.load(self.card.checked_file(folder, name + self.runtime.suffix))
            for name in NETWORKS
        )

    def judge(self, crops: np.ndarray) -> Judged:
        """For crops as `spots.cut_spots` gives them, which may be none."""
        outputs = self.classifier(crops) if len(crops) else np.empty((0, len(LABELS) + 1))
        lead = outputs[:, OTHER] - outputs[:, [PARASITE, LEUKOCYTE]].max(axis=1)
        if (closer := np.flatnonzero(lead < _PLAINLY_NOTHING)).size:
            outputs[closer] = with_other_sides(self.classifier, crops[closer], outputs[closer])
        logits = outputs[:, :-1]
        probabilities = self.card.calibration.probabilities(logits, IS_PARASITE).round(6)
        return Judged(logits, probabilities, USUAL_RADIUS * np.exp(outputs[:, -1].clip(-1, 1.6)))

    def classify(self, crops: np.ndarray, stain: Sequence[float]) -> list[Prediction]:
        """As the thin film's model does. The stain plays no part."""
        return list(map(self.prediction, self.judge(crops).probabilities))

    def prediction(self, probabilities: np.ndarray) -> Prediction:
        """One spot's label, and the reason why a person should look."""
        limits = self.card.thresholds
        by_label = dict(zip(LABELS, probabilities.tolist(), strict=True))
        if by_label["parasite"] >= limits.call:
            return Prediction("parasite", by_label, Flag.PARASITE, ("parasite",))
        label = "leukocyte" if by_label["leukocyte"] > by_label["other"] else "other"
        flag = Flag.UNSURE if by_label["parasite"] >= limits.review else None
        return Prediction(label, by_label, flag, ("parasite",))


@cache
def shipped_model() -> Model:
    """The one that comes with the program, loaded once."""
    return Model(SHIPPED_THICK_MODEL)
