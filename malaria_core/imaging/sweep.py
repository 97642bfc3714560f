"""Choosing the frames of a sweep: the sharpest of each new view."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from itertools import chain, pairwise
from math import inf
from typing import Generic, NamedTuple, TypeVar

from malaria_core.imaging.glimpses import Glimpse, Ground

Pixels = TypeVar("Pixels")

LEAST_NEW_AT_REST = 0.15
_LEAST_NEW_IN_MOTION = 0.4
_FINEST_STEP_SECONDS = 0.04
"""Of a quicker video, some frames are not looked at."""
# Distances are in shorter sides of the frame.
_REACH_AT_REST = 0.08
_REACH_IN_MOTION = 0.3
_RESTING_SPEED = 0.12
_SHORTEST_VIEW_SECONDS = 0.06
_HELD_FRAME_SECONDS = 0.15
"""A video with a variable rate may show a whole pause as one frame."""
_LONGEST_MOVE_SECONDS = 1.5
"""A longer move is a way of looking at the film, and not just the way to the next field."""
_MOST_PASSING_VIEWS = 5
_LEAST_SHARPNESS_IN_MOTION = 0.35


class Frame(NamedTuple, Generic[Pixels]):
    """A moment of a video."""

    second: float
    pixels: Pixels
    glimpse: Glimpse


@dataclass
class _View(Generic[Pixels]):
    """Successive frames of one place."""

    first: Frame[Pixels]
    sharpest: Frame[Pixels]
    at_rest: bool = False
    path: deque[tuple[float, complex]] = field(default_factory=lambda: deque(maxlen=16))

    def has_stopped(self, second: float, place: complex) -> bool:
        """A hand shakes, so the place is compared with each of the latest ones."""
        return any(
            second - then >= _SHORTEST_VIEW_SECONDS
            and abs(place - there) < _RESTING_SPEED * (second - then)
            for then, there in ((self.first.second, 0j), *self.path)
        )


def chosen_frames(
    frames: Iterable[tuple[float, Pixels]], glimpse_of: Callable[[Pixels], Glimpse]
) -> Iterator[Frame[Pixels]]:
    """The frames that are worth analysing, in order. Only a few are ever held.

    Parameters
    ----------
    frames : iterable of (second, pixels)
    glimpse_of : callable

    Yields
    ------
    Frame
        The sharpest of each pause over new ground, and sharp ones from a long, slow move. If there
        is none of either, the sharpest of all, so that its analysis can tell what is wrong.
    """
    ground = Ground()
    sharpest: Frame[Pixels] | None = None
    has_chosen = False

    def looked_at() -> Iterator[Frame[Pixels]]:
        nonlocal sharpest
        last = -inf
        for (second, pixels), (end, _) in pairwise(chain(frames, [(inf, None)])):
            if pixels is not None and end - last > _FINEST_STEP_SECONDS:
                last, frame = second, Frame(second, pixels, glimpse_of(pixels))
                sharpest = None if has_chosen else _sharper(sharpest or frame, frame)
                yield frame

    for view in _worth_taking(_views(looked_at())):
        least_new = LEAST_NEW_AT_REST if view.at_rest else _LEAST_NEW_IN_MOTION
        if ground.is_new(view.sharpest.glimpse, least_new):
            ground.add(view.sharpest.glimpse)
            has_chosen = True
            yield view.sharpest
    if sharpest and not has_chosen:
        yield sharpest


def _sharper(first: Frame[Pixels], second: Frame[Pixels]) -> Frame[Pixels]:
    return second if second.glimpse.sharpness > first.glimpse.sharpness else first


def _views(frames: Iterable[Frame[Pixels]]) -> Iterator[_View[Pixels]]:
    view: _View[Pixels] | None = None
    previous = None
    for frame in frames:
        if view and previous and frame.second - previous.second >= _HELD_FRAME_SECONDS:
            view = view if view.at_rest else _View(previous, previous, at_rest=True)
        place = frame.glimpse.shift_from(view.first.glimpse) if view else None
        reach = _REACH_AT_REST if view and view.at_rest else _REACH_IN_MOTION
        if view is None or place is None or abs(place) > reach:
            if view and (
                view.at_rest or frame.second - view.first.second >= _SHORTEST_VIEW_SECONDS
            ):
                yield view
            view = _View(frame, frame)
        elif not view.at_rest and view.has_stopped(frame.second, place):
            view = _View(frame, _sharper(previous or frame, frame), at_rest=True)
        else:
            view.sharpest = _sharper(view.sharpest, frame)
            view.path.append((frame.second, place))
        previous = frame
    if view:
        yield view


def _worth_taking(views: Iterable[_View[Pixels]]) -> Iterator[_View[Pixels]]:
    """Every pause. What passes on a short way between two pauses is left out, and so is blur."""
    passing: deque[_View[Pixels]] = deque()
    recent: deque[float] = deque(maxlen=24)
    at_last_rest = 0.0
    is_long_move = has_rested = False

    def sharp_enough(view: _View[Pixels]) -> bool:
        best = max(at_last_rest, *recent)
        return view.sharpest.glimpse.sharpness >= _LEAST_SHARPNESS_IN_MOTION * best

    latest = None
    for view in views:
        recent.append(view.sharpest.glimpse.sharpness)
        if view.at_rest:
            passing.clear()
            latest = None
            at_last_rest, is_long_move, has_rested = recent[-1], False, True
            yield view
        elif sharp_enough(view):
            passing.append(view)
            lasted = view.first.second - passing[0].first.second
            is_long_move |= lasted > _LONGEST_MOVE_SECONDS or len(passing) > _MOST_PASSING_VIEWS
            while is_long_move and passing:
                yield (latest := passing.popleft())
    if not has_rested:
        yield from filter(sharp_enough, passing)
    if latest:  # nothing comes after it, so a little new ground is worth having
        yield replace(latest, at_rest=True)
