"""From a thick film's picture to its objects: the scale, the spots, and one object for each."""

from dataclasses import dataclass

import numpy as np

from malaria_core.errors import PictureError
from malaria_core.films.thick import scale
from malaria_core.films.thick.labels import LEUKOCYTE, PARASITE
from malaria_core.films.thick.model import Model
from malaria_core.films.thick.spots import apart, cut_spots, find_spots, flattened
from malaria_core.imaging.film import Film, View
from malaria_core.imaging.picture import Picture

SMALLEST_NUCLEUS = 16
"""In pixels of the original. Below this, a dot of chromatin is about one pixel wide."""
_MOST_NUCLEI_ACROSS = 90
_SURE_NUCLEUS = 0.7
_ROUGHEST_GUESS = 0.6
# In nuclei.
_WHITE_CELL_RADIUS = 0.6
_LEAST_REACH = 0.27
_REACH = 1.5
"""Other spots within this many of a parasite's radii are parts of it."""


@dataclass(frozen=True)
class Found:
    """A field's objects, the darkest first. Places and sizes are the original's."""

    picture: Picture
    nucleus: float
    density: View
    centres: np.ndarray
    radii: np.ndarray
    crops: np.ndarray
    logits: np.ndarray
    probabilities: np.ndarray


def measure_nucleus(film: Film, guess: float, model: Model) -> float:
    """The width of the field's nuclei. It is the guess where the field has no white cell."""
    bodies = scale.dark_bodies(film)
    crops = scale.as_if_nuclei(film, bodies, model.card.input_size, model.card.nucleus_px)
    are_nuclei = model.judge(crops).probabilities[:, LEUKOCYTE] > _SURE_NUCLEUS
    if not are_nuclei.any() and guess > _ROUGHEST_GUESS * SMALLEST_NUCLEUS:
        return max(guess, SMALLEST_NUCLEUS)  # a near guess is no reason to refuse the picture
    return scale.pooled(guess, bodies.diameters[are_nuclei])


def find(picture: Picture, nucleus: float, model: Model) -> Found:
    """Judge every spot, and keep the one that stands for each object."""
    if nucleus < max(SMALLEST_NUCLEUS, picture.film.extent.max() / _MOST_NUCLEI_ACROSS):
        raise PictureError(
            "The white cells are too small for a parasite to show. Use the 100× oil objective, "
            "and send the picture at its full size."
        )
    card = model.card
    picture = picture.fine_enough(nucleus, card.nucleus_px)
    density = flattened(picture.film, nucleus, card.nucleus_px)
    centres = find_spots(density.pixels, picture.film.lit, card.nucleus_px)
    crops = cut_spots(density.pixels, centres, card.input_size, card.nucleus_px)
    judged = model.judge(crops)
    p = judged.probabilities
    is_white = p.argmax(axis=1) == LEUKOCYTE
    radii = np.where(is_white, _WHITE_CELL_RADIUS, judged.radii)
    reaches = np.where(is_white, radii, np.maximum(_REACH * radii, _LEAST_REACH))
    suspect = is_white | (p[:, PARASITE] >= card.thresholds.review)
    # Plain spots keep their order of darkness, which two photographs of one place agree on.
    order = np.argsort(
        -np.where(suspect, p[:, [PARASITE, LEUKOCYTE]].max(axis=1), 0), kind="stable"
    )
    reaches = np.where(suspect, reaches, _LEAST_REACH) * card.nucleus_px
    kept = np.sort(order[apart(centres[order], reaches[order])])
    return Found(
        picture,
        nucleus,
        density,
        density.to_photo(centres[kept]),
        radii[kept] * nucleus,
        crops[kept],
        judged.logits[kept],
        p[kept],
    )
