"""Whether a picture shows a thick film, and roughly at what scale, from a glance at all of it."""

from typing import NamedTuple

import numpy as np

from malaria_core.films.thick.spots import STAIN
from malaria_core.imaging.density import GLASS_CODE, normalise_stain
from malaria_core.imaging.film import Film
from malaria_core.imaging.resample import rescale
from malaria_core.inference.runtimes import Network

GLANCE_PX = 192
USUAL_NUCLEI_ACROSS = 20


class Glance(NamedTuple):
    """What the recogniser says of a picture."""

    p_thick: float
    nucleus: float
    """Its guess at the width of a white cell's nucleus, in pixels of the original."""


def thumbnail(evened: np.ndarray) -> np.ndarray:
    """An evened picture as the recogniser's input: encoded density, in a square of glass."""
    small = normalise_stain(rescale(evened, GLANCE_PX / max(evened.shape[:2])), STAIN)
    square = np.full((GLANCE_PX, GLANCE_PX, 3), GLASS_CODE, np.uint8)
    top, left = (GLANCE_PX - np.array(small.shape[:2])) // 2
    square[top : top + small.shape[0], left : left + small.shape[1]] = small
    return square


def glance_at(film: Film, recogniser: Network) -> Glance:
    """The network gives the logit of "thick", and the log of how many nuclei span the picture."""
    logit, log_across = recogniser(thumbnail(film.evened_overview)[None])[0].tolist()
    across = USUAL_NUCLEI_ACROSS * float(np.exp(log_across))
    return Glance(0.5 + 0.5 * float(np.tanh(logit / 2)), float(film.extent.max()) / across)
