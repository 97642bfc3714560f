"""Refusing photographs from which any count would mislead, and warning of doubtful ones."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from malaria_core.errors import PictureError
from malaria_core.imaging.crops import every_other_pixel
from malaria_core.imaging.film import Film
from malaria_core.imaging.levels import quantiles
from malaria_core.imaging.likeness import foreign_share
from malaria_core.language import phrase
from malaria_core.records import Appearance

ONE_CELL = phrase("This is one cell, or too few for a field. Classify it as a single cell.")
NO_SMEAR = phrase("This does not look like a blood smear. Photograph a stained film, in focus.")
TOO_BRIGHT = phrase("The picture is too bright. Turn down the lamp and photograph it again.")
OUT_OF_FOCUS = phrase("The picture is out of focus. Focus and photograph it again.")
SOFT_FOCUS = phrase("The focus is soft: small rings may be missed.")
DIM = phrase("The picture is dim: parasites may be missed.")
_NO_COLOUR = phrase(
    "The picture has no colour: it is grey, or the film is unstained. Photograph a "
    "Giemsa-stained film in colour."
)
_SIDE_BY_SIDE = phrase(
    "Photograph a thin film, where the red cells lie side by side. If this is a thick film, "
    "choose that film and add it again."
)

FEWEST_CELLS = 3

# Levels of an 8-bit picture.
_DARK_LEVEL = 35
_DIM_LEVEL = 70
_WHITE_LEVEL = 250
_CLIPPED_LEVEL = 252
_GREY_COLOURFULNESS = 3
_GREY_COLOURFULNESS_WHEN_EVENED = 6
_NOISE_STEP = 40

# Optical densities of the typical red cell.
_WASHED_OUT_STAIN = 0.005
_FAINTEST_STAIN = 0.072
_PALE_STAIN = 0.1
_COLOURLESS_PALE_STAIN = 0.15
_COLOURLESS_RANGE = 0.028
_STAIN_TOLERANCE = 0.02
_GREY_STAIN_RATIO = 0.9
_UNSTAINED_BLUE_TO_GREEN = 1.6

# The measures of `Signs`.
_BLURRED_SHARPNESS = 0.17
_SOFT_SHARPNESS = 0.25
_MOST_COLOUR_SPREAD = 30
_LEAST_RED_CELL_SHARE = 0.4
_LEAST_RED_CELL_SHARE_WHEN_BARE = 0.6
_FEWEST_CELLS_WHEN_BARE = 10
_LEAST_CERTAINTY = 0.53
_LEAST_CERTAINTY_WHEN_PILED = 0.58
_LEAST_CERTAINTY_WHEN_SPARSE = 0.68
_FAIR_CERTAINTY = 0.7
_GOOD_CERTAINTY = 0.8
_BARE_COVERAGE = 0.05
_SPARSE_COVERAGE = 0.16
_CROWDED_COVERAGE = 0.62
_PILED_COVERAGE_WHEN_UNCERTAIN = 0.74
_PILED_COVERAGE = 0.82
_SOLID_COVERAGE = 0.92
_MOST_COVERAGE_NEARBY = 0.85

_LEAST_HEAP_SHARE = 0.1
_MOST_FOREIGN_SHARE = 0.15
_FEW_CELLS = 30

_SMALL_CELL_PX = 28
_NEARBY = 0.75
"""The reach (σ) of a cell's neighbourhood, in red-cell diameters."""


@dataclass(frozen=True)
class Signs:
    """What tells a readable thin film from anything else."""

    appearance: Appearance
    sharpness: float
    red_cell_share: float
    certainties: np.ndarray
    """The finder's confidence in each cell's centre: high only for separate red cells."""
    coverage: float
    """The share of the lit area under cells."""
    coverage_nearby: np.ndarray
    """The same, round each cell."""
    colour_spread: float
    is_tile: bool
    """Nobody chose a tile's place, so a heap may begin in the middle of it."""

    @cached_property
    def _has_heap(self) -> bool:
        in_heap = self.coverage_nearby > _SOLID_COVERAGE
        return self.is_tile and in_heap.mean() > _LEAST_HEAP_SHARE

    @cached_property
    def certainty(self) -> float:
        """Of the typical cell. In a tile with a heap, that is one beside the heap."""
        apart = self.coverage_nearby < _MOST_COVERAGE_NEARBY
        judged = self.certainties[apart] if self._has_heap and apart.any() else self.certainties
        return float(np.median(judged))

    @property
    def piled(self) -> bool:
        """Whether so many cells lie on others that a count of the whole field would be low."""
        uncertain = _LEAST_CERTAINTY <= self.certainty < _FAIR_CERTAINTY
        most = _PILED_COVERAGE_WHEN_UNCERTAIN if uncertain else _PILED_COVERAGE
        return self.coverage > most or self._has_heap

    @property
    def readable(self) -> np.ndarray:
        """Which cells can be counted: in a piled field, those with bare glass near them.

        The rule looks at a cell's place and not at the cell, so it does not favour healthy ones.
        """
        return (self.coverage_nearby < _MOST_COVERAGE_NEARBY) | (not self.piled)


