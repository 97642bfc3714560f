"""The files that `analyze` writes. None ever replaces a file that is not its own earlier output."""

import csv
import glob
import os
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from malaria_core.cli.field_output import Results, place_in_file
from malaria_core.errors import MalariaError
from malaria_core.files import PictureFile
from malaria_core.films.registry import film_kind
from malaria_core.films.thin.labels import LABELS
from malaria_core.imaging import drawing
from malaria_core.imaging.decode import decode, is_drawing
from malaria_core.imaging.overview import Overview
from malaria_core.records import Cell, Field, Rejection
from malaria_core.system.spreadsheet import ENCODING, as_text
from malaria_core.unfolding import unfolded, whole_of

_COLUMNS = (
    *("file", "x", "y", "x0", "y0", "x1", "y1", "label", "p_parasitized"),
    *(f"p_{label}" for label in LABELS),
    *("review", "edge", "duplicate", "film"),
)
_BYTES_TO_RECOGNISE = 1000
_DRAWING_PIXELS = 3_000_000


def check_csv(path: Path, inputs: Iterable[str]) -> None:
    """Refuse, before any work, a path to which the table may not be written."""
    with _writing(path):
        if path.is_file() and any(Path(one).exists() and path.samefile(one) for one in inputs):
            raise MalariaError(f"{path} is also given to be analysed. Give --csv another name.")
        if not os.access(path if path.exists() else path.parent, os.W_OK):
            raise MalariaError(f"{path} cannot be written: its folder is missing, or is read-only.")
    _require_replaceable(path, _is_our_table, "Name the table, as in: --csv cells.csv")


def check_drawings(files: list[PictureFile], folder: Path) -> None:
    """Refuse, before any work, a folder in which a drawing would replace something else."""
    for number, file in enumerate(files, 1):
        whole = _drawing_path(folder, number, file.name)
        parts = folder.glob(f"{glob.escape(whole.stem)}-*.jpg") if file.may_unfold else ()
        for path in (whole, *parts):
            _require_replaceable(path, is_drawing, "Give --annotated another folder.")


def also_to_csv(results: Results, path: Path) -> Iterator[Field | Rejection]:
    """Pass the results on, writing a row for each cell."""
    with _writing(path), path.open("w", newline="", encoding=ENCODING, errors="replace") as file:
        writer = csv.writer(file)
        writer.writerow(_COLUMNS)
        for result in results:
            if isinstance(result, Field):
                writer.writerows(_row(result, cell) for cell in result.cells)
            yield result


def also_annotated(
    results: Results, files: list[PictureFile], folder: Path, film: str | None
) -> Iterator[Field | Rejection]:
    """Pass the results on, writing each field with its cells outlined, and each scan's overview.

    A video or a scan is read again for this, since its parts were not kept.
    """

    def write(path: Path, picture: np.ndarray) -> None:
        with _writing(folder):
            folder.mkdir(parents=True, exist_ok=True)
            path.write_bytes(drawing.drawing_jpeg(picture))

    pictures = (
        (number, picture)
        for number, file in enumerate(files, 1)
        for picture in unfolded([file], film)
    )
    overviews: dict[Path, Overview] = {}
    for result in results:
        if isinstance(result, Field):
            number, file = next(one for one in pictures if one[1].name == result.file)
            photo = decode(file.read(), enough_pixels=_DRAWING_PIXELS)
            picture = drawing.annotated(photo, result.cells, film_kind(result.film).label_colours)
            write(_drawing_path(folder, number, file.name), picture)
            if result.tile:
                path = _drawing_path(folder, number, whole_of(file.name))
                if path not in overviews:
                    overviews[path] = Overview(result.tile)
                overviews[path].add(result.tile, result.width, result.height, picture)
        yield result
    for path, overview in overviews.items():
        write(path, overview.pixels)


def _row(field: Field, cell: Cell) -> list[object]:
    prediction = cell.prediction
    return [
        as_text(field.file),
        *place_in_file(field, cell),
        prediction.label,
        round(prediction.p_parasitized, 6),
        *map(prediction.probabilities.get, LABELS),
        prediction.review,
        cell.edge,
        cell.duplicate,
        field.film,
    ]


def _drawing_path(folder: Path, number: int, name: str) -> Path:
    """Numbered, since pictures from two folders may have one name."""
    whole = whole_of(name)
    place = re.sub(r"[^\w.]+", "-", name.removeprefix(whole)).rstrip("-")
    return folder / f"{number:03}-{Path(whole).stem}-outlined{place}.jpg"


def _is_our_table(start: bytes) -> bool:
    """Tables from before thick films lack the last column."""
    headers = (",".join(columns) for columns in (_COLUMNS, _COLUMNS[:-1]))
    return start.startswith(tuple(f"{header}\r\n".encode(ENCODING) for header in headers))


def _require_replaceable(path: Path, is_ours: Callable[[bytes], bool], remedy: str) -> None:
    with _writing(path):
        if not path.is_file():
            return
        with path.open("rb") as file:
            start = file.read(_BYTES_TO_RECOGNISE)
    if start and not is_ours(start):
        raise MalariaError(
            f"{path} would be replaced, and it is not an earlier output of this command. "
            f"Nothing was written. {remedy}"
        )


@contextmanager
def _writing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise MalariaError(f"{path} cannot be written: {error.strerror}.") from error
