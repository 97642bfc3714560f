"""Grad-CAM of the thin film's classifier. Importing this module loads TensorFlow."""

from pathlib import Path

import numpy as np

from malaria_core.films.thin.card import read_card
from malaria_core.films.thin.cutting import cut_again
from malaria_core.films.thin.labels import LABELS, STAGE_COLUMNS, STAGES
from malaria_core.inference.gradcam import layer_maps
from malaria_core.inference.runtimes import load_network
from malaria_core.records import Appearance


class GradCam:
    """Maps of where the classifier of the model in a folder finds each label's evidence."""

    def __init__(self, folder: Path) -> None:
        self.card = read_card(folder)
        self._network = load_network(self.card.checked_file(folder, "classifier.keras"))

    def maps(self, crops: np.ndarray) -> np.ndarray:
        """Shape (cells, labels, rows, columns), each map from 0 to 1, in one batch."""
        # A label's evidence is its lead over "uninfected", and the reverse for "uninfected".
        contrasts = np.eye(len(LABELS), dtype=np.float32)
        contrasts[1:, 0] = -1
        contrasts[0, STAGE_COLUMNS] = -1 / len(STAGES)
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
