"""Writing a fitted model to a folder, and reading it back. No file holds code or a pickle."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

import keras
import skops.io

from malaria_core.inference.runtimes import load_network
from malaria_core.inference.weights import checked_file
from malaria_core.papers.learners import Learnt
from malaria_core.papers.registry import Settings
from malaria_core.system.disk import sha256_of

DESCRIPTION, NETWORK, ESTIMATOR = "model.json", "network.keras", "estimator.skops"
# What a forest and a calibrated SVM hold, beyond the types that skops trusts by itself.
_TRUSTED = [
    "sklearn.calibration._CalibratedClassifier",
    "sklearn.calibration._SigmoidCalibration",
    "sklearn.tree._tree.Tree",
]


def estimator_bytes(estimator: Any) -> bytes:
    return skops.io.dumps(estimator)


def save(learnt: Learnt, folder: Path, **description: Any) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    files = []
    if learnt.network:
        keras.Model(learnt.network.input, learnt.network.output).save(folder / NETWORK)
        files.append(NETWORK)
    if learnt.estimator is not None:
        (folder / ESTIMATOR).write_bytes(estimator_bytes(learnt.estimator))
        files.append(ESTIMATOR)
    for member in learnt.members:
        save(member, folder / member.name)
    described = {
        "name": learnt.name,
        **description,
        "settings": asdict(learnt.settings),
        "history": learnt.history,
        "members": [member.name for member in learnt.members],
        "sha256": {name: sha256_of(folder / name) for name in files},
    }
    (folder / DESCRIPTION).write_text(json.dumps(described, indent=1), encoding="utf-8")


def load(folder: Path) -> Learnt:
    import keras_hub  # noqa: F401  (it registers its backbones' layers)

    described = json.loads((folder / DESCRIPTION).read_bytes())
    files = {
        name: checked_file(folder / name, digest) for name, digest in described["sha256"].items()
    }
    return Learnt(
        described["name"],
        Settings(**described["settings"]),
        described["history"],
        load_network(files[NETWORK]) if NETWORK in files else None,
        skops.io.load(files[ESTIMATOR], _TRUSTED) if ESTIMATOR in files else None,
        tuple(load(folder / member) for member in described["members"]),
    )
