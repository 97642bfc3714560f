"""Batches for the thick film's classifier: groups in fixed shares, hard examples most often."""

from collections.abc import Callable, Mapping, Sequence

import cv2
import numpy as np

from malaria_core.films.thick.labels import LABELS, OTHER
from malaria_core.films.thick.model import USUAL_RADIUS
from malaria_core.films.thick.spots import marker
from malaria_core.imaging.density import GLASS_CODE, expand
from malaria_core.learning.training.augment import rephotographed
from malaria_core.learning.training.thick.examples import (
    KNOWN,
    NUCLEUS_PX,
    UNLABELLED,
    Example,
    Groups,
)

LAID = ("patches", "drawn")
"""The sources whose examples are laid on the background of a real film."""
_SURE = {"other": 0.9, "parasite": 0.85, "leukocyte": 0.9}
"""The probability from which a spot without a mark is model-labelled."""
_PERHAPS_UNMARKED = 0.8
"""An unmarked spot above this may be a parasite or a white cell, and is not stressed."""
_GREY = np.full((3, 3), 1 / 3)


def restained(density: np.ndarray, rng: np.random.Generator, spread: float) -> np.ndarray:
    """In another stain, whose strength differs by `spread` as a logarithm."""
    saturation = np.exp(rng.normal(0, 0.3))
    mixing = saturation * np.eye(3) + (1 - saturation) * _GREY + rng.normal(0, 0.06, (3, 3))
    return cv2.transform(
        density, mixing * np.exp(rng.normal(0, spread) + rng.normal(0, 0.15, (3, 1)))
    )


class Sampler:
    """Draws augmented crops. A target is the labels allowed, a log radius, and its weight."""

    def __init__(self, groups: Groups, shares: Mapping[str, float], size: int) -> None:
        self.groups = {name: groups[name] for name in shares if groups.get(name)}
        self.size = size
        self._share_of = shares
        self._unlabelled = {
            name.partition("/")[0]: own for name, own in groups.items() if name.endswith(UNLABELLED)
        }
        self._cumulative: dict[str, np.ndarray] = {}
        self._marker = marker(size, NUCLEUS_PX)
        self._backgrounds = [
            own
            for name, own in self.groups.items()
            if name.endswith("/other") and not name.startswith((*LAID, "simulated"))
        ]

    def plain(self, examples: Sequence[Example]) -> np.ndarray:
        """The crops as they are in use."""
        upright = np.eye(2)
        return np.array([cv2.merge([self._cut(one, upright), self._marker]) for one in examples])

    def mine(self, probabilities: Callable[[np.ndarray], np.ndarray]) -> None:
        """Label the plainest of the unmarked spots, and stress the look-alikes that mislead."""

        def judged(own: list[Example]) -> np.ndarray:
            batches = (self.plain(own[at : at + 256]) for at in range(0, len(own), 256))
            return np.concatenate([probabilities(batch) for batch in batches])

        for source, own in self._unlabelled.items():
            for label, p in zip(LABELS, judged(own).T, strict=True):
                if sure := [
                    own[at]._replace(kind=label) for at in np.flatnonzero(p > _SURE[label])
                ]:
                    self.groups[f"{source}/{label}"] = sure
        for name, own in self.groups.items():
            if name.endswith(("/other", "/impostor")) and not name.startswith(
                (*LAID, *self._unlabelled)
            ):
                error = 1 - judged(own)[:, OTHER]
                weights = np.where(error > _PERHAPS_UNMARKED, 1.5, 1 + 20 * np.minimum(error, 0.35))
                self._cumulative[name] = np.cumsum(weights)

    def batch(self, count: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """Shapes (count, size, size, 4) and (count, labels + 2)."""
        shares = np.array([self._share_of[name] for name in self.groups], float)
        names = rng.choice(list(self.groups), count, p=shares / shares.sum()).tolist()
        crops, targets = zip(*(self._example(name, rng) for name in names), strict=True)
        return np.array(crops, np.float32), np.array(targets, np.float32)

    def _example(self, name: str, rng: np.random.Generator) -> tuple[np.ndarray, list[float]]:
        own = self.groups[name]
        if (weights := self._cumulative.get(name)) is None:
            example = own[rng.integers(len(own))]
        else:
            example = own[np.searchsorted(weights, rng.uniform(0, weights[-1]))]
        zoom = np.exp(rng.normal(-0.03, 0.18))
        density = expand(self._cut(example, _turn(rng, zoom), rng.normal(0, 0.8, 2)))
        if name.startswith(LAID):
            density += self._background(rng)
        if rng.random() < 0.85:
            density = restained(density * np.float32(0.92), rng, 0.28)
        if rng.random() < 0.15:  # a picture with fewer pixels
            small = (round(self.size * rng.uniform(0.55, 0.85)),) * 2
            density = cv2.resize(cv2.resize(density, small), density.shape[:2])
        crop = cv2.merge([rephotographed(density, rng), self._marker])
        log_radius = np.log(example.radius * zoom / (USUAL_RADIUS * NUCLEUS_PX))
        return crop, [*KNOWN[example.kind], np.nan_to_num(log_radius), np.isfinite(log_radius)]

    def _background(self, rng: np.random.Generator) -> np.ndarray:
        """Beside a spot, where the middle is clear."""
        own = self._backgrounds[rng.integers(len(self._backgrounds))]
        middle = np.s_[self.size // 2 - 8 : self.size // 2 + 8]
        choices = [
            self._cut(own[index], _turn(rng, 1), rng.normal(0, 20, 2))
            for index in rng.integers(len(own), size=2)
        ]
        return expand(min(choices, key=lambda crop: crop[middle, middle].max()))

    def _cut(self, example: Example, turn: np.ndarray, shift: np.ndarray | int = 0) -> np.ndarray:
        offset = self.size // 2 - turn @ (example.x, example.y) + shift
        return cv2.warpAffine(
            example.density,
            np.column_stack([turn, offset]),
            (self.size, self.size),
            flags=cv2.INTER_CUBIC,
            borderValue=(GLASS_CODE,) * 3,
        )


def _turn(rng: np.random.Generator, zoom: float) -> np.ndarray:
    angle = rng.uniform(0, 2 * np.pi)
    rotation = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
    return rotation * zoom * (1 if rng.random() < 0.5 else -1, 1)
