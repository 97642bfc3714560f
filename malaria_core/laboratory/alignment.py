"""Recognising pictures of the same place by the pattern of their cells.

A cell and its nearest neighbours make a constellation, whose shape survives a shift, a turn, a zoom
and a mirror. A like constellation in another picture proposes a transform, and all the cells then
test it. Each step treats two pictures alike, so the order in which they arrive changes nothing.
Places are complex numbers.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from typing import NamedTuple

import numpy as np
from scipy.spatial import ConvexHull, KDTree
from scipy.special import bdtrc

FEWEST_SHARED = 12
_ARMS = 5
_LIKE_SHAPE = 0.09
_MOST_ZOOM = 1.25
_MOST_ZOOM_WHEN_SPARSE = 1.7
"""Between two pictures, after each is scaled to its own cells. A few cells give a rough scale."""
_ANCHOR_PLACE = 0.7  # diameters
_PROPOSALS_TESTED = 6
_LEAF_SIZE = 32
_SAME_PLACE = 0.22  # diameters
_LEAST_AGREEMENT = 0.6
_MOST_CHANCE = 1e-15
"""How likely it may be that unrelated cells would agree as well."""


class Transform(NamedTuple):
    """A shift, a turn and a zoom, after a mirror if there is one."""

    factor: complex = 1
    shift: complex = 0
    mirrored: bool = False

    def __call__(self, places: np.ndarray) -> np.ndarray:
        return self.factor * (places.conj() if self.mirrored else places) + self.shift


def as_xy(places: np.ndarray) -> np.ndarray:
    """Shape (places, 2)."""
    return np.array(places, complex).view(float).reshape(-1, 2)


@dataclass
class _Pattern:
    """One picture's landmarks, in its own cell diameters."""

    digest: str
    places: np.ndarray
    diameter: float
    anchors: np.ndarray

    @cached_property
    def tree(self) -> KDTree:
        return KDTree(as_xy(self.places))

    @cached_property
    def _hull(self) -> ConvexHull:
        return ConvexHull(as_xy(self.places), qhull_options="QJ")  # they may lie in one line

    @property
    def density(self) -> float:
        """Landmarks to a square diameter."""
        return len(self.places) / max(self._hull.volume, 1.0)

    def covers(self, places: np.ndarray) -> np.ndarray:
        sides = self._hull.equations
        return (sides[:, :2] @ as_xy(places).T + sides[:, 2:] <= _SAME_PLACE / 2).all(axis=0)


class _Constellations(NamedTuple):
    """A row for each."""

    picture: np.ndarray
    middle: np.ndarray
    pose: np.ndarray
    """Its size and bearing."""
    shape: np.ndarray

    def rows(self, chosen: np.ndarray) -> "_Constellations":
        return _Constellations(*(column[chosen] for column in self))


class Patch(NamedTuple):
    """A picture's known place on a larger one, in pixels."""

    sheet: str
    """The name of the larger one."""
    corner: complex
    size: complex

    def meets(self, other: "Patch") -> bool:
        """Whether two patches of one sheet share any pixel."""
        shift = other.corner - self.corner
        return (
            -other.size.real < shift.real < self.size.real
            and -other.size.imag < shift.imag < self.size.imag
        )


class _Proposal(NamedTuple):
    picture: int
    """The number of the earlier one."""
    old_middle: complex
    new_middle: complex
    factor: complex
    mirrored: bool


