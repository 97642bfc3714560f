"""Each command at a usual size and at ten times that, from typing it to its end."""

import os
import subprocess
import time
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

import numpy as np

from malaria_core.cli.bench.analysis import COMMAND, Timing
from malaria_core.cli.bench.large_store import fill_store
from malaria_core.cli.bench.samples import Samples, copies
from malaria_core.imaging.drawing import jpeg
from malaria_core.laboratory.admin.accounts import MACHINE
from malaria_core.learning.simulation.film import Scene, simulate
from malaria_core.store.database import Store

GROWTH = (1, 10)
SPECIMENS = 6
FIELDS = 20
CELLS = 100
_FILM_PX = 900
_HALF_CROP_PX = 60


def timed(name: str, home: Path, *arguments: object) -> Timing:
    """A command on the store in `home`, from typing it to its end."""
    environment = os.environ | {"MALARIA_HOME": str(home), "MALARIA_DATABASE_URL": ""}
    start = time.perf_counter()
    subprocess.run(
        [*COMMAND, *map(str, arguments)],
        env=environment,
        capture_output=True,
        check=True,
    )
    return Timing(name, time.perf_counter() - start, "s")


def _single_cells(label: str) -> list[bytes]:
    """A simulated film's cells of one label, each masked on black."""
    film = simulate(Scene(_FILM_PX, _FILM_PX, 100, objects={"ring": 12}), 0)
    half = _HALF_CROP_PX
    cells = []
    for number, cell in enumerate(film.objects, 1):
        if cell.label == label and all(half < at < _FILM_PX - half for at in (cell.x, cell.y)):
            box = np.s_[cell.y - half : cell.y + half, cell.x - half : cell.x + half]
            cells.append(jpeg(film.pixels[box] * (film.instances[box] == number)[..., None]))
    return cells


def commands(fields: Samples, scratch: Path) -> Iterator[Timing]:
    """The time of every command that works on pictures or on a store."""
    yield timed("compare", scratch, "compare", "--json")
    for times in GROWTH:
        own = scratch / f"{times} times"
        yield from _on_pictures(fields, own, times)
        yield from _on_a_store(own, SPECIMENS * times)


def _on_pictures(fields: Samples, own: Path, times: int) -> Iterator[Timing]:
    slide = copies([path.read_bytes() for path in fields.paths], FIELDS * times, own / "slide")
    for label in ("uninfected", "ring"):
        copies(_single_cells(label), CELLS * times // 2, own / "cells" / label)
    home = own / "new"
    size = f"{FIELDS * times} {fields.name}"
    yield timed(f"analyze: {size}", home, "analyze", slide, "--json")
    yield timed(f"analyze --specimen: {size}", home, "analyze", slide, "--specimen=A")
    yield timed(f"classify: {CELLS * times} cells", home, "classify", own / "cells", "--json")
    training = ("--arch=polzer", "--epochs=1", f"--out={own}", f"--work={own}")
    yield timed(
        f"train, one epoch: {CELLS * times} cells",
        home,
        "train",
        *training,
        "--folder",
        own / "cells",
    )


def _on_a_store(own: Path, specimens: int) -> Iterator[Timing]:
    home = own / "store"
    backup = own / "backup.zip"
    with closing(Store(home)) as store:
        fill_store(store, MACHINE, specimens, with_pictures=True)
    for name, where, *arguments in (
        ("doctor", home),
        ("verify", home),
        ("backup", home, backup),
        ("restore", own / "restored", backup),
        ("export", home, own / "export.zip"),
        ("adapt --steps 1", home),
        ("erase P-0", home, "--reason=Bench", "--yes"),
    ):
        label = f"{name}: {specimens} specimens"
        yield timed(label, Path(where), *name.split(), *arguments)
