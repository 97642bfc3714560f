"""One cell, however often it is photographed: its sightings, and the best of them.

Nothing here depends on the order of the pictures.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property
from typing import NamedTuple

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from malaria_core.films.registry import film_kind
from malaria_core.imaging.formats.limits import fits_whole
from malaria_core.laboratory.alignment import Atlas, Patch, Transform, as_xy
from malaria_core.laboratory.dust import Specks
from malaria_core.records import Cell, Tile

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
    tile: Tile | None = None
    size: tuple[int, int] = (0, 0)
    """A tile's width and height."""

    @cached_property
    def places(self) -> np.ndarray:
        """Of every sighting, in pixels, as complex numbers."""
        centres = [*((cell.x, cell.y) for cell in self.cells), *self.picked]
        return np.array([complex(x, y) for x, y in centres], complex)

    @cached_property
    def tree(self) -> KDTree:
        """Of the places, in diameters."""
        return KDTree(as_xy(self.places) / self.diameter)

    @cached_property
    def fingerprint(self) -> int:
        """Changes when a place is picked."""
        return hash((self.digest, self.places.tobytes()))

    def enter_in(self, atlas: Atlas) -> None:
        """By the places that another photograph would show too."""
        whole = [
            (complex(cell.x, cell.y), cell.prediction.label) for cell in self.cells if not cell.edge
        ]
        # Among red cells, platelets and specks come and go. A sparse film has little else.
        landmarks = [place for place, label in whole if atlas.sparse or label != "other"]
        anchors = [place for place, label in whole if atlas.sparse and label == "leukocyte"]
        tile = self.tile
        patch = (
            Patch(tile.scan, complex(tile.left, tile.top), complex(*self.size)) if tile else None
        )
        if tile and not fits_whole(tile.scan_width, tile.scan_height):
            landmarks = []  # the search among so many would take longer than their analysis
        atlas.add(self.digest, np.array(landmarks, complex), self.diameter, anchors, patch)


def is_blurrier(sharpness: float, than: float) -> bool:
    """Whether one picture is clearly less sharp than another."""
    return sharpness < _AS_SHARP * than


class _Pairs(NamedTuple):
    """The sightings of two views that may be the same cells."""

    numbers: np.ndarray
    """Shape (2, pairs): in the one view, and in the other."""
    distances: np.ndarray
    """In diameters."""


@dataclass
class Comparisons:
    """What follows from the pictures alone, and so can be kept from one mosaic to the next."""

    atlas: Atlas = field(default_factory=Atlas)
    pairs: dict[tuple[int, int], _Pairs] = field(default_factory=dict)
    """By the fingerprints of two views."""
    specks: dict[str, Specks] = field(default_factory=dict)
    """By digest, for a film on which dust is looked for."""

    @classmethod
    def of(cls, film: str) -> "Comparisons":
        """None yet, for a kind of film."""
        return cls(Atlas(sparse=film_kind(film).is_sparse))


