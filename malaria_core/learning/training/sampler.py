"""Batches for the classifier: groups in fixed shares, their hard examples most often."""

import cv2
import numpy as np

from malaria_core.films.thin.labels import LABELS
from malaria_core.films.thin.triage import parasitized
from malaria_core.imaging.density import expand
from malaria_core.inference.runtimes import Network
from malaria_core.learning.training.augment import augment
from malaria_core.learning.training.cell_data import KNOWN, TEACHING, Examples, centred
from malaria_core.learning.training.grafts import (
    Graft,
    drawn_graft,
    grafted,
    lifted_graft,
    whole_cell,
)

SHARES: dict[str, float] = {
    "iml/parasite": 8, "iml/healthy": 10, "iml/unmarked": 2, "iml/other": 0.5,
    "bbbc041/parasite": 6, "bbbc041/healthy": 7, "bbbc041/unmarked": 2, "bbbc041/other": 0.5,
    "bbbc041/leukocyte": 0.2,
    "nlm/parasite": 0.4, "nlm/healthy": 3, "nlm/unmarked": 0.4, "nlm/other": 0.2,
    "txl/healthy": 2.5, "txl/unmarked": 0.7, "txl/leukocyte": 2, "txl/other": 1,
    "chula/healthy": 3, "chula/unmarked": 0.7, "chula/other": 0.3,
    "cells/parasite": 10, "cells/healthy": 10,
    "simulated/parasite": 4, "simulated/healthy": 2, "simulated/leukocyte": 0.7,
    "simulated/other": 1,
    "cdc/parasite": 1.2, "cdc/healthy": 1.5,
    "graft/lifted parasite": 8, "graft/lifted blemish": 3,
    "graft/drawn parasite": 5, "graft/drawn look-alike": 6,
}  # fmt: skip
_PARTLY_MARKED = ("iml", "bbbc041", "cleared")


class Sampler:
    def __init__(
        self,
        groups: dict[str, Examples],
        shares: dict[str, float],
        *,
        cell_px: float,
        size: int,
        grafts: int,
        seed: int,
    ) -> None:
        rng = np.random.default_rng(seed)
        self.groups = {name: groups[name] for name in groups if name in shares}
        self.size, self._share_of = size, shares
        self.grafts: dict[str, list[Graft]] = {
            f"graft/drawn {kind}": [
                drawn_graft(rng, cell_px, parasite=kind == "parasite") for _ in range(grafts)
            ]
            for kind in ("parasite", "look-alike")
        }
        for kind, donors in (("parasite", "cells/parasite"), ("blemish", "cells/healthy")):
            if cells := groups.get(donors):
                self.grafts[f"graft/lifted {kind}"] = [
                    lifted_graft(cells.crops[index], cells.known[index], cell_px, rng)
                    for index in rng.permutation(len(cells.crops))[:grafts]
                ]
        if own := groups.get("laboratory/parasite"):
            rings = np.flatnonzero(own.known[:, LABELS.index("ring")])
            if rings.size:
                self.grafts["graft/own parasite"] = [
                    lifted_graft(own.crops[index], own.known[index], cell_px, rng)
                    for index in rng.choice(rings, grafts)
                ]
        self.teaching = [group.crops for name, group in groups.items() if name.startswith(TEACHING)]
        self.times_mined = 0
        self._index()

    def _index(self) -> None:
        self.names = [*self.groups, *self.grafts]
        self.shares = np.array([self._share_of[name] for name in self.names], float)
        self.shares /= self.shares.sum()
        self.hosts = [
            group
            for name, group in self.groups.items()
            if name.endswith("/healthy")
            and not name.startswith(("cells", "simulated", "laboratory"))
        ]
        self.cumulative = {
            name: np.arange(1.0, len(group.crops) + 1) for name, group in self.groups.items()
        }

    def _label_teaching_pictures(self, probabilities: Network) -> None:
        """Model-labelled: a picture's likeliest cell is a parasite, its plainest half healthy."""
        infected, healthy = [], []
        for crops in self.teaching:
            p = parasitized(probabilities(centred(crops, self.size)))
            infected.append(crops[p >= min(p.max(), 0.8)])
            healthy.append(crops[p <= min(np.median(p), 0.05)])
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
            p = parasitized(probabilities(centred(group.crops, self.size)))
            error = 1 - p if kind == "parasite" else p
            weights = 1 + (10 if source == "cells" else 50) * np.minimum(error, 0.5)
            if source in _PARTLY_MARKED:
                weights[error > 0.95] = 1  # as likely a parasite that the marks missed
            self.cumulative[name] = np.cumsum(weights)

    def batch(self, count: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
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
            hosts = self.hosts[rng.integers(len(self.hosts))].crops
            graft = self.grafts[name][rng.integers(len(self.grafts[name]))]
            crop, known = whole_cell(hosts, rng), graft.known
            density = grafted(crop, graft, rng)
        else:
            weights = self.cumulative[name]
            index = np.searchsorted(weights, rng.uniform(0, weights[-1]))
            crop, known = self.groups[name].crops[index], self.groups[name].known[index]
            density = expand(cv2.cvtColor(crop, cv2.COLOR_RGBA2RGB))
        mask = np.ascontiguousarray(crop[..., 3])
        if not name.startswith("cells") and rng.random() < 0.08:
            density = _as_cutout(density, mask > 0, rng)
        return augment(density, mask, self.size, rng), known


def _as_cutout(density: np.ndarray, mask: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """As the cell would look masked on black: alone, and measured against itself."""
    if not mask.any():
        return density
    return (1 + (density - np.median(density[mask][::5], axis=0)) * rng.uniform(0.7, 2)) * mask[
        ..., None
    ]
