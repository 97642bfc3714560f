"""The labelled thick films under MALARIA_DATA."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from malaria_core.errors import DataError

MARKED_SOURCES = ("lacuna", "rwanda")
UNMARKED_SOURCE = "tanzania"
SOURCE_TERMS = {
    "lacuna": "Makerere AI Lab, doi:10.7910/DVN/VEADSE; CC BY 4.0, read second hand.",
    "rwanda": "Roboflow project malariaproject-cfxol; CC BY 4.0.",
    "tanzania": "Probably Zenodo record 4314960; CC BY 4.0, read second hand. Its spots are "
    "model-labelled.",
    "patches": "Quinn et al., Makerere University, 2016; CC0, read second hand.",
    "simulated": "This project's film simulator.",
}


@dataclass(frozen=True)
class ThickField:
    """A photograph of a thick film, and what people marked on it, in its upright pixels."""

    path: Path
    source: str
    labels: np.ndarray
    boxes: np.ndarray
    """Shape (marks, 4): left, top, right and bottom."""

    def boxes_of(self, label: str) -> np.ndarray:
        """Of "parasite" or "leukocyte"."""
        return self.boxes[self.labels == label]


def has_thick_films(folder: Path) -> bool:
    """Whether the labelled data hold any."""
    return (folder / "thick" / "fields.csv").is_file()


def thick_fields(folder: Path, split: str) -> list[ThickField]:
    """The fields of a split. Only those of MARKED_SOURCES have marks."""
    if not has_thick_films(folder):
        raise DataError(f"{folder} holds no thick films. data/README.md says how to lay them out.")
    fields = pd.read_csv(folder / "thick" / "fields.csv").query("split == @split")
    objects = pd.read_csv(folder / "thick" / "objects.csv")
    rows_of = objects.groupby("file").indices
    labels = objects["label"].to_numpy(str)
    boxes = objects[["x0", "y0", "x1", "y1"]].to_numpy(float)
    return [
        ThickField(folder / file, source, labels[rows], boxes[rows])
        for file, source in zip(fields["file"], fields["source"], strict=True)
        for rows in [rows_of.get(file, [])]
    ]


def teaching_pictures(folder: Path, split: str) -> list[Path]:
    """CDC's thick films. The others of their folder repeat `lacuna` and `rwanda`, split anew."""
    fields = pd.read_csv(folder / "fields.csv").query("source == 'thick' and split == @split")
    return [folder / file for file in fields.dropna(subset="species")["file"]]


def patches(folder: Path, split: str) -> dict[str, list[Path]]:
    """Squares round single objects, by label: "parasite", "look-alike" or "background"."""
    table = pd.read_csv(folder / "thick" / "patches.csv").query("split == @split")
    return {
        str(label): [folder / file for file in rows["file"]]
        for label, rows in table.groupby("label")
    }


def within(places: np.ndarray, boxes: np.ndarray) -> np.ndarray:
    """Shape (places, boxes): whether each (x, y) lies in each box."""
    points = places.reshape(-1, 1, 2)
    return np.all((points >= boxes[:, :2]) & (points <= boxes[:, 2:]), axis=2)


def claim(places: np.ndarray, boxes: np.ndarray) -> np.ndarray:
    """For each place in turn, the index of the nearest unclaimed box that holds it, or -1."""
    claims = np.full(len(places), -1)
    free = within(places, boxes)
    middles = (boxes[:, :2] + boxes[:, 2:]) / 2
    for index in np.flatnonzero(free.any(axis=1)):
        if (choices := np.flatnonzero(free[index])).size:
            claims[index] = choices[
                np.linalg.norm(middles[choices] - places[index], axis=1).argmin()
            ]
            free[:, claims[index]] = False
    return claims
