"""Analysed fields as one specimen, in which each cell counts once."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from malaria_core.laboratory.dust import Specks, dust_in, without_dust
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
        counts, and `rank` on each flagged cell. On a thick film, an object that stays at one place
        in the frame while the slide moves is dust, and is labelled "other".

    Examples
    --------
    >>> first, second = as_one_specimen(analyse(find_pictures(["a.jpg", "a-again.jpg"])))
    >>> sum(cell.counted for cell in second.cells)
    0
    """
    read = []
    films: dict[str, _Film] = {}
    for key, field in enumerate(results):
        read.append(field)
        if isinstance(field, Field):
            if field.film not in films:
                films[field.film] = _Film(field.film)
            films[field.film].add(key, field)
    cells = {key: own for film in films.values() for key, own in film.settled().items()}
    for key, result in enumerate(read):
        yield replace(result, cells=tuple(cells[key])) if isinstance(result, Field) else result


class _Film:
    """The fields of one kind, by their place among the results."""

    def __init__(self, name: str) -> None:
        self._known = Comparisons.of(name)
        self._fields: dict[int, Field] = {}
        self._originals: dict[int, Field] = {}

    def add(self, key: int, field: Field) -> None:
        self._fields[key] = field
        # A copy of a file adds nothing, and many copies would be slow to compare.
        if field.digest not in self._known.atlas:
            self._originals[key] = field
            # Now, while the next pictures are still being analysed.
            _view(field, field.cells).enter_in(self._known.atlas)

    def settled(self) -> dict[int, list[Cell]]:
        atlas = self._known.atlas
        dust = dust_in(map(Specks.of, self._originals.values()), atlas) if atlas.sparse else {}
        cells = {
            key: [
                cell if key in self._originals else replace(cell, duplicate=True)
                for cell in without_dust(field.cells, dust.get(field.digest, ()))
            ]
            for key, field in self._fields.items()
        }
        views = {key: _view(field, tuple(cells[key])) for key, field in self._originals.items()}
        _mark_repeats(views, cells, self._known)
        _rank(list(cells.values()))
        return cells


def _view(field: Field, cells: tuple[Cell, ...]) -> View:
    return View(field.digest, field.appearance.diameter, field.sharpness, cells)


def _mark_repeats(views: dict[int, View], cells: dict[int, list[Cell]], known: Comparisons) -> None:
    digests = {key: view.digest for key, view in views.items()}
    overlapping = [key for key, digest in digests.items() if len(known.atlas.overlaps(digest)) > 1]
    for sightings in Mosaic(digests, views.__getitem__, known).cells_in(overlapping):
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
