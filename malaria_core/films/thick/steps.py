"""Each step from a thick film's photograph to its objects, as a picture."""

import cv2
import numpy as np

from malaria_core.films.thick.model import Model
from malaria_core.films.thick.spots import find_spots, flattened_again
from malaria_core.language import phrase
from malaria_core.records import Appearance


def step_pictures(data: bytes, appearance: Appearance, model: Model) -> dict[str, np.ndarray]:
    """By caption, in order; RGB, uint8."""
    nucleus_px = model.card.nucleus_px
    film, view = flattened_again(data, appearance, nucleus_px)
    density = view.pixels
    spots = 255 - density
    for x, y in find_spots(density, film.lit, nucleus_px).astype(int).tolist():
        cv2.circle(spots, (x, y), round(nucleus_px / 4), (0, 114, 178), 2)
    return {
        phrase("Upright, without the dark surround"): film.overview,
        phrase("Light and white balance evened"): film.evened_overview,
        phrase("Haze of the dissolved red cells removed"): 255 - density,
        phrase("Dark spots, each judged by the model"): spots,
    }
