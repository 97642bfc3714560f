"""Refusing a picture that is offered as one cell, but shows something else.

A classifier gives one of its labels to any picture. But a stained cell is a compact body, and
its dyes let through only some colours. The limits lie just beyond those of real cells.
"""

import cv2
import numpy as np

from malaria_core.errors import PictureError
from malaria_core.imaging.density import OPTICAL_DENSITY
from malaria_core.imaging.film import Film
from malaria_core.language import phrase

_NO_CELL = phrase("This does not look like a stained blood cell. Give a picture of one cell.")
_PIXELS_SAMPLED = 5000

# Optical densities. Giemsa's dyes absorb green most, and only a little pigment is black.
_YELLOW_EXCESS = 0.12
_GREEN_EXCESS = 0.06
_PURPLE_EXCESS = 0.1
_BLUE_EXCESS = 0.2
_BLUE_RATIO = 1.5
_DARK = 0.7
_BLACK_RATIOS = (0.7, 0.88)

_MOST_FOREIGN_SHARE = 0.15
_MOST_FOREIGN_SHARE_IN_CELL = 0.22
_LEAST_PURPLE_SHARE = 0.03
_WIDENING = 0.3
_LEAST_SOLIDITY = 0.5
_LEAST_SOLIDITY_AT_FRAME = 0.92
_MOST_FRAME_CONTACT = 0.6


def check_colours(film: Film) -> None:
    """Refuse a picture in which much has a colour that no stained film has."""
    if foreign_share(film) > _MOST_FOREIGN_SHARE:
        raise PictureError(_NO_CELL)


def foreign_share(film: Film) -> float:
    """How much of a picture has such a colour."""
    return _foreign_share(_densities(film.evened_overview, film.lit > 0))


def check_outlined_cell(film: Film, outline: np.ndarray) -> None:
    """The same for the body within `outline`, of shape (corners, 2) in the original's pixels."""
    corners = film.view(film.lit).from_photo(outline)
    # In a burst schizont the outline may hold only the pigment, so a wider one is tried too.
    wider = corners + _WIDENING * (corners - corners.mean(axis=0))
    bodies = (
        cv2.fillPoly(np.zeros_like(film.lit), [np.rint(polygon).astype(np.int32)], 1) > 0
        for polygon in (corners, wider)
    )
    evened = film.evened_overview
    if all(_is_foreign_body(_densities(evened, body)) for body in bodies):
        raise PictureError(_NO_CELL)


def check_cutout(pixels: np.ndarray, mask: np.ndarray) -> None:
    """Refuse a body on black, given by a boolean mask, unless it has a cell's shape and colours."""
    contours, _ = cv2.findContours(mask.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    solidity = mask.sum() / max(1, cv2.contourArea(cv2.convexHull(np.concatenate(contours))))
    contact = max(side.mean() for side in (mask[0], mask[-1], mask[:, 0], mask[:, -1]))
    at_frame = contact > _MOST_FRAME_CONTACT
    if solidity < (_LEAST_SOLIDITY_AT_FRAME if at_frame else _LEAST_SOLIDITY):
        raise PictureError(_NO_CELL)
    # No glass shows the lamp's colour. It may be white, or that of the body's brightest part.
    densities = _densities(pixels, mask)
    darkness = densities.sum(axis=1)
    brightest = np.median(densities[darkness <= np.quantile(darkness, 0.2)], axis=0)
    readings = [densities - lamp for lamp in (brightest, brightest.mean())]
    if all(map(_is_foreign_body, readings)):
        raise PictureError(_NO_CELL)
    # What runs off the frame was not cut out: it is a whole picture, with a dark part.
    if at_frame and min(map(_foreign_share, readings)) > _MOST_FOREIGN_SHARE:
        raise PictureError(_NO_CELL)


def _densities(pixels: np.ndarray, mask: np.ndarray) -> np.ndarray:
    chosen = pixels[mask]
    return OPTICAL_DENSITY[chosen[:: 1 + len(chosen) // _PIXELS_SAMPLED]]


def _is_foreign_body(densities: np.ndarray) -> bool:
    """A mature parasite's pigment is as brown as skin or hair, but it comes with purple."""
    red, green, blue = densities.T
    purple = np.mean((np.minimum(red, green) > blue + _PURPLE_EXCESS) & (red < _BLUE_RATIO * green))
    return purple < _LEAST_PURPLE_SHARE and _foreign_share(densities) > _MOST_FOREIGN_SHARE_IN_CELL


def _foreign_share(densities: np.ndarray) -> float:
    red, green, blue = densities.T
    looks_yellow = blue > green + _YELLOW_EXCESS
    looks_green = np.minimum(red, blue) > green + _GREEN_EXCESS
    looks_sky_blue = red > _BLUE_RATIO * green + _BLUE_EXCESS
    looks_black = (
        (green > _DARK) & (red > _BLACK_RATIOS[0] * green) & (blue > _BLACK_RATIOS[1] * green)
    )
    return float(np.mean(looks_yellow | looks_green | looks_sky_blue | looks_black))
