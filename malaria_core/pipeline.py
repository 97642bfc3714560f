"""Picture in, analysis out: the one path for pages, commands and evaluation."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import groupby
from typing import TypeVar

from malaria_core.errors import PictureError
from malaria_core.files import PictureFile
from malaria_core.films.analysers import AnyModel
from malaria_core.films.recognising import Known, Models, analyse_field
from malaria_core.films.thick.borrowing import Frame, with_borrowed_scales
from malaria_core.films.thin.analyser import classify_cell
from malaria_core.films.thin.model import Model, shipped_model
from malaria_core.imaging.parts import part_of
from malaria_core.language import phrase
from malaria_core.records import Field, Prediction, Rejection
from malaria_core.system.parallel import WORKERS, in_parallel
from malaria_core.unfolding import unfolded, whole_of

Outcome = TypeVar("Outcome")
_NO_PART = phrase("No part of it could be used.")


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
    on_skipped: Callable[[Rejection], object] | None = lambda _: None,
) -> Iterator[Field | Rejection]:
    """Find and classify the cells of photographed fields.

    Parameters
    ----------
    files : iterable of PictureFile
        One specimen's photographs, videos and scans, of either film and at any magnification, as
        `find_pictures` gives them. A thick field with hardly a white cell takes the scale of the
        others.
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
    on_skipped : callable, optional
        Is given each frame of a video and each tile of a scan that could not be analysed. With
        None, they stay among the results.

    Yields
    ------
    result : Field or Rejection
        One for each photograph, in order. A video gives a field for each frame that is used, and a
        scan one for each tile; either gives a rejection if none is, or if it is cut off.
        Coordinates are pixels of the upright picture at its original size. Cells that several
        pictures show are not yet recognised: see `as_one_specimen`.

    Examples
    --------
    >>> for result in analyse(find_pictures(["slide"])):
    ...     print(result.file, len(result.cells) if isinstance(result, Field) else result.reason)
    """
    models = model if isinstance(model, Models) else Models.of(model)

    def analysed(file: PictureFile, known: Known) -> Field | Rejection:
        return _attempt(file, lambda data: engine.analyse_field(data, file.name, models, known))

    first = in_parallel(
        lambda file: (file, analysed(file, Known(film, None, portraits))),
        unfolded(files, film),
        engine.workers,
    )
    results = with_borrowed_scales(
        first, lambda file, diameter: analysed(file, Known("thick", diameter, portraits)), scales
    )
    return results if on_skipped is None else without_skipped_parts(results, on_skipped)


def without_skipped_parts(
    results: Iterable[Field | Rejection], on_skipped: Callable[[Rejection], object]
) -> Iterator[Field | Rejection]:
    """A refused frame or tile is no fault of its video or scan, unless all of them are refused."""

    for name, own in groupby(results, lambda result: whole_of(result.file)):
        reasons = Counter[str]()
        has_field = False
        for result in own:
            if isinstance(result, Rejection) and result.is_part:
                reasons[result.reason] += 1
                on_skipped(result)
            else:
                has_field |= isinstance(result, Field)
                yield result
        if reasons and not has_field:
            yield Rejection(name, no_part_usable(reasons.most_common(1)[0][0]))


def no_part_usable(reason: str) -> str:
    """Why a video or a scan gave nothing, from the commonest reason among its parts."""
    return f"{_NO_PART} {reason}"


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
    data = b""
    try:
        data = file.read()
        return work(data)
    except PictureError as error:
        return Rejection(file.name, str(error), is_part=part_of(data) is not None)