def check_photo(film: Film) -> None:
    """Refuse what can be refused before any cell is looked for."""
    if _brightest(film) < _DARK_LEVEL:
        raise PictureError("The picture is too dark. Turn up the lamp and photograph it again.")
    if film.levels(0.04).min() >= _WHITE_LEVEL:
        raise PictureError(TOO_BRIGHT)
    if _colourfulness(film.overview, film.lit > 0) < _GREY_COLOURFULNESS:
        raise PictureError(_NO_COLOUR)
    # No lens gives neighbouring pixels that have nothing to do with each other.
    middle_row = film.pixels[len(film.pixels) // 2, :, 1].astype(int)
    if np.median(np.abs(np.diff(middle_row))) > _NOISE_STEP:
        raise PictureError(NO_SMEAR)


def judge_field(film: Film, signs: Signs) -> tuple[str, ...]:
    """Refuse a field that cannot be read, and return the warnings of one that can."""
    if reason := _refusal(film, signs):
        raise PictureError(reason)
    warnings = []
    if signs.appearance.diameter < _SMALL_CELL_PX:
        warnings.append(
            phrase(f"The cells are under {_SMALL_CELL_PX} px wide: small rings may be missed.")
        )
    if max(signs.appearance.stain) < _PALE_STAIN:
        warnings.append(phrase("The stain is very pale: parasites may be missed."))
    if signs.sharpness < _SOFT_SHARPNESS:
        warnings.append(SOFT_FOCUS)
    if is_dim(film):
        warnings.append(DIM)
    if signs.piled:
        warnings.append(
            phrase("The cells are crowded: only the parts where they lie apart are counted.")
        )
    elif signs.coverage > _CROWDED_COVERAGE and signs.certainty < _GOOD_CERTAINTY:
        warnings.append(phrase("The cells are crowded: some may be missed or counted as one."))
    return tuple(warnings)


def is_dim(film: Film) -> bool:
    """Whether the lamp is so low that faint parasites are lost."""
    return bool(_brightest(film) < _DIM_LEVEL)


def is_clipped(film: Film) -> bool:
    """Whether much of the picture is as white as the camera can record."""
    return bool(film.levels(0.6).min() >= _CLIPPED_LEVEL)


def measure_sharpness(crops: np.ndarray, share: float = 0.5) -> float:
    """The share of the steepness of the cells' edges that a slight blur removes: 0 is no focus.

    It is that of the crop which is sharper than this `share` of them.
    """
    sample = crops[:: 1 + len(crops) // 24, :, :, 1]
    strip = np.concatenate(sample).astype(np.float32)
    steep, gentle = (
        np.square(np.square(np.diff(cv2.GaussianBlur(strip, (0, 0), sigma))))
        .reshape(len(sample), -1)
        .sum(axis=1)
        for sigma in (0.7, 2.0)
    )
    return float(1 - np.quantile(gentle / (steep + 1e-6), 1 - share) ** 0.25)


def measure_colour_spread(crops: np.ndarray) -> float:
    """How far a typical cell's hue is from the usual one. In a film, nearly all are alike."""
    sample = every_other_pixel(crops[:: 1 + len(crops) // 40]).astype(np.float32)
    weights = sample[..., 3]
    means = (weights[:, None] @ sample)[:, 0, :3] / (weights.sum(axis=1, keepdims=True) + 1)
    hues = means[:, ::2] - means[:, 1:2]
    return float(np.median(np.linalg.norm(hues - np.median(hues, axis=0), axis=1)))


def measure_coverage_nearby(
    film: Film, foreground: np.ndarray, centres: np.ndarray, diameter: float
) -> np.ndarray:
    """The share of the lit glass round each centre that is under cells.

    `foreground` is a boolean map of the film. Centres and diameter are in the original's pixels.
    """
    size = np.ceil(4 * film.extent / diameter).astype(int).tolist()  # four samples a cell
    covered, lit = (
        cv2.GaussianBlur(
            cv2.resize(mask.astype(np.float32), size, interpolation=cv2.INTER_AREA),
            (0, 0),
            4 * _NEARBY,
        )
        for mask in (foreground, film.lit > 0)
    )
    x, y = np.rint(film.view(lit).from_photo(centres)).clip(0, np.subtract(size, 1)).astype(int).T
    return covered[y, x] / (lit[y, x] + 1e-6)


def _refusal(film: Film, signs: Signs) -> str | None:
    _, green, blue = signs.appearance.stain
    no_red_cells = _lacks_red_cells(signs)
    if _is_washed_out(film, signs):
        return TOO_BRIGHT
    if signs.sharpness < _BLURRED_SHARPNESS:
        return OUT_OF_FOCUS
    # A tile may join several of the scanner's pictures, each with a white balance of its own.
    is_motley = signs.colour_spread > _MOST_COLOUR_SPREAD and not signs.is_tile
    if is_motley or _is_mostly_foreign(film, signs):
        return NO_SMEAR
    # Giemsa absorbs green most; bare haemoglobin, and much of the world outside, absorb blue.
    if no_red_cells and (blue > green + _STAIN_TOLERANCE or signs.coverage > _SOLID_COVERAGE):
        return NO_SMEAR
    if _is_grey(film, signs) or blue > _UNSTAINED_BLUE_TO_GREEN * green + _STAIN_TOLERANCE:
        return _NO_COLOUR
    # In a deep heap, the parts that are one cell thick pass for glass.
    heap = no_red_cells or signs.certainty < _LEAST_CERTAINTY_WHEN_PILED
    if signs.piled and (heap or signs.readable.sum() < FEWEST_CELLS):
        return phrase(f"The cells are piled up, or the film is thick. {_SIDE_BY_SIDE}")
    if no_red_cells:
        return phrase(
            "No separate red cells are seen: this is a thick film, a film that is hardly "
            f"stained, or no smear. {_SIDE_BY_SIDE}"
        )
    if _is_poorly_stained(signs):
        return phrase(
            "The film is almost unstained, so a parasite would not show. Stain another film."
        )
    return None


def _is_mostly_foreign(film: Film, signs: Signs) -> bool:
    """A few round things among colours that no stain gives, such as the eyes of a face."""
    few = len(signs.coverage_nearby) < _FEW_CELLS
    return few and foreign_share(film) > _MOST_FOREIGN_SHARE


def _lacks_red_cells(signs: Signs) -> bool:
    """A thick film's few white cells can each pass for a red cell, but not as surely."""
    if signs.coverage < _BARE_COVERAGE and (
        len(signs.coverage_nearby) < _FEWEST_CELLS_WHEN_BARE
        or signs.red_cell_share < _LEAST_RED_CELL_SHARE_WHEN_BARE
    ):
        return True
    sparse = signs.coverage < _SPARSE_COVERAGE
    least_certainty = _LEAST_CERTAINTY_WHEN_SPARSE if sparse else _LEAST_CERTAINTY
    return signs.certainty < least_certainty or signs.red_cell_share < _LEAST_RED_CELL_SHARE


def _is_poorly_stained(signs: Signs) -> bool:
    """Hardly darker than the glass; or pale, without a hue, and seen by little but their rims."""
    stain = signs.appearance.stain
    colourless = max(stain) < _COLOURLESS_PALE_STAIN and np.ptp(stain) < _COLOURLESS_RANGE
    return max(stain) < _FAINTEST_STAIN or (colourless and signs.certainty < _FAIR_CERTAINTY)


def _is_washed_out(film: Film, signs: Signs) -> bool:
    return min(signs.appearance.stain) < _WASHED_OUT_STAIN and is_clipped(film)


def _is_grey(film: Film, signs: Signs) -> bool:
    """Under a coloured lamp, a grey film only shows as grey once the light is evened."""
    stain = signs.appearance.stain
    return (
        min(stain) > _GREY_STAIN_RATIO * max(stain)
        and _colourfulness(film.evened_overview, film.lit > 0) < _GREY_COLOURFULNESS_WHEN_EVENED
    )


def _colourfulness(pixels: np.ndarray, lit: np.ndarray) -> int:
    red, green, blue = cv2.split(pixels)
    return quantiles(cv2.max(cv2.absdiff(red, green), cv2.absdiff(blue, green)), 0.995, lit)[0]


def _brightest(film: Film) -> int:
    return film.levels(0.99).max()
