"""The command on a video of a sweep, and on a scan of a gigapixel."""

import json
import time
from collections.abc import Iterator
from itertools import cycle, islice, product
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import tifffile

from malaria_core.cli.bench.analysis import Timing, run_analyze
from malaria_core.cli.bench.samples import Samples
from malaria_core.imaging.decode import decode
from malaria_core.learning.simulation.film import Scene, simulate
from malaria_core.learning.simulation.sweep import Hand, save_video, sweep, to_and_fro

_HAND = Hand(pause_seconds=1, move_seconds=0.5)
_GIGAPIXEL_SIDE = 31_744
_TILE_PX = 256
_FIELD = (1280, 960)


class Filming(NamedTuple):
    """A sweep over so many columns and rows of views, as a phone would save it."""

    name: str
    zoom: int
    """The frame's size, as a multiple of 1080p. It shows the same cells."""
    columns: int
    rows: int
    encoding: dict[str, Any]


_FILMINGS = (
    Filming("a minute's sweep", 1, 8, 5, {"preset": "superfast", "b": "17M"}),
    Filming(
        "12 seconds of 10-bit HEVC at 4K",
        2,
        4,
        2,
        {
            "codec": "libx265",
            "pixel_format": "yuv420p10le",
            "preset": "ultrafast",
            "b": "25M",
            "x265-params": "log-level=none",
        },
    ),
)


def videos(scratch: Path) -> Iterator[Timing]:
    """At 30 frames a second, over a simulated thin film."""
    for name, zoom, columns, rows, encoding in _FILMINGS:
        frame, step = (1920 * zoom, 1080 * zoom), (1700 * zoom, 950 * zoom)
        scene = Scene(*frame, diameter=Scene.diameter * zoom, stain=1)
        slide = _mosaic([simulate(scene, seed).pixels for seed in range(columns * rows)], columns)
        frames = sweep(slide, to_and_fro(columns, rows, step), frame, _HAND)
        path = save_video(scratch / "sweep.mp4", frames, _HAND.rate, **encoding)
        playing = columns * rows * (_HAND.pause_seconds + _HAND.move_seconds) - _HAND.move_seconds
        took, *others = _timed(path, name)
        yield took
        yield Timing(f"{name}: of its playing time", 100 * took.value / playing, "%")
        yield from others


def scan(fields: Samples, scratch: Path, gigapixels: int) -> Iterator[Timing]:
    """A tiled TIFF in which some fields lie side by side, again and again."""
    side = int(_GIGAPIXEL_SIDE * gigapixels**0.5) // _TILE_PX * _TILE_PX
    width, height = _FIELD
    pictures = [decode(path.read_bytes()).pixels[:height, :width] for path in fields.paths]
    sheet = _mosaic(list(islice(cycle(pictures), 24)), 6)
    tiles = (
        sheet[top % sheet.shape[0] :, left % sheet.shape[1] :][:_TILE_PX, :_TILE_PX]
        for top, left in product(range(0, side, _TILE_PX), repeat=2)
    )
    path = scratch / "scan.tif"
    tifffile.imwrite(
        path,
        tiles,
        shape=(side, side, 3),
        dtype=np.uint8,
        tile=(_TILE_PX, _TILE_PX),
        compression="jpeg",
        compressionargs={"level": 85},
    )
    yield from _timed(path, f"a scan of {fields.name}, {gigapixels} GP")


def _mosaic(pictures: list[np.ndarray], columns: int) -> np.ndarray:
    starts = range(0, len(pictures), columns)
    return np.vstack([np.hstack(pictures[start : start + columns]) for start in starts])


def _timed(path: Path, name: str) -> list[Timing]:
    printed = path.with_suffix(".json")
    start = time.perf_counter()
    peak = run_analyze(path, printed)
    took = time.perf_counter() - start
    summary = json.loads(printed.read_bytes())["summary"]
    return [
        Timing(f"{name}: the command", took, "s"),
        Timing(f"{name}: peak memory", peak / 1e6, "MB"),
        Timing(f"{name}: counted", summary["red_cells"], "red cells"),
    ]
