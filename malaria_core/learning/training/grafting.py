"""The kinds of grafted example: which grafts each draws on, and where it lays them on a cell."""

import math
from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import partial

import cv2
import numpy as np

from malaria_core.films.thin.labels import LABELS
from malaria_core.learning.training.cell_data import KNOWN, STORED_SIZE, Examples
from malaria_core.learning.training.grafts import (
    MIDDLE,
    Graft,
    artefact_graft,
    drawn_graft,
    drawn_mature_graft,
    drawn_ring,
    drawn_speck,
    lifted_graft,
    lifted_mature_graft,
)

Lay = Callable[[list[Graft], np.ndarray, np.random.Generator], Graft]
"""From a stock of grafts and a host's crop, the graft for that host."""
_CELL_CODE = 85
"""From this encoded density up, a pixel lies on some cell."""


@dataclass(frozen=True)
class Grafting:
    """One kind of grafted example."""

    stock: list[Graft]
    lay: Lay


def as_it_is(stock: list[Graft], host: np.ndarray, rng: np.random.Generator) -> Graft:
    """Any one graft, where it was drawn or lifted."""
    return stock[rng.integers(len(stock))]


def at_rim(stock: list[Graft], host: np.ndarray, rng: np.random.Generator) -> Graft:
    """One spot on the host's edge, from which it may bulge."""
    depth = _depth(host[..., 3])
    return _scattered(stock, (depth > 0) & (depth <= 3.5), 1, rng)


def several(stock: list[Graft], host: np.ndarray, rng: np.random.Generator) -> Graft:
    """Two to six small spots, anywhere on the host."""
    return _scattered(stock, _depth(host[..., 3]) > 1, int(rng.integers(2, 7)), rng, sizes=(0.7, 1))


def next_door(stock: list[Graft], host: np.ndarray, rng: np.random.Generator) -> Graft:
    """One spot on a neighbouring cell, which leaves the host healthy."""
    away = _depth(255 - host[..., 3])
    return _outside(stock, (away > 6) & (away < 14) & (host[..., 1] > _CELL_CODE), rng)


def beside(stock: list[Graft], host: np.ndarray, rng: np.random.Generator) -> Graft:
    """One spot on the glass, which at most touches the host and leaves it healthy."""
    away = _depth(255 - host[..., 3])
    return _outside(stock, (away > 2.5) & (away < 7) & (host[..., 1] < _CELL_CODE), rng)


def _outside(stock: list[Graft], allowed: np.ndarray, rng: np.random.Generator) -> Graft:
    spot = _scattered(stock, allowed, int(allowed.any()), rng)
    return Graft(spot.added, spot.kept, KNOWN["uninfected"])


def _depth(mask: np.ndarray) -> np.ndarray:
    return cv2.distanceTransform(np.ascontiguousarray(mask), cv2.DIST_L2, 3)


def _scattered(
    stock: list[Graft],
    allowed: np.ndarray,
    count: int,
    rng: np.random.Generator,
    sizes: tuple[float, float] = (0.85, 1.15),
) -> Graft:
    """Spots from the middle of their crops, each turned, resized and moved to an allowed place."""
    places = np.argwhere(allowed)[:, ::-1] if allowed.any() else np.array([[MIDDLE, MIDDLE]])
    changes = np.zeros((STORED_SIZE, STORED_SIZE, 4), np.float32)
    spot = stock[0]
    for _ in range(count):
        spot = stock[rng.integers(len(stock))]
        lost = np.zeros_like(spot.added[..., :1]) if spot.kept is None else 1 - spot.kept
        warp = cv2.getRotationMatrix2D((MIDDLE, MIDDLE), rng.uniform(0, 360), rng.uniform(*sizes))
        warp[:, 2] = warp[:, 2] + places[rng.integers(len(places))] - MIDDLE
        layers = np.dstack([spot.added, lost]).astype(np.float32)
        changes += cv2.warpAffine(layers, warp, (STORED_SIZE,) * 2, flags=cv2.INTER_CUBIC)
    kept = None if spot.kept is None else np.maximum(1 - changes[..., 3:], 0)
    # Several parasites in one cell are nearly always rings.
    known = KNOWN["ring"] if count > 1 and spot.known[LABELS.index("ring")] else spot.known
    return Graft(changes[..., :3], kept, known)


def graftings(
    wanted: Collection[str],
    groups: dict[str, Examples],
    *,
    cell_px: float,
    count: int,
    rng: np.random.Generator,
) -> dict[str, Grafting]:
    """The wanted kinds for which there are donors, each with a stock of at most `count` grafts."""

    def drawn(draw: Callable[[np.random.Generator, float], Graft], share: float = 1) -> list[Graft]:
        return [draw(rng, cell_px) for _ in range(max(1, round(share * count)))]

    def lifted(donors: str, *, to_middle: bool = False) -> list[Graft]:
        cells = groups.get(donors)
        return [
            lifted_graft(cells.crops[at], cells.known[at], cell_px, rng, to_middle=to_middle)
            for at in (rng.permutation(len(cells.crops))[:count] if cells else ())
            if cells
        ]

    def plainest(donors: str, share: float) -> list[Graft]:
        """The faintest spots would teach nothing, or that any dot is a parasite."""
        spots = lifted(donors, to_middle=True)
        spots.sort(key=lambda spot: -np.maximum(spot.added[..., 1], 0).sum(dtype=float))
        return spots[: math.ceil(share * len(spots))]

    def own_rings() -> list[Graft]:
        own = groups.get("laboratory/parasite")
        if own is None or not (rings := np.flatnonzero(own.known[:, LABELS.index("ring")])).size:
            return []
        return [
            lifted_graft(own.crops[at], own.known[at], cell_px, rng)
            for at in rng.choice(rings, count)
        ]

    def lifted_mature() -> list[Graft]:
        cells = groups.get("gambia/parasite")
        if cells is None:
            return []
        mature = ~cells.known[:, LABELS.index("ring")]
        grafts = map(lifted_mature_graft, cells.crops[mature], cells.known[mature])
        return [graft for graft in grafts if graft]

    makers: dict[Callable[[], list[Graft]], dict[str, Lay]] = {
        partial(drawn, partial(drawn_graft, parasite=True)): {"drawn parasite": as_it_is},
        partial(drawn, partial(drawn_graft, parasite=False)): {"drawn look-alike": as_it_is},
        partial(lifted, "cells/parasite"): {"lifted parasite": as_it_is},
        partial(lifted, "cells/healthy"): {"lifted blemish": as_it_is},
        own_rings: {"own parasite": as_it_is},
        partial(drawn, drawn_mature_graft, 0.4): {"drawn mature": as_it_is},
        lifted_mature: {"lifted mature": as_it_is},
        partial(drawn, artefact_graft, 0.5): {"artefact": as_it_is},
        partial(drawn, drawn_ring, 0.25): {"drawn rim ring": at_rim, "drawn rings": several},
        partial(plainest, "cells/parasite", 0.65): {
            "lifted rim ring": at_rim,
            "lifted rings": several,
            "ring next door": next_door,
            "ring beside": beside,
        },
        partial(drawn, drawn_speck, 0.25): {"rim speck": at_rim, "specks": several},
        partial(plainest, "cells/healthy", 0.25): {
            "rim blemish": at_rim,
            "blemishes": several,
        },
    }
    found: dict[str, Grafting] = {}
    for make, kinds in makers.items():
        lays = {f"graft/{kind}": lay for kind, lay in kinds.items() if f"graft/{kind}" in wanted}
        if lays and (stock := make()):
            found |= {name: Grafting(stock, lay) for name, lay in lays.items()}
    return found
