"""What a model costs: parameters, operations, bytes and time for a cell."""

import math
import time
import timeit
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from malaria_core.films.thin.model import Model
from malaria_core.inference.runtimes import LITERT, load_network
from malaria_core.papers.cells import CellSet, prepared
from malaria_core.papers.comparison.schema import Costs
from malaria_core.papers.features import BATCH
from malaria_core.papers.learners import TrainedModel
from malaria_core.papers.networks import body, with_head
from malaria_core.papers.saving import estimator_bytes

_VIEWS = 4
_TIMED_RUNS = 6
_PARAMETER_BYTES = 4
_ANY_DENSITY = 96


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
    if operation.type == "Conv2D":
        summed = shapes[1][:3]
    elif operation.type == "DepthwiseConv2dNative":
        summed = shapes[1][:2]
    elif operation.type in ("MatMul", "BatchMatMulV2"):
        summed = shapes[0][-1:]
    else:
        return 0
    return math.prod(summed) * math.prod(operation.outputs[0].shape)


def _milliseconds(run: Callable[[], object], clock: Callable[[], float]) -> float:
    """For one cell of a batch. The fastest of several runs, since other work only slows one."""
    return 1000 * min(timeit.repeat(run, timer=clock, repeat=_TIMED_RUNS, number=1)) / BATCH


def network_costs(network: keras.Model) -> Costs:
    """All but the time."""
    count = network.count_params()
    return Costs(parameters=count, flops=flops(network), megabytes=_PARAMETER_BYTES * count / 1e6)


def trained_costs(model: TrainedModel, cells: CellSet) -> Costs:
    """A forest has no parameters or operations to count; an SVM's are those of its CNN."""
    if model.estimator is None:
        # Timed in 32-bit floats and without cached features, however it was trained.
        settings = replace(model.settings, precision="float32")
        network = with_head(body(model.name, settings), len(cells.classes))
        model = TrainedModel(model.name, settings, network=network)
    costs = network_costs(model.network) if model.network else Costs()
    if model.estimator is not None:
        costs.megabytes = (costs.megabytes or 0) + len(estimator_bytes(model.estimator)) / 1e6
    inputs = prepared(cells.pictures[:BATCH], model.settings)
    batch = np.resize(inputs, (BATCH, *inputs.shape[1:]))
    costs.inference_ms = _milliseconds(partial(model.run, batch), time.perf_counter)
    return costs


def shipped_costs(model: Model) -> Costs:
    """Of a single cell's way: the classifier, from four sides, through LiteRT on one core."""
    costs = network_costs(load_network(model.card.checked_file(model.folder, "classifier.keras")))
    costs.flops = _VIEWS * (costs.flops or 0)
    size = model.card.input_size
    crops = np.full((BATCH, size, size, 4), _ANY_DENSITY, np.uint8)
    run = partial(Model(model.folder, LITERT).classify_singles, crops)
    costs.inference_ms = _milliseconds(run, time.thread_time)
    return costs
