"""Refusing photographs from which any count would mislead."""

import cv2
import numpy as np

from malaria_core.errors import PictureError
from malaria_core.imaging.film import Film
from malaria_core.imaging.levels import quantiles
from malaria_core.records import Appearance


def check_photo(film: Film) -> None:
    lit = film.lit > 0
    if quantiles(film.overview, 0.99, lit).max() < 35:
        raise PictureError("The picture is too dark. Turn up the lamp and photograph it again.")
    if quantiles(film.overview, 0.04, lit).min() >= 250:
        raise PictureError("The picture is too bright. Turn down the lamp and photograph it again.")
    red, green, blue = cv2.split(film.overview)
    if quantiles(cv2.max(cv2.absdiff(red, green), cv2.absdiff(blue, green)), 0.995, lit)[0] < 3:
        raise PictureError("The picture has no colour. Photograph a Giemsa-stained film in colour.")


def measure_sharpness(crops: np.ndarray) -> float:
    """The share of the steepness of the cells' edges that a slight blur removes: 0 is no focus."""
    sample = crops[:: 1 + len(crops) // 24, :, :, 1]
    strip = np.concatenate(sample).astype(np.float32)
    steep, gentle = (
        np.square(np.square(np.diff(cv2.GaussianBlur(strip, (0, 0), sigma))))
        .reshape(len(sample), -1)
        .sum(axis=1)
        for sigma in (0.7, 2.0)
    )
    return float(1 - np.median(gentle / (steep + 1e-6)) ** 0.25)


def judge_field(appearance: Appearance, sharpness: float, red_cell_share: float) -> tuple[str, ...]:
    """Refuse a field that cannot be read, and return the warnings of one that can."""
    if max(appearance.stain) < 0.055 or red_cell_share < 0.4:
        raise PictureError(
            "This does not look like a stained thin film. Photograph a part where the red cells "
            "lie side by side."
        )
    if sharpness < 0.17:
        raise PictureError("The picture is out of focus. Focus and photograph it again.")
    warnings = {
        "The cells are under 28 px wide: small rings may be missed.": appearance.diameter < 28,
        "The stain is very pale: parasites may be missed.": max(appearance.stain) < 0.1,
        "The focus is soft: small rings may be missed.": sharpness < 0.25,
    }
    return tuple(text for text, applies in warnings.items() if applies)
