"""The speed and memory of the analysis, as a library and as a command."""

import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from itertools import count
from pathlib import Path
from statistics import median
from typing import NamedTuple

import cv2
import psutil

from malaria_core.cli.bench.samples import Samples, copies
from malaria_core.files import PictureFile, find_pictures
from malaria_core.laboratory.overlap import as_one_specimen
from malaria_core.laboratory.specimens.intake import add_fields
from malaria_core.laboratory.specimens.registration import register
from malaria_core.pipeline import LOCAL, analyse
from malaria_core.store.database import Store
from malaria_core.system.parallel import WORKERS

COMMAND = [sys.executable, "-m", "malaria_core"]
REPEATS = 3
COMMAND_PHOTOS = (20, 200)
THICK_PHOTOS = (10, 100)
_SAMPLING_SECONDS = 0.01


class Timing(NamedTuple):
    """One measured figure."""

    name: str
    value: float
    unit: str


def seconds(work: Callable[[], object], repeats: int = REPEATS) -> float:
    """The median of some runs, after one to warm up."""
    work()
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return median(times)


def against_recipe(samples: Samples, scratch: Path) -> Iterator[Timing]:
    """Our analysis beside the papers' recipe, on the same pictures in the same run."""
    from malaria_core.cli.bench.recipe import run_recipe, shuaibu_cnn

    files = find_pictures(samples.paths)
    cnn = shuaibu_cnn()
    homes = count()

    def store_them() -> None:
        store = Store(scratch / f"{samples.name} {next(homes)}")
        list(add_fields(store, "bench", register(store, "bench", "1"), files))
        store.close()

    ours = seconds(lambda: list(as_one_specimen(analyse(files))), 5) / len(files)
    alone = seconds(lambda: [list(analyse([file])) for file in files]) / len(files)
    stored = seconds(store_them) / len(files)
    recipe = seconds(
        lambda: list(map(partial(run_recipe, cnn=cnn), samples.paths, samples.diameters)), 1
    ) / len(files)
    yield Timing(f"{samples.name}: the recipe", 1000 * recipe, "ms each")
    yield Timing(f"{samples.name}: ours", 1000 * ours, "ms each")
    yield Timing(f"{samples.name}: ours, one at a time", 1000 * alone, "ms each")
    yield Timing(f"{samples.name}: ours, into a new store", 1000 * stored, "ms each")
    yield Timing(f"{samples.name}: faster than the recipe", recipe / ours, "times")
    yield from _by_cores(samples.name, files)


def _by_cores(name: str, files: list[PictureFile]) -> Iterator[Timing]:
    """How the speed grows on 1, 2, 4… cores, up to as many as the analysis uses."""
    alone = _seconds_on(1, files)
    yield Timing(f"{name}: ours, on 1 core", 1000 * alone / len(files), "ms each")
    for cores in sorted({min(2**power, WORKERS) for power in range(1, WORKERS)}):
        shared = _seconds_on(cores, files)
        yield Timing(f"{name}: ours, on {cores} cores", 1000 * shared / len(files), "ms each")
        yield Timing(f"{name}: {cores} cores against 1", alone / shared, "times")


def _seconds_on(cores: int, files: list[PictureFile]) -> float:
    """No more threads than `cores` work at once: OpenCV has none, and the alignment comes last."""
    engine = replace(LOCAL, workers=cores)
    usual_threads = cv2.getNumThreads()
    cv2.setNumThreads(1)
    try:
        return seconds(lambda: list(as_one_specimen(list(analyse(files, engine=engine)))))
    finally:
        cv2.setNumThreads(usual_threads)


def whole_command(photos: Samples, scratch: Path, totals: tuple[int, ...]) -> Iterator[Timing]:
    """`malaria analyze` from typing it to its end, and its memory at two sizes."""
    yield Timing(
        f"{photos.name}: typing the command to one result",
        seconds(lambda: run_analyze(photos.paths[0]), REPEATS),
        "s",
    )
    for total in totals:
        folder = copies(
            [path.read_bytes() for path in photos.paths], total, scratch / f"{total} {photos.name}"
        )
        start = time.perf_counter()
        peak = run_analyze(folder)
        yield Timing(f"{total} {photos.name}: the command", time.perf_counter() - start, "s")
        yield Timing(f"{total} {photos.name}: peak memory", peak / 1e6, "MB")


def run_analyze(path: Path, output: Path = Path(os.devnull)) -> int:
    """Returns the command's largest resident size."""
    with (
        output.open("wb") as printed,
        psutil.Popen(
            [*COMMAND, "analyze", os.fspath(path), "--json"],
            stdout=printed,
            stderr=subprocess.DEVNULL,
        ) as process,
    ):
        peak = 0
        while process.poll() is None:
            peak = max(peak, process.memory_info().rss)
            time.sleep(_SAMPLING_SECONDS)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, process.args)
    return peak
