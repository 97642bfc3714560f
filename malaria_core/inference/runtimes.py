"""Running a network: through LiteRT on a CPU, through Keras on a GPU."""

import ctypes
import os
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import Any

import numpy as np

from malaria_core.errors import ModelError
from malaria_core.inference.batching import BatchedNetwork
from malaria_core.inference.choice import FasterNetwork
from malaria_core.inference.weights import checked_by_card
from malaria_core.language import phrase

Network = Callable[[np.ndarray], np.ndarray]
"""A batch of uint8 pictures in, a batch of float32 outputs out."""


class LiteNetwork:
    """A network through LiteRT. Each thread that calls it works on one core."""

    BATCH = 16
    """The most pictures in one run. More would take memory, and be no faster."""

    def __init__(self, path: Path) -> None:
        self._content = path.read_bytes()
        self._idle: SimpleQueue[Any] = SimpleQueue()  # an interpreter serves one thread at a time

    def __call__(self, pictures: np.ndarray) -> np.ndarray:
        from ai_edge_litert.interpreter import Interpreter

        try:
            interpreter = self._idle.get_nowait()
        except Empty:
            interpreter = Interpreter(model_content=self._content, num_threads=1)
            interpreter.allocate_tensors()
        # A change of shape is slow and holds Python's lock, so a last batch is filled up.
        size = min(len(pictures), self.BATCH)
        entry = interpreter.get_input_details()[0]
        if tuple(entry["shape"]) != pictures[:size].shape:
            interpreter.resize_tensor_input(entry["index"], pictures[:size].shape)
            interpreter.allocate_tensors()
        inputs = interpreter.tensor(entry["index"])
        outputs = interpreter.tensor(interpreter.get_output_details()[0]["index"])
        results = []
        for start in range(0, len(pictures), size):
            batch = pictures[start : start + size]
            inputs()[: len(batch)] = batch
            interpreter.invoke()
            results.append(outputs()[: len(batch)].copy())
        self._idle.put(interpreter)
        return np.concatenate(results)


def load_network(path: Path) -> Any:
    """Keras's safe mode refuses a file that holds code, such as a Lambda layer."""
    import keras

    try:
        return keras.saving.load_model(path, compile=False, safe_mode=True)
    except (ValueError, TypeError) as error:
        raise ModelError(f"{path} is not a plain network, and was not loaded.") from error


def _through_keras(path: Path) -> Network:
    return BatchedNetwork(load_network(path))


def _on_cpu_or_gpu(path: Path) -> Network:
    def load_on_gpu() -> Network:
        if not tensorflow_has_gpu():
            raise ModelError("TensorFlow cannot use the GPU. Install the gpu extra.")
        return _through_keras(checked_by_card(path.with_suffix(KERAS.suffix)))

    return FasterNetwork(LiteNetwork(path), load_on_gpu)


@dataclass(frozen=True)
class Runtime:
    """A way to run networks: `load` takes a network's file with this suffix."""

    name: str
    suffix: str
    load: Callable[[Path], Network]


LITERT = Runtime(phrase("LiteRT on the CPU"), ".tflite", LiteNetwork)
KERAS = Runtime("Keras", ".keras", _through_keras)
CPU_OR_GPU = Runtime(
    phrase("LiteRT on the CPU, or the GPU in a long job"), ".tflite", _on_cpu_or_gpu
)


@cache
def best_runtime() -> Runtime:
    """The CPU, with a GPU in reserve where there is one. MALARIA_RUNTIME overrides the choice."""
    if chosen := os.environ.get("MALARIA_RUNTIME"):
        if chosen not in ("litert", "keras"):
            raise ModelError(f"MALARIA_RUNTIME must be litert or keras, not {chosen}.")
        return LITERT if chosen == "litert" else KERAS
    return CPU_OR_GPU if cuda_devices() else LITERT


def tensorflow_has_gpu() -> bool:
    """Whether TensorFlow can use a GPU. Asking imports it, which takes seconds."""
    import tensorflow as tf

    return bool(tf.config.list_physical_devices("GPU"))


def cuda_devices() -> int:
    """Ask the driver: importing TensorFlow to ask would take longer than the analysis."""
    try:
        driver = ctypes.CDLL("libcuda.so.1")
    except OSError:
        return 0
    count = ctypes.c_int(0)
    if driver.cuInit(0) == 0:
        driver.cuDeviceGetCount(ctypes.byref(count))
    return count.value
