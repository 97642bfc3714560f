"""What a model costs: parameters, operations, bytes and time for a cell."""

import math
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from malaria_core.films.thin.model import Model
from malaria_core.inference.runtimes import load_network
from malaria_core.papers.cells import CellSet, prepared
from malaria_core.papers.features import BATCH
from malaria_core.papers.learners import Learnt
from malaria_core.papers.networks import body, with_head
from malaria_core.papers.registry import Settings
from malaria_core.papers.saving import estimator_bytes

Costs = dict[str, Any]
COST_NAMES = ("parameters", "flops", "megabytes", "inference_ms")
_VIEWS = 4


def flops(network: keras.Model) -> int:
    """For one picture: twice the multiply-adds of the convolutions and matrix products."""
    one = tf.TensorSpec((1, *network.input.shape[1:]))
    graph = tf.function(network, autograph=False).get_concrete_function(one).graph
    return 2 * sum(map(_multiply_adds, graph.get_operations()))


def _multiply_adds(operation: Any) -> int:
    shapes = [tensor.shape for tensor in operation.inputs]
    if operation.type == "Einsum":
        subscripts = operation.get_attr("equation").decode().partition("->")[0].split(",")
        pairs = zip(subscripts, shapes, strict=True)
        sizes = {
            axis: size for axes, shape in pairs for axis, size in zip(axes, shape, strict=True)
        }
        return math.prod(sizes.values())
    summed = {
        "Conv2D": lambda: shapes[1][:3],
        "DepthwiseConv2dNative": lambda: shapes[1][:2],
        "MatMul": lambda: shapes[0][-1:],
        "BatchMatMulV2": lambda: shapes[0][-1:],
    }.get(operation.type)
    return math.prod(summed()) * math.prod(operation.outputs[0].shape) if summed else 0


def _milliseconds(run: Callable[[], object]) -> float:
    """For one cell of a batch. The fastest of several runs, since other work only slows one."""
    times = []
    for _ in range(6):
        start = time.perf_counter()
        run()
        times.append(time.perf_counter() - start)
    return 1000 * min(times) / BATCH


def _batch(cells: CellSet, settings: Settings) -> np.ndarray:
    return np.resize(prepared(cells.pictures[:BATCH], settings), (BATCH, *(settings.size,) * 2, 3))


def network_costs(name: str, settings: Settings, cells: CellSet) -> Costs:
    """In 32-bit floats, whatever it was trained in. What its weights are changes none of these."""
    network = with_head(body(name, replace(settings, precision="float32")), len(cells.classes))
    run = partial(network.predict_on_batch, _batch(cells, settings).astype(np.float32))
    return _of_network(network) | {"inference_ms": _milliseconds(run)}


def _of_network(network: keras.Model) -> Costs:
    count = network.count_params()
    return {"parameters": count, "flops": flops(network), "megabytes": 4 * count / 1e6}


def estimator_costs(learnt: Learnt, cells: CellSet) -> Costs:
    """A forest has no parameters or operations to count; an SVM's are those of its CNN."""
    costs = _of_network(learnt.network) if learnt.network else dict.fromkeys(COST_NAMES)
    return costs | {
        "megabytes": (costs["megabytes"] or 0) + len(estimator_bytes(learnt.estimator)) / 1e6,
        "inference_ms": _milliseconds(partial(learnt.run, _batch(cells, learnt.settings))),
    }


def shipped_costs(model: Model) -> Costs:
    """Of a single cell's way: the classifier, from four sides, in the runtime that users get."""
    path = model.card.checked_file(model.folder, "classifier.keras")
    costs = _of_network(load_network(path))
    crops = np.full((BATCH, *(model.card.input_size,) * 2, 4), 96, np.uint8)
    run = partial(model.classify_singles, crops)
    return costs | {"flops": _VIEWS * costs["flops"], "inference_ms": _milliseconds(run)}
