"""From the bytes of a thin film's photograph to its cells."""

import hashlib

import numpy as np

from malaria_core.errors import PictureError
from malaria_core.films.thin.cutting import cut_field, cut_single
from malaria_core.films.thin.labels import RED_CELL_LABELS
from malaria_core.films.thin.model import Model
from malaria_core.imaging.drawing import portrait
from malaria_core.imaging.quality import (
    ONE_CELL,
    Signs,
    judge_field,
    measure_colour_spread,
    measure_sharpness,
)
from malaria_core.records import Cell, Field, Prediction

FEWEST_CELLS = 3
NARROWEST, NARROWEST_PX = 2.3, 200
"""In red-cell diameters, and in pixels. A narrower picture is of one cell and its surroundings."""
EDGE_MARGIN = 0.45
"""A cell counts when its centre is this many red-cell diameters inside the lit area.

The rule looks at position alone, so it favours neither large, infected cells nor small ones.
"""


def analyse_field(data: bytes, name: str, model: Model) -> Field:
    """Raises PictureError for a picture that cannot be analysed."""
    cut = cut_field(data, model.finder, model.card.cell_px, model.card.input_size)
    found, limit = cut.found, (cut.photo.width - 1, cut.photo.height - 1)
    inside = cut.film.distance_inside(found.centres) / found.appearance.diameter
    narrowest = max(NARROWEST_PX, NARROWEST * found.appearance.diameter)
    if len(inside) < FEWEST_CELLS or cut.film.extent.max() < narrowest:
        raise PictureError(ONE_CELL)
    predictions = model.classify(cut.crops, found.appearance.stain)
    # The frame's own edge is sharp, so the crops that hold it are left out where they can be.
    sharpness = measure_sharpness(cut.crops[inside >= min(0.8, inside.max())])
    red_cells = np.isin([said.label for said in predictions], RED_CELL_LABELS)
    red_share = np.average(red_cells, weights=found.regions.areas)
    signs = Signs(
        found.appearance,
        sharpness,
        red_share,
        found.certainty,
        found.coverage(cut.film),
        measure_colour_spread(cut.crops),
    )
    warnings = judge_field(cut.film, signs)
    centres = np.rint(found.centres).clip(0, limit).astype(int).tolist()
    outlines = np.rint(found.outlines).clip(0, limit).astype(np.int32)
    cells = []
    for (x, y), outline, said, edge in zip(
        centres, outlines, predictions, (inside < EDGE_MARGIN).tolist(), strict=True
    ):
        picture = portrait(cut.photo, x, y, found.appearance.diameter) if said.review else None
        cells.append(Cell(x, y, outline, said, edge, portrait=picture))
    return Field(
        file=name,
        digest=hashlib.sha256(data).hexdigest(),
        width=cut.photo.width,
        height=cut.photo.height,
        appearance=found.appearance,
        cells=tuple(cells),
        sharpness=sharpness,
        warnings=warnings,
        simulated=cut.photo.simulated,
    )


def classify_cell(data: bytes, model: Model) -> Prediction:
    """For a picture of one cell. Raises PictureError for any other."""
    crop = cut_single(data, model.finder, model.card.cell_px, model.card.input_size)
    return model.classify_singles(crop[None])[0]
