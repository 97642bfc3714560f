"""Which cells a blind reader saw and pointed at. Nothing is written, so it suits a signed film."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from math import dist

from sqlalchemy.orm import Session

from malaria_core.laboratory.review.picking import cell_at
from malaria_core.laboratory.sightings import Comparisons, Mosaic, Sighting, View
from malaria_core.laboratory.specimens.fields import (
    cell_rows_of,
    cells_as_analysed,
    included_fields,
)
from malaria_core.store.tables import CellRow

Place = tuple[int, int]


@dataclass(frozen=True)
class SeenCell:
    """One cell, however many of the opened fields show it."""

    label: str | None
    """The model's, in the best picture. None where it outlined nothing."""
    whole: bool
    """Whether an opened field shows it clear of the edge."""
    row: CellRow | None
    """The row that holds its verdict, if it was ever flagged or picked out."""
    pointed: list[tuple[int, Place]]
    """Each field's id and place at which the reader pointed at it."""


def cells_seen(
    session: Session, specimen_id: int, film: str, opened: Mapping[int, Sequence[Place]]
) -> list[SeenCell]:
    """Every cell of some included fields. `opened` gives, by field id, the places pointed at."""
    fields = {one.id: one for one in included_fields(session, specimen_id) if one.film == film}
    rows: dict[Sighting, CellRow] = {}
    pointed: dict[Sighting, list[Place]] = defaultdict(list)

    def load(field_id: int) -> View:
        field = fields[field_id]
        cells = cells_as_analysed(session, field)
        on_bare_glass: list[Place] = []

        def sighting(number: int | None, place: Place) -> Sighting:
            if number is None:
                number = len(cells) + _index_near(on_bare_glass, place, field.diameter / 2)
            return Sighting(field_id, number)

        for row in cell_rows_of(session, field):
            rows[sighting(row.number, (row.x, row.y))] = row.best
        for place in opened.get(field_id, ()):
            pointed[sighting(cell_at(cells, *place, field.diameter), place)].append(place)
        return View(field.digest, field.diameter, field.sharpness, cells, on_bare_glass)

    mosaic = Mosaic(
        {key: field.digest for key, field in fields.items()}, load, Comparisons.of(film)
    )
    return [
        _describe(mosaic, sightings, opened.keys(), rows, pointed)
        for sightings in mosaic.cells_in(opened)
        if any(sighting.view in opened for sighting in sightings)
    ]


def _index_near(places: list[Place], place: Place, reach: float) -> int:
    """The place is added to the list unless one there is within reach."""
    for index, known in enumerate(places):
        if dist(known, place) < reach:
            return index
    places.append(place)
    return len(places) - 1


def _describe(
    mosaic: Mosaic,
    sightings: list[Sighting],
    opened: Collection[int],
    rows: Mapping[Sighting, CellRow],
    pointed: Mapping[Sighting, list[Place]],
) -> SeenCell:
    outlined = {
        one: cells[one.number]
        for one in sightings
        if one.number < len(cells := mosaic.view(one.view).cells)
    }
    # A specimen that an older version signed has several rows for one cell.
    own_rows = [rows[one] for one in sightings if one in rows]
    return SeenCell(
        label=next((cell.prediction.label for cell in outlined.values()), None),
        whole=any(
            one.view in opened and not (one in outlined and outlined[one].edge) for one in sightings
        ),
        row=max(own_rows, key=lambda row: (row.verdict is not None, row.queued), default=None),
        pointed=[(one.view, place) for one in sightings for place in pointed.get(one, ())],
    )
