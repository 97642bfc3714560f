"""Grad-CAM for stored cells, from a process of its own so that no page waits for TensorFlow."""

import multiprocessing
import threading
from collections import OrderedDict
from concurrent.futures import Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from malaria_core.errors import ModelError
from malaria_core.laboratory.models import folder_of
from malaria_core.records import Appearance, Cell
from malaria_core.store.database import Store
from malaria_core.store.tables import FieldRow
from malaria_core.system.parallel import yield_to_parent

_REMEMBERED_CELLS = 5000
_BATCH = 16


class Explainer:
    def __init__(self, model_folder: Path) -> None:
        self._folder, self._lock = model_folder, threading.Lock()
        self._jobs: OrderedDict[tuple[int, int, int], tuple[Future[np.ndarray], int]] = (
            OrderedDict()
        )
        self._start()

    def _start(self) -> None:
        self._pool = ProcessPoolExecutor(
            1, multiprocessing.get_context("spawn"), _prepare, (self._folder,)
        )
        self._pool.submit(int)  # begins the loading

    def maps(
        self, store: Store, field: FieldRow, cells: tuple[Cell, ...], number: int
    ) -> np.ndarray | None:
        """A cell's map for each label, or None while they are being made."""

        def key(cell: Cell) -> tuple[int, int, int]:
            return field.id, cell.x, cell.y

        with self._lock:
            if key(cells[number]) not in self._jobs:
                # The field's other flagged cells will be wanted next, and cost little more.
                others = [
                    cell for cell in cells if cell.prediction.review and key(cell) not in self._jobs
                ]
                batch = [cells[number], *(cell for cell in others if cell is not cells[number])][
                    :_BATCH
                ]
                job = self._submit(store, field, batch)
                self._jobs.update({key(cell): (job, place) for place, cell in enumerate(batch)})
                while len(self._jobs) > _REMEMBERED_CELLS:
                    self._jobs.popitem(last=False)
            job, place = self._jobs[key(cells[number])]
            if job.done() and job.exception():
                del self._jobs[key(cells[number])]
                raise ModelError(
                    "Grad-CAM could not be made. The review works without it."
                ) from job.exception()
        return job.result()[place] if job.done() else None

    def _submit(self, store: Store, field: FieldRow, cells: list[Cell]) -> Future[np.ndarray]:
        arguments = (
            folder_of(store, field.model) or self._folder,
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
def _gradcam(folder: Path) -> Any:
    from malaria_core.films.thin.gradcam import GradCam

    return GradCam(folder)


def _prepare(folder: Path) -> None:
    yield_to_parent()
    _gradcam(folder)


def _field_maps(folder: Path, *arguments: Any) -> np.ndarray:
    return _gradcam(folder).field_maps(*arguments)
