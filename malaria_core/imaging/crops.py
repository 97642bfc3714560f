"""What the classifier sees: encoded density round a cell, and a fourth channel that marks it."""

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from malaria_core.imaging.density import GLASS_CODE, OPTICAL_DENSITY, encode
from malaria_core.imaging.film import View
from malaria_core.imaging.resample import rescale

# A cell masked on black comes with no glass to measure against, so it is given a usual stain.
_USUAL_STAIN = np.array([0.2, 0.36, 0.2], np.float32)
_BLACK = 24


def cut_cells(density: View, centres: np.ndarray, outlines: np.ndarray, size: int) -> np.ndarray:
    """Crops of shape (cells, size, size, 4), uint8. Centres and outlines are the original's."""
    corners = np.rint(density.from_photo(centres) - (size - 1) / 2).astype(int)
    polygons = np.rint((density.from_photo(outlines) - corners[:, None]) * 4).astype(np.int32)
    return marked_squares(density.pixels, corners, _filled(polygons, size))


def marked_squares(density: np.ndarray, corners: np.ndarray, marks: np.ndarray) -> np.ndarray:
    """A square from each top left corner, with glass beyond the picture's edge.

    `marks` is the fourth channel: one for all, or one for each. It gives the squares their size.
    """
    size = marks.shape[-1]
    glass = (GLASS_CODE,) * 3
    margin = size // 2 + 1
    padded = cv2.cvtColor(density, cv2.COLOR_RGB2RGBA)
    padded = cv2.copyMakeBorder(padded, *(margin,) * 4, cv2.BORDER_CONSTANT, value=glass)
    left, top = (corners + margin).T
    crops = sliding_window_view(padded, (size, size, 4))[top, left, 0]
    crops[..., 3] = marks
    return crops


def _filled(polygons: np.ndarray, size: int) -> np.ndarray:
    """A square mask for each polygon, whose corners are in quarters of a pixel.

    The masks are drawn as one tall picture: a call for each would keep other threads waiting.
    """
    masks = np.zeros((len(polygons), size, size), np.uint8)
    fits = ((polygons >= 0) & (polygons <= 4 * (size - 1))).all(axis=(1, 2))
    stacked = polygons.copy()
    stacked[..., 1] += 4 * size * np.arange(len(polygons))[:, None]
    if fits.any():
        cv2.fillPoly(masks.reshape(-1, size), list(stacked[fits]), 255, shift=2)
    for index in np.flatnonzero(~fits):  # it would reach into its neighbour's mask
        cv2.fillPoly(masks[index], [polygons[index]], 255, shift=2)
    return masks


def whole_pixels(crops: np.ndarray) -> np.ndarray:
    """Crops as uint32 of shape (cells, size, size), which moves far faster than four bytes do."""
    return np.ascontiguousarray(crops).view(np.uint32)[..., 0]


def every_other_pixel(crops: np.ndarray) -> np.ndarray:
    """One pixel in four of each crop, with the shape (cells, pixels, 4)."""
    return whole_pixels(crops)[:, ::2, ::2].copy().view(np.uint8).reshape(len(crops), -1, 4)


def cutout_mask(pixels: np.ndarray) -> np.ndarray | None:
    """The cell's boolean mask if the picture is one cell masked on black, else None."""
    mask = pixels.max(axis=2) > _BLACK
    border = np.concatenate([mask[0], mask[-1], mask[:, 0], mask[:, -1]])
    return mask if mask.mean() > 0.02 and border.mean() < 0.85 else None


def cut_cutout(pixels: np.ndarray, mask: np.ndarray, cell_px: float, size: int) -> np.ndarray:
    """The crop, as from `cut_cells`, of a cell masked on black, lying alone on clean glass."""
    diameter = 2 * np.sqrt(mask.sum() / np.pi)
    # Compression mixes the black into the outermost pixels, which would look like stain.
    bright = mask & (pixels.max(axis=2) > 0.6 * np.median(pixels.max(axis=2)[mask]))
    rim = mask & ~cv2.erode(np.pad(mask, 2).astype(np.uint8), np.ones((5, 5)))[2:-2, 2:-2].astype(
        bool
    )
    mask = mask & (bright | ~rim)
    optical = OPTICAL_DENSITY[pixels]
    density = 1 + (optical - np.median(optical[mask][::3], axis=0)) / _USUAL_STAIN
    layers = np.dstack([density, np.ones_like(density[..., 0])]) * mask[..., None]
    layers = rescale(layers, cell_px / diameter)
    moments = cv2.moments(np.ascontiguousarray(layers[..., 3]))
    left, top = (round((size - 1) / 2 - moments[axis] / moments["m00"]) for axis in ("m10", "m01"))
    shift = np.array([[1, 0, left], [0, 1, top]], np.float32)
    layers = cv2.warpAffine(layers, shift, (size, size), flags=cv2.INTER_NEAREST)
    outline = cv2.GaussianBlur(layers[..., 3], (0, 0), 1.5) > 0.45
    return np.dstack([encode(layers[..., :3]), outline.astype(np.uint8) * 255])
