"""Fitting a network epoch by epoch, with checkpoints, and keeping its best epoch."""

import contextlib
import json
import sys
from pathlib import Path
from typing import Any

import keras
import numpy as np

from malaria_core.papers.cells import moved
from malaria_core.papers.registry import Settings
from malaria_core.system.disk import write_whole

History = list[dict[str, float]]
"""For each epoch: loss, accuracy, val_loss and val_accuracy."""
Labelled = tuple[np.ndarray, np.ndarray]
PLATEAU_EPOCHS = 3


class _Batches(keras.utils.PyDataset):
    def __init__(self, labelled: Labelled, settings: Settings, epoch: int) -> None:
        super().__init__()
        (self.inputs, self.labels), self.settings, self.epoch = labelled, settings, epoch

    def __len__(self) -> int:
        return max(1, len(self.labels) // self.settings.batch)

    def on_epoch_end(self) -> None:
        self.epoch += 1

    def __getitem__(self, index: int) -> Labelled:
        seed, batch = [self.settings.seed, self.epoch], self.settings.batch
        order = np.random.default_rng(seed).permutation(len(self.labels))
        chosen = order[index * batch : (index + 1) * batch]
        inputs = self.inputs[chosen]
        if self.settings.augment:
            rng = np.random.default_rng([*seed, index])
            inputs = np.array([moved(picture, rng) for picture in inputs])
        return inputs.astype(np.float32), self.labels[chosen]


class _Checkpoints(keras.callbacks.Callback):
    """Keras's own callbacks forget their best epoch and their patience when a run resumes."""

    def __init__(self, folder: Path, settings: Settings) -> None:
        super().__init__()
        folder.mkdir(parents=True, exist_ok=True)
        self.folder, self.settings, self.log = folder, settings, folder / "history.json"
        self.history: History = json.loads(self.log.read_text()) if self.log.exists() else []

    def weights(self, epoch: int) -> Path:
        return self.folder / f"epoch-{epoch}.weights.h5"

    @property
    def best(self) -> int:
        losses = [epoch["val_loss"] for epoch in self.history]
        return int(np.argmin(np.nan_to_num(losses, nan=np.inf))) + 1

    @property
    def finished(self) -> bool:
        done, patience = len(self.history), self.settings.patience
        return done >= self.settings.epochs or bool(done and patience == done - self.best)

    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        self.history.append({name: round(float(value), 4) for name, value in logs.items()})
        done = len(self.history)
        if self.settings.schedule == "plateau" and done - self.best == PLATEAU_EPOCHS:
            self.model.optimizer.learning_rate = 0.1 * self.model.optimizer.learning_rate
        self.model.save_weights(self.weights(done))
        write_whole(self.log, json.dumps(self.history).encode())
        for earlier in set(range(1, done)) - {self.best}:
            self.weights(earlier).unlink(missing_ok=True)
        self.model.stop_training = self.finished


def fit_epochs(
    network: keras.Model, train: Labelled, val: Labelled, settings: Settings, folder: Path
) -> History:
    """Goes on from the checkpoints in `folder`, and leaves the network at its best epoch."""
    saved = _Checkpoints(folder, settings)
    batches = _Batches(train, settings, len(saved.history))
    rate: Any = settings.rate
    if settings.schedule == "cosine":
        steps = settings.epochs * len(batches)
        rate = keras.optimizers.schedules.CosineDecay(
            0.0, steps - steps // 10, alpha=0.02, warmup_target=rate, warmup_steps=1 + steps // 10
        )
    loss = keras.losses.SparseCategoricalCrossentropy(from_logits=True)
    network.compile(keras.optimizers.Adam(rate), loss, metrics=["accuracy"])
    network.optimizer.build(network.trainable_variables)
    if not saved.finished:
        if saved.history:
            network.load_weights(saved.weights(len(saved.history)))
        with contextlib.redirect_stdout(sys.stderr):
            network.fit(
                batches,
                validation_data=val,
                epochs=settings.epochs,
                initial_epoch=len(saved.history),
                callbacks=[saved],
                shuffle=False,
                verbose=1 if sys.stderr.isatty() else 2,
            )
    network.load_weights(saved.weights(saved.best))
    return saved.history
