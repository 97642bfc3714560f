"""Each command at a usual size and at ten times that, from typing it to its end."""

import os
import subprocess
import time
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from malaria_core.cli.bench.analysis import COMMAND, Timing
from malaria_core.cli.bench.large_store import fill_store
from malaria_core.cli.bench.samples import Samples, copies
from malaria_core.imaging.drawing import jpeg
from malaria_core.laboratory.admin.accounts import MACHINE
from malaria_core.learning.simulation.film import Scene, simulate
from malaria_core.store.database import Store

GROWTH = (1, 10)
SPECIMENS, FIELDS, CELLS = 6, 20, 100


def _timed(name: str, home: Path, *arguments: object) -> Timing:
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
    film = simulate(Scene(900, 900, 100, objects={"ring": 12}), 0)
    return [
        jpeg(
            (film.pixels * (film.instances == number)[..., None])[y - 60 : y + 60, x - 60 : x + 60]
        )
        for number, (x, y, own) in enumerate(((t.x, t.y, t.label) for t in film.objects), 1)
        if own == label and min(x, y) > 60 and max(x, y) < 840
    ]


def commands(fields: Samples, scratch: Path) -> Iterator[Timing]:
    yield _timed("compare", scratch, "compare", "--json")
    for times in GROWTH:
        own = scratch / f"{times} times"
        yield from _on_pictures(fields, own, times)
        yield from _on_a_store(own, SPECIMENS * times)


def _on_pictures(fields: Samples, own: Path, times: int) -> Iterator[Timing]:
    slide = copies([path.read_bytes() for path in fields.paths], FIELDS * times, own / "slide")
    for label in ("uninfected", "ring"):
        copies(_single_cells(label), CELLS * times // 2, own / "cells" / label)
    home, size = own / "new", f"{FIELDS * times} {fields.name}"
    yield _timed(f"analyze: {size}", home, "analyze", slide, "--json")
    yield _timed(f"analyze --specimen: {size}", home, "analyze", slide, "--specimen=A")
    yield _timed(f"classify: {CELLS * times} cells", home, "classify", own / "cells", "--json")
    training = ("--arch=polzer", "--epochs=1", f"--out={own}", f"--work={own}")
    yield _timed(
        f"train, one epoch: {CELLS * times} cells",
        home,
        "train",
        *training,
        "--folder",
        own / "cells",
    )


def _on_a_store(own: Path, specimens: int) -> Iterator[Timing]:
    home, backup = own / "store", own / "backup.zip"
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
        yield _timed(label, Path(where), *name.split(), *arguments)
