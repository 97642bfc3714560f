"""Batches for the classifier: groups in fixed shares, their hard examples most often."""

from collections.abc import Mapping

import cv2
import numpy as np

from malaria_core.films.thin.labels import LABELS
from malaria_core.films.thin.triage import parasitized
from malaria_core.imaging.density import expand
from malaria_core.inference.runtimes import Network
from malaria_core.learning.training.augment import augment
from malaria_core.learning.training.cell_data import KNOWN, TEACHING, Examples, centred
from malaria_core.learning.training.grafting import graftings
from malaria_core.learning.training.grafts import drained, grafted, whole_cell

_SURELY_UNMARKED = {"iml": 0.95, "bbbc041": 0.95, "cleared": 0.95, "gambia": 0.98, "uganda": 0.95}
"""A "healthy" cell of these sources above this p_parasitized may be a parasite with no mark."""
_OFTEN_UNMARKED = {"chittagong": 0.3}
"""Here such a cell usually is one, so it is not drawn at all."""
_DOUBTFUL_HOSTS = ("chittagong/healthy", "uganda/unmarked")
"""Of these, only the cells that the model takes for healthy red cells get grafts."""
_NOT_HOSTS = ("cells", "simulated", "laboratory")
_PLAIN_HOST = 0.9
_SURE_PARASITE = 0.8
_SURE_HEALTHY = 0.05
"""The p_parasitized beyond which a teaching picture's cell gets a label."""
_AS_CUTOUT = 0.08
"""The share of field cells that are shown as if masked on black."""


class Sampler:
    """Draws batches from groups of examples and from grafts. `Stage` describes its settings."""

    def __init__(
        self,
        groups: dict[str, Examples],
        shares: dict[str, float],
        *,
        cell_px: float,
        size: int,
        grafts: int,
        seed: int,
        overlaps: float = 0,
        emphasis: Mapping[tuple[str, str], float] | None = None,
    ) -> None:
        self.groups = {name: groups[name] for name in groups if name in shares}
        self.size = size
        self._share_of = shares
        self._overlaps = overlaps
        self._emphasis = emphasis or {}
        self.grafts = graftings(
            shares, groups, cell_px=cell_px, count=grafts, rng=np.random.default_rng(seed)
        )
        self.teaching = [group.crops for name, group in groups.items() if name.startswith(TEACHING)]
        self._index()

    def _index(self) -> None:
        self.names = [*self.groups, *self.grafts]
        self.shares = np.array([self._share_of[name] for name in self.names], float)
        self.shares /= self.shares.sum()
        self.hosts = {
            name: group.crops
            for name, group in self.groups.items()
            if name.endswith(("/healthy", *_DOUBTFUL_HOSTS)) and not name.startswith(_NOT_HOSTS)
        }
        self.cumulative = {name: np.cumsum(self._usual_weights(name)) for name in self.groups}

    def _usual_weights(self, name: str) -> np.ndarray:
        known = self.groups[name].known
        weights = np.ones(len(known))
        for label in LABELS:
            weights[(known == KNOWN[label]).all(axis=1)] = self._emphasis.get((name, label), 1)
        return weights

    def _label_teaching_pictures(self, probabilities: Network) -> None:
        """Model-labelled: a picture's likeliest cell is a parasite, its plainest half healthy."""
        infected = []
        healthy = []
        for crops in self.teaching:
            p = parasitized(probabilities(centred(crops, self.size)))
            infected.append(crops[p >= min(p.max(), _SURE_PARASITE)])
            healthy.append(crops[p <= min(np.median(p), _SURE_HEALTHY)])
        for kind, parts, known in (
            ("parasite", infected, "parasitized"),
            ("healthy", healthy, "no parasite"),
        ):
            if sum(map(len, parts)):
                crops = np.concatenate(parts)
                self.groups[f"cdc/{kind}"] = Examples(
                    crops, np.tile(KNOWN[known], (len(crops), 1)), np.full(len(crops), np.nan)
                )
        self._index()

    def mine(self, probabilities: Network) -> None:
        """Draw more often the examples that the model now gets wrong."""
        self._label_teaching_pictures(probabilities)
        for name, group in self.groups.items():
            source, kind = name.split("/")
            if kind == "parasite" and source != "cells":
                continue
            predicted = probabilities(centred(group.crops, self.size))
            p = parasitized(predicted)
            error = 1 - p if kind == "parasite" else p
            weights = 1 + (10 if source == "cells" else 50) * np.minimum(error, 0.5)
            weights[error > _SURELY_UNMARKED.get(source, np.inf)] = 1
            weights[error > _OFTEN_UNMARKED.get(source, np.inf)] = 0
            if name in _DOUBTFUL_HOSTS and (plain := predicted[:, 0] > _PLAIN_HOST).any():
                self.hosts[name] = group.crops[plain]
            self.cumulative[name] = np.cumsum(weights)

    def batch(self, count: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """Augmented crops, and for each the labels that it may have."""
        crops, known = zip(
            *(
                self._example(str(name), rng)
                for name in rng.choice(self.names, count, p=self.shares)
            ),
            strict=True,
        )
        return np.array(crops), np.array(known, np.float32)

    def _example(self, name: str, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        if name in self.grafts:
            host = self._host(rng)
            graft = self.grafts[name].lay(self.grafts[name].stock, host, rng)
            crop = drained(host, graft, rng)
            known = graft.known
            density = grafted(crop, graft, rng)
        else:
            weights = self.cumulative[name]
            index = np.searchsorted(weights, rng.uniform(0, weights[-1]))
            crop = self.groups[name].crops[index]
            known = self.groups[name].known[index]
            density = expand(cv2.cvtColor(crop, cv2.COLOR_RGBA2RGB))
        mask = np.ascontiguousarray(crop[..., 3])
        if not name.startswith("cells"):
            chance = rng.random()
            if chance < _AS_CUTOUT:
                density = _as_cutout(density, mask > 0, rng)
            elif chance < _AS_CUTOUT + self._overlaps:
                density = _overlapped(density, self._host(rng), rng)
        return augment(density, mask, self.size, rng), known

    def _host(self, rng: np.random.Generator) -> np.ndarray:
        sources = list(self.hosts.values())
        return whole_cell(sources[rng.integers(len(sources))], rng)


def _overlapped(density: np.ndarray, other: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """With a part of another healthy cell lying over it."""
    cover = cv2.GaussianBlur(other[..., 3].astype(np.float32) / 255, (5, 5), 1)[..., None]
    cell = np.minimum(expand(cv2.cvtColor(other, cv2.COLOR_RGBA2RGB)), 1.3) * cover
    distance = rng.uniform(0.27, 0.48) * len(other)
    angle = rng.uniform(0, 2 * np.pi)
    shift = np.array([[1, 0, distance * np.cos(angle)], [0, 1, distance * np.sin(angle)]])
    cell = cv2.warpAffine(cell, shift, other.shape[:2])
    return density + cell - rng.uniform(0.2, 0.7) * np.minimum(density, cell)  # cells flatten


def _as_cutout(density: np.ndarray, mask: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """As the cell would look masked on black: alone, and measured against itself."""
    if not mask.any():
        return density
    return (1 + (density - np.median(density[mask][::5], axis=0)) * rng.uniform(0.7, 2)) * mask[
        ..., None
    ]
