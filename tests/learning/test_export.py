import keras
import numpy as np
from ai_edge_litert.interpreter import Interpreter

from malaria_core.films.thin.cutting import cut_field
from malaria_core.imaging.picture import Picture
from malaria_core.inference.runtimes import LiteNetwork, load_network
from malaria_core.learning.training.export import export


def test_transposed_convolutions_become_plain_ones_with_the_same_output(tmp_path):
    pixels = keras.Input((None, None, 3))
    doubled = keras.layers.Conv2DTranspose(5, 2, 2, bias_initializer="random_normal")(pixels)
    maps = keras.layers.Conv2DTranspose(4, 4, 2, "same", bias_initializer="random_normal")(doubled)
    network = keras.Model(pixels, maps, name="finder")
    export(network, tmp_path)
    field = np.random.default_rng(0).integers(256, size=(1, 6, 9, 3), dtype=np.uint8)
    lite = tmp_path / "finder.tflite"
    np.testing.assert_allclose(LiteNetwork(lite)(field), network(field), atol=1e-3)
    steps = Interpreter(str(lite))._get_ops_details()
    assert "TRANSPOSE_CONV" not in [step["op_name"] for step in steps]


def test_rounding_to_eight_bits_leaves_the_novelty_distance_as_it_was(model, film):
    crops = cut_field(Picture.read(film.jpeg()), model.finder, 44, 64).crops[:40]
    exact = load_network(model.folder / "classifier.keras")(crops.astype(np.float32))
    np.testing.assert_allclose(model.classifier(crops)[:, -1], exact[:, -1], rtol=0.1)
