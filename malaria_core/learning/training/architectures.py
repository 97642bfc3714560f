"""The shipped networks, in pure Keras 3. Each takes encoded density from 0 to 255."""

import keras
from keras import layers

from malaria_core.films.thick.labels import LABELS as THICK_LABELS
from malaria_core.films.thin.labels import LABELS

CAM_LAYER = "evidence"


def _convolve(
    x: keras.KerasTensor, width: int, *, stride: int = 1, size: int = 3, name: str | None = None
) -> keras.KerasTensor:
    x = layers.Conv2D(width, size, strides=stride, padding="same", use_bias=False)(x)
    return layers.ReLU(name=name)(layers.BatchNormalization(momentum=0.95)(x))


def _centred(pixels: keras.KerasTensor) -> keras.KerasTensor:
    return layers.Rescaling(1 / 64, offset=-0.5)(pixels)  # glass becomes 0, like the padding


def finder() -> keras.Model:
    """A U-Net. Its channels: logits of foreground, interior and centre; log of the cells' size."""
    pixels = keras.Input((None, None, 3))
    half = _convolve(_convolve(_centred(pixels), 16, stride=2, size=4), 24)
    quarter = _convolve(_convolve(half, 48, stride=2), 48)
    eighth = _convolve(_convolve(_convolve(quarter, 64, stride=2), 64), 64)
    x = layers.Conv2DTranspose(48, 2, strides=2)(eighth)
    x = _convolve(layers.Add()([x, quarter]), 48)
    x = layers.Conv2DTranspose(24, 2, strides=2)(x)
    x = _convolve(layers.Add()([x, half]), 24)
    return keras.Model(
        pixels, layers.Conv2DTranspose(4, 4, strides=2, padding="same")(x), name="finder"
    )


def screen(size: int) -> keras.Model:
    """A tiny classifier that clears the plainly healthy cells."""
    crop = keras.Input((size, size, 4))
    x = _convolve(_centred(crop), 8, stride=2)
    x = _convolve(_convolve(x, 16, stride=2), 16)
    x = _convolve(_convolve(layers.MaxPooling2D()(x), 32), 48, stride=2)
    return _with_head(crop, x, 32, "screen")


def classifier(size: int) -> keras.Model:
    """The network for the cells that the screen passes on."""
    crop = keras.Input((size, size, 4))
    x = _convolve(_centred(crop), 24, stride=2, size=4)
    x = _convolve(_convolve(x, 48, stride=2), 48, name=CAM_LAYER)
    x = _convolve(_convolve(layers.MaxPooling2D()(x), 80), 80)
    return _with_head(crop, _convolve(x, 112, stride=2), 64, "classifier")


def thick_classifier(size: int) -> keras.Model:
    """For a thick film's spots. Its output: the logits of their labels, then a log radius."""
    crop = keras.Input((size, size, 4))
    x = _convolve(_centred(crop), 24, stride=2, size=4)
    x = _convolve(_convolve(x, 32, stride=2), 48, name=CAM_LAYER)
    # A ring is a few pixels in the middle, which pooling over the whole crop would drown.
    middle = layers.Cropping2D(size // 8 - 3)(x)
    middle = layers.Flatten()(_convolve(_convolve(middle, 48), 48, stride=2))
    around = _convolve(_convolve(layers.MaxPooling2D()(x), 48), 64, stride=2)
    features = layers.Concatenate()([middle, layers.Flatten()(layers.AveragePooling2D(2)(around))])
    features = layers.Dense(96, activation="relu")(layers.Dropout(0.15)(features))
    logits = layers.Dense(len(THICK_LABELS), name="logits")(features)
    outputs = layers.Concatenate(name="outputs")([logits, layers.Dense(1)(features)])
    return keras.Model(crop, outputs, name="classifier")


def recogniser(size: int) -> keras.Model:
    """For a whole picture. Its output: the logit of "thick film", then a log of its scale."""
    pixels = keras.Input((size, size, 3))
    x = _convolve(_centred(pixels), 8, stride=2)
    x = _convolve(_convolve(x, 16, stride=2), 32, stride=2)
    x = _convolve(_convolve(x, 48, stride=2), 64, stride=2)
    features = layers.Dense(48, activation="relu")(_pooled(x))
    return keras.Model(pixels, layers.Dense(2)(features), name="recogniser")


def _pooled(x: keras.KerasTensor) -> keras.KerasTensor:
    return layers.Concatenate()(
        [layers.GlobalAveragePooling2D()(x), layers.GlobalMaxPooling2D()(x)]
    )


def _with_head(crop: keras.KerasTensor, x: keras.KerasTensor, width: int, name: str) -> keras.Model:
    """Outputs: the logits of LABELS, and the features by which novelty is judged."""
    features = layers.Dense(width, name="features")(_pooled(x))
    logits = layers.Dense(len(LABELS), name="logits")(layers.ReLU()(features))
    return keras.Model(crop, [logits, features], name=name)
