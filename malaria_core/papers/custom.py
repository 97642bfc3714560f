"""The networks that are trained from scratch: pixels from 0 to 1 in, a vector of features out.

Papers A and D do not list their layers, so `moni` and `stagecnn` are our reading of them.
"""

from collections.abc import Callable, Iterable
from functools import partial

from keras import KerasTensor, layers


def _blocks(
    x: KerasTensor,
    widths: Iterable[int],
    *,
    size: int = 3,
    padding: str = "same",
    dropout: float = 0,
) -> KerasTensor:
    for width in widths:
        x = layers.MaxPooling2D()(layers.Conv2D(width, size, padding=padding, activation="relu")(x))
        x = layers.Dropout(dropout)(x) if dropout else x
    return x


def _dense(x: KerasTensor, *widths: int, dropout: float = 0.5) -> KerasTensor:
    x = layers.Flatten()(x)
    for width in widths:
        x = layers.Dropout(dropout)(layers.Dense(width, activation="relu")(x))
    return x


def _alexnet(x: KerasTensor) -> KerasTensor:
    convolution = partial(layers.Conv2D, padding="same", activation="relu")
    pooling = partial(layers.MaxPooling2D, 3, strides=2, padding="same")
    x = pooling()(convolution(96, 11, strides=4)(x))
    x = pooling()(convolution(256, 5)(x))
    for width in (384, 384, 256):
        x = convolution(width, 3)(x)
    return _dense(pooling()(x), 4096, 4096)


def _stagecnn(x: KerasTensor) -> KerasTensor:
    for width in (16, 32, 64, 128):
        x = layers.BatchNormalization()(layers.Conv2D(width, 3, padding="same", use_bias=False)(x))
        x = layers.MaxPooling2D()(layers.ReLU()(x))
    return _dense(layers.GlobalAveragePooling2D()(x), 128, dropout=0.3)


CUSTOM: dict[str, Callable[[KerasTensor], KerasTensor]] = {
    "lenet5": lambda x: _dense(_blocks(x, (6, 16), size=5, padding="valid"), 120, 84, dropout=0),
    "alexnet": _alexnet,
    "moni": lambda x: _dense(_blocks(x, (32, 64, 128, 128)), 120),
    "shuaibu": lambda x: _dense(_blocks(x, (32, 64, 64), padding="valid"), 64),
    "polzer": lambda x: _dense(_blocks(x, (32, 32, 32), size=2, dropout=0.2), 512, dropout=0.2),
    "stagecnn": _stagecnn,
}
