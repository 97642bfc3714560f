"""Does a verdict depend on how the field was photographed, or on which source it came from?"""

import io
from collections.abc import Callable

import cv2
import numpy as np
from PIL import Image

from malaria_core.errors import PictureError
from malaria_core.films.recognising import Models, analyse_field
from malaria_core.films.thin.labels import STAGES
from malaria_core.films.thin.model import Model
from malaria_core.imaging.decode import decode
from malaria_core.learning.datasets.labelled import MarkedField
from malaria_core.learning.datasets.matching import pair
from malaria_core.learning.evaluation.scoring import Figure, Scored, share
from malaria_core.learning.training.cell_data import centred, field_examples
from malaria_core.learning.training.grafts import drawn_graft, whole_cell, with_graft
from malaria_core.system.parallel import in_parallel
from malaria_core.system.progress import track

Change = Callable[[np.ndarray, np.ndarray], tuple[np.ndarray, np.ndarray]]
"""Pixels and places in, the changed pixels and where the places went out."""
_WARM_LAMP = (255 * (np.arange(256)[:, None] / 255) ** [0.8, 1.0, 1.2] * [1.0, 0.9, 0.75]).astype(
    np.uint8
)[None]
CHANGES: dict[str, Change] = {
    "turned": lambda pixels, places: (
        np.rot90(pixels),
        np.column_stack([places[:, 1], pixels.shape[1] - 1 - places[:, 0]]),
    ),
    "rescaled": lambda pixels, places: (
        cv2.resize(pixels, None, fx=0.7, fy=0.7, interpolation=cv2.INTER_AREA),
        0.7 * places,
    ),
    "recoloured": lambda pixels, places: (cv2.LUT(pixels, _WARM_LAMP), places),
}
_PROBES = 300
_PROBED_FIELDS = 30
_ONE_STAIN = (1.0, 1.0, 1.0)  # the grafts are of one strength, so no source gets a discount


def flip_figures(scored: list[Scored], model: Model) -> dict[str, Figure]:
    """Of the cells found both before and after a change, those called only once."""

    def flips(field: Scored) -> np.ndarray:
        pixels = decode(field.marked.path.read_bytes()).pixels
        places = np.array([(cell.x, cell.y) for cell in field.cells])
        called = np.isin(field.labels, STAGES)
        counts = []
        for change in CHANGES.values():
            changed, moved = change(pixels, places)
            file = io.BytesIO()
            Image.fromarray(changed).save(file, "JPEG", quality=90)
            try:
                again = analyse_field(file.getvalue(), "", Models.of(model))
            except PictureError:
                counts.append([0, 0, 0])
                continue
            twins = pair(
                moved,
                np.array([(cell.x, cell.y) for cell in again.cells]),
                again.appearance.diameter,
            )
            before = called[twins >= 0]
            after = np.isin([cell.prediction.label for cell in again.cells], STAGES)[
                twins[twins >= 0]
            ]
            counts.append([(before != after).sum(), len(before), (before | after).sum()])
        return np.array(counts)

    analysed = [field for field in scored if field.cells]
    counted = track(in_parallel(flips, analysed), "Changing fields", len(analysed))
    totals = sum(counted, np.zeros((len(CHANGES), 3), int)).tolist()
    figures = {}
    for name, (flipped, cells, called) in zip(CHANGES, totals, strict=True):
        figures[f"Calls flipped when {name}: of all cells"] = share(flipped, cells)
        figures[f"Calls flipped when {name}: of called cells"] = share(flipped, called)
    return figures


def graft_figures(fields: list[MarkedField], model: Model) -> dict[str, Figure]:
    """The same simulated parasites, on each source's healthy cells.

    A model that read the source would miss them where its training data had no malaria.
    """
    rng = np.random.default_rng(987_654)
    card = model.card
    grafts = [drawn_graft(rng, card.cell_px, parasite=True) for _ in range(_PROBES)]

    def healthy_crops(field: MarkedField) -> list[np.ndarray]:
        examples = field_examples(field, model.finder, card.cell_px)
        return [example.crop for example in examples if example.known == "uninfected"]

    figures = {}
    for source in sorted({field.source for field in fields if len(field.labels)}):
        own = [field for field in fields if field.source == source]
        cut = in_parallel(healthy_crops, own[:: 1 + len(own) // _PROBED_FIELDS])
        crops = np.array([crop for field in cut for crop in field])
        if not len(crops):
            continue
        hosts = np.array([with_graft(whole_cell(crops, rng), graft, rng) for graft in grafts])
        predictions = model.classify(centred(hosts, card.input_size), _ONE_STAIN)
        called = sum(prediction.label in STAGES for prediction in predictions)
        figures[f"Simulated parasites called on cells of {source}"] = share(called, _PROBES)
    return figures
