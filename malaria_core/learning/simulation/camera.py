"""The lamp, the eyepiece and the camera, through which any simulated film is seen."""

import cv2
import numpy as np


def lit_depth(
    width: int, height: int, x: np.ndarray, y: np.ndarray, *, eyepiece: bool
) -> np.ndarray:
    """How far a place is inside the frame and the eyepiece, in pixels."""
    if eyepiece:
        return 0.49 * min(width, height) - np.hypot(x - width / 2, y - height / 2)
    return np.minimum(np.minimum(x + 1, width - x), np.minimum(y + 1, height - y))


def lit_mask(width: int, height: int, *, eyepiece: bool) -> np.ndarray:
    """Boolean, of shape (height, width)."""
    return (
        lit_depth(width, height, np.arange(width), np.arange(height)[:, None], eyepiece=eyepiece)
        > 0
    )


def photograph(
    density: np.ndarray,
    lit: np.ndarray,
    diameter: float,
    optics: np.random.Generator,
    noise: np.random.Generator,
) -> np.ndarray:
    """Optical density as RGB pixels. `diameter` is a red cell's, and sets the lens's blur."""
    height, width = lit.shape
    light = cv2.GaussianBlur(np.exp(-density), (0, 0), diameter * optics.uniform(0.008, 0.02))
    halo = light - cv2.GaussianBlur(light, (0, 0), 0.05 * diameter)
    x, y = np.linspace(-1, 1, width), np.linspace(-1, 1, height)[:, None]
    off_axis = (x - optics.uniform(-0.4, 0.4)) ** 2 + (y - optics.uniform(-0.4, 0.4)) ** 2
    shading = ((1 - optics.uniform(0, 0.09) * off_axis) * (0.03 + 0.97 * lit)).astype(np.float32)
    lamp = (optics.uniform(215, 245) * optics.uniform((0.94, 0.92, 0.9), 1)).astype(np.float32)
    pixels = (light + float(optics.uniform(0, 0.5)) * halo) * shading[..., None] * lamp
    pixels += noise.standard_normal(pixels.shape, np.float32) * float(optics.uniform(0.7, 3))
    return np.clip(pixels, 0, 255).astype(np.uint8)
