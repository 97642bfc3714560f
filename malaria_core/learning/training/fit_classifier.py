"""Fitting the screen and the classifier, side by side on the same batches."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path

import keras
import numpy as np
from keras import layers, ops
from scipy.special import softmax

from malaria_core.films.thin.colours import rarity_table
from malaria_core.films.thin.triage import doubted
from malaria_core.inference.runtimes import load_network
from malaria_core.learning.training import architectures
from malaria_core.learning.training.fitting import at_intervals, fit, optimiser
from malaria_core.learning.training.sampler import Sampler

BATCH = 64
MINING_ROUNDS = 5
SMOOTHING = 0.004
_MINING_SCREEN = 0.04
_USUAL_CELLS = 12_000
"""How many training examples describe the usual features and colours."""


@dataclass(frozen=True)
class Fitted:
    """What one stage of fitting gives."""

    screen: keras.Model
    classifier: keras.Model
    colours: np.ndarray
    losses: list[float]


def partial_label_loss(known: keras.KerasTensor, logits: keras.KerasTensor) -> keras.KerasTensor:
    """Minus the log of the probability summed over the labels that an example may have."""
    log_probabilities = ops.log_softmax(logits)
    allowed = ops.logsumexp(ops.where(known > 0, log_probabilities, -1e4), axis=-1)
    # A little smoothing keeps the wrong labels among the marks from being learnt by heart.
    return -allowed - SMOOTHING * ops.mean(log_probabilities, axis=-1)


def fit_side_by_side(
    screen: keras.Model,
    classifier: keras.Model,
    sampler: Sampler,
    *,
    steps: int,
    rate: float,
    seed: int,
    checkpoints: Path,
) -> list[float]:
    """Fit both networks in place, mining hard examples on the way. Returns each round's loss."""
    crop = keras.Input((sampler.size, sampler.size, 4))
    both = keras.Model(crop, [screen(crop), classifier(crop)[0]], name="classifiers")
    both.compile(optimiser(steps, rate), [partial_label_loss] * 2, jit_compile=False)
    probabilities = partial(_probabilities, screen, classifier)
    mine = at_intervals(partial(sampler.mine, probabilities), MINING_ROUNDS, steps)

    def batch(rng: np.random.Generator) -> tuple[np.ndarray, list[np.ndarray]]:
        crops, known = sampler.batch(BATCH, rng)
        return crops.astype(np.float32), [known, known]

    return fit(both, batch, steps=steps, seed=seed, checkpoints=checkpoints, before_round=mine)


def fit_classifiers(
    sampler: Sampler, *, steps: int, rate: float, seed: int, checkpoints: Path
) -> Fitted:
    """Fit a new screen and a new classifier."""
    screen = for_fitting(architectures.screen(sampler.size))
    classifier = for_fitting(architectures.classifier(sampler.size))
    return _fit(screen, classifier, sampler, steps, rate, seed, checkpoints)


def fit_further(
    start: Path, sampler: Sampler, *, steps: int, rate: float, seed: int, checkpoints: Path
) -> Fitted:
    """Go on fitting the screen and the classifier that lie in the folder `start`."""
    screen = for_fitting(load_network(start / "screen.keras"))
    classifier = for_fitting(load_network(start / "classifier.keras"))
    sampler.mine(partial(_probabilities, screen, classifier))
    return _fit(screen, classifier, sampler, steps, rate, seed, checkpoints)


def for_fitting(network: keras.Model) -> keras.Model:
    """The screen with its logits alone, or the classifier with its logits and its features."""
    logits, features = (network.get_layer(part).output for part in ("logits", "features"))
    outputs = logits if network.name == "screen" else [logits, features]
    return keras.Model(network.input, outputs, name=network.name)


def _fit(
    screen: keras.Model,
    classifier: keras.Model,
    sampler: Sampler,
    steps: int,
    rate: float,
    seed: int,
    checkpoints: Path,
) -> Fitted:
    losses = fit_side_by_side(
        screen,
        classifier,
        sampler,
        steps=steps,
        rate=rate,
        seed=seed,
        checkpoints=checkpoints,
    )
    usual, known = sampler.batch(min(_USUAL_CELLS, steps * BATCH), np.random.default_rng(seed))
    return Fitted(
        screen=screen,
        classifier=with_novelty(classifier, usual),
        colours=rarity_table(usual[known[:, 0] == 1]),
        losses=losses,
    )


def _probabilities(screen: keras.Model, classifier: keras.Model, crops: np.ndarray) -> np.ndarray:
    """As in use, the classifier sees only the cells that the screen doubts."""
    probabilities = softmax(_outputs(screen, crops)[0], axis=1)
    if (passed := doubted(probabilities, _MINING_SCREEN)).any():
        probabilities[passed] = softmax(_outputs(classifier, crops[passed])[0], axis=1)
    return np.asarray(probabilities)


def _outputs(model: keras.Model, crops: np.ndarray) -> list[np.ndarray]:
    parts = [
        keras.tree.flatten(model.predict_on_batch(crops[at : at + 128].astype(np.float32)))
        for at in range(0, len(crops), 128)
    ]
    return [np.concatenate(output) for output in zip(*parts, strict=True)]


def with_novelty(model: keras.Model, usual: np.ndarray) -> keras.Model:
    """One output: the logits, then the mean squared Mahalanobis distance from the usual crops."""
    features = _outputs(model, usual)[1]
    variances, axes = np.linalg.eigh(np.cov(features.T))
    whitening = axes / np.sqrt((variances + 1e-4 * variances.mean()) * len(variances))
    whiten = layers.Dense(len(variances), name="whitened")
    logits = model.output[0]
    whitened = whiten(model.output[1])
    whiten.set_weights([whitening, -features.mean(axis=0) @ whitening])
    novelty = layers.Dot(axes=1, name="novelty")([whitened, whitened])
    return keras.Model(
        model.input, layers.Concatenate(name="outputs")([logits, novelty]), name=model.name
    )
