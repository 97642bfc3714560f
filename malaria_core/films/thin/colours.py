"""How rare a cell's colours are among the healthy cells of training.

A classifier learns to ignore whatever does not tell its classes apart, so it cannot be asked
whether a cell is strange. This simple table can.
"""

import numpy as np

from malaria_core.imaging.crops import every_other_pixel

COLOURS_FILE = "colours.npy"
_BINS = 16**3
_SPOT = 12
"""The score is of a cell's rarest pixels: this many, of one pixel in four."""


def _bins(crops: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each sampled pixel's colour bin, and whether it lies in the cell."""
    pixels = every_other_pixel(crops)
    red, green, blue = (pixels[..., channel].astype(np.uint16) >> 4 for channel in range(3))
    return red << 8 | green << 4 | blue, pixels[..., 3] > 0


def rarity_table(crops: np.ndarray) -> np.ndarray:
    """For each colour, minus the log of the share of these cells that have it."""
    bins, inside = _bins(crops)
    present = np.zeros((len(crops), _BINS), bool)
    present[np.nonzero(inside)[0], bins[inside]] = True
    return -np.log((present.sum(axis=0) + 1) / (len(crops) + 1)).astype(np.float32)


def rarity(crops: np.ndarray, table: np.ndarray) -> np.ndarray:
    """For crops of shape (cells, size, size, 4), the mean rarity of each cell's rarest pixels."""
    bins, inside = _bins(crops)
    return np.sort(table.take(bins) * inside, axis=1)[:, -_SPOT:].mean(axis=1)
