"""Pairing found cells with marks."""

from collections.abc import Sequence

import cv2
import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

REACH = 0.6
"""How far apart, in red-cell diameters, a cell and its mark may be."""


def pair(cells: np.ndarray, marks: np.ndarray, diameter: float) -> np.ndarray:
    """For each cell's centre, the index of its mark or -1: as many pairs as can be, the closest."""
    paired = np.full(len(cells), -1)
    if len(cells) and len(marks):
        distances = cdist(cells, marks) / diameter
        rows, columns = linear_sum_assignment(np.where(distances <= REACH, distances, 1e3))
        near = distances[rows, columns] <= REACH
        paired[rows[near]] = columns[near]
    return paired


def cells_around(
    marks: np.ndarray, cells: np.ndarray, outlines: Sequence[np.ndarray], diameter: float
) -> np.ndarray:
    """For each mark on a parasite, the index of the cell that holds it, or -1.

    A mark that no outline holds, as at a cell's rim, goes to the nearest outline within reach.
    """
    hosts = np.full(len(marks), -1)
    for index, mark in enumerate(marks.tolist() if len(cells) else ()):
        distances = np.linalg.norm(cells - mark, axis=1) / diameter
        depths = {
            cell: cv2.pointPolygonTest(outlines[cell].astype(np.float32), mark, measureDist=True)
            for cell in np.flatnonzero(distances <= 2 * REACH).tolist()
        }
        reached = [cell for cell, depth in depths.items() if depth >= 0 or distances[cell] <= REACH]
        hosts[index] = max(reached, key=depths.__getitem__, default=-1)
    return hosts
