"""The places in a thick film that are darker than their surroundings, at four sizes."""

import cv2
import numpy as np
from scipy.spatial import KDTree

from malaria_core.films.thick.card import DIAMETER
from malaria_core.imaging.crops import marked_squares
from malaria_core.imaging.density import normalise_stain
from malaria_core.imaging.film import Film, View
from malaria_core.imaging.lighting import GLASS_LEVEL
from malaria_core.imaging.picture import Picture
from malaria_core.imaging.resample import rescale, resize
from malaria_core.records import Appearance

STAIN = (0.35, 0.35, 0.35)
"""The optical density that counts as 1. A thick film has no red cells to measure it by."""
_HAZE_NUCLEI = 2.4
"""What is wider than this many nuclei is background."""
_HAZE_WINDOW = 13

_FINEST = 1.5 / 44
"""The σ of a chromatin dot, in nuclei. Each further level doubles it, up to a whole nucleus."""
_MOST_SPOTS = (0.4, 0.14, 0.07, 0.06)
"""For each level, in a square of a nucleus's width."""
_FEWEST_KEPT = 12
_FAINTEST = (1.6, 2.0, 2.5, 3.0)
"""In steps of encoded density."""
_SAME_SPOT = 0.09
_CLEAR_OF_EDGE = 0.12
_MARKER = 0.2
"""In nuclei, like the two above."""


def flattened(film: Film, nucleus: float, nucleus_px: float) -> View:
    """Encoded density above the haze of the dissolved red cells, at `nucleus_px` a nucleus."""
    evened = film.evened(nucleus_px / nucleus).pixels
    coarse = rescale(evened, _HAZE_WINDOW / (_HAZE_NUCLEI * nucleus_px))
    haze = resize(cv2.medianBlur(coarse, _HAZE_WINDOW), *evened.shape[1::-1])
    return film.view(normalise_stain(cv2.divide(evened, haze, scale=GLASS_LEVEL), STAIN))


def find_spots(density: np.ndarray, lit: np.ndarray, nucleus_px: float) -> np.ndarray:
    """Peaks of a difference of Gaussians, the strongest first, as (x, y) in the density's pixels.

    `lit` is a mask of the same area, at any size.
    """
    signal = cv2.transform(density.astype(np.float32), np.array([[0.4, 0.6, 0]]))
    depth = cv2.distanceTransform(np.pad(lit, 1), cv2.DIST_L2, 3)[1:-1, 1:-1]
    lit_px = lit.shape[1] / density.shape[1]
    area = cv2.countNonZero(lit) / (lit_px * nucleus_px) ** 2
    found = []
    for level, (most, faintest) in enumerate(zip(_MOST_SPOTS, _FAINTEST, strict=True)):
        centres, strengths = _peaks(signal, _FINEST * nucleus_px, faintest)
        centres = centres * 2**level
        x, y = np.minimum(centres * lit_px, np.subtract(lit.shape[::-1], 1)).astype(int).T
        inside = np.flatnonzero(depth[y, x] > _CLEAR_OF_EDGE * nucleus_px * lit_px)
        kept = inside[np.argsort(-strengths[inside])[: max(_FEWEST_KEPT, round(most * area))]]
        found.append(np.column_stack([centres[kept], strengths[kept]]))
        signal = cv2.pyrDown(signal)
    rows = np.concatenate(found)
    rows = rows[np.argsort(-rows[:, 2], kind="stable")]
    kept = apart(rows[:, :2], np.full(len(rows), _SAME_SPOT * nucleus_px))
    return rows[kept, :2]


def _peaks(signal: np.ndarray, sigma: float, faintest: float) -> tuple[np.ndarray, np.ndarray]:
    inner = cv2.GaussianBlur(signal, (0, 0), sigma)
    response = inner - cv2.GaussianBlur(inner, (0, 0), sigma * 3**0.5)
    highest = np.maximum(cv2.dilate(response, np.ones((5, 5), np.uint8)), faintest)
    y, x = np.divmod(np.flatnonzero(response >= highest), response.shape[1])
    return np.column_stack([x, y]).astype(float), response[y, x]


def apart(centres: np.ndarray, reaches: np.ndarray) -> np.ndarray:
    """The indices that remain when each place, in order, removes later ones within either reach."""
    kept = np.ones(len(centres), bool)
    if len(centres):
        pairs = KDTree(centres).query_pairs(reaches.max(), output_type="ndarray")
        gaps = np.linalg.norm(centres[pairs[:, 0]] - centres[pairs[:, 1]], axis=1)
        for first, later in sorted(pairs[gaps <= reaches[pairs].max(axis=1)].tolist()):
            kept[later] &= not kept[first]
    return np.flatnonzero(kept)


def marker(size: int, nucleus_px: float) -> np.ndarray:
    """The fourth channel of a crop: a disc on the spot that is meant."""
    x, y = np.mgrid[:size, :size] - (size - 1) / 2
    return np.where(np.hypot(x, y) < _MARKER * nucleus_px, 255, 0).astype(np.uint8)


def cut_spots(density: np.ndarray, centres: np.ndarray, size: int, nucleus_px: float) -> np.ndarray:
    """Crops of shape (spots, size, size, 4), uint8, round centres in the density's pixels."""
    within = centres.clip(0, np.subtract(density.shape[1::-1], 1))
    corners = np.rint(within).astype(int) - size // 2
    return marked_squares(density, corners, marker(size, nucleus_px))


def flattened_again(data: bytes, appearance: Appearance, nucleus_px: float) -> tuple[Film, View]:
    """The film of a photograph that was analysed before, and its density as it was then."""
    nucleus = appearance.diameter / DIAMETER
    film = Picture.read(data).fine_enough(nucleus, nucleus_px).film
    return film, flattened(film, nucleus, nucleus_px)


def cut_again(
    data: bytes,
    appearance: Appearance,
    centres: np.ndarray,
    outlines: np.ndarray,
    cell_px: float,
    size: int,
) -> np.ndarray:
    """The crops of some objects of a photograph that was analysed before. Outlines play no part."""
    nucleus_px = cell_px / DIAMETER
    _, density = flattened_again(data, appearance, nucleus_px)
    return cut_spots(density.pixels, density.from_photo(centres), size, nucleus_px)
