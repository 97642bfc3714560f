"""The command on a video of a sweep, and on a scan of a gigapixel."""

import json
import time
from collections.abc import Iterator
from itertools import cycle, islice, product
from pathlib import Path

import numpy as np
import tifffile

from malaria_core.cli.bench.analysis import Timing, run_analyze
from malaria_core.cli.bench.samples import Samples
from malaria_core.imaging.decode import decode
from malaria_core.learning.simulation.film import Scene, simulate
from malaria_core.learning.simulation.sweep import Hand, save_video, sweep, to_and_fro

_FRAME = (1920, 1080)
_STEP = (1700, 950)
_COLUMNS, _ROWS = 8, 5
_HAND = Hand(pause_seconds=1, move_seconds=0.5)
_PHONES_BITS_A_SECOND = "17M"
_SCAN_PX = 31_744
_TILE_PX = 256
_FIELD = (1280, 960)


def video(scratch: Path) -> Iterator[Timing]:
    """A minute of 1080p at 30 frames a second, over a simulated thin film."""
    scene = Scene(*_FRAME, stain=1)
    fields = [simulate(scene, seed).pixels for seed in range(_COLUMNS * _ROWS)]
    frames = sweep(_mosaic(fields, _COLUMNS), to_and_fro(_COLUMNS, _ROWS, _STEP), _FRAME, _HAND)
    path = scratch / "sweep.mp4"
    save_video(path, frames, _HAND.rate, preset="superfast", b=_PHONES_BITS_A_SECOND)
    playing = _COLUMNS * _ROWS * (_HAND.pause_seconds + _HAND.move_seconds) - _HAND.move_seconds
    took, *others = _timed(path, "a minute's sweep")
    yield took
    yield Timing("a minute's sweep: of its playing time", 100 * took.value / playing, "%")
    yield from others


def scan(fields: Samples, scratch: Path) -> Iterator[Timing]:
    """A tiled TIFF in which some fields lie side by side, again and again."""
    width, height = _FIELD
    pictures = [decode(path.read_bytes()).pixels[:height, :width] for path in fields.paths]
    sheet = _mosaic(list(islice(cycle(pictures), 24)), 6)
    tiles = (
        sheet[top % sheet.shape[0] :, left % sheet.shape[1] :][:_TILE_PX, :_TILE_PX]
        for top, left in product(range(0, _SCAN_PX, _TILE_PX), repeat=2)
    )
    path = scratch / "scan.tif"
    tifffile.imwrite(
        path,
        tiles,
        shape=(_SCAN_PX, _SCAN_PX, 3),
        dtype=np.uint8,
        tile=(_TILE_PX, _TILE_PX),
        compression="jpeg",
        compressionargs={"level": 85},
    )
    yield from _timed(path, f"a gigapixel of {fields.name}")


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
