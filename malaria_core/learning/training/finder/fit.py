"""Fitting the network that gives the watershed its foreground and markers."""

from pathlib import Path

import keras
import numpy as np
from keras import ops

from malaria_core.learning.datasets.labelled import MarkedField
from malaria_core.learning.training import architectures
from malaria_core.learning.training.finder.examples import (
    MaskedField,
    masks_from_marks,
    masks_from_simulation,
    patch,
)
from malaria_core.learning.training.fitting import fit, optimiser
from malaria_core.system.progress import track

SHARES = {"iml": 0.23, "bbbc041": 0.23, "nlm": 0.07, "txl": 0.12, "chula": 0.1, "simulated": 0.25}
BATCH = 16


def fit_finder(
    fields: list[MarkedField],
    *,
    cell_px: float,
    steps: int,
    films: int,
    seed: int,
    checkpoints: Path,
) -> tuple[keras.Model, list[float]]:
    """Fit a new finder on marked and simulated films. Returns it, and each round's loss."""
    masked: dict[str, list[MaskedField]] = {"simulated": []}
    for field in track(fields, "Growing masks from marks"):
        if (field.labels == "uninfected").sum() >= 3:
            masked.setdefault(field.source, []).append(masks_from_marks(field))
    for index in track(range(films), "Simulating films"):
        masked["simulated"].append(masks_from_simulation(seed * 100_000 + 10_000 + index))
    groups = list(masked.values())
    shares = np.array([SHARES[source] for source in masked])

    def batch(rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        chosen = [
            groups[index] for index in rng.choice(len(groups), BATCH, p=shares / shares.sum())
        ]
        patches = [patch(group[rng.integers(len(group))], cell_px, rng) for group in chosen]
        pixels, targets = zip(*patches, strict=True)
        return np.array(pixels, np.float32), np.array(targets)

    model = architectures.finder()
    model.compile(optimiser(steps, 5e-3), _loss, jit_compile=False)
    return model, fit(model, batch, steps=steps, seed=seed, checkpoints=checkpoints)


def _loss(targets: keras.KerasTensor, outputs: keras.KerasTensor) -> keras.KerasTensor:
    foreground = targets[..., 0]
    marked = targets[..., 3]
    log_size = targets[..., 4]
    errors = ops.binary_crossentropy(targets[..., :3], outputs[..., :3], from_logits=True)
    separation = errors[..., 0] + marked * (errors[..., 1] + 4 * errors[..., 2])
    # Far from its working scale the finder has only to say how far.
    near_scale = ops.where(ops.abs(log_size) < 0.4, 1.0, 0.15)
    return near_scale * separation + 0.6 * foreground * ops.abs(outputs[..., 3] - log_size)
