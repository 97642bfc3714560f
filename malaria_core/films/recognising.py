"""One photograph, analysed as whichever kind of film it shows."""

from dataclasses import dataclass, replace
from functools import cache, partial
from typing import NamedTuple

from malaria_core.errors import PictureError
from malaria_core.films.analysers import AnyModel
from malaria_core.films.thick import analyser as thick
from malaria_core.films.thick import model as thick_model
from malaria_core.films.thick.card import DIAMETER
from malaria_core.films.thick.finding import measure_nucleus
from malaria_core.films.thick.recognition import glance_at
from malaria_core.films.thin import analyser as thin
from malaria_core.films.thin import model as thin_model
from malaria_core.imaging.drawing import portrait
from malaria_core.imaging.formats.limits import refusing_when_memory_is_short
from malaria_core.imaging.parts import Part
from malaria_core.imaging.picture import Picture
from malaria_core.records import Field, Tile

_SURELY_THICK = 0.9
_PERHAPS_THICK = 0.18
"""Between the two, a picture is a thin film if it has separate red cells to count."""


@dataclass(frozen=True)
class Models:
    """One for each kind of film."""

    thin: thin_model.Model
    thick: thick_model.Model

    @classmethod
    def of(cls, *given: AnyModel | None) -> "Models":
        """These, and the shipped one for any film that has none."""
        thins = [model for model in given if isinstance(model, thin_model.Model)]
        thicks = [model for model in given if isinstance(model, thick_model.Model)]
        return cls(
            thins[0] if thins else thin_model.shipped_model(),
            thicks[0] if thicks else thick_model.shipped_model(),
        )

    def __getitem__(self, film: str) -> AnyModel:
        return self.thick if film == "thick" else self.thin


class Known(NamedTuple):
    """What need not be told from the picture, and what is wanted of it."""

    film: str | None = None
    diameter: float | None = None
    """For a thick film, that of its other pictures."""
    portraits: bool = False
    """Whether a person will review it, and so each flagged cell needs its portrait."""


UNKNOWN = Known()


@refusing_when_memory_is_short()
def analyse_field(data: bytes, name: str, models: Models, known: Known = UNKNOWN) -> Field:
    """Raises PictureError, with the cause and the remedy, if any count would mislead."""
    picture = Picture.checked(data)
    part = picture.photo.part
    if part and part.tile:
        field = _as_tile(picture, name, models, known, part, part.tile)
    else:
        field = _as_its_film(picture, name, models, known)
    return _with_portraits(field, picture, models) if known.portraits else field


def _as_tile(
    picture: Picture, name: str, models: Models, known: Known, part: Part, tile: Tile
) -> Field:
    """It is of its scan's film or of none, and leaves the cells at a seam to its neighbour."""
    film = known.film or ("thin" if part.film == "thin" else None)
    field = _as_its_film(picture, name, models, Known(film, known.diameter or part.diameter))
    if field.film != (known.film or part.film or field.film):
        raise PictureError("This part of the scan is a thin film, and the rest is a thick one.")
    rim = tile.overlap / 3
    left, top = (rim if start else 0 for start in (tile.left, tile.top))
    right = field.width - (rim if tile.left + field.width < tile.scan_width else 0)
    bottom = field.height - (rim if tile.top + field.height < tile.scan_height else 0)
    cells = tuple(cell for cell in field.cells if left <= cell.x < right and top <= cell.y < bottom)
    return replace(field, cells=cells, tile=tile)


def _with_portraits(field: Field, picture: Picture, models: Models) -> Field:
    diameter = field.appearance.diameter
    photo = picture.fine_enough(diameter, models[field.film].card.cell_px, leeway=0.8).photo
    cells = (
        replace(cell, portrait=portrait(photo, cell.x, cell.y, diameter))
        if cell.prediction.review
        else cell
        for cell in field.cells
    )
    return replace(field, cells=tuple(cells))


def _as_its_film(picture: Picture, name: str, models: Models, known: Known) -> Field:
    glance = cache(partial(glance_at, picture.film, models.thick.recogniser))
    p_thick = float(known.film == "thick") if known.film else glance().p_thick
    if p_thick < _SURELY_THICK:
        try:
            return thin.analyse_field(picture, name, models.thin)
        except PictureError:
            if p_thick < _PERHAPS_THICK:
                raise
    if known.diameter:
        nucleus = known.diameter / DIAMETER
    else:
        nucleus = measure_nucleus(picture.film, glance().nucleus, models.thick)
    return thick.analyse_field(picture, name, models.thick, nucleus)
