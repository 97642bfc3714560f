"""Refusing photographs from which any count would mislead, and warning of doubtful ones."""

from dataclasses import dataclass

import cv2
import numpy as np

from malaria_core.errors import PictureError
from malaria_core.imaging.film import Film
from malaria_core.imaging.levels import quantiles
from malaria_core.records import Appearance

ONE_CELL = "This is one cell, or too few for a field. Classify it as a single cell."
NO_SMEAR = "This does not look like a blood smear. Photograph a stained thin film, in focus."
_TOO_BRIGHT = "The picture is too bright. Turn down the lamp and photograph it again."
_NO_COLOUR = (
    "The picture has no colour: it is grey, or the film is unstained. Photograph a "
    "Giemsa-stained film in colour."
)
_SIDE_BY_SIDE = "Photograph a thin film, where the red cells lie side by side."


@dataclass(frozen=True)
class Signs:
    """What tells a readable thin film from anything else."""

    appearance: Appearance
    sharpness: float
    red_cell_share: float
    certainty: float
    """The finder's median confidence in its cells' centres: high only for separate red cells."""
    coverage: float
    """The share of the lit area under cells."""
    colour_spread: float


def _colourfulness(pixels: np.ndarray, lit: np.ndarray) -> int:
    red, green, blue = cv2.split(pixels)
    return quantiles(cv2.max(cv2.absdiff(red, green), cv2.absdiff(blue, green)), 0.995, lit)[0]


def _brightest(film: Film) -> int:
    return quantiles(film.overview, 0.99, film.lit > 0).max()


def check_photo(film: Film) -> None:
    lit = film.lit > 0
    if _brightest(film) < 35:
        raise PictureError("The picture is too dark. Turn up the lamp and photograph it again.")
    if quantiles(film.overview, 0.04, lit).min() >= 250:
        raise PictureError(_TOO_BRIGHT)
    if _colourfulness(film.overview, lit) < 3:
        raise PictureError(_NO_COLOUR)
    # No lens gives neighbouring pixels that have nothing to do with each other.
    if np.median(np.abs(np.diff(film.pixels[len(film.pixels) // 2, :, 1].astype(int)))) > 40:
        raise PictureError(NO_SMEAR)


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


def measure_colour_spread(crops: np.ndarray) -> float:
    """How far a typical cell's hue is from the usual one. In a film, nearly all are alike."""
    sample = crops[:: 1 + len(crops) // 40, ::2, ::2].astype(np.float32)
    means = (sample[..., :3] * sample[..., 3:]).sum(axis=(1, 2)) / (
        sample[..., 3:].sum(axis=(1, 2)) + 1
    )
    hues = means[:, ::2] - means[:, 1:2]
    return float(np.median(np.linalg.norm(hues - np.median(hues, axis=0), axis=1)))


def judge_field(film: Film, signs: Signs) -> tuple[str, ...]:
    """Refuse a field that cannot be read, and return the warnings of one that can."""
    if reason := _refusal(film, signs):
        raise PictureError(reason)
    look = signs.appearance
    warnings = {
        "The cells are under 28 px wide: small rings may be missed.": look.diameter < 28,
        "The stain is very pale: parasites may be missed.": max(look.stain) < 0.1,
        "The focus is soft: small rings may be missed.": signs.sharpness < 0.25,
        "The picture is dim: parasites may be missed.": _brightest(film) < 70,
        "The cells are crowded: some may be missed or counted as one.": signs.coverage > 0.62
        and signs.certainty < 0.8,
    }
    return tuple(text for text, applies in warnings.items() if applies)


def _refusal(film: Film, signs: Signs) -> str | None:
    stain, lit = signs.appearance.stain, film.lit > 0
    _, green, blue = stain
    # A thick film's few white cells can each pass for a red cell, but not as surely.
    no_red_cells = (
        signs.certainty < (0.68 if signs.coverage < 0.16 else 0.53) or signs.red_cell_share < 0.4
    )
    # Under a coloured lamp, a grey film only shows as grey once the light is evened.
    grey = min(stain) > 0.9 * max(stain) and _colourfulness(film.evened_overview(), lit) < 6
    if min(stain) < 0.005 and quantiles(film.overview, 0.6, lit).min() >= 252:
        return _TOO_BRIGHT
    if signs.sharpness < 0.17:
        return "The picture is out of focus. Focus and photograph it again."
    # Giemsa absorbs green most; bare haemoglobin, and much of the world outside, absorb blue.
    if signs.colour_spread > 30:
        return NO_SMEAR
    if no_red_cells and (blue > green + 0.02 or signs.coverage > 0.92):
        return NO_SMEAR
    if grey or blue > 1.6 * green + 0.02 or (max(stain) < 0.055 and not no_red_cells):
        return _NO_COLOUR
    if signs.coverage > 0.82 or (signs.coverage > 0.74 and 0.53 <= signs.certainty < 0.7):
        return f"The cells are piled up, or the film is thick. {_SIDE_BY_SIDE}"
    if no_red_cells:
        return f"No separate red cells are seen: this is a thick film, or no smear. {_SIDE_BY_SIDE}"
    return None
