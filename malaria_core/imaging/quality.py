"""Refusing photographs from which any count would mislead."""

import cv2
import numpy as np

from malaria_core.errors import PictureError
from malaria_core.imaging.film import Film
from malaria_core.records import Appearance


def check_photo(film: Film) -> None:
    sample = film.overview[::4, ::4][film.lit[::4, ::4] > 0].astype(np.int16)
    if not len(sample) or np.percentile(sample, 99) < 35:
        raise PictureError("The picture is too dark. Turn up the lamp and photograph it again.")
    if np.percentile(np.abs(sample[:, [0, 2]] - sample[:, [1]]), 99.5) < 3:
        raise PictureError("The picture has no colour. Photograph a Giemsa-stained film in colour.")


def measure_sharpness(crops: np.ndarray) -> float:
    """The share of the cells' edge contrast that a slight blur removes: 0 is out of focus."""
    strip = np.concatenate(crops[:: 1 + len(crops) // 24, :, :, 1]).astype(np.float32)
    fine, coarse = (cv2.GaussianBlur(strip, (0, 0), sigma) for sigma in (0.7, 2.0))
    steep, gentle = (np.mean(np.diff(picture, axis=1) ** 4) ** 0.25 for picture in (fine, coarse))
    return float(1 - gentle / steep) if steep else 0.0


def judge_field(appearance: Appearance, sharpness: float) -> tuple[str, ...]:
    warnings = []
    if appearance.diameter < 28:
        warnings.append("The cells are under 28 px wide: small rings may be missed.")
    if max(appearance.stain) < 0.1:
        warnings.append("The stain is very pale: parasites may be missed.")
    return tuple(warnings)
