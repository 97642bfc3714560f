"""ImageNet weights from Hugging Face: pinned, converted, and used frozen."""

import re

import numpy as np
import pytest
from huggingface_hub.errors import LocalEntryNotFoundError
from safetensors.numpy import load_file

from malaria_core.errors import ModelError
from malaria_core.papers.cells import split
from malaria_core.papers.registry import HUB_WEIGHTS, Settings

SIZE = 33
"""On an odd side, Keras pads a strided convolution as PyTorch does."""


def published(name):
    from malaria_core.papers.backbones import downloaded

    try:
        folder = downloaded(name)
    except LocalEntryNotFoundError:
        pytest.skip("needs Hugging Face, for the ImageNet weights")
    assert folder.name == HUB_WEIGHTS[name].revision
    return load_file(folder / "model.safetensors")


def timm_mobilenet(tensors, pixels):
    """MobileNetV2's features, straight from the published tensors."""
    from keras import ops

    def layer(x, convolution, norm, stride=1, linear=False):
        kernel = tensors[f"{convolution}.weight"]
        x = np.pad(x, [(0, 0), *[(kernel.shape[-1] // 2,) * 2] * 2, (0, 0)])
        if convolution.endswith("dw"):
            x = ops.depthwise_conv(x, np.einsum("oihw->hwoi", kernel), stride).numpy()
        else:
            x = ops.conv(x, np.einsum("oihw->hwio", kernel), stride).numpy()
        x = (x - tensors[f"{norm}.running_mean"]) / np.sqrt(tensors[f"{norm}.running_var"] + 1e-5)
        x = x * tensors[f"{norm}.weight"] + tensors[f"{norm}.bias"]
        return x if linear else x.clip(0, 6)

    x = ((pixels / 255 - (0.485, 0.456, 0.406)) / (0.229, 0.224, 0.225)).astype(np.float32)
    x = layer(layer(x, "conv_stem", "bn1", 2), "blocks.0.0.conv_dw", "blocks.0.0.bn1")
    x = layer(x, "blocks.0.0.conv_pw", "blocks.0.0.bn2", linear=True)
    for block in sorted({name[:10] for name in tensors if "conv_pwl" in name}):
        stride = 2 if block[-3:] in ("1.0", "2.0", "3.0", "5.0") else 1
        y = layer(x, f"{block}.conv_pw", f"{block}.bn1")
        y = layer(y, f"{block}.conv_dw", f"{block}.bn2", stride)
        y = layer(y, f"{block}.conv_pwl", f"{block}.bn3", linear=True)
        x = y if block.endswith("0") else x + y
    return layer(x, "conv_head", "bn2").mean(axis=(1, 2))


def test_every_revision_is_a_commit():
    assert all(re.fullmatch("[0-9a-f]{40}", one.revision) for one in HUB_WEIGHTS.values())


def test_the_converted_mobilenet_computes_what_the_published_one_does(film):
    from malaria_core.papers.features import frozen_body

    pixels = film.pixels[None, : 4 * SIZE : 4, : 4 * SIZE : 4].astype(np.float32)
    expected = timm_mobilenet(published("mobilenetv2"), pixels)
    assert expected.std() > 0.1
    converted = frozen_body("mobilenetv2", SIZE, "float32")
    np.testing.assert_allclose(converted(pixels), expected, atol=2e-3)


def test_a_frozen_mobilenet_learns_and_reads_back_the_same(cells, tmp_path):
    from malaria_core.papers import learners, saving

    published("mobilenetv2")
    parts = split(cells, 0)
    settings = Settings(SIZE, epochs=3, batch=16, pretrained=True, frozen=True)
    model = learners.learn("mobilenetv2", parts.train, parts.val, settings, tmp_path)
    from_cached_features = model.probabilities(parts.test.pictures)
    assert (from_cached_features.argmax(axis=1) == parts.test.labels).all()
    saving.save(model, tmp_path / "saved")
    again = saving.load(tmp_path / "saved").probabilities(parts.test.pictures)
    np.testing.assert_allclose(again, from_cached_features, atol=1e-4)


def test_keras_hub_reads_a_pinned_download():
    from malaria_core.papers.networks import body

    stem = published("efficientnetb0")["conv_stem.weight"]
    network = body("efficientnetb0", Settings(size=32, pretrained=True))
    np.testing.assert_array_equal(network.weights[0].numpy(), np.einsum("oihw->hwio", stem))


def test_a_transformers_positions_keep_their_places_on_a_smaller_grid():
    from malaria_core.papers.backbones import _positions

    rows_and_columns = np.argwhere(np.ones((14, 14)))
    embedding = np.vstack([(-1, -1), rows_and_columns]).astype(np.float32)
    expected = [(-1, -1), (3, 3), (3, 10), (10, 3), (10, 10)]
    np.testing.assert_allclose(_positions(embedding, 2), expected, rtol=1e-5)


def test_weights_that_cannot_be_fetched_give_the_remedy(monkeypatch, tmp_path):
    from malaria_core.papers.networks import body

    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    with pytest.raises(ModelError, match="--no-pretrained"):
        body("resnet50", Settings(size=32, pretrained=True))
