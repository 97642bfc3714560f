"""Every network of the papers is built, and a few take a training step."""

import numpy as np
import pytest

from malaria_core.papers.comparison.results import read_comparison
from malaria_core.papers.registry import NAMES, REGISTRY, Settings

AGREED = """shipped lenet5 alexnet moni shuaibu polzer stagecnn vgg16 vgg19 vgg21 resnet50 resnet101
resnet152 resnet50v2 resnet101v2 resnet152v2 densenet121 densenet169 densenet201 inceptionv3
inceptionresnetv2 xception mobilenetv2 efficientnetb0 vitb16 randomforest cnnsvm majorityvote
softvote"""
NETWORKS = [name for name, entry in REGISTRY.items() if entry.kind in ("custom", "backbone")]


def built(name, size, **settings):
    from malaria_core.papers.networks import body, with_head

    return with_head(body(name, Settings(size=size, **settings)), 2)


def test_the_registry_has_the_agreed_names():
    assert tuple(AGREED.split()) == NAMES


@pytest.mark.parametrize("name", NETWORKS)
def test_each_network_is_built_as_the_comparison_counted_it(name):
    import keras

    # Drawing the first weights would take most of the time.
    with keras.StatelessScope(initialize_variables=False):
        network = built(name, 64)
    row = next(row for row in read_comparison().models if row.name == name)
    assert (network.output_shape, network.count_params()) == ((None, 2), row.parameters)
    assert not any("kernel" in weight.name for weight in network.non_trainable_weights)


@pytest.mark.parametrize("name", ["stagecnn", "vgg21", "mobilenetv2"])
def test_a_step_changes_the_first_layer_and_the_last(name):
    import keras

    network = built(name, 32)
    loss = keras.losses.SparseCategoricalCrossentropy(from_logits=True)
    network.compile(keras.optimizers.SGD(0.1), loss, run_eagerly=True)
    ends = [network.trainable_weights[0], network.trainable_weights[-2]]
    before = [weight.numpy() for weight in ends]
    pictures = np.random.default_rng(0).uniform(0, 255, (3, 32, 32, 3)).astype(np.float32)
    assert np.isfinite(network.train_on_batch(pictures, np.array([0, 1, 1])))
    assert all((old != weight.numpy()).any() for old, weight in zip(before, ends, strict=True))


@pytest.mark.parametrize(("name", "millions"), [("moni", 1.2), ("polzer", 1.06)])
def test_the_custom_networks_have_their_papers_size(name, millions):
    count = built(name, REGISTRY[name].defaults("detection").size).count_params()
    assert count == pytest.approx(1e6 * millions, rel=0.025)


def test_each_takes_its_papers_settings():
    assert REGISTRY["shuaibu"].defaults("detection") == Settings(128, 5, 1e-3, patience=None)
    staging = Settings(224, rate=1e-4, schedule="plateau", preprocess=True, pretrained=True)
    assert REGISTRY["resnet50"].defaults("stages") == staging


def test_flops_count_convolutions_products_and_attention():
    import keras
    from keras import layers

    from malaria_core.papers.comparison.costs import flops

    pixels = keras.Input((8, 8, 3))
    x = layers.DepthwiseConv2D(3)(layers.Conv2D(4, 3)(pixels))
    tokens = layers.Reshape((16, 4))(x)
    attended = layers.MultiHeadAttention(1, 4, flash_attention=False)(tokens, tokens)
    network = keras.Model(pixels, layers.Dense(2)(layers.Flatten()(attended)))
    attention = 4 * (16 * 4 * 4) + 2 * (16 * 16 * 4)
    assert flops(network) == 2 * (6 * 6 * 4 * 27 + 4 * 4 * 4 * 9 + attention + 64 * 2)


@pytest.mark.parametrize(
    ("name", "family"),
    [
        ("vgg19", "vgg19"),
        ("resnet101", "resnet"),
        ("densenet169", "densenet"),
        ("xception", "xception"),
    ],
)
def test_kerass_own_weights_get_the_pixels_that_they_expect(name, family):
    from keras import applications

    from malaria_core.papers.backbones import _as_keras_expects

    pixels = np.random.default_rng(0).uniform(0, 255, (1, 4, 4, 3)).astype(np.float32)
    expected = getattr(applications, family).preprocess_input(pixels.copy())
    np.testing.assert_allclose(
        _as_keras_expects(name, pixels, True), expected, atol=0.01 * expected.std()
    )
