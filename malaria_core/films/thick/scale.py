"""A thick film's scale, told by the nuclei of its white cells. Nobody gives the magnification."""

from dataclasses import dataclass

import cv2
import numpy as np

from malaria_core.films.thick.spots import STAIN, apart, cut_spots
from malaria_core.imaging.density import OPTICAL_DENSITY, normalise_stain
from malaria_core.imaging.film import Film
from malaria_core.imaging.lighting import GLASS_LEVEL, even_light
from malaria_core.imaging.resample import resize

_SURVEY_PX = 640
_SIGMA = 2.2
_STEPS = 3
"""Of size, in each doubling."""
_DOUBLINGS = 5
_FAINTEST = 0.035
_MOST_BODIES = 10
_GUESS_SPREAD = 0.3
_NUCLEUS_SPREAD = 0.22
"""How far, as a logarithm, a guess and a single nucleus usually lie from a field's true scale."""
_FURTHEST_FROM_GUESS = 1.1


@dataclass(frozen=True)
class Bodies:
    """Dark, round things of any size, the darkest first, in pixels of the original."""

    centres: np.ndarray
    diameters: np.ndarray
    strengths: np.ndarray
    """About a sixth of each one's optical density in green."""


def dark_bodies(film: Film) -> Bodies:
    """The peaks of a difference of Gaussians over place and size."""
    evened = film.evened(_SURVEY_PX / film.extent.max())
    signal = np.minimum(cv2.LUT(evened.pixels[..., 1], OPTICAL_DENSITY), 1.5)
    found = [np.empty((0, 4))]
    for doubling in range(_DOUBLINGS):
        if min(signal.shape) < 8:
            break
        found.append(_peaks_by_size(signal) * (2**doubling, 2**doubling, 2**doubling, 1))
        signal = cv2.pyrDown(signal)
    rows = np.concatenate(found)
    rows = rows[np.argsort(-rows[:, 3])[: 5 * _MOST_BODIES]]
    rows = rows[apart(rows[:, :2], rows[:, 2] / 2)[:_MOST_BODIES]]
    return Bodies(evened.to_photo(rows[:, :2]), rows[:, 2] * evened.step.mean(), rows[:, 3])


def _peaks_by_size(signal: np.ndarray) -> np.ndarray:
    """Rows of x, y, diameter and strength, for the sizes within one doubling."""
    sigmas = _SIGMA * 2 ** (np.arange(-1, _STEPS + 2) / _STEPS)
    blurred = np.array([cv2.GaussianBlur(signal, (0, 0), sigma) for sigma in sigmas])
    responses = blurred[:-1] - blurred[1:]
    around = np.array([cv2.dilate(layer, np.ones((3, 3), np.uint8)) for layer in responses])
    highest = np.maximum(np.maximum(around[:-2], around[2:]), around[1:-1]).clip(_FAINTEST)
    step, y, x = np.nonzero(responses[1:-1] >= highest)
    below, peak, above = (responses[step + offset, y, x] for offset in range(3))
    between = (above - below) / (2 * (2 * peak - above - below) + 1e-9)
    # A disc answers most strongly where σ is its radius over √2.
    diameters = 2 * 2**0.5 * _SIGMA * 2 ** ((step + between + 0.5) / _STEPS)
    return np.column_stack([x, y, diameters, peak])


def as_if_nuclei(film: Film, bodies: Bodies, size: int, nucleus_px: float) -> np.ndarray:
    """A crop of each body, at the scale that the film would have if it were a nucleus."""
    crops = np.empty((len(bodies.centres), size, size, 4), np.uint8)
    span = 2 * size
    for crop, centre, diameter in zip(crops, bodies.centres, bodies.diameters, strict=True):
        side = span * diameter / nucleus_px
        pixels, glass, lit = (
            _square(film, layer, centre, side, span)
            for layer in (film.pixels, film.glass, film.lit)
        )
        evened = even_light(pixels, glass, lit)
        haze = np.median(evened[::4, ::4], axis=(0, 1)).clip(1)
        levelled = cv2.multiply(evened, (*(GLASS_LEVEL / haze), 1))
        middle = np.full((1, 2), span // 2)
        crop[:] = cut_spots(normalise_stain(levelled, STAIN), middle, size, nucleus_px)[0]
    return crops


def _square(film: Film, layer: np.ndarray, centre: np.ndarray, side: float, px: int) -> np.ndarray:
    """`layer` spans the lit part, at any size. `centre` and `side` are the original's."""
    view = film.view(layer)
    own_px = int(np.clip(side / view.step.mean(), px, 4 * px))
    zoom = own_px / side * view.step
    shift = (own_px - 1) / 2 - zoom * view.from_photo(centre)
    warp = np.column_stack([np.diag(zoom), shift])
    border = cv2.BORDER_REPLICATE if layer is film.glass else cv2.BORDER_CONSTANT
    return resize(cv2.warpAffine(layer, warp, (own_px, own_px), borderMode=border), px, px)


def pooled(guess: float, nuclei: np.ndarray) -> float:
    """The width of a typical nucleus, from a guess and from those that were measured."""
    offsets = np.log(nuclei / guess)
    offsets = offsets[abs(offsets) < _FURTHEST_FROM_GUESS]
    if not len(offsets):
        return guess
    weight = len(offsets) / (len(offsets) + (_NUCLEUS_SPREAD / _GUESS_SPREAD) ** 2)
    return guess * float(np.exp(weight * np.median(offsets)))
