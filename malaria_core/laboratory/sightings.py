"""One cell, however often it is photographed: its sightings, and the best of them.

Nothing here depends on the order of the pictures.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from malaria_core.laboratory.alignment import Atlas, Transform, as_xy
from malaria_core.records import Cell

_SAME_CELL = 0.7
"""In diameters. It is this wide because a cell's centre moves when an edge or a blur cuts it."""
_AS_SHARP = 0.85
"""A picture with this share of another's sharpness shows a cell as well."""


class Sighting(NamedTuple):
    """A cell in one picture."""

    view: int
    number: int
    """Its place among the view's cells, and then among its picked places."""


@dataclass(frozen=True)
class View:
    """One picture of a film."""

    digest: str
    diameter: float
    sharpness: float
    cells: Sequence[Cell]
    picked: Sequence[tuple[int, int]] = ()
    """Where a person saw a cell that the model did not outline."""
    excluded: bool = False

    @cached_property
    def places(self) -> np.ndarray:
        """Of every sighting, in pixels, as complex numbers."""
        centres = [*((cell.x, cell.y) for cell in self.cells), *self.picked]
        return np.array([complex(x, y) for x, y in centres], complex)

    @property
    def landmarks(self) -> np.ndarray:
        """Platelets and specks come and go between two photographs, so they are left out."""
        lasting = [cell.prediction.label != "other" and not cell.edge for cell in self.cells]
        return self.places[np.flatnonzero(lasting)]


def is_blurrier(sharpness: float, than: float) -> bool:
    """Whether one picture is clearly less sharp than another."""
    return sharpness < _AS_SHARP * than


class Mosaic:
    """A film's pictures laid over each other. A view is loaded only when it is needed."""

    def __init__(
        self, digests: Mapping[int, str], load: Callable[[int], View], atlas: Atlas
    ) -> None:
        """`digests` names each view. `atlas` may be kept from an earlier mosaic of the film."""
        self.view = cache(load)
        self._atlas = atlas
        self._digests = digests
        self._views_of = defaultdict(list)
        for key, digest in digests.items():
            self._views_of[digest].append(key)
            if digest not in atlas:
                atlas.add(digest, self.view(key).landmarks, self.view(key).diameter)

    def cells_in(self, views: Iterable[int]) -> list[list[Sighting]]:
        """Each cell that these views could change, as all of its sightings, the best first."""
        twins = cache(self._twins)
        found = {Sighting(key, n) for key in views for n in range(len(self.view(key).places))}
        links, unvisited = [], list(found)
        while unvisited:
            sighting = unvisited.pop()
            for distance, twin in twins(sighting.view)[sighting.number]:
                if sighting.view < twin.view:
                    links.append((distance, sighting, twin))
                if twin not in found:
                    found.add(twin)
                    unvisited.append(twin)
        links.sort(key=lambda link: (link[0], sorted(map(self._name, link[1:]))))
        return [self._best_first(cell) for cell in _joined(found, (link[1:] for link in links))]

    def _name(self, sighting: Sighting) -> tuple[str, int, int]:
        """Settles ties by the pictures' content. Only copies of one file go by their order."""
        return self._digests[sighting.view], sighting.number, sighting.view

    def _twins(self, key: int) -> dict[int, list[tuple[float, Sighting]]]:
        """For each of a view's sightings, those of other views that may be the same cell."""
        twins = defaultdict(list)
        for digest, transform in self._atlas.overlaps(self._digests[key]).items():
            for other in set(self._views_of[digest]) - {key}:
                is_lower = (self._digests[key], key) < (digest, other)
                fixed, moving = (key, other) if is_lower else (other, key)
                for *numbers, distance in _paired(self.view(fixed), self.view(moving), transform):
                    own, theirs = numbers if is_lower else numbers[::-1]
                    twins[own].append((distance, Sighting(other, theirs)))
        return twins

    def _best_first(self, sightings: list[Sighting]) -> list[Sighting]:
        if len(sightings) == 1:
            return sightings
        views = [self.view(sighting.view) for sighting in sightings]
        sharpest = max((view.sharpness for view in views if not view.excluded), default=0.0)

        def merit(sighting: Sighting) -> tuple[float, ...]:
            view = self.view(sighting.view)
            cell = view.cells[sighting.number] if sighting.number < len(view.cells) else None
            return (
                not view.excluded,
                not (cell and cell.edge),
                # In a focus stack, a ring may show in one picture only, and not the sharpest.
                bool(cell and cell.prediction.called),
                cell is not None,
                not is_blurrier(view.sharpness, sharpest),
                bool(cell and cell.prediction.review),
                view.sharpness,
            )

        return sorted(sorted(sightings, key=self._name), key=merit, reverse=True)


def _paired(fixed: View, moving: View, transform: Transform) -> Iterator[tuple[int, int, float]]:
    """One to one, the nearest first: the number in each view, and their distance in diameters."""
    trees = (
        KDTree(as_xy(places) / fixed.diameter)
        for places in (fixed.places, transform(moving.places))
    )
    near = KDTree.sparse_distance_matrix(*trees, _SAME_CELL, output_type="ndarray")
    taken_fixed, taken_moving = set(), set()
    for in_fixed, in_moving, distance in np.sort(near, order=("v", "i", "j")).tolist():
        if in_fixed not in taken_fixed and in_moving not in taken_moving:
            taken_fixed.add(in_fixed)
            taken_moving.add(in_moving)
            yield in_fixed, in_moving, round(distance, 6)


def _joined(
    sightings: Iterable[Sighting], links: Iterable[tuple[Sighting, Sighting]]
) -> list[list[Sighting]]:
    """Follow the links in order. Two cells that one picture shows apart are never joined."""
    cell_of = {sighting: {sighting.view: sighting} for sighting in sightings}
    for first, second in links:
        kept, merged = cell_of[first], cell_of[second]
        if kept is not merged and kept.keys().isdisjoint(merged):
            kept |= merged
            cell_of.update(dict.fromkeys(merged.values(), kept))
    distinct = {id(cell): cell for cell in cell_of.values()}
    return [list(cell.values()) for cell in distinct.values()]