class Atlas:
    """Pictures, by digest, and which of them show the same place."""

    def __init__(self, *, sparse: bool = False) -> None:
        self.sparse = sparse
        self._patterns: list[_Pattern] = []
        self._indexes: list[tuple[_Constellations, KDTree]] = []
        self._overlaps: dict[str, dict[str, Transform]] = {}
        self._sheets: defaultdict[str, dict[str, Patch]] = defaultdict(dict)

    def __contains__(self, digest: str) -> bool:
        return digest in self._overlaps

    def overlaps(self, digest: str) -> dict[str, Transform]:
        """The pictures that share cells with this one, and itself.

        Each transform takes the pixels of the pair's higher digest to those of the lower.
        """
        return self._overlaps[digest]

    def add(
        self,
        digest: str,
        landmarks: np.ndarray,
        diameter: float,
        anchors: Sequence[complex] = (),
        patch: Patch | None = None,
    ) -> None:
        """`landmarks` are the places of the cells that every picture would show, in pixels.

        `anchors` are those of them that are surely on the slide. Dust on the lens agrees between
        any two pictures, so a match that leaves the anchors without a twin is none. Pictures on
        one sheet are laid together by their `patch` alone.
        """
        self._overlaps[digest] = {digest: Transform()}
        same_sheet = self._lay_on_sheet(digest, patch) if patch else {}
        if len(landmarks) < FEWEST_SHARED:
            return
        new = _Pattern(
            digest, landmarks / diameter, diameter, np.array(anchors, complex) / diameter
        )
        own = _constellations(new, len(self._patterns))
        for number, proposals in self._proposals(own).items():
            old = self._patterns[number]
            if old.digest in same_sheet:
                continue
            if found := next(filter(None, (_tested(one, old, new) for one in proposals)), None):
                self._overlaps[digest][old.digest] = self._overlaps[old.digest][digest] = found
        self._patterns.append(new)
        own = _turned_upright(own, mirrored=False, leeway=0)
        # Trees of like size are merged, so that n pictures need only log n trees.
        while self._indexes and len(self._indexes[-1][0].shape) <= 2 * len(own.shape):
            older, _ = self._indexes.pop()
            own = _together([older, own])
        self._indexes.append((own, KDTree(own.shape.view(float), _LEAF_SIZE)))

    def _lay_on_sheet(self, digest: str, patch: Patch) -> dict[str, Patch]:
        """Returns the sheet's pictures."""
        sheet = self._sheets[patch.sheet]
        for other, theirs in sheet.items():
            if patch.meets(theirs):
                shift = patch.corner - theirs.corner
                transform = Transform(shift=shift if other < digest else -shift)
                self._overlaps[digest][other] = self._overlaps[other][digest] = transform
        sheet[digest] = patch
        return sheet

    def _proposals(self, own: _Constellations) -> dict[int, list[_Proposal]]:
        """For each earlier picture, by its number: a few, from the most alike constellations."""
        if not self._indexes:
            return {}
        upright, mirror = (
            _turned_upright(own, mirrored=mirrored, leeway=_LIKE_SHAPE)
            for mirrored in (False, True)
        )
        turned = _together([upright, mirror])
        matches = [_alike(turned, indexed, tree) for indexed, tree in self._indexes]
        new_rows = np.concatenate([rows for rows, _ in matches])
        new = turned.rows(new_rows)
        old = _together([twins for _, twins in matches])
        factors = old.pose / new.pose
        unlikeness = np.linalg.norm(old.shape - new.shape, axis=1)
        most_zoom = _MOST_ZOOM_WHEN_SPARSE if self.sparse else _MOST_ZOOM
        rows = np.flatnonzero(abs(np.log(abs(factors))) < np.log(most_zoom))
        rows = rows[np.lexsort((unlikeness[rows], old.picture[rows]))]
        rank = np.arange(len(rows)) - np.searchsorted(old.picture[rows], old.picture[rows])
        best = rows[rank < _PROPOSALS_TESTED]
        columns = (old.picture, old.middle, new.middle, factors, new_rows >= len(upright.shape))
        proposals = defaultdict(list)
        for proposal in map(_Proposal, *(column[best].tolist() for column in columns)):
            proposals[proposal.picture].append(proposal)
        return proposals


def _together(parts: list[_Constellations]) -> _Constellations:
    return _Constellations(*map(np.concatenate, zip(*parts, strict=True)))


def _alike(
    new: _Constellations, indexed: _Constellations, tree: KDTree
) -> tuple[np.ndarray, _Constellations]:
    """Every pair of like shape: its row in `new`, and its indexed constellation."""
    shapes = new.shape.view(float)
    # Most shapes have no like, which the search for the nearest tells in half the time.
    distances, _ = tree.query(shapes, distance_upper_bound=_LIKE_SHAPE)
    matched = np.flatnonzero(np.isfinite(distances))
    alike = tree.query_ball_point(shapes[matched], _LIKE_SHAPE)
    return (
        np.repeat(matched, np.fromiter(map(len, alike), int)),
        indexed.rows(np.fromiter(chain.from_iterable(alike), int)),
    )


def _constellations(pattern: _Pattern, number: int) -> _Constellations:
    places = pattern.places
    _, nearest = pattern.tree.query(as_xy(places), k=_ARMS + 1)
    arms = places[nearest[:, 1:]] - places[:, None]
    # Going round the arms, one harmonic gives size and bearing, and the others the shape.
    harmonics = np.fft.fft(np.take_along_axis(arms, np.angle(arms).argsort(axis=1), axis=1))
    pose = np.where(harmonics[:, 1] == 0, 1e-3, harmonics[:, 1])
    shape = np.ascontiguousarray(np.delete(harmonics, 1, axis=1) / pose[:, None])
    return _Constellations(np.full(len(places), number), places, pose, shape)


