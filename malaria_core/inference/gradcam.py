"""Grad-CAM through tf-keras-vis. Importing this module loads TensorFlow."""

from pathlib import Path

import keras
import numpy as np
from tf_keras_vis.gradcam import Gradcam

from malaria_core.imaging.crops import cut_cells
from malaria_core.inference.card import read_card
from malaria_core.inference.cutting import read_film
from malaria_core.records import LABELS, Appearance


class GradCam:
    def __init__(self, folder: Path) -> None:
        self.card = read_card(folder)
        path = self.card.checked_file(folder, "classifier.keras")
        network = keras.saving.load_model(path, compile=False)
        self._gradcam = Gradcam(
            keras.Model(network.input, network.get_layer("logits").output), clone=False
        )

    def maps(self, crops: np.ndarray) -> np.ndarray:
        """Shape (cells, labels, rows, columns), each map from 0 to 1, in one batch."""
        wanted = np.tile(np.eye(len(LABELS), dtype=np.float32), (len(crops), 1))
        maps = self._gradcam(
            # Only a logit's lead over the others changes a probability.
            lambda logits: keras.ops.sum(logits * (wanted - wanted.mean()), axis=1),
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
