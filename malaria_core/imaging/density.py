"""Stain correction: optical density in units of the field's own red cell.

Glass is 0 and a typical red cell about 1 in every channel, whatever the laboratory.
"""

from collections.abc import Sequence

import cv2
import numpy as np

from malaria_core.imaging.levels import quantiles
from malaria_core.imaging.lighting import GLASS_LEVEL

_ZERO, _GAIN = 32, 88
GLASS_CODE = _ZERO
OPTICAL_DENSITY = np.log((GLASS_LEVEL + 8) / (np.arange(256) + 8)).astype(np.float32)
"""Of each evened value. The offset keeps noise in the darkest pixels from dominating."""
_DENSITY_OF_CODE = np.sinh((np.arange(256) - _ZERO) / _GAIN).astype(np.float32)


def encode(density: np.ndarray) -> np.ndarray:
    """Relative density as uint8, compressed so that dark chromatin keeps its detail."""
    return np.clip(np.arcsinh(density) * _GAIN + (_ZERO + 0.5), 0, 255).astype(np.uint8)


def expand(codes: np.ndarray) -> np.ndarray:
    """The inverse of `encode`."""
    return cv2.LUT(codes, _DENSITY_OF_CODE)


def measure_stain(evened: np.ndarray, red_cells: np.ndarray) -> tuple[float, ...]:
    """The median optical density, by channel, under a boolean mask."""
    if not red_cells.any():
        return (0.0, 0.0, 0.0)
    return tuple(OPTICAL_DENSITY[quantiles(evened, 0.5, red_cells)].tolist())


def stain_unit(stain: Sequence[float]) -> np.ndarray:
    """The divisor of each channel. A pink cell barely absorbs red, so there is a floor."""
    return np.maximum(stain, max(0.45 * max(stain), 0.1)).astype(np.float32)


def normalise_stain(evened: np.ndarray, stain: Sequence[float]) -> np.ndarray:
    """An evened RGB picture as encoded relative density."""
    return cv2.LUT(evened, encode(OPTICAL_DENSITY[:, None] / stain_unit(stain))[None])
