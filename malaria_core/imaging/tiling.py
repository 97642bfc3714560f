"""Laying tiles over a scan, and telling those that hold nothing."""

from itertools import pairwise
from math import ceil

import cv2
import numpy as np

from malaria_core.imaging.formats.scans import Box
from malaria_core.imaging.lighting import large_patches

_BLANK_SAMPLING = 4
_BLANK_CONTRAST = 6
"""In levels of green. Bare glass has less than this between neighbouring samples."""
_LEAST_MARKED_SHARE = 0.0005
_WHITE = 250
_MOST_WHITE_GLASS = 0.02


def tiles_over(width: int, height: int, side: int, overlap: int) -> list[Box]:
    """Row by row. They are of one size, of at most `side`, and neighbours share `overlap`."""

    def spans(length: int) -> list[tuple[int, int]]:
        count = max(1, ceil((length - overlap) / (side - overlap)))
        starts = [(length - overlap) * number // count for number in range(count + 1)]
        return [(start, end + overlap - start) for start, end in pairwise(starts)]

    return [
        Box(left, top, across, down) for top, down in spans(height) for left, across in spans(width)
    ]


def is_blank(pixels: np.ndarray) -> bool:
    """Whether RGB pixels show bare glass or a gap, and so need no analysis."""
    green = cv2.blur(_sampled(pixels)[..., 1], (2, 2))
    contrast = cv2.morphologyEx(green, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8))
    return bool(np.mean(contrast > _BLANK_CONTRAST) < _LEAST_MARKED_SHARE)


def with_black_gaps(pixels: np.ndarray) -> np.ndarray:
    """A gap that was filled with white would pass for the glass, unless the glass is as white."""
    white = cv2.inRange(_sampled(pixels), np.full(3, _WHITE), np.full(3, 255))
    gaps = large_patches(white)
    if gaps is None or np.mean(white[gaps == 0] > 0) > _MOST_WHITE_GLASS:
        return pixels
    height, width = pixels.shape[:2]
    return (
        pixels
        * (cv2.resize(gaps, (width, height), interpolation=cv2.INTER_NEAREST) == 0)[..., None]
    )


def _sampled(pixels: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(pixels[::_BLANK_SAMPLING, ::_BLANK_SAMPLING])
