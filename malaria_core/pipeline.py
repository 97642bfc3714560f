"""Picture in, analysis out: the one path for pages, commands and evaluation."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import TypeVar

from malaria_core.errors import PictureError
from malaria_core.files import PictureFile
from malaria_core.films.analysers import AnyModel
from malaria_core.films.recognising import Known, Models, analyse_field
from malaria_core.films.thick.borrowing import Frame, with_borrowed_scales
from malaria_core.films.thin.analyser import classify_cell
from malaria_core.films.thin.model import Model, shipped_model
from malaria_core.records import Field, Prediction, Rejection
from malaria_core.system.parallel import WORKERS, in_parallel

Outcome = TypeVar("Outcome")


@dataclass(frozen=True)
class Engine:
    """Where fields are analysed, and how many at a time."""

    analyse_field: Callable[[bytes, str, Models, Known], Field]
    workers: int


LOCAL = Engine(analyse_field, WORKERS)


def analyse(
    files: Iterable[PictureFile],
    model: AnyModel | Models | None = None,
    *,
    film: str | None = None,
    engine: Engine = LOCAL,
    scales: Iterable[tuple[Frame, float]] = (),
    portraits: bool = False,
) -> Iterator[Field | Rejection]:
    """Find and classify the cells of photographed fields.

    Parameters
    ----------
    files : iterable of PictureFile
        One specimen's photographs, of either film and at any magnification, as `find_pictures`
        gives them. A thick field with hardly a white cell takes the scale of the others.
    model : optional
        A model for one kind of film, or `Models` for both. By default, the shipped ones.
    film : {"thin", "thick"}, optional
        What every picture shows. By default, each one's film is recognised.
    engine : Engine, optional
        Where the work is done. By default, on this machine's cores.
    scales : optional
        The frames and diameters of the specimen's earlier thick fields that have white cells.
    portraits : bool, optional
        Whether each flagged cell gets its `portrait`.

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
    models = model if isinstance(model, Models) else Models.of(model)

    def analysed(file: PictureFile, known: Known) -> Field | Rejection:
        return _attempt(file, lambda data: engine.analyse_field(data, file.name, models, known))

    first = in_parallel(
        lambda file: (file, analysed(file, Known(film, None, portraits))), files, engine.workers
    )
    return with_borrowed_scales(
        first, lambda file, diameter: analysed(file, Known("thick", diameter, portraits)), scales
    )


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
    return in_parallel(lambda file: _attempt(file, lambda data: classify_cell(data, ready)), files)


def _attempt(file: PictureFile, work: Callable[[bytes], Outcome]) -> Outcome | Rejection:
    try:
        return work(file.read())
    except PictureError as error:
        return Rejection(file.name, str(error))
