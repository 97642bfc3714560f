"""What the fitting of every network shares: the optimiser, and a loop that resumes."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import keras
import numpy as np

from malaria_core.system.parallel import in_parallel
from malaria_core.system.progress import track

ROUND_STEPS = 250


def optimiser(steps: int, peak_rate: float) -> keras.optimizers.Optimizer:
    warm_up = max(1, min(200, steps // 10))
    schedule = keras.optimizers.schedules.CosineDecay(
        0.0, max(1, steps - warm_up), alpha=0.01, warmup_target=peak_rate, warmup_steps=warm_up
    )
    decayed = keras.optimizers.AdamW(schedule, weight_decay=0.05, global_clipnorm=2.0)
    decayed.exclude_from_weight_decay(var_names=["bias", "gamma", "beta"])
    return decayed


def fit(
    model: keras.Model,
    batch: Callable[[np.random.Generator], tuple[Any, Any]],
    *,
    steps: int,
    seed: int,
    checkpoints: Path,
    before_round: Callable[[int], None] = lambda step: None,
) -> list[float]:
    """Fit a compiled model, going on from its checkpoint if there is one. Returns round losses."""
    checkpoints.mkdir(parents=True, exist_ok=True)
    weights, history = (
        checkpoints / f"{model.name}.weights.h5",
        checkpoints / f"{model.name}.losses",
    )
    model.optimizer.build(model.trainable_variables)
    losses: list[float] = []
    if weights.exists():
        model.load_weights(weights)
        losses = np.loadtxt(history, ndmin=1).tolist()
    done = int(model.optimizer.iterations.numpy())
    for start in track(range(done, steps, ROUND_STEPS), f"Fitting the {model.name}"):
        before_round(start)
        seeds = (
            np.random.default_rng([seed, step])
            for step in range(start, min(start + ROUND_STEPS, steps))
        )
        logs = [
            model.train_on_batch(*drawn, return_dict=True)
            for drawn in in_parallel(batch, seeds, workers=1)
        ]
        losses = [*losses[: start // ROUND_STEPS], float(np.mean([log["loss"] for log in logs]))]
        np.savetxt(history, losses)
        unfinished = checkpoints / "unfinished.weights.h5"
        model.save_weights(unfinished)
        unfinished.replace(weights)
    return losses
