"""A thick field with hardly a white cell has no sure scale, and takes that of its neighbours."""

from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator
from math import log
from statistics import median
from typing import TypeVar

from malaria_core.records import Field, Rejection

Source = TypeVar("Source")
Frame = tuple[int, int]
"""A picture's shorter and longer side. Pictures of one size are taken to have one scale."""

_ENOUGH_WHITE_CELLS = 2
_MOST_HELD = 24
_NEAR_ENOUGH = 0.12


def frame_of(width: int, height: int) -> Frame:
    """The same however the phone was held."""
    return min(width, height), max(width, height)


def with_borrowed_scales(
    results: Iterable[tuple[Source, Field | Rejection]],
    again: Callable[[Source, float], Field | Rejection],
    earlier: Iterable[tuple[Frame, float]] = (),
) -> Iterator[Field | Rejection]:
    """The results in order. One whose unsure scale is off is analysed `again` at its neighbours'.

    `earlier` holds the diameters of the specimen's stored thick fields that have white cells.
    """
    measured: defaultdict[Frame, list[float]] = defaultdict(list)
    for frame, diameter in earlier:
        measured[frame].append(diameter)
    held: deque[tuple[Source, Field | Rejection]] = deque()

    def settled(source: Source, result: Field | Rejection) -> Field | Rejection:
        if isinstance(result, Field) and _is_unsure(result):
            own = result.appearance.diameter
            usual = median(measured[frame_of(result.width, result.height)] or [own])
            if abs(log(usual / own)) > _NEAR_ENOUGH:
                return again(source, usual)
        return result

    for source, result in results:
        if isinstance(result, Field) and result.film == "thick" and _white_cells(result):
            measured[frame_of(result.width, result.height)].append(result.appearance.diameter)
        held.append((source, result))
        while held and (len(held) > _MOST_HELD or not _is_unsure(held[0][1])):
            yield settled(*held.popleft())
    yield from (settled(*one) for one in held)


def _white_cells(field: Field) -> int:
    return sum(cell.prediction.label == "leukocyte" and not cell.edge for cell in field.cells)


def _is_unsure(result: Field | Rejection) -> bool:
    if isinstance(result, Rejection) or result.film != "thick":
        return False
    return _white_cells(result) < _ENOUGH_WHITE_CELLS
