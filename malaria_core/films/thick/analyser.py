"""From a thick film's photograph to its parasites and white cells."""

import numpy as np

from malaria_core.errors import PictureError
from malaria_core.films.thick.card import DIAMETER
from malaria_core.films.thick.finding import Found, find
from malaria_core.films.thick.model import Model
from malaria_core.films.thick.quality import judge_field, nothing_stained, signs_of
from malaria_core.imaging.density import measure_stain
from malaria_core.imaging.picture import Picture
from malaria_core.records import Appearance, Cell, Field, circle

EDGE_MARGIN = 0.25
"""An object counts when its centre is this many nuclei inside the lit area.

Parasites and white cells are thus counted in the same area, whatever their size.
"""
_PLAIN_SPOTS = 0.1
"""So many of the darkest other spots are listed, for each square of a nucleus's width.

Two photographs of one place are matched by them, since white cells alone are too few.
"""
_FEWEST_PLAIN_SPOTS = 30
_OUTLINE_ROOM = 0.12
"""In nuclei, so that an outline hides nothing of its parasite."""
_CIRCLE = circle(16)


def analyse_field(picture: Picture, name: str, model: Model, nucleus: float) -> Field:
    """Find the parasites and the white cells in one photograph.

    Parameters
    ----------
    picture : Picture
    name : str
        Given back as the field's `file`. Nothing depends on it.
    model : Model
    nucleus : float
        The width of a white cell's nucleus, in pixels of the original.

    Returns
    -------
    Field
        Its cells are the parasites, the white cells and the darkest of the other spots.

    Raises
    ------
    PictureError
        With the cause and the remedy, if any count from this picture would mislead.
    """
    film = picture.film
    found = find(picture, nucleus, model)
    if not len(found.centres):
        raise PictureError(nothing_stained(film))
    signs = signs_of(found)
    warnings = judge_field(film, signs, nucleus)
    return Field(
        file=name,
        digest=picture.digest,
        width=picture.photo.width,
        height=picture.photo.height,
        appearance=Appearance(
            DIAMETER * nucleus, measure_stain(film.evened_overview, film.lit > 0)
        ),
        cells=_cells(found, model),
        sharpness=signs.sharpness,
        warnings=warnings,
        simulated=picture.photo.simulated,
        film="thick",
    )


def _cells(found: Found, model: Model) -> tuple[Cell, ...]:
    photo, film = found.picture.photo, found.picture.film
    limit = (photo.width - 1, photo.height - 1)
    area = film.extent.prod() * np.mean(film.lit > 0) / found.nucleus**2
    plain_left = max(_FEWEST_PLAIN_SPOTS, round(_PLAIN_SPOTS * area))
    edges = film.distance_inside(found.centres) < EDGE_MARGIN * found.nucleus
    cells = []
    for centre, radius, probabilities, edge in zip(
        found.centres, found.radii, found.probabilities, edges.tolist(), strict=True
    ):
        prediction = model.prediction(probabilities)
        if prediction.label == "other" and not prediction.review:
            plain_left -= 1
            if plain_left < 0:
                continue
        x, y = np.rint(centre).clip(0, limit).astype(int).tolist()
        corners = centre + (radius + _OUTLINE_ROOM * found.nucleus) * _CIRCLE
        outline = np.rint(corners).clip(0, limit).astype(np.int32)
        cells.append(Cell(x, y, outline, prediction, edge))
    return tuple(cells)
