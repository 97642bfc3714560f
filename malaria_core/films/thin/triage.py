"""From a network's outputs to a label, and to the reason why a person should look."""

import numpy as np

from malaria_core.films.thin.card import Thresholds
from malaria_core.films.thin.labels import LABELS, STAGE_COLUMNS, STAGES
from malaria_core.inference.cards import Calibration
from malaria_core.records import Flag, Prediction

IS_STAGE = np.isin(LABELS, STAGES)


def calibrated(
    logits: np.ndarray, calibration: Calibration, discount: float | np.ndarray = 0
) -> np.ndarray:
    """Probabilities of LABELS, shape (cells, labels). `discount` is one number, or one a cell."""
    return calibration.probabilities(logits, IS_STAGE, discount)


def parasitized(probabilities: np.ndarray) -> np.ndarray:
    """Each row's sum over the stages, from shape (cells, labels)."""
    return probabilities[:, STAGE_COLUMNS].sum(axis=1)


def doubted(probabilities: np.ndarray, limit: float) -> np.ndarray:
    """Which cells the screen passes on: all but the plainly healthy red cells."""
    return (parasitized(probabilities) >= limit) | (probabilities[:, 0] < 0.5)


def cleared(probabilities: np.ndarray, thresholds: Thresholds) -> list[Prediction]:
    """For cells that the screen cleared. Their p_parasitized is kept below any flagged cell's."""
    scaled = probabilities * np.where(IS_STAGE, min(1, thresholds.review / thresholds.screen), 1)
    scaled[:, 0] += 1 - scaled.sum(axis=1)
    rows = scaled.round(6).tolist()
    return [
        Prediction("uninfected", dict(zip(LABELS, row, strict=True)), None, STAGES) for row in rows
    ]


def triage(
    probabilities: np.ndarray, novelty: np.ndarray, rarity: np.ndarray, thresholds: Thresholds
) -> list[Prediction]:
    """Each cell's label and flag, from the classifier's calibrated probabilities."""
    probabilities = probabilities.round(6)
    p = parasitized(probabilities)
    called = p >= thresholds.call
    choices = np.where(called[:, None] == IS_STAGE, probabilities, -1).argmax(axis=1)
    unfamiliar = (novelty > thresholds.novelty) | ((rarity > thresholds.rarity) & (choices == 0))
    reasons = np.select([called, unfamiliar, p >= thresholds.review], [1, 2, 3])
    flags = (None, Flag.PARASITE, Flag.UNFAMILIAR, Flag.UNSURE)
    return [
        Prediction(LABELS[choice], dict(zip(LABELS, row, strict=True)), flags[reason], STAGES)
        for choice, row, reason in zip(
            choices.tolist(), probabilities.tolist(), reasons.tolist(), strict=True
        )
    ]
