"""The papers' way of fitting: shuffled epochs, a schedule, early stopping, and the best epoch."""

import sys
from pathlib import Path
from typing import NamedTuple

import keras
import numpy as np

from malaria_core.learning.training.fitting import ResumableRun
from malaria_core.papers.cells import augmented
from malaria_core.papers.registry import History, Settings

PLATEAU_EPOCHS = 3
PLATEAU_FACTOR = 0.1


class Labelled(NamedTuple):
    """A network's inputs, and the index of each one's class."""

    inputs: np.ndarray
    labels: np.ndarray


def fit_epochs(
    network: keras.Model, train: Labelled, val: Labelled, settings: Settings, folder: Path
) -> History:
    """Goes on from the checkpoints in `folder`, and leaves the network at its best epoch."""
    epoch_steps = max(1, len(train.labels) // settings.batch)
    steps = settings.epochs * epoch_steps
    loss = keras.losses.SparseCategoricalCrossentropy(from_logits=True)
    network.compile(_optimiser(settings, steps), loss, metrics=["accuracy"])
    run = ResumableRun(network, folder, steps=steps, round_steps=epoch_steps)
    for done in range(len(run.history), settings.epochs):
        epochs_without_gain = done - run.best_round
        if epochs_without_gain == settings.patience:
            break
        if settings.schedule == "plateau" and epochs_without_gain == PLATEAU_EPOCHS:
            network.optimizer.learning_rate = PLATEAU_FACTOR * network.optimizer.learning_rate
        run.fit_round(lambda step: _batch(train, settings, *divmod(step, epoch_steps)), val)
        figures = ", ".join(f"{name} {x:.4f}" for name, x in run.history[-1]._asdict().items())
        print(f"Epoch {done + 1}/{settings.epochs}: {figures}", file=sys.stderr)
    run.restore_best()
    return [epoch._asdict() for epoch in run.history]


def _optimiser(settings: Settings, steps: int) -> keras.optimizers.Optimizer:
    if settings.schedule != "cosine":
        return keras.optimizers.Adam(settings.rate)
    warm_up = steps // 10
    return keras.optimizers.Adam(
        keras.optimizers.schedules.CosineDecay(
            0.0, steps - warm_up, alpha=0.02, warmup_target=settings.rate, warmup_steps=1 + warm_up
        )
    )


def _batch(train: Labelled, settings: Settings, epoch: int, index: int) -> Labelled:
    """It depends on its numbers alone, so a resumed run sees what a whole one would."""
    order = np.random.default_rng([settings.seed, epoch]).permutation(len(train.labels))
    chosen = order[index * settings.batch : (index + 1) * settings.batch]
    inputs = train.inputs[chosen]
    if settings.augment:
        rng = np.random.default_rng([settings.seed, epoch, index])
        inputs = np.array([augmented(picture, rng) for picture in inputs])
    return Labelled(inputs.astype(np.float32), train.labels[chosen])
