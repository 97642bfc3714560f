"""Resizing, the same way in training and in use."""

import cv2
import numpy as np


def resize(pixels: np.ndarray, width: int, height: int) -> np.ndarray:
    """Halve, then interpolate: near to area averaging, and several times quicker."""
    while pixels.shape[1] >= 2 * width and pixels.shape[0] >= 2 * height:
        half = (pixels.shape[1] // 2, pixels.shape[0] // 2)
        pixels = cv2.resize(pixels, half, interpolation=cv2.INTER_LINEAR)
    return cv2.resize(pixels, (width, height), interpolation=cv2.INTER_LINEAR)


def rescale(pixels: np.ndarray, factor: float) -> np.ndarray:
    """The picture at `factor` times its width and height."""
    height, width = pixels.shape[:2]
    return resize(pixels, max(1, round(width * factor)), max(1, round(height * factor)))


def shrink_to(pixels: np.ndarray, longest_side: float) -> np.ndarray:
    """The picture with no side above `longest_side`. It is never enlarged."""
    return rescale(pixels, min(1.0, longest_side / max(pixels.shape[:2])))
