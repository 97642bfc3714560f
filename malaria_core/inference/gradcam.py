"""Grad-CAM through tf-keras-vis. Importing this module loads TensorFlow.

This is its LayerCAM form, which weights each place by its own gradient. The plain form averages
the gradient over the crop, and lights up the whole cell rather than the small ring within it.
"""

from pathlib import Path

import keras
import numpy as np
from tf_keras_vis.layercam import Layercam

from malaria_core.inference.card import read_card
from malaria_core.inference.cutting import cut_again
from malaria_core.inference.runtimes import load_network
from malaria_core.records import LABELS, STAGE_COLUMNS, STAGES, Appearance


def layer_maps(
    network: keras.Model, layer: str, inputs: np.ndarray, contrasts: np.ndarray
) -> np.ndarray:
    """A map from 0 to 1 for each input, of the sum of the logits weighted by its contrast."""
    logits = keras.Model(network.input, network.get_layer("logits").output)
    maps = Layercam(logits, clone=False)(
        lambda outputs: keras.ops.sum(outputs * contrasts.astype(np.float32), axis=1),
        inputs.astype(np.float32),
        penultimate_layer=layer,
        seek_penultimate_conv_layer=False,
        expand_cam=False,
    )
    return np.asarray(maps)


class GradCam:
    def __init__(self, folder: Path) -> None:
        self.card = read_card(folder)
        self._network = load_network(self.card.checked_file(folder, "classifier.keras"))

    def maps(self, crops: np.ndarray) -> np.ndarray:
        """Shape (cells, labels, rows, columns), each map from 0 to 1, in one batch."""
        # A label's evidence is its lead over "uninfected", and the reverse for "uninfected".
        contrasts = np.eye(len(LABELS), dtype=np.float32)
        contrasts[1:, 0], contrasts[0, STAGE_COLUMNS] = -1, -1 / len(STAGES)
        maps = layer_maps(
            self._network,
            self.card.gradcam_layer,
            np.repeat(crops, len(LABELS), axis=0),
            np.tile(contrasts, (len(crops), 1)),
        )
        return np.reshape(maps, (len(crops), len(LABELS), *maps.shape[1:]))

    def field_maps(
        self, picture: bytes, appearance: Appearance, centres: np.ndarray, outlines: np.ndarray
    ) -> np.ndarray:
        """The maps of some cells of a photograph that was analysed before."""
        card = self.card
        return self.maps(
            cut_again(picture, appearance, centres, outlines, card.cell_px, card.input_size)
        )
