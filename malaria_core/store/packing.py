"""A field's cells as one compressed NumPy archive. Stores hold this format: extend it only."""

import io

import numpy as np

from malaria_core.films.thin.labels import LABELS, STAGES
from malaria_core.records import Cell, Flag, Prediction

_FLAGS = (None, Flag.PARASITE, Flag.UNSURE, Flag.UNFAMILIAR)


def pack(cells: tuple[Cell, ...]) -> bytes:
    centres = np.array([(cell.x, cell.y) for cell in cells], np.int32)
    millionths = [
        [cell.prediction.probabilities[label] * 1e6 for label in LABELS] for cell in cells
    ]
    file = io.BytesIO()
    np.savez_compressed(
        file,
        centres=centres,
        outlines=(np.array([cell.outline for cell in cells]) - centres[:, None]).astype(np.int16),
        millionths=np.rint(millionths).astype(np.int32),
        codes=np.array(
            [
                (LABELS.index(c.prediction.label), _FLAGS.index(c.prediction.flag), c.edge)
                for c in cells
            ],
            np.uint8,
        ),
    )
    return file.getvalue()


def unpack(archive: bytes) -> tuple[Cell, ...]:
    with np.load(io.BytesIO(archive)) as arrays:
        centres = arrays["centres"]
        outlines = arrays["outlines"] + centres[:, None]
        rows = zip(
            centres.tolist(),
            outlines,
            (arrays["millionths"] / 1e6).tolist(),
            arrays["codes"].tolist(),
            strict=True,
        )
    return tuple(
        Cell(
            x,
            y,
            outline,
            Prediction(LABELS[label], dict(zip(LABELS, p, strict=True)), _FLAGS[flag], STAGES),
            bool(edge),
        )
        for (x, y), outline, p, (label, flag, edge) in rows
    )
