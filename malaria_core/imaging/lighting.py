"""Where a photograph is lit, and what colour its bare glass has at each place."""

from functools import lru_cache, reduce

import cv2
import numpy as np

from malaria_core.imaging.levels import quantiles
from malaria_core.imaging.resample import resize, shrink_to

_LUMINANCE = np.array([0.25, 0.5, 0.25], np.float32)
_BLACK = 6
_LEAST_PATCH_SHARE = 0.005
GLASS_LEVEL = 200
"""The value of bare glass in an evened picture; it leaves room for brighter pixels."""


def lit_area(pixels: np.ndarray) -> np.ndarray:
    """255 inside the eyepiece's circle; 0 on its dark surround, a white margin or a black gap."""
    value = reduce(cv2.max, cv2.split(pixels))
    lit = _within_surround(pixels, value)
    gaps = large_patches(cv2.inRange(value, np.array(0), np.array(_BLACK)) & lit)
    return lit if gaps is None else lit & ~gaps


def large_patches(mask: np.ndarray) -> np.ndarray | None:
    """The parts of a uint8 mask that are far wider than a cell's dark spots, a little widened."""
    if cv2.countNonZero(mask) < _LEAST_PATCH_SHARE * mask.size:
        return None
    _, patches, statistics, _ = cv2.connectedComponentsWithStats(mask)
    is_large = statistics[:, cv2.CC_STAT_AREA] >= _LEAST_PATCH_SHARE * mask.size
    is_large[0] = False
    if not is_large.any():
        return None
    return cv2.dilate(
        np.uint8(255) * is_large.take(patches.astype(np.intp)), np.ones((5, 5), np.uint8)
    )


def _within_surround(pixels: np.ndarray, value: np.ndarray) -> np.ndarray:
    bright = int(quantiles(value, 0.97)[0])
    regions, _ = cv2.findContours(
        (value > 0.35 * bright).astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE
    )
    lit = np.zeros_like(value)
    if regions:
        areas = [cv2.contourArea(region) for region in regions]
        # A chain of dark cells can cut the glass in two.
        large = [r for r, area in zip(regions, areas, strict=True) if area >= 0.05 * max(areas)]
        cv2.fillConvexPoly(lit, cv2.convexHull(np.concatenate(large)), 255)
    surround = value[lit == 0]
    # Dark cells in a corner also lie outside the hull; a small surround must be darker.
    lightest = 0.33 if surround.size > 0.1 * value.size else 0.22
    if surround.size < 0.01 * value.size or np.median(surround[::7]) > lightest * bright:
        return _inside_white_border(pixels)
    return cv2.erode(lit, np.ones((3, 3), np.uint8))


def _inside_white_border(pixels: np.ndarray) -> np.ndarray:
    """An editor's white margin would be taken for the glass, unless the glass is as white."""
    coloured = 255 - cv2.inRange(pixels, np.full(3, 250), np.full(3, 255))
    left, top, width, height = cv2.boundingRect(coloured)
    box = np.s_[top : top + height, left : left + width]
    if width * height in (0, coloured.size) or coloured[box].mean() < 250:
        return np.full_like(coloured, 255)
    inside = np.zeros_like(coloured)
    inside[box] = 255
    return cv2.erode(inside, np.ones((3, 3), np.uint8))


def glass_colour(pixels: np.ndarray, lit: np.ndarray) -> np.ndarray:
    """A small RGB picture of the field as it would look with no cells in it."""
    small = cv2.resize(pixels, shrink_to(lit, 128).shape[::-1], interpolation=cv2.INTER_NEAREST)
    height, width = small.shape[:2]
    inside = resize(cv2.erode(lit, np.ones((5, 5), np.uint8)), width, height) == 255
    if not inside.any():
        return small
    brightness = np.log(small.astype(np.float32) + 1)
    surface = _upper_surface(brightness, inside)
    shade = (surface - brightness) @ _LUMINANCE
    glass = (inside & (shade < 0.3 * np.percentile(shade[inside], 90) + 0.01)).astype(np.float32)
    # The surface misses local shadows; the glass nearby supplies them, except under clumps.
    window = (max(width, height) // 6 | 1,) * 2
    local = cv2.GaussianBlur((brightness - surface) * glass[..., None], window, 0)
    support = cv2.GaussianBlur(glass, window, 0)[..., None] + 0.02
    return np.clip(np.exp(surface + local / support) - 0.5, 1, 255).astype(np.uint8)


def _upper_surface(brightness: np.ndarray, inside: np.ndarray) -> np.ndarray:
    """A quadratic in x and y for each channel, fitted to the brightest pixels."""
    terms = _quadratic_terms(*inside.shape)
    sample = np.flatnonzero(inside)[::5]
    places, values = (rows.reshape(inside.size, -1).take(sample, 0) for rows in (terms, brightness))
    ridge = np.diag([1e-6, 1, 1, 1, 1, 1]) * 2e-4 * len(places)
    weights = np.ones(len(places), np.float32)
    for _ in range(7):
        weighted = places.T * weights
        fit = np.linalg.solve(weighted @ places + ridge * weights.mean(), weighted @ values)
        shade = (places @ fit - values) @ _LUMINANCE
        next_weights = np.where(shade < 0.02, np.float32(1), np.float32(0.01))
        if np.array_equal(next_weights, weights):
            break
        weights = next_weights
    # Row by row: for one large product, BLAS would wake threads that then spin on every core.
    return terms @ fit.astype(np.float32)


@lru_cache(maxsize=4)
def _quadratic_terms(height: int, width: int) -> np.ndarray:
    x, y = np.meshgrid(*(np.linspace(-1, 1, side, dtype=np.float32) for side in (width, height)))
    return np.stack([np.ones_like(x), x, y, x * x, x * y, y * y], axis=-1)


def even_light(pixels: np.ndarray, glass: np.ndarray, lit: np.ndarray) -> np.ndarray:
    """Divide by the glass's colour, which removes shading and white balance alike."""
    height, width = pixels.shape[:2]
    evened = cv2.divide(pixels, resize(glass, width, height), scale=GLASS_LEVEL)
    if lit.all():
        return evened
    inside = cv2.compare(resize(lit, width, height), np.array(127.0), cv2.CMP_GT)
    return cv2.copyTo(evened, inside, np.full_like(evened, GLASS_LEVEL))
