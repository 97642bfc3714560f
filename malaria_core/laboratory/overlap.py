"""Each cell counts once: recognising repeated and overlapping fields by their cells' pattern.

A cell and its nearest neighbours make a constellation, whose shape survives a shift, a turn and
a zoom. A like constellation in an earlier field proposes a transform; all the cells then test it.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace

import numpy as np
from scipy.spatial import ConvexHull, KDTree, QhullError

from malaria_core.records import Cell, Field, Rejection

FEWEST_SHARED = 12
_NEIGHBOURS = 5
_SAME_PLACE = 0.22  # diameters
_LEAST_AGREEMENT = 0.7
_LIKE_SHAPE = 0.22
_PROPOSALS = 6


@dataclass
class _Seen:
    """An earlier field. Places are complex numbers, in red-cell diameters."""

    places: np.ndarray
    counted: np.ndarray
    flagged: np.ndarray
    tree: KDTree
    sides: np.ndarray


@dataclass
class _Index:
    shapes: np.ndarray
    anchors: np.ndarray
    """For each shape: its field's number, its middle cell's place, and its first arm."""
    tree: KDTree


@dataclass
class Repeats:
    """Numbers of a field's cells."""

    counted: set[int] = field(default_factory=set)
    """Those that an earlier field counts."""
    flagged: set[int] = field(default_factory=set)
    """Those that an earlier field already sends to a person."""


class SeenCells:
    def __init__(self) -> None:
        self._fields: list[_Seen] = []
        self._digests: set[str] = set()
        self._indexes: list[_Index] = []

    def add(
        self, digest: str, cells: tuple[Cell, ...], diameter: float, *, compare: bool = True
    ) -> Repeats:
        """Remember a field, and say which of its cells were seen before."""
        if digest in self._digests:
            return Repeats(set(range(len(cells))), set(range(len(cells))))
        self._digests.add(digest)
        # Platelets and specks come and go between two photographs, so they make no landmarks.
        landmarks = np.array(
            [cell.prediction.label != "other" and not cell.edge for cell in cells], bool
        )
        places = np.array([complex(cell.x, cell.y) for cell in cells]) / diameter
        if landmarks.sum() < FEWEST_SHARED:
            return Repeats()
        middles, arms = _constellations(places[landmarks])
        repeats = Repeats()
        for earlier, moved in self._alignments(places, landmarks, middles, arms) if compare else ():
            distances, twins = earlier.tree.query(_xy(moved))
            # Beside a cell that was split otherwise, the nearest centre is further off.
            known = distances < np.where(_within(earlier.sides, moved), 0.75, 0.4)
            repeats.counted.update(np.flatnonzero(known & earlier.counted[twins]).tolist())
            repeats.flagged.update(
                np.flatnonzero((distances < 0.4) & earlier.flagged[twins]).tolist()
            )
        if not repeats.counted.issuperset(np.flatnonzero(landmarks).tolist()):
            self._remember(cells, places, landmarks, middles, arms)
        return repeats

    def _remember(
        self,
        cells: tuple[Cell, ...],
        places: np.ndarray,
        landmarks: np.ndarray,
        middles: np.ndarray,
        arms: np.ndarray,
    ) -> None:
        try:
            sides = ConvexHull(_xy(places[landmarks])).equations
        except QhullError:  # all in one line
            return
        counted = np.array([not cell.edge for cell in cells])
        flagged = np.array([cell.prediction.review for cell in cells])
        shapes = _shapes(arms)
        anchors = np.column_stack([np.full(len(middles), len(self._fields)), middles, arms[:, 0]])
        self._fields.append(_Seen(places, counted, flagged, KDTree(_xy(places)), sides))
        # Trees of like size are merged, so that n fields need only log n trees.
        while self._indexes and len(self._indexes[-1].shapes) <= 2 * len(shapes):
            last = self._indexes.pop()
            shapes, anchors = np.vstack([last.shapes, shapes]), np.vstack([last.anchors, anchors])
        self._indexes.append(_Index(shapes, anchors, KDTree(shapes)))

    def _alignments(
        self, places: np.ndarray, landmarks: np.ndarray, middles: np.ndarray, arms: np.ndarray
    ) -> Iterator[tuple[_Seen, np.ndarray]]:
        """Each earlier field that overlaps this one, with this one's places in its frame."""
        turned = np.vstack([np.roll(arms, turn, axis=1) for turn in range(_NEIGHBOURS)])
        shapes, proposals = _shapes(turned), []
        for index in self._indexes:
            distances, nearest = index.tree.query(shapes, k=2, distance_upper_bound=_LIKE_SHAPE)
            for row, rank in np.argwhere(np.isfinite(distances)):
                number, middle, arm = index.anchors[nearest[row, rank]]
                zoom = arm / turned[row, 0]
                if 0.8 < abs(zoom) < 1.25:
                    proposals.append(
                        (
                            distances[row, rank],
                            int(number.real),
                            zoom,
                            middles[row % len(middles)],
                            middle,
                        )
                    )
        tries = np.zeros(len(self._fields), int)
        for _, number, zoom, own_middle, middle in sorted(
            proposals, key=lambda proposal: proposal[0]
        ):
            if tries[number] < _PROPOSALS:
                moved = _confirm(
                    self._fields[number], middle + zoom * (places - own_middle), landmarks, middle
                )
                tries[number] += 1 if moved is None else _PROPOSALS
                if moved is not None:
                    yield self._fields[number], moved


