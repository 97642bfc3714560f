"""Writing a fitted model to a folder, and reading it back. No file holds code or a pickle."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

import keras
import skops.io
from pydantic import BaseModel

from malaria_core.errors import ModelError
from malaria_core.inference.runtimes import load_network
from malaria_core.inference.weights import checked_file
from malaria_core.papers.learners import TrainedModel
from malaria_core.papers.registry import History, Settings
from malaria_core.system.disk import sha256_of

DESCRIPTION = "model.json"
NETWORK = "network.keras"
ESTIMATOR = "estimator.skops"
# What a forest and a calibrated SVM hold, beyond the types that skops trusts by itself.
_TRUSTED = [
    "sklearn.calibration._CalibratedClassifier",
    "sklearn.calibration._SigmoidCalibration",
    "sklearn.tree._tree.Tree",
]


class _Description(BaseModel):
    name: str
    settings: Settings
    history: History
    members: list[str]
    sha256: dict[str, str]


def estimator_bytes(estimator: Any) -> bytes:
    """A forest or an SVM, as it is saved."""
    return skops.io.dumps(estimator)


def save(model: TrainedModel, folder: Path, **description: Any) -> None:
    """Write a model, and a folder for each member of a vote. `description` goes in its JSON."""
    folder.mkdir(parents=True, exist_ok=True)
    files = []
    if model.network:
        keras.Model(model.network.input, model.network.output).save(folder / NETWORK)
        files.append(NETWORK)
    if model.estimator is not None:
        (folder / ESTIMATOR).write_bytes(estimator_bytes(model.estimator))
        files.append(ESTIMATOR)
    for member in model.members:
        save(member, folder / member.name)
    described = {
        "name": model.name,
        **description,
        "settings": asdict(model.settings),
        "history": model.history,
        "members": [member.name for member in model.members],
        "sha256": {name: sha256_of(folder / name) for name in files},
    }
    (folder / DESCRIPTION).write_text(json.dumps(described, indent=1), encoding="utf-8")


def load(folder: Path | str) -> TrainedModel:
    """Read a model that `malaria train --arch NAME` wrote.

    Parameters
    ----------
    folder : path
        It holds `model.json`, and the files that this lists.

    Returns
    -------
    TrainedModel
        Its `probabilities` method takes RGB pictures of shape (height, width, 3), uint8.

    Raises
    ------
    ModelError
        If the folder holds no model, or a file holds code or does not match its checksum.

    Examples
    --------
    >>> model = load("runs/models/shuaibu")
    >>> model.probabilities([first_cell, second_cell]).shape
    (2, 2)
    """
    import keras_hub  # noqa: F401  (it registers its backbones' layers)

    folder = Path(folder)
    try:
        described = _Description.model_validate_json((folder / DESCRIPTION).read_bytes())
    except (OSError, ValueError) as error:
        raise ModelError(f"{folder} holds no model that `malaria train --arch` wrote.") from error
    files = {name: checked_file(folder / name, digest) for name, digest in described.sha256.items()}
    return TrainedModel(
        described.name,
        described.settings,
        described.history,
        load_network(files[NETWORK]) if NETWORK in files else None,
        skops.io.load(files[ESTIMATOR], _TRUSTED) if ESTIMATOR in files else None,
        tuple(load(folder / member) for member in described.members),
    )
