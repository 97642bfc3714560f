"""Picture in, analysis out: the one path for pages, commands and evaluation."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any, TypeVar

from malaria_core.errors import PictureError
from malaria_core.files import PictureFile
from malaria_core.films.kind import FilmKind
from malaria_core.films.thin.analyser import classify_cell
from malaria_core.films.thin.kind import THIN
from malaria_core.films.thin.model import Model, shipped_model
from malaria_core.records import Field, Prediction, Rejection
from malaria_core.system.parallel import WORKERS, in_parallel

Outcome = TypeVar("Outcome")


@dataclass(frozen=True)
class Engine:
    """Where fields are analysed, and how many at a time."""

    analyse_field: Callable[[bytes, str, Any], Field] | None
    """In place of the film's own function, which runs in this process."""
    workers: int


LOCAL = Engine(None, WORKERS)


def analyse(
    files: Iterable[PictureFile],
    model: Any = None,
    *,
    film: FilmKind = THIN,
    engine: Engine = LOCAL,
) -> Iterator[Field | Rejection]:
    """Find and classify the cells of photographed fields.

    Parameters
    ----------
    files : iterable of PictureFile
        The photographs, at any magnification, as `find_pictures` gives them.
    model : optional
        A model of that kind of film. By default, the shipped one.
    film : FilmKind, optional
        What the pictures show. By default, a thin film.
    engine : Engine, optional
        Where the work is done. By default, on this machine's cores.

    Yields
    ------
    result : Field or Rejection
        One for each file, in order. Coordinates are pixels of the upright picture at its original
        size. Cells that several pictures show are not yet recognised: see `as_one_specimen`.

    Examples
    --------
    >>> for result in analyse(find_pictures(["slide"])):
    ...     print(result.file, len(result.cells) if isinstance(result, Field) else result.reason)
    """
    ready = model or film.load_model()
    analyse_field = engine.analyse_field or film.analyse_field
    return _each(files, lambda file: analyse_field(file.read(), file.name, ready), engine.workers)


def classify(
    files: Iterable[PictureFile], model: Model | None = None
) -> Iterator[Prediction | Rejection]:
    """Classify pictures of single cells of a thin film.

    Parameters
    ----------
    files : iterable of PictureFile
        One cell each, of any size, masked on black or lying on its glass.
    model : Model, optional
        By default, the shipped one.

    Yields
    ------
    result : Prediction or Rejection
        One for each file, in order. The probabilities of a prediction sum to 1.

    Examples
    --------
    >>> (result,) = classify(find_pictures(["cell.png"]))
    >>> result.label
    'ring'
    """
    ready = model or shipped_model()
    return _each(files, lambda file: classify_cell(file.read(), ready), WORKERS)


def _each(
    files: Iterable[PictureFile], work: Callable[[PictureFile], Outcome], workers: int
) -> Iterator[Outcome | Rejection]:
    def attempt(file: PictureFile) -> Outcome | Rejection:
        try:
            return work(file)
        except PictureError as error:
            return Rejection(file.name, str(error))

    return in_parallel(attempt, files, workers)
