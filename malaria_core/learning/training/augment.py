"""Another laboratory's view of a crop: its stain, optics, camera and scale."""

import cv2
import numpy as np

from malaria_core.imaging.density import encode

_NOISE = np.random.default_rng(0).standard_normal((256, 256, 3), np.float32)
_GREY = np.full((3, 3), 1 / 3, np.float32)


def augment(
    density: np.ndarray, mask: np.ndarray, size: int, rng: np.random.Generator
) -> np.ndarray:
    """Relative density (float32) and a mask to a crop of shape (size, size, 4), uint8."""
    middle = (len(mask) - 1) / 2
    warp = cv2.getRotationMatrix2D((0, 0), rng.uniform(0, 360), np.exp(rng.normal(0, 0.09)))
    warp[:, :2] *= np.exp(rng.normal(0, 0.04, 2)) * (rng.choice([-1, 1]), 1)
    warp[:, 2] = (size - 1) / 2 - warp[:, :2].sum(axis=1) * middle + rng.normal(0, 1, 2)
    # Bilinear sampling would blur every training crop, and no crop in use.
    density = cv2.warpAffine(density, warp, (size, size), flags=cv2.INTER_CUBIC)
    warp[:, 2] = warp[:, 2] + rng.normal(0, 0.7, 2)
    mask = cv2.warpAffine(mask, warp, (size, size), flags=cv2.INTER_NEAREST)
    if rng.random() < 0.8:
        density = _restained(density, rng)
    return cv2.merge([rephotographed(density, rng), mask])


def rephotographed(density: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A square of density as its codes, through another lens, sensor and JPEG quality."""
    codes = encode(_through_optics(density, rng))
    if rng.random() < 0.15:
        _, file = cv2.imencode(".jpg", codes, (cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(45, 90))))
        codes = np.asarray(cv2.imdecode(file, cv2.IMREAD_COLOR))
    return codes


def _restained(density: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Vary what is darker than a red cell apart from the cell, then the whole picture."""
    excess = np.maximum(density - 1.15, 0)
    parasite = np.exp(rng.normal(0, 0.3)) * (
        np.diag(np.exp(rng.normal(0, 0.25, 3))) + rng.uniform(-0.05, 0.3, (3, 3)) * (1 - np.eye(3))
    )
    density = density + cv2.transform(excess, parasite - np.eye(3))
    saturation = np.exp(rng.normal(0, 0.3))
    whole = (
        saturation * np.eye(3) + (1 - saturation) * _GREY + rng.normal(0, 0.08, (3, 3))
    ) * np.exp(rng.normal(0, 0.13))
    return cv2.transform(density, np.column_stack([whole, rng.normal(0, 0.025, 3)]))


def _through_optics(density: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    optics = rng.random()
    if optics < 0.3:
        density = cv2.GaussianBlur(density, (5, 5), rng.uniform(0.4, 1.05))
    elif optics < 0.5:
        sharpening = rng.uniform(0.3, 1.5)
        density = cv2.addWeighted(
            density, 1 + sharpening, cv2.GaussianBlur(density, (5, 5), 1.2), -sharpening, 0
        )
    if rng.random() < 0.5:
        size = len(density)
        top, left = rng.integers(0, len(_NOISE) - size, 2)
        noise: np.ndarray = _NOISE[top : top + size, left : left + size]
        if rng.random() < 0.5:
            noise = cv2.GaussianBlur(noise, (5, 5), 0.9) * 2
        density = density + noise * rng.uniform(0, 0.06)
    return density
