"""Does a verdict depend on how the field was photographed, or on which source it came from?"""

import io
from collections.abc import Callable

import cv2
import numpy as np
from PIL import Image

from malaria_core.errors import PictureError
from malaria_core.films.thin.analyser import analyse_field
from malaria_core.films.thin.cutting import cut_field
from malaria_core.films.thin.labels import STAGES
from malaria_core.films.thin.model import Model
from malaria_core.imaging.decode import decode
from malaria_core.learning.datasets.labelled import MarkedField
from malaria_core.learning.datasets.matching import pair
from malaria_core.learning.evaluation.scoring import Figure, Scored, share
from malaria_core.learning.training.cell_data import STORED_SIZE, centred
from malaria_core.learning.training.grafts import drawn_graft, with_graft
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
_ONE_STAIN = (1.0, 1.0, 1.0)  # the grafts are of one strength, so no source gets a discount


def flip_figures(scored: list[Scored], model: Model) -> dict[str, Figure]:
    """Of the cells found both before and after a change, those called only once."""

    def flips(field: Scored) -> np.ndarray:
        pixels = decode(field.marked.path.read_bytes()).pixels
        places, called = (
            np.array([(cell.x, cell.y) for cell in field.cells]),
            np.isin(field.labels, STAGES),
        )
        counts = []
        for change in CHANGES.values():
            changed, moved = change(pixels, places)
            file = io.BytesIO()
            Image.fromarray(changed).save(file, "JPEG", quality=90)
            try:
                again = analyse_field(file.getvalue(), "", model)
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
    totals = np.sum(
        list(track(in_parallel(flips, analysed), "Changing fields", len(analysed))), axis=0
    ).tolist()
    figures = {}
    for name, (flipped, cells, called) in zip(CHANGES, totals, strict=True):
        figures[f"Calls flipped when {name}: of all cells"] = share(flipped, cells)
        figures[f"Calls flipped when {name}: of called cells"] = share(flipped, called)
    return figures


def graft_figures(fields: list[MarkedField], model: Model) -> dict[str, Figure]:
    """The same simulated parasites, on each source's healthy cells.

    A model that read the source would miss them where its training data had no malaria.
    """
    rng, card = np.random.default_rng(987_654), model.card
    grafts = [drawn_graft(rng, card.cell_px, parasite=True) for _ in range(_PROBES)]

    def healthy_crops(field: MarkedField) -> np.ndarray:
        try:
            cut = cut_field(field.path.read_bytes(), model.finder, card.cell_px, STORED_SIZE)
        except PictureError:
            return np.empty((0, STORED_SIZE, STORED_SIZE, 4), np.uint8)
        marks = pair(cut.found.centres, field.centres, field.diameter)
        whole = cut.film.distance_inside(cut.found.centres) > 0.5 * field.diameter
        return cut.crops[whole & (marks >= 0) & (field.labels[marks] == "uninfected")]

    figures = {}
    for source in sorted({field.source for field in fields if len(field.labels)}):
        own = [field for field in fields if field.source == source]
        crops = np.concatenate(list(in_parallel(healthy_crops, own[:: 1 + len(own) // 30])))
        hosts = crops[rng.integers(len(crops), size=_PROBES)]
        hosts = np.array(
            [with_graft(host, graft, rng) for host, graft in zip(hosts, grafts, strict=True)]
        )
        called = sum(
            said.label in STAGES
            for said in model.classify(centred(hosts, card.input_size), _ONE_STAIN)
        )
        figures[f"Simulated parasites called on cells of {source}"] = share(called, _PROBES)
    return figures
