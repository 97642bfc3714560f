"""Marker-controlled watershed: from maps of foreground and centres to each cell's outline."""

from dataclasses import dataclass

import cv2
import numpy as np
from skimage.segmentation import watershed

RAYS = 24
MIN_CENTRE_SCORE = 0.25
_CORE_HEIGHT = -0.9
"""Only pixels well inside a cell lie lower than this."""
_CROSS = cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3))
_ANGLES = np.linspace(0, 2 * np.pi, RAYS, endpoint=False)
_DIRECTIONS = np.stack([np.cos(_ANGLES), np.sin(_ANGLES)], axis=1).astype(np.float32)


@dataclass(frozen=True)
class Landscape:
    """Three maps of one shape (height, width), each from 0 to 1."""

    foreground: np.ndarray
    interior: np.ndarray
    """Like the foreground, but low along the line where two cells touch."""
    centres: np.ndarray


@dataclass(frozen=True)
class Regions:
    """Separated cells, in the pixels of their landscape."""

    labels: np.ndarray
    """Shape (height, width): 0 on glass, and i + 1 on cell i."""
    centres: np.ndarray
    """Shape (cells, 2): each centroid's x and y."""
    areas: np.ndarray


def separate(landscape: Landscape, diameter: float) -> Regions:
    """Flood the foreground from the peaks of the centre map. `diameter` is in pixels."""
    foreground = landscape.foreground > 0.5
    scores = cv2.GaussianBlur(landscape.centres, (3, 3), 0.7)
    window = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (round(0.42 * diameter) | 1,) * 2)
    peaks = (scores >= cv2.dilate(scores, window)) & (scores > MIN_CENTRE_SCORE) & foreground
    count, markers = cv2.connectedComponents(peaks.astype(np.uint8))
    markers = _mark_orphans(markers, count, landscape.interior > 0.5, 0.25 * diameter**2)
    height = -(landscape.interior + 0.5 * scores)
    return measure(flood(height, markers, foreground))


def flood(height: np.ndarray, markers: np.ndarray, foreground: np.ndarray) -> np.ndarray:
    """The watershed's labels. A deep basin with one marker needs no flooding, which is slow."""
    cores = _with_one_marker(foreground & (height < _CORE_HEIGHT), markers)
    settled = cv2.erode((cores > 0).view(np.uint8), _CROSS).view(bool)
    flooded = watershed(height, np.maximum(cores, markers), mask=foreground & ~settled)
    return np.maximum(flooded, cores)


def _with_one_marker(mask: np.ndarray, markers: np.ndarray) -> np.ndarray:
    """Each part of the mask under the number of its marker, or 0 if it has none or several."""
    count, parts = cv2.connectedComponents(mask.view(np.uint8), connectivity=4)
    marked = np.flatnonzero((markers > 0) & mask)
    parts = parts.astype(np.intp)
    part = parts.take(marked)
    marker = markers.take(marked)
    marker_of = np.zeros(count, np.int32)
    marker_of[part] = marker
    marker_of[part[marker_of[part] != marker]] = 0
    return marker_of.take(parts)


def _mark_orphans(
    markers: np.ndarray, count: int, interior: np.ndarray, min_area: float
) -> np.ndarray:
    """Give a marker to each cell-sized body that has no clear centre, so that none is lost."""
    _, bodies, stats, _ = cv2.connectedComponentsWithStats(
        interior.astype(np.uint8), connectivity=4
    )
    bodies = bodies.astype(np.intp)
    orphan = stats[:, cv2.CC_STAT_AREA] >= min_area
    orphan[0] = False
    orphan[bodies[markers > 0]] = False
    if not orphan.any():
        return markers
    return markers + (orphan * (count - 1 + np.cumsum(orphan))).astype(np.int32).take(bodies)


def measure(labels: np.ndarray) -> Regions:
    """Number the labels that are present from 1, and measure each."""
    places = np.flatnonzero(labels > 0)
    owners = labels.take(places).astype(np.intp)
    rows = places // labels.shape[1]
    columns = places - rows * labels.shape[1]
    areas = np.bincount(owners, minlength=1)
    present = areas > 0
    sums = np.stack([np.bincount(owners, axis, minlength=1) for axis in (columns, rows)], axis=1)
    renumbered = np.cumsum(present, dtype=np.int32).take(labels)
    return Regions(renumbered, sums[present] / areas[present, None], areas[present])


def trace_outlines(regions: Regions, diameter: float) -> np.ndarray:
    """Each cell as a polygon, shape (cells, RAYS, 2): where rays from its centre leave it."""
    reach = np.arange(0.25, 1.5 * diameter, 0.5, dtype=np.float32)
    margin = int(reach[-1]) + 2
    padded = np.pad(regions.labels, margin)
    centres = (regions.centres + margin + 0.5).astype(np.float32)
    x = (centres[:, 0, None, None] + _DIRECTIONS[:, 0, None] * reach).astype(np.int32)
    y = (centres[:, 1, None, None] + _DIRECTIONS[:, 1, None] * reach).astype(np.int32)
    own = padded.take(y * padded.shape[1] + x) == np.arange(1, len(centres) + 1)[:, None, None]
    radii = np.where(own.any(axis=2), reach[-1 - own[..., ::-1].argmax(axis=2)] + 0.25, 0.5)
    radii = (2 * radii + np.roll(radii, 1, axis=1) + np.roll(radii, -1, axis=1)) / 4
    return regions.centres[:, None] + radii[..., None] * _DIRECTIONS