def _turned_upright(own: _Constellations, *, mirrored: bool, leeway: float) -> _Constellations:
    """A round can begin at any arm. This keeps the one whose shape leans to the right.

    With `leeway`, it also keeps those that are so near to it that noise could swap them.
    """
    pose, shape = (own.pose.conj(), own.shape.conj()) if mirrored else (own.pose, own.shape)
    turns = np.exp(2j * np.pi * np.arange(_ARMS) / _ARMS)
    orders = np.delete(np.arange(_ARMS), 1) - 1
    rounds = _Constellations(
        np.tile(own.picture, _ARMS),
        np.tile(own.middle, _ARMS),
        np.concatenate([pose * turn for turn in turns]),
        np.concatenate([shape * turn**orders for turn in turns]),
    )
    first = rounds.shape[:, 0]
    beyond = np.clip(abs(np.angle(first)) - np.pi / _ARMS, 0, np.pi / 2)
    return rounds.rows(abs(first) * np.sin(beyond) <= leeway)


def _tested(proposal: _Proposal, old: _Pattern, new: _Pattern) -> Transform | None:
    """Always from the higher digest's side, and so with one outcome whichever came first."""
    _, old_middle, new_middle, factor, mirrored = proposal
    if old.digest < new.digest:
        return _fitted(old, old_middle, new, new_middle, factor, mirrored)
    inverse = 1 / (factor.conjugate() if mirrored else factor)
    return _fitted(new, new_middle, old, old_middle, inverse, mirrored)


def _fitted(
    fixed: _Pattern,
    fixed_middle: complex,
    moving: _Pattern,
    moving_middle: complex,
    factor: complex,
    mirrored: bool,
) -> Transform | None:
    """Refit a proposal on ever more cells. Gives its transform in pixels, if the pictures agree."""
    arms = Transform(mirrored=mirrored)(moving.places - moving_middle)
    lengths = abs(arms)
    middle = fixed_middle
    # Where cells are few, each round reaches as far as it must to take in some more of them.
    least = np.sort(lengths).take([_ARMS, 2 * _ARMS, 4 * _ARMS, len(lengths)], mode="clip")
    for reach in np.maximum((3.2, 6, 12, np.inf), least):
        within = arms[lengths <= reach]
        shared = within[fixed.covers(factor * within + middle)]
        distances, twins = fixed.tree.query(
            as_xy(factor * shared + middle), distance_upper_bound=_SAME_PLACE
        )
        close = distances < _SAME_PLACE
        if np.count_nonzero(close) < max(_ARMS, _LEAST_AGREEMENT * len(shared)):
            return None
        sources, targets = shared[close], fixed.places[twins[close]]
        factor, middle = _least_squares(sources, targets)
    errors = abs(factor * sources + middle - targets)
    if len(errors) < FEWEST_SHARED or _chance(errors, len(shared), fixed.density) > _MOST_CHANCE:
        return None
    turned = Transform(factor, mirrored=mirrored)(np.array(moving_middle))
    if not _anchors_agree(fixed, moving, Transform(factor, complex(middle - turned), mirrored)):
        return None
    return Transform(
        factor * fixed.diameter / moving.diameter,
        complex(middle - turned) * fixed.diameter,
        mirrored,
    )


def _anchors_agree(fixed: _Pattern, moving: _Pattern, transform: Transform) -> bool:
    """Whether at least half of the anchors in the shared part have a landmark for a twin."""
    if not len(fixed.anchors) + len(moving.anchors):
        return True
    moved = replace(moving, places=transform(moving.places), anchors=transform(moving.anchors))
    gaps = np.concatenate(
        [
            other.tree.query(as_xy(own.anchors[other.covers(own.anchors)]))[0]
            for own, other in ((fixed, moved), (moved, fixed))
        ]
    )
    return bool(2 * np.count_nonzero(gaps < _ANCHOR_PLACE) >= len(gaps))


def _least_squares(sources: np.ndarray, targets: np.ndarray) -> tuple[complex, complex]:
    """The factor and the shift that bring the sources nearest to their targets."""
    centre = sources.sum() / len(sources)
    offsets = sources - centre
    factor = np.vdot(offsets, targets) / np.vdot(offsets, offsets)
    return factor, targets.sum() / len(targets) - factor * centre


def _chance(errors: np.ndarray, shared: int, density: float) -> float:
    """That so many of the shared cells would lie this near a cell of an unrelated picture."""
    fitted = 2  # cells' worth of agreement, which the fit itself supplies
    near = min(1.0, density * np.pi * 2 * np.mean(errors**2))
    return float(bdtrc(len(errors) - fitted - 1, shared - fitted, near))
