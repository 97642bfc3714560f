"""The classical steps (blur, CLAHE, threshold, opening and closing) and a first cell size."""

from dataclasses import dataclass

import cv2
import numpy as np


@dataclass(frozen=True)
class Preprocessed:
    """A grey picture after each step."""

    blurred: np.ndarray
    equalised: np.ndarray
    thresholded: np.ndarray
    cleaned: np.ndarray
    """255 on cells, 0 on glass."""


def preprocess(pixels: np.ndarray) -> Preprocessed:
    """Tell cells from glass in an RGB picture, by thresholding."""
    blurred = cv2.GaussianBlur(cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY), (5, 5), 0)
    equalised = cv2.createCLAHE(clipLimit=2.0, tileGridSize=(8, 8)).apply(blurred)
    _, thresholded = cv2.threshold(equalised, 0, 255, cv2.THRESH_BINARY_INV | cv2.THRESH_OTSU)
    square = np.ones((3, 3), np.uint8)
    opened = cv2.morphologyEx(thresholded, cv2.MORPH_OPEN, square)
    cleaned = cv2.morphologyEx(opened, cv2.MORPH_CLOSE, square)
    return Preprocessed(blurred, equalised, thresholded, cleaned)


def fill_pallor(foreground: np.ndarray) -> np.ndarray:
    """Fill the pale centres of cells, but not the glass that a ring of cells encloses."""
    filled = foreground.copy()
    contours, hierarchy = cv2.findContours(foreground, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE)
    for index, contour in enumerate(contours):
        is_hole = hierarchy[0, index, 3] >= 0
        if (
            is_hole
            and 4 * np.pi * cv2.contourArea(contour) > 0.7 * cv2.arcLength(contour, True) ** 2
        ):
            cv2.fillPoly(filled, [contour], 255)
    return filled


def estimate_diameter(foreground: np.ndarray) -> float | None:
    """The typical width in pixels of the discs that fit in a mask, or None if it has none."""
    depth = cv2.distanceTransform(np.pad(fill_pallor(foreground), 1), cv2.DIST_L2, 5)
    summits = (depth >= cv2.dilate(depth, np.ones((7, 7), np.uint8))) & (depth >= 2)
    radii = depth[summits]
    if not radii.size:
        return None
    # Weighted by size, so that many specks do not outvote the cells.
    return 2.1 * float(np.quantile(radii, 0.5, weights=radii, method="inverted_cdf"))
