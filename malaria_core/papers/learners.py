"""Fitting any model of the registry to labelled cells."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import keras
import numpy as np
from scipy.special import softmax
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import RandomForestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from malaria_core.errors import ModelError
from malaria_core.papers.cells import CellSet, prepared
from malaria_core.papers.epochs import Labelled, fit_epochs
from malaria_core.papers.features import cached_features, frozen_body, outputs
from malaria_core.papers.networks import body, with_head
from malaria_core.papers.registry import VOTERS, History, Settings, architecture
from malaria_core.papers.votes import vote

HEAD_RATE = 1e-3
HEAD_DROPOUT = 0.3
FOREST_TREES = 100
SVM_FEATURES = "moni"
"""The CNN whose features the SVM is fitted on."""


@dataclass(frozen=True)
class TrainedModel:
    """A fitted model of the papers: a network, an estimator, both, or a vote of members."""

    name: str
    settings: Settings
    history: History = field(default_factory=list)
    network: keras.Model | None = None
    """Gives logits or, where there is an estimator, its features."""
    estimator: Any = None
    members: tuple["TrainedModel", ...] = ()
    cached_logits: Callable[[np.ndarray], np.ndarray] | None = None
    """What a frozen network gives, by way of its cached features."""

    def run(self, inputs: np.ndarray) -> np.ndarray:
        """From prepared pictures to probabilities."""
        if self.members:
            return vote(self.name, [member.run(inputs) for member in self.members])
        if self.cached_logits:
            return softmax(self.cached_logits(inputs), axis=1)
        if self.estimator is None:
            return softmax(outputs(self.network, inputs), axis=1)
        if self.network:
            return self.estimator.predict_proba(outputs(self.network, inputs))
        return self.estimator.predict_proba(inputs.reshape(len(inputs), -1))

    def probabilities(self, pictures: Sequence[np.ndarray]) -> np.ndarray:
        """Classify pictures of single cells.

        Parameters
        ----------
        pictures : sequence of (height, width, 3) arrays of uint8
            RGB, of any size. They should be cut and masked as the training cells were.

        Returns
        -------
        (cells, classes) array of float
            Each row sums to 1. The order of the classes is that of `classes` in `model.json`.
        """
        return self.run(prepared(pictures, self.settings))


def learn(name: str, train: CellSet, val: CellSet, settings: Settings, work: Path) -> TrainedModel:
    """Fit the named model. With the same data and settings, it resumes from `work`."""
    kind = architecture(name).kind
    if settings.pretrained and kind not in ("backbone", "vote"):
        raise ModelError(f"There are no ImageNet weights for {name}.")
    if settings.frozen and not settings.pretrained:
        raise ModelError("Only a pretrained backbone can be frozen.")
    keras.utils.set_random_seed(settings.seed)
    if kind == "vote":
        members = tuple(learn(voter, train, val, settings, work) for voter in VOTERS)
        return TrainedModel(name, settings, members=members)
    if kind == "forest":
        return _forest(name, train, settings)
    if kind == "svm":
        return _svm(name, train, learn(SVM_FEATURES, train, val, settings, work))
    run = hashlib.sha256(f"{settings}{train.digest()}{val.digest()}".encode()).hexdigest()[:12]
    fit = _frozen if settings.frozen else _whole
    return fit(name, train, val, settings, work / f"{name}-{run}")


def _whole(
    name: str, train: CellSet, val: CellSet, settings: Settings, folder: Path
) -> TrainedModel:
    network = with_head(body(name, settings), len(train.classes))
    fitting, checking = (
        Labelled(prepared(part.pictures, settings), part.labels) for part in (train, val)
    )
    history = fit_epochs(network, fitting, checking, settings, folder)
    return TrainedModel(name, settings, history, network)


def _frozen(
    name: str, train: CellSet, val: CellSet, settings: Settings, folder: Path
) -> TrainedModel:
    """Cached features cannot be augmented."""

    def features(inputs: np.ndarray) -> np.ndarray:
        return cached_features(name, settings, inputs, folder.parent)

    fitting, checking = (
        Labelled(features(prepared(part.pictures, settings)), part.labels) for part in (train, val)
    )
    spread = fitting.inputs.var(axis=0)
    vector = keras.Input(spread.shape)
    # The floor under the variance keeps a nearly constant feature from being magnified.
    x = keras.layers.Normalization(
        mean=fitting.inputs.mean(axis=0), variance=spread + 0.1 * spread.mean()
    )(vector)
    head = with_head(keras.Model(vector, keras.layers.Dropout(HEAD_DROPOUT)(x)), len(train.classes))
    head_settings = replace(settings, augment=False, rate=HEAD_RATE)
    history = fit_epochs(head, fitting, checking, head_settings, folder)
    backbone = frozen_body(name, settings.size, settings.precision)
    network = keras.Model(backbone.input, keras.Model(head.input, head.output)(backbone.output))
    return TrainedModel(
        name, head_settings, history, network, cached_logits=lambda x: outputs(head, features(x))
    )


def _forest(name: str, train: CellSet, settings: Settings) -> TrainedModel:
    forest = RandomForestClassifier(FOREST_TREES, n_jobs=-1, random_state=settings.seed)
    forest.fit(prepared(train.pictures, settings).reshape(len(train), -1), train.labels)
    return TrainedModel(name, settings, estimator=forest)


def _svm(name: str, train: CellSet, cnn: TrainedModel) -> TrainedModel:
    assert cnn.network
    features = keras.Model(cnn.network.input, cnn.network.get_layer("features").output)
    folds = min(3, *train.counts().values())
    svm = make_pipeline(StandardScaler(), CalibratedClassifierCV(SVC(), cv=folds, ensemble=False))
    svm.fit(outputs(features, prepared(train.pictures, cnn.settings)), train.labels)
    return TrainedModel(name, cnn.settings, cnn.history, features, svm)
