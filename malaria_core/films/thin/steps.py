"""Each step from a photograph to its separated cells, as a picture."""

import cv2
import numpy as np

from malaria_core.films.thin.cutting import cut_field
from malaria_core.films.thin.model import Model
from malaria_core.imaging.density import normalise_stain
from malaria_core.imaging.picture import Picture
from malaria_core.language import phrase
from malaria_core.records import Appearance


def step_pictures(data: bytes, appearance: Appearance, model: Model) -> dict[str, np.ndarray]:
    """By caption, in order; grey or RGB, uint8."""
    cut = cut_field(Picture.read(data), model.finder, model.card.cell_px, model.card.input_size)
    evened = cut.film.evened_overview
    found = cut.found
    classical = cut.film.preprocessed(evened)
    colours = np.random.default_rng(0).integers(70, 256, (len(found.centres) + 1, 3), np.uint8)
    colours[0] = 0
    return {
        phrase("Upright, without the dark surround"): cut.film.overview,
        phrase("Light and white balance evened"): evened,
        phrase("Gaussian blur, 5×5"): classical.blurred,
        phrase("CLAHE"): classical.equalised,
        phrase("Otsu's threshold"): classical.thresholded,
        phrase("Opened and closed: a first cell size"): classical.cleaned,
        phrase("Stain corrected"): 255 - normalise_stain(evened, appearance.stain),
        phrase("Learned foreground"): cv2.convertScaleAbs(found.landscape.interior, alpha=255),
        phrase("Learned markers"): cv2.convertScaleAbs(found.landscape.centres, alpha=255),
        phrase("Watershed"): colours[found.regions.labels],
    }
