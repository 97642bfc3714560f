"""Analysed fields as one specimen, in which each cell counts once."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import Any

from malaria_core.laboratory.dust import Specks, dust_in, without_dust
from malaria_core.laboratory.ranking import suspicion
from malaria_core.laboratory.sightings import Comparisons, Mosaic, Sighting, View
from malaria_core.records import Cell, Field, Rejection
from malaria_core.store.packing import pack, unpack

_MOST_CELLS_HELD = 30_000
_FIELDS_AT_ONCE = 100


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
    read: list[_Film | Rejection] = []
    films: dict[str, _Film] = {}
    for key, result in enumerate(results):
        if isinstance(result, Field):
            if result.film not in films:
                films[result.film] = _Film(result.film)
            films[result.film].add(key, result)
        read.append(films[result.film] if isinstance(result, Field) else result)
    for film in films.values():
        film.settle()
    for key, one in enumerate(read):
        yield one if isinstance(one, Rejection) else one.result(key)


def _packed(field: Field) -> Callable[[], Field]:
    """In a twentieth of the memory, until it is asked for."""
    bare, archive = replace(field, cells=()), pack(field.cells)
    portraits = {number: cell.portrait for number, cell in enumerate(field.cells) if cell.portrait}

    def unpacked() -> Field:
        cells = list(unpack(archive))
        for number, portrait in portraits.items():
            cells[number] = replace(cells[number], portrait=portrait)
        return replace(bare, cells=tuple(cells))

    return unpacked


class _Film:
    """The fields of one kind, by their place among the results."""

    def __init__(self, name: str) -> None:
        self._known = Comparisons.of(name)
        self._fields: dict[int, Callable[[], Field]] = {}
        self._cells_read = 0
        self._originals: dict[int, str] = {}
        """The digest of each field that is no copy of an earlier one."""
        self._digests: dict[int, str] = {}
        self._dust: dict[str, list[int]] = {}
        self._suspicions: dict[Sighting, tuple[bool, float]] = {}
        self._changes: defaultdict[int, defaultdict[int, dict[str, Any]]] = defaultdict(
            lambda: defaultdict(dict)
        )
        """By field and cell, the attributes that get another value."""

    def add(self, key: int, field: Field) -> None:
        self._cells_read += len(field.cells)
        is_held = self._cells_read <= _MOST_CELLS_HELD
        self._fields[key] = (lambda: field) if is_held else _packed(field)
        self._digests[key] = field.digest
        for number, cell in enumerate(field.cells):
            if cell.prediction.review:
                self._suspicions[Sighting(key, number)] = suspicion(cell.prediction)
        # A copy of a file adds nothing, and many copies would be slow to compare.
        if field.digest not in self._known.atlas:
            self._originals[key] = field.digest
            # Now, while the next pictures are still being analysed.
            _view(field).enter_in(self._known.atlas)
            if self._known.atlas.sparse:
                self._known.specks[field.digest] = Specks.of(field)

    def settle(self) -> None:
        """Once every field is in: find the dust, the repeats and the order of review."""
        atlas = self._known.atlas
        self._dust = dust_in(self._known.specks.values(), atlas)
        for key, digest in self._digests.items():
            for number in self._dust.get(digest, ()):
                self._suspicions.pop(Sighting(key, number), None)
        overlapping = [key for key, one in self._originals.items() if len(atlas.overlaps(one)) > 1]
        settled: set[int] = set()
        for start in range(0, len(overlapping), _FIELDS_AT_ONCE):
            keys = overlapping[start : start + _FIELDS_AT_ONCE]
            mosaic = Mosaic(self._originals, lambda key: _view(self._clean(key)), self._known)
            for sightings in mosaic.cells_in(keys):
                if len(sightings) > 1 and settled.isdisjoint(one.view for one in sightings):
                    self._count_once(sightings, mosaic)
            settled.update(keys)
        in_order = sorted(sorted(self._suspicions), key=self._suspicions.__getitem__, reverse=True)
        for rank, (key, number) in enumerate(in_order, 1):
            self._changes[key][number]["rank"] = rank

    def result(self, key: int) -> Field:
        field = self._clean(key)
        changes: dict[int, dict[str, Any]] = self._changes[key]
        if key not in self._originals:
            changes = {n: changes.get(n, {}) | {"duplicate": True} for n in range(len(field.cells))}
        cells = list(field.cells)
        for number, changed in changes.items():
            cells[number] = replace(cells[number], **changed)
        return replace(field, cells=tuple(cells))

    def _clean(self, key: int) -> Field:
        field = self._fields[key]()
        return replace(field, cells=without_dust(field.cells, self._dust.get(field.digest, ())))

    def _count_once(self, sightings: list[Sighting], mosaic: Mosaic) -> None:
        def cell(sighting: Sighting) -> Cell:
            return mosaic.view(sighting.view).cells[sighting.number]

        best = cell(sightings[0]).prediction
        first = min(sightings, key=lambda one: (cell(one).edge, one.view))
        if first != sightings[0]:
            self._changes[first.view][first.number]["prediction"] = best
            self._suspicions.pop(first, None)
            if best.review:
                self._suspicions[first] = suspicion(best)
        for view, number in sightings:
            if view > first.view:
                self._changes[view][number]["duplicate"] = True


def _view(field: Field) -> View:
    size = (field.width, field.height)
    diameter = field.appearance.diameter
    return View(field.digest, diameter, field.sharpness, field.cells, tile=field.tile, size=size)
