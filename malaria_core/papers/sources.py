"""Where labelled cells come from: the NIH set, marked fields, or a user's folder."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from malaria_core.errors import DataError, PictureError
from malaria_core.files import pictures_below
from malaria_core.films.thin.labels import RED_CELL_LABELS, STAGES
from malaria_core.films.thin.model import shipped_model
from malaria_core.imaging.decode import decode
from malaria_core.learning.datasets.labelled import (
    STAGED_SOURCES,
    MarkedField,
    marked_fields,
    undisputed_cells,
)
from malaria_core.learning.datasets.publishers import patient_of
from malaria_core.learning.evaluation.figures import score_fields
from malaria_core.learning.evaluation.scoring import Scored
from malaria_core.papers.cells import CELL_PIXELS, DETECTION_CLASSES, CellSet, Splits, cut_out
from malaria_core.papers.registry import Task
from malaria_core.records import Cell
from malaria_core.system.parallel import in_parallel
from malaria_core.system.progress import track

RUN = 10
"""Neighbouring fields overlap, so the first of each run of this many is left out."""
_HEALTHY_IN_EVERY = 100
_HEALTHY_NAMES = ("uninfected", "healthy", "normal", "negative")


class StagedCell(NamedTuple):
    """A cell of a field, with its mark's index in RED_CELL_LABELS."""

    cell: Cell
    label: int


def official_splits(folder: Path, task: Task) -> Splits:
    """The labelled data for a task, split as they are listed."""
    return Splits(
        *(
            nih_cells(undisputed_cells(folder, name))
            if task == "detection"
            else stage_cells(folder, name)
            for name in ("train", "val", "test")
        )
    )


def nih_cells(table: pd.DataFrame) -> CellSet:
    """The pictures of a table from `single_cells`, grouped by patient."""
    if table.empty:
        raise DataError("The labelled data hold no single cells. Run: malaria data fetch nih")
    labels, patients = table["parasitized"].to_numpy(int), table["patient"].to_numpy(str)
    return CellSet(_decoded(list(table["path"])), labels, patients, DETECTION_CLASSES)


def folder_cells(folder: Path) -> CellSet:
    """One subfolder a class. A further subfolder, or an NIH file name, names the patient."""
    files = pictures_below(folder)
    parts = {file: file.relative_to(folder).parts for file in files if file.parent != folder}
    # Sorted by name alone, "Parasitized" would be the negative class.
    classes = sorted(
        {path[0] for path in parts.values()},
        key=lambda name: (name.casefold() not in _HEALTHY_NAMES, name),
    )
    if len(classes) < 2:
        raise DataError(f"{folder} needs a subfolder of pictures for each of two or more classes.")
    patients = [
        path[1] if len(path) > 2 else patient_of(path[-1]) or "/".join(path)
        for path in parts.values()
    ]
    labels = np.array([classes.index(path[0]) for path in parts.values()])
    return CellSet(_decoded(list(parts)), labels, np.array(patients), tuple(classes))


def _decoded(paths: list[Path]) -> list[np.ndarray]:
    def read(path: Path) -> np.ndarray:
        try:
            return decode(path.read_bytes(), enough_pixels=CELL_PIXELS).pixels
        except PictureError as error:
            raise DataError(f"{path}: {error}") from error

    return list(track(in_parallel(read, paths), "Reading cells", len(paths)))


def staged_fields(folder: Path, split: str) -> list[MarkedField]:
    """The fields whose parasites their publishers staged."""
    fields = [field for field in marked_fields(folder, split) if field.source in STAGED_SOURCES]
    if not fields:
        raise DataError("The labelled data hold no staged fields. Run: malaria data fetch bbbc041")
    return fields


def stage_sample(fields: Iterable[Scored]) -> Iterator[tuple[MarkedField, list[StagedCell]]]:
    """For each field, every staged parasite and one healthy cell in a hundred."""
    rng = np.random.default_rng(0)
    for scored in fields:
        chosen = [
            StagedCell(cell, RED_CELL_LABELS.index(truth))
            for cell, truth in zip(scored.cells, scored.truth, strict=True)
            if truth in STAGES or (truth == "uninfected" and not rng.integers(_HEALTHY_IN_EVERY))
        ]
        yield scored.marked, chosen


def stage_cells(folder: Path, split: str, *, masked: bool = True) -> CellSet:
    """The `stage_sample` of a split, as our watershed cuts it. Its groups are runs of fields."""
    fields = staged_fields(folder, split)
    runs = dict(runs_of(fields)) if split == "train" else {f.path: f.path.name for f in fields}
    scored = score_fields([field for field in fields if field.path in runs], shipped_model())
    pictures = []
    labels = []
    groups = []
    for field, chosen in stage_sample(scored):
        photo = decode(field.path.read_bytes())
        for cell, label in chosen:
            pictures.append(cut_out(photo, cell.outline, masked=masked))
            labels.append(label)
            groups.append(runs[field.path])
    return CellSet(pictures, np.array(labels), np.array(groups), RED_CELL_LABELS)


def runs_of(fields: Iterable[MarkedField]) -> Iterator[tuple[Path, str]]:
    """Each field with the name of its run, without the first field of each run."""
    for number, path in enumerate(sorted(field.path for field in fields)):
        if number % RUN:
            yield path, f"run {number // RUN}"
