"""Quantiles of 8-bit pictures by histogram, which is ten times quicker than sorting."""

import cv2
import numpy as np


def histograms(pixels: np.ndarray, mask: np.ndarray | None = None) -> np.ndarray:
    """How many pixels under a boolean mask have each level. Shape (channels, 256)."""
    where = None if mask is None or mask.all() else mask.view(np.uint8)
    channels = range(np.atleast_3d(pixels).shape[2])
    return np.array([cv2.calcHist([pixels], [c], where, [256], [0, 256]).ravel() for c in channels])


def quantiles_of(counts: np.ndarray, share: float) -> np.ndarray:
    """For each of some `histograms`, the level that `share` of its pixels do not exceed."""
    up_to = counts.cumsum(axis=1)
    return (up_to >= share * up_to[:, -1:]).argmax(axis=1)


def quantiles(pixels: np.ndarray, share: float, mask: np.ndarray | None = None) -> np.ndarray:
    """For each channel, the level that `share` of the pixels under a boolean mask do not exceed."""
    return quantiles_of(histograms(pixels, mask), share)
