"""A field's cells as one compressed NumPy archive. Stores hold this format: extend it only."""

import io

import numpy as np

from malaria_core.records import Cell, Flag, Prediction

_UNNAMED = {
    "labels": ["uninfected", "ring", "trophozoite", "schizont", "gametocyte", "leukocyte", "other"],
    "parasite_labels": ["ring", "trophozoite", "schizont", "gametocyte"],
    "flags": ["", "parasite", "unsure", "unfamiliar"],
}
"""What the codes mean in an archive of store formats 0001 and 0002, which holds no names."""


def pack(cells: tuple[Cell, ...]) -> bytes:
    """The cells of one field, which may be none, with the names that their codes stand for."""
    predictions = [cell.prediction for cell in cells]
    labels = list(predictions[0].probabilities) if cells else []
    flags = ["", *Flag]
    centres = np.array([(cell.x, cell.y) for cell in cells], np.int32)
    outlines = np.array([cell.outline - (cell.x, cell.y) for cell in cells], np.int16)
    probabilities = np.array([[one.probabilities[name] for name in labels] for one in predictions])
    codes = [
        (labels.index(one.label), flags.index(one.flag or ""), cell.edge)
        for one, cell in zip(predictions, cells, strict=True)
    ]
    file = io.BytesIO()
    np.savez_compressed(
        file,
        centres=centres,
        outlines=outlines,
        millionths=np.rint(probabilities * 1e6).astype(np.int32),
        codes=np.array(codes, np.uint8),
        labels=np.array(labels, str),
        parasite_labels=np.array(predictions[0].parasite_labels if cells else (), str),
        flags=np.array(flags, str),
    )
    return file.getvalue()


def unpack(archive: bytes) -> tuple[Cell, ...]:
    """The cells as they were packed, without their portraits."""
    with np.load(io.BytesIO(archive)) as arrays:
        centres = arrays["centres"]
        if not len(centres):
            return ()
        names = {key: arrays[key].tolist() for key in _UNNAMED} if "labels" in arrays else _UNNAMED
        outlines = arrays["outlines"] + centres[:, None]
        probabilities = (arrays["millionths"] / 1e6).tolist()
        codes = arrays["codes"].tolist()
    labels = names["labels"]
    parasite_labels = tuple(names["parasite_labels"])
    flags = [Flag(name) if name else None for name in names["flags"]]
    cells = []
    for (x, y), outline, row, (label, flag, edge) in zip(
        centres.tolist(), outlines, probabilities, codes, strict=True
    ):
        by_label = dict(zip(labels, row, strict=True))
        prediction = Prediction(labels[label], by_label, flags[flag], parasite_labels)
        cells.append(Cell(x, y, outline, prediction, bool(edge)))
    return tuple(cells)
