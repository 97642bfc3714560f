"""A named network: RGB from 0 to 255 in, logits out."""

import keras
from keras import layers

from malaria_core.papers import backbones
from malaria_core.papers.custom import CUSTOM
from malaria_core.papers.registry import Settings


def body(name: str, settings: Settings) -> keras.Model:
    """Everything but the last layer."""
    usual_policy = keras.config.dtype_policy()
    keras.config.set_dtype_policy(settings.precision)
    try:
        pixels = keras.Input((settings.size, settings.size, 3))
        if name in CUSTOM:
            x = CUSTOM[name](layers.Rescaling(1 / 255)(pixels))
        else:
            x = backbones.features(name, pixels, pretrained=settings.pretrained)
    finally:
        keras.config.set_dtype_policy(usual_policy)
    network = keras.Model(pixels, layers.Identity(name="features", dtype="float32")(x))
    for layer in network._flatten_layers():
        if isinstance(layer, layers.BatchNormalization):
            layer.momentum = 0.9  # ImageNet's slower averages lag behind a short run
    return network


def with_head(features: keras.Model, classes: int) -> keras.Model:
    """The features with a last layer, which gives a logit for each class."""
    logits = layers.Dense(classes, name="logits")(features.output)
    return keras.Model(features.input, logits, name="network")
