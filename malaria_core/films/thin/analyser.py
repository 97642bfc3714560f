"""From a thin film's photograph to its cells."""

import numpy as np

from malaria_core.errors import PictureError
from malaria_core.films.thin.cutting import CutField, cut_field, cut_single
from malaria_core.films.thin.labels import RED_CELL_LABELS
from malaria_core.films.thin.model import Model
from malaria_core.imaging.formats.limits import refusing_when_memory_is_short
from malaria_core.imaging.picture import Picture
from malaria_core.imaging.quality import (
    FEWEST_CELLS,
    ONE_CELL,
    Signs,
    judge_field,
    measure_colour_spread,
    measure_coverage_nearby,
    measure_sharpness,
)
from malaria_core.records import Cell, Field, Prediction

# A narrower picture is of one cell and its surroundings.
_NARROWEST_DIAMETERS = 2.3
_NARROWEST_PX = 200
_CLEAR_OF_FRAME = 0.8
EDGE_MARGIN = 0.45
"""A cell counts when its centre is this many red-cell diameters inside the lit area.

The rule looks at position alone, so it favours neither large, infected cells nor small ones.
"""


def analyse_field(picture: Picture, name: str, model: Model) -> Field:
    """Find and classify the cells in one photograph.

    Parameters
    ----------
    picture : Picture
        At any magnification.
    name : str
        Given back as the field's `file`. Nothing depends on it.
    model : Model

    Returns
    -------
    Field
        Coordinates are pixels of the upright picture at its original size. A cell is `edge` if it
        lies at the edge of the picture, or outside the readable parts of a crowded one.

    Raises
    ------
    PictureError
        With the cause and the remedy, if any count from this picture would mislead.
    """
    cut = cut_field(picture, model.finder, model.card.cell_px, model.card.input_size)
    appearance = cut.found.appearance
    inside = cut.film.distance_inside(cut.found.centres) / appearance.diameter
    narrowest = max(_NARROWEST_PX, _NARROWEST_DIAMETERS * appearance.diameter)
    if len(inside) < FEWEST_CELLS or cut.film.extent.max() < narrowest:
        raise PictureError(ONE_CELL)
    predictions = model.classify(cut.crops, appearance.stain)
    signs = _signs(cut, predictions, inside)
    warnings = judge_field(cut.film, signs)
    return Field(
        file=name,
        digest=picture.digest,
        width=cut.photo.width,
        height=cut.photo.height,
        appearance=appearance,
        cells=_cells(cut, predictions, edges=(inside < EDGE_MARGIN) | ~signs.readable),
        sharpness=signs.sharpness,
        warnings=warnings,
        simulated=cut.photo.simulated,
    )


@refusing_when_memory_is_short()
def classify_cell(data: bytes, model: Model) -> Prediction:
    """Classify a picture of one cell, masked on black or not. Raises PictureError for any other."""
    crop = cut_single(data, model.finder, model.card.cell_px, model.card.input_size)
    return model.classify_singles(crop[None])[0]


def _signs(cut: CutField, predictions: list[Prediction], inside: np.ndarray) -> Signs:
    found = cut.found
    red_cells = [prediction.label in RED_CELL_LABELS for prediction in predictions]
    return Signs(
        appearance=found.appearance,
        # The frame's own edge is sharp, so the crops that hold it are left out where they can be.
        sharpness=measure_sharpness(cut.crops[inside >= min(_CLEAR_OF_FRAME, inside.max())]),
        red_cell_share=np.average(red_cells, weights=found.regions.areas),
        certainties=found.certainties,
        is_tile=cut.film.is_tile,
        coverage=found.coverage(cut.film),
        coverage_nearby=measure_coverage_nearby(
            cut.film, found.landscape.foreground > 0.5, found.centres, found.appearance.diameter
        ),
        colour_spread=measure_colour_spread(cut.crops),
    )


def _cells(cut: CutField, predictions: list[Prediction], edges: np.ndarray) -> tuple[Cell, ...]:
    limit = (cut.photo.width - 1, cut.photo.height - 1)
    centres = np.rint(cut.found.centres).clip(0, limit).astype(int).tolist()
    outlines = np.rint(cut.found.outlines).clip(0, limit).astype(np.int32)
    cells = []
    for (x, y), outline, prediction, edge in zip(
        centres, outlines, predictions, edges.tolist(), strict=True
    ):
        cells.append(Cell(x, y, outline, prediction, edge))
    return tuple(cells)
