"""A square on which one object is drawn, in red-cell diameters from its middle."""

from enum import IntEnum
from functools import cache

import cv2
import numpy as np

Point = tuple[float, float]
SPAN = 2.2


class Dye(IntEnum):
    """What absorbs light in a film. A palette gives each its colour."""

    HAEMOGLOBIN = 0
    CYTOPLASM = 1
    CHROMATIN = 2
    PIGMENT = 3
    DEPOSIT = 4


@cache
def _grid(size: int, diameter: float) -> np.ndarray:
    axis = (np.arange(size, dtype=np.float32) - (size - 1) / 2) / diameter
    return np.stack(np.meshgrid(axis, axis))


class Canvas:
    """Holds the amount of each dye, and makes soft-edged shapes to add to them."""

    def __init__(self, rng: np.random.Generator, diameter: float) -> None:
        self.rng = rng
        self.diameter = diameter
        self.size = 2 * round(SPAN * diameter / 2)
        self.x, self.y = _grid(self.size, diameter)
        self.dyes = np.zeros((len(Dye), self.size, self.size), np.float32)
        self.body = np.zeros((self.size, self.size), np.float32)

    def between(self, low: float, high: float) -> float:
        """A uniform random number."""
        return float(self.rng.uniform(low, high))

    def chance(self, probability: float) -> bool:
        """True with this probability."""
        return bool(self.rng.random() < probability)

    def near(self, centre: Point, low: float, high: float) -> Point:
        """A point at a random bearing, from `low` to `high` away."""
        distance = self.between(low, high)
        angle = self.between(0, 2 * np.pi)
        return centre[0] + distance * float(np.cos(angle)), centre[1] + distance * float(
            np.sin(angle)
        )

    def turned(self, centre: Point = (0, 0)) -> tuple[np.ndarray, np.ndarray]:
        """Coordinates from `centre` along a random pair of axes."""
        cos, sin = self.near((0, 0), 1, 1)
        x, y = self.x - centre[0], self.y - centre[1]
        return x * cos + y * sin, y * cos - x * sin

    def radial(
        self,
        centre: Point,
        radius: float,
        *,
        stretch: float = 1,
        wobble: float = 0.04,
        spikes: float = 0,
    ) -> np.ndarray:
        """Distance from `centre`, scaled to be 1 on the edge of an irregular oval."""
        along, across = self.turned(centre)
        distance, angle = cv2.cartToPolar(along / stretch**0.5, across * stretch**0.5)
        bearings = np.linspace(0, 2 * np.pi, 129, dtype=np.float32)
        waves = np.array([2, 3, 4, 5, 7, self.rng.integers(10, 18)])[:, None]
        heights = np.append(self.rng.normal(0, wobble, 5) * [1, 0.8, 0.5, 0.4, 0.2], spikes)
        edge = 1 + heights @ np.cos(waves * bearings + self.rng.uniform(0, 7, (6, 1)))
        edge = np.maximum(edge * radius, 0.3 * radius).astype(np.float32)
        return distance / edge[(angle * (128 / (2 * np.pi))).astype(np.intp)]

    def fill(self, radial: np.ndarray, radius: float, softness: float = 0.025) -> np.ndarray:
        """1 inside a shape from `radial` and 0 outside, with an edge `softness` wide."""
        return np.clip((1 - radial) * (radius / softness) + 0.5, 0, 1)

    def blob(
        self, centre: Point, radius: float, *, stretch: float = 1, wobble: float = 0.08
    ) -> np.ndarray:
        """A filled, irregular oval."""
        return self.fill(self.radial(centre, radius, stretch=stretch, wobble=wobble), radius, 0.035)

    def texture(self, grain: float) -> np.ndarray:
        """Smooth noise of about unit spread, with features `grain` wide."""
        cells = max(3, round(SPAN / grain))
        noise = self.rng.standard_normal((cells, cells), np.float32)
        return cv2.resize(noise, (self.size, self.size), interpolation=cv2.INTER_CUBIC)

    def mottle(self, grain: float, depth: float) -> np.ndarray:
        """A factor near 1 that makes a flat shape uneven."""
        return np.maximum(1 + depth * self.texture(grain), 0.1)

    def dots(self, where: np.ndarray, count: int, radius: float) -> np.ndarray:
        """Granules scattered where a shape is solid."""
        places = np.flatnonzero(where > 0.5)
        splashes = np.zeros(where.size, np.float32)
        if places.size:
            splashes[self.rng.choice(places, count)] = self.rng.uniform(0.5, 1.2, count)
        sigma = max(radius * self.diameter * 0.75, 0.5)
        spread = cv2.GaussianBlur(splashes.reshape(where.shape), (0, 0), sigma)
        return np.minimum(spread * (2 * np.pi * sigma**2), 1.3)
