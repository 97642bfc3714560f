"""Fitting the network that tells parasites and white cells from the other spots."""

from pathlib import Path

import keras
import numpy as np
from keras import ops
from scipy.special import softmax

from malaria_core.films.thick.labels import LABELS
from malaria_core.learning.training.fit_classifier import BATCH, partial_label_loss
from malaria_core.learning.training.fitting import at_intervals, fit, optimiser
from malaria_core.learning.training.thick.sampler import Sampler

SHARES = {
    "rwanda/parasite": 8, "rwanda/other": 20, "rwanda/leukocyte": 3, "rwanda/impostor": 1.2,
    "rwanda/part of a parasite": 1.2, "rwanda/no parasite": 1,
    "lacuna/parasite": 7.5, "lacuna/other": 11, "lacuna/leukocyte": 1.2, "lacuna/impostor": 0.6,
    "lacuna/no parasite": 0.6,
    "simulated/parasite": 3, "simulated/other": 4, "simulated/leukocyte": 1,
    "simulated/impostor": 0.4, "simulated/part of a parasite": 0.4, "simulated/no parasite": 0.3,
    "tanzania/parasite": 1.5, "tanzania/other": 2.5, "tanzania/leukocyte": 0.5,
    "patches/parasite": 4, "patches/other": 1.5,
    "drawn/parasite": 2, "drawn/other": 2,
}  # fmt: skip
_MINING_ROUNDS = 3


def fit_classifier(
    network: keras.Model, sampler: Sampler, *, steps: int, rate: float, seed: int, checkpoints: Path
) -> list[float]:
    """Fit a network in place, mining hard examples on the way. Returns each round's loss."""
    network.compile(optimiser(steps, rate), _loss, jit_compile=False)

    def probabilities(crops: np.ndarray) -> np.ndarray:
        return softmax(network.predict_on_batch(crops.astype(np.float32))[:, : len(LABELS)], axis=1)

    return fit(
        network,
        lambda rng: sampler.batch(BATCH, rng),
        steps=steps,
        seed=seed,
        checkpoints=checkpoints,
        before_round=at_intervals(lambda: sampler.mine(probabilities), _MINING_ROUNDS, steps),
    )


def _loss(targets: keras.KerasTensor, outputs: keras.KerasTensor) -> keras.KerasTensor:
    labels = len(LABELS)
    size_error = targets[:, labels + 1] * ops.abs(outputs[:, labels] - targets[:, labels])
    return partial_label_loss(targets[:, :labels], outputs[:, :labels]) + 0.4 * size_error
