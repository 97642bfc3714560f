"""A sweep over a slide, as a hand on the stage and a phone on the eyepiece would film it."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from itertools import chain, pairwise
from pathlib import Path

import av
import cv2
import numpy as np

from malaria_core.imaging.parts import SIMULATED_MARK
from malaria_core.learning.simulation.camera import lit_mask

Place = tuple[int, int]
"""Of a view's top left corner on the slide."""


@dataclass(frozen=True)
class Hand:
    """How the slide is moved and filmed."""

    rate: int = 30
    pause_seconds: float = 0.6
    move_seconds: float = 0.3
    exposure: float = 0.5
    """The share of a frame's time for which the shutter is open."""
    shake: float = 0.002
    hunting: float = 0.004
    """How far the focus is off as a pause begins. Like `shake`, it is in widths of the view."""
    eyepiece: bool = False


def sweep(
    slide: np.ndarray, stops: Sequence[Place], size: tuple[int, int], hand: Hand, seed: int = 0
) -> Iterator[np.ndarray]:
    """RGB frames of this width and height, which pause at each stop and are blurred on the way."""
    rng = np.random.default_rng(seed)
    width, height = size
    surround = ~lit_mask(width, height, eyepiece=True) if hand.eyepiece else None
    grain = rng.integers(0, 3, (height + 8, width, 3), np.uint8)

    def frame(place: np.ndarray, travel: np.ndarray, defocus: float) -> np.ndarray:
        x, y = np.rint(place + rng.normal(0, hand.shake * width, 2))
        shift = np.array([[1, 0, -x], [0, 1, -y]])
        view = cv2.warpAffine(slide, shift, size, None, cv2.INTER_NEAREST, cv2.BORDER_REPLICATE)
        smear = np.maximum(np.rint(abs(travel) * hand.exposure + 3 * defocus * width), 1)
        if smear.max() > 1:
            view = cv2.blur(view, smear.astype(int).tolist())
        view = cv2.add(view, grain[rng.integers(8) :][:height])
        if surround is not None:
            view[surround] = 5
        return view

    for here, there in pairwise(np.array([*stops, stops[-1]], float)):
        for moment in np.linspace(0, 1, round(hand.pause_seconds * hand.rate)):
            # The focus swings past its place, and settles before the pause is over.
            off = abs(np.cos(3 * np.pi * moment)) * max(0.0, 1 - 1.4 * moment)
            yield frame(here, np.zeros(2), hand.hunting * off)
        steps = round(hand.move_seconds * hand.rate) if (here != there).any() else 0
        eased = (
            (1 - np.cos(np.linspace(0, np.pi, steps + 2))) / 2
            if hand.pause_seconds
            else np.linspace(0, 1, steps + 2)
        )
        for before, share in pairwise(eased[:-1]):
            yield frame(here + share * (there - here), (share - before) * (there - here), 0)


def to_and_fro(columns: int, rows: int, step: tuple[int, int]) -> list[Place]:
    """Along each row, and back along the next."""
    return [
        (step[0] * (columns - 1 - column if row % 2 else column), step[1] * row)
        for row in range(rows)
        for column in range(columns)
    ]


def save_video(
    path: Path,
    frames: Iterable[np.ndarray],
    rate: int,
    codec: str = "libx264",
    pixel_format: str = "yuv420p",
    **options: str,
) -> Path:
    """In the container that the path names, and marked as simulated."""
    first = next(frames := iter(frames))
    with av.open(str(path), "w") as container:
        container.metadata["comment"] = SIMULATED_MARK.decode()
        track = container.add_stream(codec, rate, options or {"crf": "18", "preset": "veryfast"})
        assert isinstance(track, av.VideoStream)
        track.height, track.width = first.shape[:2]
        track.pix_fmt = pixel_format
        for number, pixels in enumerate(chain([first], frames)):
            frame = av.VideoFrame.from_ndarray(pixels, "rgb24")
            frame.pts, frame.time_base = number, Fraction(1, rate)
            container.mux(track.encode(frame))
        container.mux(track.encode())
    return path
