"""Grad-CAM of a film's classifier. Importing this module loads TensorFlow."""

from pathlib import Path

import numpy as np

from malaria_core.films.analysers import ANALYSERS
from malaria_core.films.registry import film_kind
from malaria_core.inference.gradcam import layer_maps
from malaria_core.inference.runtimes import load_network
from malaria_core.records import Appearance


class GradCam:
    """Maps of where the classifier of the model in a folder finds each label's evidence."""

    def __init__(self, folder: Path, film: str = "thin") -> None:
        self._analyser = ANALYSERS[film]
        self.card = self._analyser.read_card(folder)
        self._is_parasite = np.isin(self.card.labels, film_kind(film).parasite_labels)
        self._network = load_network(self.card.checked_file(folder, "classifier.keras"))

    def maps(self, crops: np.ndarray) -> np.ndarray:
        """Shape (cells, labels, rows, columns), each map from 0 to 1, in one batch."""
        labels = len(self.card.labels)
        # A label's evidence is its lead over the first, which is the plain one. The first's is
        # its lead over the parasites.
        contrasts = np.eye(labels, dtype=np.float32)
        contrasts[1:, 0] = -1
        contrasts[0, self._is_parasite] = -1 / self._is_parasite.sum()
        maps = layer_maps(
            self._network,
            self.card.gradcam_layer,
            np.repeat(crops, labels, axis=0),
            np.tile(contrasts, (len(crops), 1)),
        )
        return np.reshape(maps, (len(crops), labels, *maps.shape[1:]))

    def field_maps(
        self, picture: bytes, appearance: Appearance, centres: np.ndarray, outlines: np.ndarray
    ) -> np.ndarray:
        """The maps of some cells of a photograph that was analysed before."""
        sizes = self.card.cell_px, self.card.input_size
        return self.maps(self._analyser.cut_again(picture, appearance, centres, outlines, *sizes))
