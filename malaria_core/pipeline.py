"""Picture in, analysis out: the one path for pages, commands and evaluation."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

from malaria_core.errors import PictureError
from malaria_core.files import PictureFile
from malaria_core.films.thin.analyser import analyse_field, classify_cell
from malaria_core.films.thin.model import Model, shipped_model
from malaria_core.records import Field, Prediction, Rejection
from malaria_core.system.parallel import WORKERS, in_parallel


@dataclass(frozen=True)
class Engine:
    """Where fields are analysed, and how many at a time."""

    analyse_field: Callable[[bytes, str, Model], Field]
    workers: int


LOCAL = Engine(analyse_field, WORKERS)


def analyse(
    files: Iterable[PictureFile],
    model: Model | None = None,
    *,
    engine: Engine = LOCAL,
    keep: Callable[[Field, bytes], None] = lambda field, data: None,
) -> Iterator[Field | Rejection]:
    """One result for each file, in order. `keep` is handed each field with its file's bytes."""
    ready = model or shipped_model()

    def attempt(file: PictureFile) -> Field | Rejection:
        try:
            data = file.read()
            field = engine.analyse_field(data, file.name, ready)
        except PictureError as error:
            return Rejection(file.name, str(error))
        keep(field, data)
        return field

    return in_parallel(attempt, files, engine.workers)


def classify(
    files: Iterable[PictureFile], model: Model | None = None
) -> Iterator[Prediction | Rejection]:
    """One result for each picture of a single cell, in order."""
    ready = model or shipped_model()

    def attempt(file: PictureFile) -> Prediction | Rejection:
        try:
            return classify_cell(file.read(), ready)
        except PictureError as error:
            return Rejection(file.name, str(error))

    return in_parallel(attempt, files)
