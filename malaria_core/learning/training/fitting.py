"""What the fitting of every network shares: the optimiser, and a loop that resumes."""

import math
import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import keras
import numpy as np

from malaria_core.system.disk import whole_file
from malaria_core.system.parallel import in_parallel
from malaria_core.system.progress import track

ROUND_STEPS = 250
Batch = tuple[Any, Any]
"""Inputs, and their targets."""


def optimiser(steps: int, peak_rate: float) -> keras.optimizers.Optimizer:
    """AdamW, with a rate that warms up and then falls along a cosine."""
    warm_up = max(1, min(200, steps // 10))
    schedule = keras.optimizers.schedules.CosineDecay(
        0.0, max(1, steps - warm_up), alpha=0.01, warmup_target=peak_rate, warmup_steps=warm_up
    )
    decayed = keras.optimizers.AdamW(schedule, weight_decay=0.05, global_clipnorm=2.0)
    decayed.exclude_from_weight_decay(var_names=["bias", "gamma", "beta"])
    return decayed


class Round(NamedTuple):
    """The means over one round of steps. A figure that the run does not measure is NaN."""

    loss: float
    accuracy: float = math.nan
    val_loss: float = math.nan
    val_accuracy: float = math.nan


class ResumableRun:
    """Fits a compiled model round by round, going on from the last whole round in `folder`.

    Keras's own callbacks forget their best epoch and their patience when a run resumes.
    """

    def __init__(self, model: keras.Model, folder: Path, *, steps: int, round_steps: int) -> None:
        self._model = model
        self._folder = folder
        self._steps = steps
        self._round_steps = round_steps
        self._latest_file = folder / f"{model.name}.weights.h5"
        self._history_file = folder / f"{model.name}.losses"
        self.history: list[Round] = []
        folder.mkdir(parents=True, exist_ok=True)
        model.optimizer.build(model.trainable_variables)
        if self._latest_file.exists():
            model.load_weights(self._latest_file)
            # The history is written first, so it may hold a round whose weights were lost.
            rows = np.loadtxt(self._history_file, ndmin=2)[: math.ceil(self.step / round_steps)]
            self.history = [Round(*row) for row in rows.tolist()]

    @property
    def step(self) -> int:
        """How many steps have been taken."""
        return int(self._model.optimizer.iterations.numpy())

    @property
    def best_round(self) -> int:
        """The number, from 1, of the round with the lowest validation loss; 0 before the first."""
        losses = np.nan_to_num([one.val_loss for one in self.history], nan=np.inf)
        return int(losses.argmin()) + 1 if self.history else 0

    def fit_round(self, batch_at: Callable[[int], Batch], validation: Batch | None = None) -> None:
        """Take one round of steps, and save it. `batch_at` gives the batch of a step's number."""
        steps = range(self.step, min(self.step + self._round_steps, self._steps))
        logs = [
            self._model.train_on_batch(*batch, return_dict=True)
            for batch in in_parallel(batch_at, steps, workers=1)
        ]
        figures = {
            name: float(np.mean([log[name] for log in logs]))
            for name in Round._fields
            if name in logs[0]
        }
        if validation:
            checked = self._model.evaluate(*validation, verbose=0, return_dict=True)
            figures |= {f"val_{name}": float(value) for name, value in checked.items()}
        self.history.append(Round(**figures))
        self._save(as_best=bool(validation) and self.best_round == len(self.history))

    def restore_best(self) -> None:
        """Give the model the weights of its best round. The run must have had validation data."""
        self._model.load_weights(self._file_of_round(self.best_round))

    def _file_of_round(self, number: int) -> Path:
        return self._folder / f"{self._model.name}.round-{number}.weights.h5"

    def _save(self, *, as_best: bool) -> None:
        """The latest weights move into place last: until then, the round does not count."""
        with whole_file(self._history_file) as file:
            np.savetxt(file, self.history)
        unfinished = self._folder / "unfinished.weights.h5"
        self._model.save_weights(unfinished)
        if as_best:
            shutil.copyfile(unfinished, self._file_of_round(self.best_round))
        unfinished.replace(self._latest_file)
        for earlier in range(1, self.best_round):
            self._file_of_round(earlier).unlink(missing_ok=True)


def at_intervals(action: Callable[[], None], times: int, steps: int) -> Callable[[int], None]:
    """A `before_round` that acts so many times in a run, and at once in one that resumes."""
    rounds_between = max(1, steps // ROUND_STEPS // (times + 1))
    done = 0

    def before_round(step: int) -> None:
        nonlocal done
        due = min(step // ROUND_STEPS // rounds_between, times)
        if due > done:
            done = due
            action()

    return before_round


def fit(
    model: keras.Model,
    batch: Callable[[np.random.Generator], Batch],
    *,
    steps: int,
    seed: int,
    checkpoints: Path,
    before_round: Callable[[int], None] = lambda step: None,
) -> list[float]:
    """Fit a compiled model, going on from its checkpoint if there is one. Returns round losses."""
    run = ResumableRun(model, checkpoints, steps=steps, round_steps=ROUND_STEPS)
    for start in track(range(run.step, steps, ROUND_STEPS), f"Fitting the {model.name}"):
        before_round(start)
        run.fit_round(lambda step: batch(np.random.default_rng([seed, step])))
    return [one.loss for one in run.history]
