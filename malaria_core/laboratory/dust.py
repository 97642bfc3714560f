"""Dust on a lens, which stays at one place in the frame while the slide moves."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree
from scipy.special import bdtrc

from malaria_core.laboratory.alignment import Atlas, as_xy
from malaria_core.records import Cell, Field

_SAME_PLACE = 0.2
_SAME_OBJECT = 0.7
"""Both in diameters."""
_FEWEST_OTHER_PLACES = 2
_MOST_CHANCE = 1e-4
"""How likely it may be that unrelated objects would lie at one place as often."""


@dataclass(frozen=True)
class Specks:
    """Where the objects of one picture lie in its frame."""

    digest: str
    frame: tuple[int, int]
    diameter: float
    places: np.ndarray
    is_white_cell: np.ndarray
    matters: np.ndarray
    """Which would be counted or reviewed."""

    @classmethod
    def of(cls, field: Field) -> Self:
        """From a field as it was analysed. A scan's tiles are not its camera's frames."""
        cells = () if field.tile else field.cells
        predictions = [cell.prediction for cell in cells]
        white = np.array([one.label == "leukocyte" for one in predictions], bool)
        return cls(
            field.digest,
            (field.width, field.height),
            field.appearance.diameter,
            np.array([complex(cell.x, cell.y) for cell in cells], complex),
            white,
            white | np.array([one.review for one in predictions], bool),
        )


def dust_in(pictures: Iterable[Specks], atlas: Atlas) -> dict[str, list[int]]:
    """By digest, the numbers of the objects that are dust. The atlas holds every picture."""
    by_frame: dict[tuple[int, int], dict[str, Specks]] = defaultdict(dict)
    dust: dict[str, list[int]] = {}
    for picture in pictures:
        dust[picture.digest] = []
        if len(picture.places):
            by_frame[picture.frame][picture.digest] = picture
    for alike in by_frame.values():
        in_order = [alike[digest] for digest in sorted(alike)]
        dust |= {
            picture.digest: np.flatnonzero(stays & picture.matters).tolist()
            for picture, stays in zip(in_order, _staying(in_order, atlas), strict=True)
        }
    return dust


def without_dust(cells: Sequence[Cell], dust: Collection[int]) -> tuple[Cell, ...]:
    """The cells, with those of these numbers labelled "other" and not flagged."""

    def cleared(cell: Cell) -> Cell:
        nothing = {label: float(label == "other") for label in cell.prediction.probabilities}
        said = replace(cell.prediction, label="other", probabilities=nothing, flag=None)
        return replace(cell, prediction=said)

    if not dust:
        return tuple(cells)
    return tuple(cleared(cell) if number in dust else cell for number, cell in enumerate(cells))


def _staying(pictures: list[Specks], atlas: Atlas) -> list[np.ndarray]:
    """For each picture, which objects share their place with too many different ones."""
    sizes = [len(picture.places) for picture in pictures]
    places = np.concatenate([picture.places for picture in pictures])
    if len(pictures) <= _FEWEST_OTHER_PLACES:
        return [np.zeros(size, bool) for size in sizes]
    owners = np.repeat(np.arange(len(pictures)), sizes)
    reach = _SAME_PLACE * float(np.median([picture.diameter for picture in pictures]))
    pairs = KDTree(as_xy(places)).query_pairs(reach, output_type="ndarray")
    pairs = pairs[owners[pairs[:, 0]] != owners[pairs[:, 1]]]
    white = np.concatenate([picture.is_white_cell for picture in pictures])
    again = _photographed_again(pictures, atlas, pairs, owners, places, white)
    links = coo_array((np.ones(again.sum(), bool), tuple(pairs[again].T)), (len(places),) * 2)
    _, thing = connected_components(links, directed=False)
    own, twin = np.concatenate([pairs, pairs[:, ::-1]]).T
    # A white cell is wide, and is still one when a speck of dust lies over it.
    differ = (thing[own] != thing[twin]) & (white[twin] | ~white[own])
    met = np.unique(own[differ] * len(places) + thing[twin[differ]]) // len(places)
    others = np.bincount(met, minlength=len(places))
    lit_area = max(1.0, np.pi / 4 * np.ptp(places.real) * np.ptp(places.imag))
    chance = min(1.0, np.mean(sizes) * np.pi * reach**2 / lit_area)
    tries = len(pictures) - 1
    unlikely = bdtrc(np.minimum(others, tries) - 1, tries, chance) < _MOST_CHANCE
    return np.split((others >= _FEWEST_OTHER_PLACES) & unlikely, np.cumsum(sizes)[:-1])


def _photographed_again(
    pictures: list[Specks],
    atlas: Atlas,
    pairs: np.ndarray,
    owners: np.ndarray,
    places: np.ndarray,
    white: np.ndarray,
) -> np.ndarray:
    """Which pairs are one object of the film, in two pictures between which it hardly moved."""
    count = len(pictures)
    both = owners[pairs[:, 0]] * count + owners[pairs[:, 1]]
    sizes, whites = np.bincount(owners, minlength=count), np.bincount(owners, white, count)
    shared, shared_whites = (
        np.bincount(both, weights, count**2).reshape(count, count)
        for weights in (None, white[pairs].any(axis=1))
    )
    # In a clean film, dust can be most of what is seen. Then the white cells tell that it moved.
    unmoved = (2 * shared >= np.minimum.outer(sizes, sizes)) & (
        2 * shared_whites >= np.minimum.outer(whites, whites)
    )
    again = unmoved.ravel()[both]
    number_of = {picture.digest: number for number, picture in enumerate(pictures)}
    order = np.argsort(both)
    for low, picture in enumerate(pictures):
        for digest, transform in atlas.overlaps(picture.digest).items():
            high = number_of.get(digest, -1)
            if high > low and not unmoved[low, high]:
                start, end = np.searchsorted(both, low * count + high + np.arange(2), sorter=order)
                fixed, moving = places[pairs[order[start:end]]].T
                again[order[start:end]] = (
                    abs(transform(moving) - fixed) < _SAME_OBJECT * picture.diameter
                )
    return again
