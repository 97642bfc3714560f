"""Writing a fitted network for both runtimes."""

import contextlib
import io
import tempfile
from pathlib import Path
from typing import Any

import keras
import numpy as np
import tensorflow as tf

_MOST_UNROUNDED_WEIGHTS = 1023


def export(model: keras.Model, folder: Path) -> None:
    """Write NAME.keras, without the optimiser's state, and NAME.tflite."""
    folder.mkdir(parents=True, exist_ok=True)
    bare = keras.Model(model.input, model.output, name=model.name)
    bare.save(folder / f"{model.name}.keras")
    with tempfile.TemporaryDirectory() as scratch, contextlib.redirect_stdout(io.StringIO()):
        lite = keras.models.clone_model(
            bare, clone_function=lambda layer: layer, call_function=_call_for_litert
        )
        lite.export(scratch, format="tf_saved_model", verbose=False)
        converter = tf.lite.TFLiteConverter.from_saved_model(scratch)
        # In 8-bit arithmetic a network is two or three times as fast. Each picture is scaled by
        # its own range, so its outputs owe nothing to the rest of its batch.
        converter.optimizations = [tf.lite.Optimize.DEFAULT]
        converted = converter.convert()
    (folder / f"{model.name}.tflite").write_bytes(converted)


def _call_for_litert(layer: keras.Layer, *args: Any, **kwargs: Any) -> Any:
    """LiteRT's quick kernels take no transposed convolution of a picture whose size varies."""
    if isinstance(layer, keras.layers.Conv2DTranspose):
        return _doubled_by_convolution(layer, *args)
    if isinstance(layer, keras.layers.Dense) and layer.name in ("features", "whitened"):
        return _left_unrounded(layer, *args)
    return layer(*args, **kwargs)


def _left_unrounded(layer: keras.layers.Dense, x: keras.KerasTensor) -> Any:
    """The same output, from slices that are too small to be rounded to 8 bits.

    The novelty distance would magnify that rounding, and these layers take no time.
    """
    kernel, bias = layer.get_weights()
    width = max(1, _MOST_UNROUNDED_WEIGHTS // len(kernel))
    outputs = []
    for start in range(0, len(bias), width):
        columns = np.s_[start : start + width]
        part = keras.layers.Dense(
            len(bias[columns]), layer.activation, name=f"{layer.name}_{start}"
        )
        outputs.append(part(x))
        part.set_weights([kernel[:, columns], bias[columns]])
    return keras.layers.Concatenate(name=layer.name)(outputs)


def _doubled_by_convolution(layer: keras.layers.Conv2DTranspose, x: keras.KerasTensor) -> Any:
    """The same output as a layer of stride 2: each pixel gives four, which are then spread out."""
    kernel, bias = layer.get_weights()
    size, _, outputs, inputs = kernel.shape
    if layer.strides != (2, 2) or (size, layer.padding) not in ((2, "valid"), (4, "same")):
        return layer(x)
    padded = np.pad(kernel, [(size // 2 - 1,) * 2] * 2 + [(0, 0)] * 2)
    window = size - 1
    taps = padded.reshape(window, 2, window, 2, outputs, inputs)[::-1, :, ::-1]
    weights = taps.transpose(0, 2, 5, 1, 3, 4).reshape(window, window, inputs, 4 * outputs)
    plain = keras.layers.Conv2D(
        4 * outputs, window, padding="same", activation=layer.activation, name=layer.name
    )
    quartets = plain(x)
    plain.set_weights([weights, np.tile(bias, 4)])
    return keras.layers.Lambda(lambda y: tf.nn.depth_to_space(y, 2))(quartets)
