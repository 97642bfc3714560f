"""Finding the photograph within a screenshot, a caption bar or a plain frame.

A program draws long, straight, sharp edges, which no film has. The picture is cut into strips
along such edges, and the strips that have a photograph's grain are kept.
"""

from itertools import pairwise

import cv2
import numpy as np

from malaria_core.errors import PictureError

_SAMPLES_A_LINE = 128
_SMALLEST_PHOTOGRAPH = 200
_SMALLEST_FIELD = 400
_LEAST_TEXTURE = 0.6
_LEAST_FIELD_SHARE = 0.15
_MOST_ROUNDS = 3
_EDGE_PX = 3
"""Scaling and compression smear an edge over this many pixels."""

# Steps in grey level, between neighbouring samples.
_FLAT_STEP = 1
_EDGE_STEP = 6
_INK_STEP = 100

_INK_REACH = (13, 5)
"""In lines, and in samples along a line."""
_SHORTEST_EDGE = 0.35
"""As a share of the line."""
_THINNEST_PANEL = 20
_LEAST_INK_SHARE = 0.1

# A strip's grain, against that of the richest strip.
_LEAST_GRAIN_AMOUNT = 0.25
_LEAST_GRAIN_DENSITY = 0.55
_ALIKE_GRAIN_DENSITY = 0.8


def photograph_within(pixels: np.ndarray) -> tuple[slice, slice]:
    """The rows and columns of the photograph: all of them, if nothing is drawn round it."""
    rows, columns = slice(0, pixels.shape[0]), slice(0, pixels.shape[1])
    if min(pixels.shape[:2]) < _SMALLEST_PHOTOGRAPH:
        return rows, columns
    # The edges within a side panel mislead until the panel is cut off, so each side is asked again.
    for _ in range(_MOST_ROUNDS):
        before = (rows, columns)
        rows = _photographed(_sampled(pixels[:, columns], _SAMPLES_A_LINE, pixels.shape[0]))
        across = _sampled(pixels[rows], pixels.shape[1], _SAMPLES_A_LINE)
        columns = _photographed(cv2.transpose(across))
        if (rows, columns) == before:
            break
    return rows, columns


def _sampled(pixels: np.ndarray, width: int, height: int) -> np.ndarray:
    """In grey, which compression smears less than colour."""
    samples = cv2.resize(pixels, (width, height), interpolation=cv2.INTER_NEAREST)
    return cv2.cvtColor(samples, cv2.COLOR_RGB2GRAY)


def _photographed(samples: np.ndarray) -> slice:
    """Which of the lines belong to the photograph. `samples` has a row for each."""
    everything = slice(0, len(samples))
    edges = _drawn_edges(samples)
    if not edges:
        return everything
    strips = [slice(*ends) for ends in pairwise([0, *edges, len(samples)])]
    steps = cv2.absdiff(samples[:, 1:], samples[:, :-1])
    # Compression leaves a grain round writing too.
    ink = cv2.dilate((steps >= _INK_STEP).astype(np.uint8), np.ones(_INK_REACH, np.uint8)) > 0
    grain = (steps > _FLAT_STEP) & ~ink
    amount = np.array([grain[strip].sum() for strip in strips])
    density = np.array([grain[strip].mean() for strip in strips])
    drawn = density < _LEAST_GRAIN_DENSITY * density[amount.argmax()]
    large = amount >= _LEAST_GRAIN_AMOUNT * amount.max()
    # A ruler or a long scale bar can cut a small piece from the photograph itself.
    thick = np.array([strip.stop - strip.start >= _THINNEST_PANEL for strip in strips])
    alike = thick & (density >= _ALIKE_GRAIN_DENSITY * density[amount.argmax()])
    stitched = np.array([_holds_a_field(steps[strip]) for strip in strips])
    drawn &= ~stitched
    first, last = np.flatnonzero((large & ~drawn) | alike | stitched)[[0, -1]]
    if any(drawn[at] and _is_panel(ink[strips[at]]) for at in range(first, last)):
        raise PictureError(
            "This is a screenshot with more than one picture in it. Save the photograph itself "
            "from the microscope's program."
        )
    start = strips[first].start + (_EDGE_PX if first > 0 else 0)
    stop = strips[last].stop - (_EDGE_PX if last + 1 < len(strips) else 0)
    return slice(start, stop) if stop - start >= _SMALLEST_PHOTOGRAPH else everything


def _drawn_edges(samples: np.ndarray) -> list[int]:
    """The lines across which much more changes than across a line close by."""
    changing = _share_in_rows(cv2.absdiff(samples[2:], samples[:-2]) > _EDGE_STEP)
    padded = np.pad(changing, _EDGE_PX, mode="edge")
    beside = np.minimum(padded[: -2 * _EDGE_PX], padded[2 * _EDGE_PX :])
    return (np.flatnonzero(changing - beside > _SHORTEST_EDGE) + 1).tolist()


def _share_in_rows(mask: np.ndarray) -> np.ndarray:
    counts = cv2.reduce(mask.view(np.uint8), 1, cv2.REDUCE_SUM, dtype=cv2.CV_32S)
    return counts.ravel() / mask.shape[1]


def _holds_a_field(steps: np.ndarray) -> bool:
    """The seams of a stitched picture are straight too, and beside its fields may lie a gap."""
    if len(steps) < _SMALLEST_FIELD:
        return False
    is_textured = (steps > _FLAT_STEP).mean(axis=0) > _LEAST_TEXTURE
    return bool(is_textured.mean() > _LEAST_FIELD_SHARE)


def _is_panel(ink: np.ndarray) -> bool:
    return len(ink) >= _THINNEST_PANEL and bool(ink.mean() > _LEAST_INK_SHARE)