def as_one_specimen(results: Iterable[Field | Rejection]) -> Iterator[Field | Rejection]:
    """The same results, with `duplicate` set on the cells that an earlier field counts."""
    seen = SeenCells()
    for result in results:
        if isinstance(result, Field):
            repeated = seen.add(result.digest, result.cells, result.appearance.diameter).counted
            result = replace(result, cells=with_duplicates(result.cells, repeated))
        yield result


def with_duplicates(cells: tuple[Cell, ...], numbers: set[int]) -> tuple[Cell, ...]:
    """The cells, with exactly those of these numbers marked as duplicates."""
    return tuple(
        cell
        if cell.duplicate == (number in numbers)
        else replace(cell, duplicate=number in numbers)
        for number, cell in enumerate(cells)
    )


def _confirm(
    earlier: _Seen, moved: np.ndarray, landmarks: np.ndarray, middle: complex
) -> np.ndarray | None:
    """Refit a proposed transform on ever more cells; return the places if the fields agree."""
    for reach in (3.2, 6, 12, np.inf):
        shared = np.flatnonzero(
            landmarks & (abs(moved - middle) < reach) & _within(earlier.sides, moved, 0.3)
        )
        distances, twins = earlier.tree.query(_xy(moved[shared]))
        close = distances < _SAME_PLACE
        if close.sum() < max(_NEIGHBOURS, _LEAST_AGREEMENT * len(shared)):
            return None
        terms = np.column_stack([moved, np.ones(len(moved))])
        moved = terms @ np.linalg.lstsq(terms[shared[close]], earlier.places[twins[close]])[0]
    return moved if close.sum() >= FEWEST_SHARED else None


def _constellations(places: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each place, and the arms to its nearest neighbours in order of bearing."""
    _, nearest = KDTree(_xy(places)).query(_xy(places), k=_NEIGHBOURS + 1)
    arms = places[nearest[:, 1:]] - places[:, None]
    arms[arms == 0] = 1e-3
    return places, np.take_along_axis(arms, np.angle(arms).argsort(axis=1), axis=1)


def _shapes(arms: np.ndarray) -> np.ndarray:
    ratios = arms[:, 1:] / arms[:, :1]
    return np.hstack([ratios.real, ratios.imag])


def _within(sides: np.ndarray, places: np.ndarray, margin: float = 0) -> np.ndarray:
    return (_xy(places) @ sides[:, :2].T + sides[:, 2] <= margin).all(axis=1)


def _xy(places: np.ndarray) -> np.ndarray:
    return np.column_stack([places.real, places.imag])
