"""Grad-CAM for stored cells, from a process of its own so that no page waits for TensorFlow."""

import threading
from collections import OrderedDict
from concurrent.futures import Future
from concurrent.futures.process import BrokenProcessPool
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from malaria_core.errors import ModelError
from malaria_core.films.analysers import ANALYSERS
from malaria_core.films.registry import film_kind
from malaria_core.laboratory.models import folder_of
from malaria_core.records import Appearance, Cell
from malaria_core.store.database import Store
from malaria_core.store.tables import FieldRow
from malaria_core.system.parallel import helper_process

_REMEMBERED_CELLS = 5000
_BATCH = 16


class HeatMap(NamedTuple):
    """Where a cell's evidence for one label lies."""

    levels: np.ndarray
    """Square, from 0 to 1, about the cell's centre."""
    span: float
    """Its side, in cell diameters."""


class _Job(NamedTuple):
    batch: Future[np.ndarray]
    place: int


class Explainer:
    """Makes maps in the background and remembers them. Its process starts with the first one."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._jobs: OrderedDict[tuple[int, int, int], _Job] = OrderedDict()
        self._start()

    def _start(self) -> None:
        self._pool = helper_process()

    def heat_map(
        self, store: Store, field: FieldRow, cells: tuple[Cell, ...], number: int, label: str
    ) -> HeatMap | None:
        """For the cell of that number among the field's cells. None while it is being made."""

        def key(cell: Cell) -> tuple[int, int, int]:
            return field.id, cell.x, cell.y

        wanted = cells[number]
        with self._lock:
            if key(wanted) not in self._jobs:
                # The field's other flagged cells will be wanted next, and cost little more.
                others = [
                    cell
                    for cell in cells
                    if cell.prediction.review and cell is not wanted and key(cell) not in self._jobs
                ]
                batch = [wanted, *others][:_BATCH]
                maps = self._submit(store, field, batch)
                self._jobs.update({key(cell): _Job(maps, at) for at, cell in enumerate(batch)})
                while len(self._jobs) > _REMEMBERED_CELLS:
                    self._jobs.popitem(last=False)
            job = self._jobs[key(wanted)]
            if not job.batch.done():
                return None
            if error := job.batch.exception():
                del self._jobs[key(wanted)]
                raise ModelError(
                    "Grad-CAM could not be made. The review works without it."
                ) from error
        card = ANALYSERS[field.film].shipped_model().card
        levels = job.batch.result()[job.place, card.labels.index(label)]
        return HeatMap(levels, card.input_size / card.cell_px)

    def _submit(self, store: Store, field: FieldRow, cells: list[Cell]) -> Future[np.ndarray]:
        arguments = (
            folder_of(store, field) or film_kind(field.film).shipped_folder,
            field.film,
            store.pictures.original(field.digest),
            Appearance(field.diameter, tuple(field.stain)),
            np.array([(cell.x, cell.y) for cell in cells]),
            np.array([cell.outline for cell in cells]),
        )
        try:
            return self._pool.submit(_field_maps, *arguments)
        except BrokenProcessPool:
            self._start()
            return self._pool.submit(_field_maps, *arguments)


@cache
def _gradcam(folder: Path, film: str) -> Any:
    from malaria_core.films.gradcam import GradCam

    return GradCam(folder, film)


def _field_maps(folder: Path, film: str, *arguments: Any) -> np.ndarray:
    return _gradcam(folder, film).field_maps(*arguments)
