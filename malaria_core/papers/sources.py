"""Where labelled cells come from: the NIH set, marked fields, or a user's folder."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import cv2
import numpy as np
import pandas as pd

from malaria_core.errors import DataError, PictureError
from malaria_core.files import pictures_below
from malaria_core.films.thin.labels import RED_CELL_LABELS, STAGES
from malaria_core.films.thin.model import shipped_model
from malaria_core.imaging.decode import Photo, decode
from malaria_core.learning.datasets.labelled import MarkedField, marked_fields, undisputed_cells
from malaria_core.learning.datasets.publishers import patient_of
from malaria_core.learning.evaluation.figures import MICROSCOPES, score_fields
from malaria_core.learning.evaluation.scoring import Scored
from malaria_core.papers.cells import CELL_PIXELS, DETECTION_CLASSES, CellSet, Splits
from malaria_core.papers.registry import Task
from malaria_core.records import Cell
from malaria_core.system.parallel import in_parallel
from malaria_core.system.progress import track

RUN = 10
"""Neighbouring fields overlap, so the first of each run of this many is left out."""
_HEALTHY_IN_EVERY = 100
_HEALTHY_NAMES = ("uninfected", "healthy", "normal", "negative")


def official_splits(folder: Path, task: Task) -> Splits:
    return Splits(
        *(
            nih_cells(undisputed_cells(folder, name))
            if task == "detection"
            else stage_cells(folder, name)
            for name in ("train", "val", "test")
        )
    )


def nih_cells(table: pd.DataFrame) -> CellSet:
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


def cut_out(photo: Photo, cell: Cell, *, masked: bool = True) -> np.ndarray:
    """The cell's box, and black outside its outline, as the NIH cells are."""
    outline = np.rint(cell.outline / photo.reduction).astype(np.int32)
    left, top, width, height = cv2.boundingRect(outline)
    box = photo.pixels[top : top + height, left : left + width]
    if not masked:
        return box.copy()
    return box * cv2.fillPoly(np.zeros_like(box), [outline - (left, top)], (1, 1, 1))


def cut_fields(fields: list[MarkedField]) -> Iterator[tuple[Scored, Photo]]:
    """Each field as our watershed separates it, with its photograph."""
    for scored in score_fields(fields, shipped_model()):
        yield scored, decode(scored.marked.path.read_bytes())


def stage_cells(folder: Path, split: str, *, masked: bool = True) -> CellSet:
    """Every staged parasite, and one healthy cell in a hundred. Its groups are runs of fields."""
    fields = [field for field in marked_fields(folder, split) if field.source in MICROSCOPES]
    if not fields:
        raise DataError("The labelled data hold no staged fields. Run: malaria data fetch bbbc041")
    runs = dict(runs_of(fields)) if split == "train" else {f.path: f.path.name for f in fields}
    rng, pictures, labels, groups = np.random.default_rng(0), [], [], []
    for scored, photo in cut_fields([field for field in fields if field.path in runs]):
        for cell, truth in zip(scored.cells, scored.truth, strict=True):
            if truth in STAGES or (truth == "uninfected" and not rng.integers(_HEALTHY_IN_EVERY)):
                pictures.append(cut_out(photo, cell, masked=masked))
                labels.append(RED_CELL_LABELS.index(truth))
                groups.append(runs[scored.marked.path])
    return CellSet(pictures, np.array(labels), np.array(groups), RED_CELL_LABELS)


def runs_of(fields: Iterable[MarkedField]) -> Iterator[tuple[Path, str]]:
    for number, path in enumerate(sorted(field.path for field in fields)):
        if number % RUN:
            yield path, f"run {number // RUN}"
