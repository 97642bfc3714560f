"""A quick look at a frame: how sharp it is, how far it has moved, and whether its ground is new.

No cell is looked for. This only spares the analysis work: whatever two chosen frames still share
is counted once by its cells.
"""

from collections import deque
from dataclasses import dataclass
from itertools import product
from typing import Self

import cv2
import numpy as np

from malaria_core.imaging.lighting import lit_area
from malaria_core.imaging.resample import rescale

FOCUS_PX = 540
"""The shorter side at which sharpness is measured."""
_PATTERN_PX = 128
_SHADING_PX = 5
_MIDDLE = 0.7
"""So much of the lit part's width and height lies within an eyepiece's circle."""
_LEAST_PEAK = 5.5
"""In standard deviations of the correlation over all shifts."""
_LEAST_LIKENESS = 0.5
_LEAST_SHARED = 0.15
_CLEARLY_SHARPER = 1.6
_VIEWS_REMEMBERED = 200


@dataclass(frozen=True, eq=False)
class Glimpse:
    """The pattern of a frame, small and without its shading."""

    pattern: np.ndarray
    lit: np.ndarray
    spectrum: np.ndarray
    sharpness: float
    """The fine detail in the direction that has least. It compares views of like content."""

    @classmethod
    def of(cls, grey: np.ndarray) -> Self:
        """From uint8 pixels of shape (height, width)."""
        grey = rescale(grey, min(1.0, FOCUS_PX / min(grey.shape)))
        small = rescale(grey, _PATTERN_PX / min(grey.shape))
        lit = cv2.erode(lit_area(cv2.merge([small] * 3)), np.ones((5, 5), np.uint8)) > 0
        pattern = _without_shading(small, lit)
        spare = [cv2.getOptimalDFTSize(side) - side for side in pattern.shape]
        spectrum = cv2.dft(np.pad(pattern, [(0, extra) for extra in spare]))
        return cls(pattern, lit, spectrum, _sharpness(grey, lit))

    def shift_from(self, other: "Glimpse") -> complex | None:
        """Where its corner lies in another, in shorter sides. None if they show no common part."""
        if self.pattern.shape != other.pattern.shape:
            return None
        agreement = cv2.idft(
            cv2.mulSpectrums(other.spectrum, self.spectrum, 0, conjB=True),
            flags=cv2.DFT_REAL_OUTPUT,
        )
        _, peak, _, (x, y) = cv2.minMaxLoc(agreement)
        if peak <= _LEAST_PEAK * cv2.meanStdDev(agreement)[1].item():
            return None
        # The correlation wraps round, so its peak stands for four shifts.
        height, width = agreement.shape
        shifts = product((x, x - width), (y, y - height))
        likeness, left, top = max((self._likeness(other, *shift), *shift) for shift in shifts)
        if likeness < _LEAST_LIKENESS:
            return None
        nearby = np.arange(-1, 2)
        across, down = agreement[y, (x + nearby) % width], agreement[(y + nearby) % height, x]
        return complex(left + _summit(*across), top + _summit(*down)) / _PATTERN_PX

    def _likeness(self, other: "Glimpse", left: int, top: int) -> float:
        own, theirs = _shared_parts(self.lit.shape, left, top)
        both = self.lit[own] & other.lit[theirs]
        if np.count_nonzero(both) <= _LEAST_SHARED * np.count_nonzero(self.lit):
            return 0.0
        first, second = self.pattern[own][both], other.pattern[theirs][both]
        return float(first @ second / (np.linalg.norm(first) * np.linalg.norm(second) + 1e-9))


class Ground:
    """The latest views that were taken of a slide."""

    def __init__(self) -> None:
        self._views: deque[Glimpse] = deque(maxlen=_VIEWS_REMEMBERED)

    def add(self, view: Glimpse) -> None:
        """Remember a view."""
        self._views.append(view)

    def is_new(self, view: Glimpse, least_new: float) -> bool:
        """Whether at least this share of a view was not seen before, or not as well."""
        new = view.lit.copy()
        for earlier in reversed(self._views):
            if view.sharpness > _CLEARLY_SHARPER * earlier.sharpness:
                continue
            if (shift := view.shift_from(earlier)) is not None:
                left, top = round(shift.real * _PATTERN_PX), round(shift.imag * _PATTERN_PX)
                own, theirs = _shared_parts(new.shape, left, top)
                new[own] &= ~earlier.lit[theirs]
                if np.count_nonzero(new) < least_new * np.count_nonzero(view.lit):
                    return False
        return True


def _without_shading(small: np.ndarray, lit: np.ndarray) -> np.ndarray:
    weight = lit.astype(np.float32)
    level = np.log1p(small, dtype=np.float32) * weight
    shading, support = (cv2.GaussianBlur(one, (0, 0), _SHADING_PX) for one in (level, weight))
    detail = cv2.GaussianBlur(level - weight * shading / (support + 1e-6), (0, 0), 0.8)
    # Dust on the lens is dark, and agrees between any two frames. So no spot may weigh much.
    usual = np.abs(detail).sum() / max(weight.sum(), 1)
    return np.tanh(detail / np.float32(1.5 * usual + 1e-6)) * weight


def _sharpness(grey: np.ndarray, lit: np.ndarray) -> float:
    left, top, width, height = np.multiply(
        cv2.boundingRect(lit.view(np.uint8)), len(grey) / len(lit)
    )
    rim = (1 - _MIDDLE) / 2
    middle = grey[
        round(top + rim * height) : round(top + (1 - rim) * height),
        round(left + rim * width) : round(left + (1 - rim) * width),
    ]
    if not middle.size:
        return 0.0
    bends = (cv2.Sobel(middle, cv2.CV_16S, *order, ksize=5) for order in ((2, 0), (0, 2)))
    energy = min(cv2.norm(bend, cv2.NORM_L2SQR) for bend in bends) / middle.size
    return energy / (cv2.mean(middle)[0] + 20) ** 2


def _shared_parts(
    shape: tuple[int, ...], left: int, top: int
) -> tuple[tuple[slice, ...], tuple[slice, ...]]:
    """In a picture whose corner lies at this place of another, and in that other."""

    def within(shifts: tuple[int, int]) -> tuple[slice, ...]:
        return tuple(
            slice(max(0, shift), max(0, side + min(0, shift)))
            for shift, side in zip(shifts, shape, strict=True)
        )

    return within((-top, -left)), within((top, left))


def _summit(before: float, at: float, after: float) -> float:
    """Of the parabola through three values, from the middle one."""
    return float(0.5 * (before - after) / min(before - 2 * at + after, -1e-9))
