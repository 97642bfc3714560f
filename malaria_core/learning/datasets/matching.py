"""Pairing found cells with marks."""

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
