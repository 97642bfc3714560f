"""Grad-CAM through tf-keras-vis. Importing this module loads TensorFlow.

This is its LayerCAM form, which weights each place by its own gradient. The plain form averages
the gradient over the crop, and lights up the whole cell rather than the small ring within it.
"""

from pathlib import Path

import keras
import numpy as np
from tf_keras_vis.layercam import Layercam

from malaria_core.imaging.crops import cut_cells
from malaria_core.inference.card import read_card
from malaria_core.inference.cutting import read_film
from malaria_core.records import LABELS, STAGE_COLUMNS, STAGES, Appearance


class GradCam:
    def __init__(self, folder: Path) -> None:
        self.card = read_card(folder)
        path = self.card.checked_file(folder, "classifier.keras")
        network = keras.saving.load_model(path, compile=False)
        self._gradcam = Layercam(
            keras.Model(network.input, network.get_layer("logits").output), clone=False
        )

    def maps(self, crops: np.ndarray) -> np.ndarray:
        """Shape (cells, labels, rows, columns), each map from 0 to 1, in one batch."""
        # A label's evidence is its lead over "uninfected", and the reverse for "uninfected".
        contrasts = np.eye(len(LABELS), dtype=np.float32)
        contrasts[1:, 0], contrasts[0, STAGE_COLUMNS] = -1, -1 / len(STAGES)
        wanted = np.tile(contrasts, (len(crops), 1))
        maps = self._gradcam(
            lambda logits: keras.ops.sum(logits * wanted, axis=1),
            np.repeat(crops, len(LABELS), axis=0).astype(np.float32),
            penultimate_layer=self.card.gradcam_layer,
            seek_penultimate_conv_layer=False,
            expand_cam=False,
        )
        return np.reshape(maps, (len(crops), len(LABELS), *maps.shape[1:]))

    def field_maps(
        self, picture: bytes, appearance: Appearance, centres: np.ndarray, outlines: np.ndarray
    ) -> np.ndarray:
        """The maps of some cells of a photograph that was analysed before."""
        _, film, _ = read_film(picture, self.card.cell_px, appearance)
        density = film.density(appearance, self.card.cell_px)
        return self.maps(cut_cells(density, centres, outlines, self.card.input_size))