class Mosaic:
    """A film's pictures laid over each other. A view is loaded only when it is needed."""

    def __init__(
        self, digests: Mapping[int, str], load: Callable[[int], View], known: Comparisons
    ) -> None:
        self.view = cache(load)
        self._known = known
        self._digests = digests
        self._views_of = defaultdict(list)
        for key, digest in digests.items():
            self._views_of[digest].append(key)
            if digest not in known.atlas:
                self.view(key).enter_in(known.atlas)

    def cells_in(self, views: Iterable[int]) -> list[list[Sighting]]:
        """Each cell that these views could change, as all of its sightings, the best first."""
        reached = self._reached_from(views)
        # Numbered by the pictures' content, so that ties are settled alike in any order.
        keys = sorted(reached, key=self._rank)
        sightings = [
            Sighting(key, n) for key in keys for n in np.flatnonzero(reached[key]).tolist()
        ]
        index = {}
        start = 0
        for key in keys:
            index[key] = start + np.cumsum(reached[key]) - 1
            start += reached[key].sum()
        ends = [np.empty((2, 0), np.int32)]
        lengths = [np.empty(0, np.float32)]
        for key in keys:
            for other, ((own, theirs), distances) in self._neighbours(key):
                if other in reached and self._rank(key) < self._rank(other):
                    linked = reached[key][own]
                    pairs = [index[key][own[linked]], index[other][theirs[linked]]]
                    ends.append(np.array(pairs, np.int32))
                    lengths.append(distances[linked])
        cells = _joined(sightings, _Pairs(np.hstack(ends), np.hstack(lengths)))
        return [self._best_first(cell) for cell in cells]

    def _rank(self, key: int) -> tuple[str, int]:
        return self._digests[key], key

    def _reached_from(self, views: Iterable[int]) -> dict[int, np.ndarray]:
        """For each view, which of its sightings a chain of pairs connects with these views."""
        reached = {key: np.ones(len(self.view(key).places), bool) for key in views}
        grown = set(reached)
        while grown:
            key = grown.pop()
            for other, ((own, theirs), _) in self._neighbours(key):
                twins = theirs[reached[key][own]]
                mask = reached.get(other, np.zeros(len(self.view(other).places), bool))
                if not mask[twins].all():
                    mask[twins] = True
                    reached[other] = mask
                    grown.add(other)
        return reached

    def _neighbours(self, key: int) -> Iterator[tuple[int, _Pairs]]:
        for digest, transform in self._known.atlas.overlaps(self._digests[key]).items():
            for other in set(self._views_of[digest]) - {key}:
                is_lower = self._rank(key) < self._rank(other)
                fixed, moving = map(self.view, (key, other) if is_lower else (other, key))
                both = (fixed.fingerprint, moving.fingerprint)
                if both not in self._known.pairs:
                    self._known.pairs[both] = _paired(fixed, moving, transform)
                numbers, distances = self._known.pairs[both]
                yield other, _Pairs(numbers if is_lower else numbers[::-1], distances)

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

        return sorted(sightings, key=merit, reverse=True)


def _paired(fixed: View, moving: View, transform: Transform) -> _Pairs:
    """One to one, the nearest first."""
    moved = KDTree(as_xy(transform(moving.places)) / fixed.diameter, balanced_tree=False)
    near = fixed.tree.sparse_distance_matrix(moved, _SAME_CELL, output_type="ndarray")
    numbers = np.array([near["i"], near["j"]], np.int32)
    distances = near["v"].round(6)  # the last digits depend on which picture came first
    kept = np.all([np.bincount(side)[side] == 1 for side in numbers], axis=0)
    rivals = np.flatnonzero(~kept)
    taken_fixed, taken_moving = set(), set()
    for row in rivals[np.lexsort((*numbers[::-1, rivals], distances[rivals]))]:
        in_fixed, in_moving = numbers[:, row].tolist()
        if in_fixed not in taken_fixed and in_moving not in taken_moving:
            taken_fixed.add(in_fixed)
            taken_moving.add(in_moving)
            kept[row] = True
    return _Pairs(numbers[:, kept], distances[kept].astype(np.float32))


def _joined(sightings: list[Sighting], links: _Pairs) -> list[list[Sighting]]:
    """The numbers of `links` are places in `sightings`."""
    ends, distances = links
    graph = coo_array((np.ones(len(distances), bool), tuple(ends)), (len(sightings),) * 2)
    _, group_of = connected_components(graph, directed=False)
    groups = defaultdict(list)
    for sighting, group in zip(sightings, group_of.tolist(), strict=True):
        groups[group].append(sighting)
    # A blur can run two cells together, but those that any one picture shows apart stay two.
    mixed = [group for group, own in groups.items() if len({one.view for one in own}) < len(own)]
    cell_of = {one: {one.view: one} for group in mixed for one in groups.pop(group)}
    rows = np.flatnonzero(np.isin(group_of, mixed)[ends[0]])
    nearest_first = rows[np.lexsort((*ends[::-1, rows], distances[rows]))]
    for first, second in ends[:, nearest_first].T.tolist():
        kept, merged = cell_of[sightings[first]], cell_of[sightings[second]]
        if kept.keys().isdisjoint(merged):
            kept |= merged
            cell_of.update(dict.fromkeys(merged.values(), kept))
    parted = {id(cell): list(cell.values()) for cell in cell_of.values()}
    return [*groups.values(), *parted.values()]
