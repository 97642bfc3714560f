"""Analysed fields as one specimen, in which each cell counts once."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace

from malaria_core.laboratory.ranking import suspicion
from malaria_core.laboratory.sightings import Comparisons, Mosaic, View
from malaria_core.records import Cell, Field, Rejection


def as_one_specimen(results: Iterable[Field | Rejection]) -> Iterator[Field | Rejection]:
    """Recognise the cells that several pictures show.

    A cell is counted in the first picture that shows it whole, with the prediction of its best
    sighting, so the count does not depend on the pictures' order. A later picture can be the best,
    so every result is read before the first is given back.

    Parameters
    ----------
    results : iterable of Field or Rejection
        One specimen's, as `analyse` gives them. Pictures may be shifted, turned, zoomed or
        mirrored against each other, and are matched where they share 12 whole cells.

    Yields
    ------
    result : Field or Rejection
        The same results in the same order, with `duplicate` set on each cell that an earlier field
        counts, and `rank` on each flagged cell.

    Examples
    --------
    >>> first, second = as_one_specimen(analyse(find_pictures(["a.jpg", "a-again.jpg"])))
    >>> sum(cell.counted for cell in second.cells)
    0
    """
    read = []
    known: defaultdict[str, Comparisons] = defaultdict(Comparisons)
    originals: dict[str, int] = {}
    keys_of_film: dict[str, list[int]] = {}
    cells: dict[int, list[Cell]] = {}
    views: dict[str, dict[int, View]] = {}
    for key, field in enumerate(results):
        read.append(field)
        if not isinstance(field, Field):
            continue
        keys_of_film.setdefault(field.film, []).append(key)
        if originals.setdefault(field.digest, key) == key:
            cells[key] = list(field.cells)
            view = View(field.digest, field.appearance.diameter, field.sharpness, field.cells)
            views.setdefault(field.film, {})[key] = view
            # Now, while the next pictures are still being analysed.
            known[field.film].atlas.add(view.digest, view.landmarks, view.diameter)
        else:  # a copy of a file adds nothing, and many copies would be slow to compare
            cells[key] = [replace(cell, duplicate=True) for cell in field.cells]
    for film, of_one_film in views.items():
        _mark_repeats(of_one_film, cells, known[film])
    for keys in keys_of_film.values():
        _rank([cells[key] for key in keys])
    for key, result in enumerate(read):
        yield replace(result, cells=tuple(cells[key])) if isinstance(result, Field) else result


def _mark_repeats(views: dict[int, View], cells: dict[int, list[Cell]], known: Comparisons) -> None:
    digests = {key: view.digest for key, view in views.items()}
    for sightings in Mosaic(digests, views.__getitem__, known).cells_in(views):
        if len(sightings) == 1:
            continue
        best = cells[sightings[0].view][sightings[0].number]
        first = min(sightings, key=lambda one: (cells[one.view][one.number].edge, one.view))
        for view, number in sightings:
            if view == first.view:
                cells[view][number] = replace(cells[view][number], prediction=best.prediction)
            elif view > first.view:
                cells[view][number] = replace(cells[view][number], duplicate=True)


def _rank(fields: list[list[Cell]]) -> None:
    flagged = [
        (suspicion(cell.prediction), cells, number)
        for cells in fields
        for number, cell in enumerate(cells)
        if cell.prediction.review
    ]
    flagged.sort(key=lambda one: one[0], reverse=True)
    for rank, (_, cells, number) in enumerate(flagged, 1):
        cells[number] = replace(cells[number], rank=rank)
