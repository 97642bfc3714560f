"""The ImageNet families, from Keras and KerasHub: pixels from 0 to 255 in, pooled features out."""

from pathlib import Path

import cv2
import keras
import numpy as np
from keras import KerasTensor, applications, layers

from malaria_core.errors import ModelError
from malaria_core.papers.registry import HUB_WEIGHTS, REGISTRY

_MEAN = np.array([123.675, 116.28, 103.53])
_SPREAD = np.array([58.395, 57.12, 57.375])
_VIT_PATCH = 16
_VIT_GRID = 14
"""Patches along a side, in the pictures that its weights were fitted on."""
_MOBILENET_BLOCKS = (1, 2, 3, 4, 3, 3, 1)
_TIMM_EPSILON = 1e-5
_KERAS_EPSILON = 1e-3


def features(name: str, pixels: KerasTensor, *, pretrained: bool) -> KerasTensor:
    """A backbone's feature vector for each picture. Raises ModelError if weights cannot be had."""
    entry = REGISTRY[name]
    if pixels.shape[1] < entry.smallest:
        pixels = layers.Resizing(entry.smallest, entry.smallest)(pixels)
    try:
        if name == "vitb16":
            return _vit(pixels, pretrained)
        if name == "vgg21":
            maps = _vgg21(pixels, pretrained)
        elif pretrained and name in HUB_WEIGHTS:
            standard = layers.Rescaling(1 / _SPREAD, -_MEAN / _SPREAD)(pixels)
            maps = _from_hub(name, pixels.shape[1:])(standard)
        else:
            maps = _application(name, pixels, pretrained)(
                _as_keras_expects(name, pixels, pretrained)
            )
    except Exception as error:  # Keras reports a failed download as a bare Exception
        if not pretrained:
            raise
        raise ModelError(
            f"The ImageNet weights of {name} could not be loaded ({error}). Connect to the "
            "internet, or train with --no-pretrained."
        ) from error
    return layers.GlobalAveragePooling2D()(maps)


def _application(name: str, pixels: KerasTensor, pretrained: bool) -> keras.Model:
    build = getattr(applications, REGISTRY[name].title)
    network = build(
        include_top=False, weights="imagenet" if pretrained else None, input_shape=pixels.shape[1:]
    )
    if name.startswith("vgg") and not pretrained:
        _widen_start(network)
    return network


def _as_keras_expects(name: str, pixels: KerasTensor, pretrained: bool) -> KerasTensor:
    if name == "efficientnetb0":
        return pixels
    if pretrained and name in ("vgg19", "vgg21", "resnet101", "resnet152"):
        return layers.Rescaling(1, -_MEAN[::-1])(keras.ops.flip(pixels, -1))
    if name.startswith("densenet"):
        return layers.Rescaling(1 / _SPREAD, -_MEAN / _SPREAD)(pixels)
    return layers.Rescaling(1 / 127.5, -1)(pixels)


def _widen_start(network: keras.Model) -> None:
    """Without batch normalisation, Keras's usual start fades to nothing over 16 layers."""
    for layer in network.layers:
        if isinstance(layer, layers.Conv2D):
            layer.kernel.assign(keras.initializers.HeNormal()(layer.kernel.shape))


def _vgg21(pixels: KerasTensor, pretrained: bool) -> KerasTensor:
    """VGG19 with two more convolutions, which start by changing nothing."""
    vgg19 = _application("vgg19", pixels, pretrained)
    x = keras.Model(vgg19.input, vgg19.layers[-2].output)(
        _as_keras_expects("vgg21", pixels, pretrained)
    )
    unchanged = np.zeros((3, 3, 512, 512), np.float32)
    unchanged[1, 1] = np.eye(512)
    for _ in range(2):
        added = layers.Conv2D(512, 3, padding="same", activation="relu")
        x = added(x)
        added.kernel.assign(unchanged)
    return layers.MaxPooling2D()(x)


def downloaded(name: str) -> Path:
    """The folder of a backbone's pinned weights. They are fetched the first time."""
    from huggingface_hub import snapshot_download

    repository, revision = HUB_WEIGHTS[name]
    wanted = ["config.json", "model.safetensors"]
    return Path(snapshot_download(repository, revision=revision, allow_patterns=wanted))


def _from_hub(name: str, shape: tuple[int, ...]) -> keras.Model:
    if name == "mobilenetv2":
        return _mobilenet(shape)
    from keras_hub.models import Backbone

    return Backbone.from_preset(str(downloaded(name)), dtype=keras.config.dtype_policy())


def _mobilenet(shape: tuple[int, ...]) -> keras.Model:
    """KerasHub does not read this preset, so its tensors are put into Keras's own network."""
    from safetensors.numpy import load_file

    tensors = load_file(downloaded("mobilenetv2") / "model.safetensors")
    pairs = [("conv_stem", "bn1")]
    for stage, repeats in enumerate(_MOBILENET_BLOCKS):
        parts = ("conv_pw", "conv_dw", "conv_pwl") if stage else ("conv_dw", "conv_pw")
        pairs += [
            (f"blocks.{stage}.{block}.{part}", f"blocks.{stage}.{block}.bn{number}")
            for block in range(repeats)
            for number, part in enumerate(parts, 1)
        ]
    pairs.append(("conv_head", "bn2"))
    weights = []
    for convolution, norm in pairs:
        axes = (2, 3, 0, 1) if convolution.endswith("dw") else (2, 3, 1, 0)
        weights.append(tensors[f"{convolution}.weight"].transpose(axes))
        weights += [tensors[f"{norm}.{part}"] for part in ("weight", "bias", "running_mean")]
        weights.append(tensors[f"{norm}.running_var"] + _TIMM_EPSILON - _KERAS_EPSILON)
    network = applications.MobileNetV2(include_top=False, weights=None, input_shape=shape)
    network.set_weights(weights)
    return network


def _vit(pixels: KerasTensor, pretrained: bool) -> KerasTensor:
    from keras_hub.models import ViTBackbone

    patches = -(-pixels.shape[1] // _VIT_PATCH)
    side = patches * _VIT_PATCH
    network = ViTBackbone(
        (side, side, 3), _VIT_PATCH, num_layers=12, num_heads=12, hidden_dim=768, mlp_dim=3072
    )
    if pretrained:
        full_size = ViTBackbone.from_preset(str(downloaded("vitb16")))
        network.set_weights(
            [
                _positions(value, patches) if "position_embedding" in weight.path else value
                for weight, value in zip(full_size.weights, full_size.get_weights(), strict=True)
            ]
        )
    return network(layers.Rescaling(1 / 127.5, -1)(layers.Resizing(side, side)(pixels)))[:, 0]


def _positions(embedding: np.ndarray, patches: int) -> np.ndarray:
    """The position embeddings resampled to another grid. The class token's comes first."""
    grids = embedding[1:].T.reshape(-1, _VIT_GRID, _VIT_GRID)
    resized = [cv2.resize(grid, (patches,) * 2, interpolation=cv2.INTER_AREA) for grid in grids]
    return np.vstack([embedding[:1], np.reshape(resized, (len(grids), -1)).T])
