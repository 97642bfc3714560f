"""A frozen backbone's features, computed once for each picture and kept on disk."""

import hashlib
import sqlite3
from contextlib import closing
from functools import lru_cache
from pathlib import Path

import keras
import numpy as np

from malaria_core.papers.networks import body
from malaria_core.papers.registry import Precision, Settings
from malaria_core.system.progress import track

BATCH = 64


def outputs(network: keras.Model, inputs: np.ndarray) -> np.ndarray:
    """What a network gives for any number of inputs."""
    # One shape for every batch, since tracing a deep network again takes seconds.
    starts = range(0, len(inputs), BATCH)
    batches = (np.resize(inputs[at : at + BATCH], (BATCH, *inputs.shape[1:])) for at in starts)
    results = [network.predict_on_batch(batch.astype(np.float32)) for batch in batches]
    return np.concatenate(results)[: len(inputs)].astype(np.float32)


@lru_cache(maxsize=1)
def frozen_body(name: str, size: int, precision: Precision) -> keras.Model:
    """A backbone with its ImageNet weights. Only the latest is kept in memory."""
    return body(name, Settings(size=size, pretrained=True, precision=precision))


def cached_features(name: str, settings: Settings, inputs: np.ndarray, work: Path) -> np.ndarray:
    """Shape (pictures, features). A picture that `work` has seen is not computed again."""
    network = frozen_body(name, settings.size, settings.precision)
    keys = [hashlib.sha256(picture.tobytes()).digest() for picture in inputs]
    work.mkdir(parents=True, exist_ok=True)
    with closing(sqlite3.connect(work / f"features-{name}-{settings.precision}.sqlite")) as cache:
        cache.execute("CREATE TABLE IF NOT EXISTS features (picture BLOB PRIMARY KEY, vector BLOB)")
        known = dict(cache.execute("SELECT picture, vector FROM features"))
        missing = [at for at, key in enumerate(keys) if key not in known]
        for start in track(range(0, len(missing), BATCH), f"Features of {name}"):
            batch = missing[start : start + BATCH]
            vectors = zip(batch, outputs(network, inputs[batch]), strict=True)
            fresh = {keys[at]: vector.tobytes() for at, vector in vectors}
            with cache:
                cache.executemany("INSERT OR IGNORE INTO features VALUES (?, ?)", fresh.items())
            known |= fresh
    return np.array([np.frombuffer(known[key], np.float32) for key in keys])
