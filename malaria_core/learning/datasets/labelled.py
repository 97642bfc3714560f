"""The labelled fields and single cells under MALARIA_DATA."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from malaria_core.errors import DataError
from malaria_core.films.thin.labels import STAGES
from malaria_core.learning.datasets import publishers
from malaria_core.learning.datasets.matching import cells_around, pair

PARASITE_MARKS = (*STAGES, "parasitized")
RED_CELL_MARKS = ("uninfected", *PARASITE_MARKS)
STAGED_SOURCES = ("iml", "bbbc041")
"""The sources whose stages people marked."""
INFECTED_SOURCES = (*STAGED_SOURCES, "nlm")
"""The sources that mark both parasites and healthy cells."""
CLEAN_SOURCES = ("txl", "chula")
"""Films without malaria."""
MARKS_ON_PARASITES = ("gambia",)
"""The sources whose marks lie round the parasite. All others mark the whole cell."""
HEALTHY_UNMARKED = ("gambia", "chittagong")
"""The sources that mark parasites but no healthy cells."""
TEACHING_SOURCE = "cdc"
"""Its pictures have no marks, but each holds a parasite."""
UNTESTED_SOURCE = "uganda"
"""Its pictures have no marks, and nobody knows whether any holds a parasite."""
SOURCE_TERMS = {
    "cells": "Rajaraman et al., PeerJ 6:e4568, 2018; courtesy of the U.S. National Library of "
    "Medicine. Disputed labels: Fuhad et al., Diagnostics 10(5):329, 2020.",
    "nlm": "Kassim et al., IEEE JBHI 25(5):1735, 2021; BSD-style, with credit to NLM.",
    "iml": "Arshad et al., arXiv:2102.08708; no licence stated, published for research.",
    "bbbc041": "Hung et al., arXiv:1804.09548; BBBC041v1, Ljosa et al., Nature Methods, 2012; "
    "CC BY-NC-SA 3.0: non-commercial.",
    "txl": "Gan and Li, arXiv:2407.13214; MIT as stated, upstream terms not checked.",
    "chula": "Naruenatthanaset et al., arXiv:2012.01321; MIT.",
    "cdc": "CDC DPDx image gallery; mostly public domain, with attribution. Its cells are "
    "model-labelled.",
    "gambia": "Abbas and Dijkstra, Diagnostic Pathology 15:130, 2020, through Yang et al., "
    "doi:10.1007/s00521-021-06604-4; CC BY 4.0, read second hand. Its stages are model-labelled.",
    "chittagong": "Kassim et al., IEEE JBHI 25(5):1735, 2021; BSD-style, with credit to NLM.",
    "uganda": "A sickle-cell data set from Uganda, published on Kaggle; no terms stated in the "
    "copy used. Its cells are model-labelled.",
    "simulated": "This project's film simulator.",
}


@dataclass(frozen=True)
class MarkedField:
    """A photograph of a thin film, and what people marked on it, in pixels of the upright image."""

    path: Path
    source: str
    labels: np.ndarray
    centres: np.ndarray
    """Shape (marks, 2)."""
    sizes: np.ndarray
    """Shape (marks, 2): width and height, estimated where the source gives only points."""

    @property
    def diameter(self) -> float:
        """A red cell's width, as the marks on whole cells give it."""
        healthy = self.sizes[self.labels == "uninfected"]
        return float(np.median((healthy if len(healthy) else self.sizes).mean(axis=1)))

    def match(
        self, cells: np.ndarray, outlines: Sequence[np.ndarray], diameter: float
    ) -> "Matched":
        """Give marks to the cells that were found, whose usual width is `diameter`."""
        truth = np.full(len(cells), "", object)
        if not len(self.labels):
            return Matched(truth.astype(str), self.labels)
        if self.source not in MARKS_ON_PARASITES:
            marks = pair(cells, self.centres, self.diameter)
            truth[marks >= 0] = self.labels[marks[marks >= 0]]
            return Matched(truth.astype(str), np.delete(self.labels, marks[marks >= 0]))
        hosts = cells_around(self.centres, cells, outlines, diameter)
        # A cell with several marks is one cell, named by the mark that matters most.
        for label in ("artefact", "leukocyte", "difficult", "parasitized", *STAGES):
            truth[hosts[(self.labels == label) & (hosts >= 0)]] = label
        return Matched(truth.astype(str), self.labels[hosts < 0])


@dataclass(frozen=True)
class Matched:
    """Found cells and a field's marks, put together."""

    truth: np.ndarray
    """Each cell's mark, or "" if it has none."""
    missed: np.ndarray
    """The labels of the marks that have no cell."""


def marked_fields(folder: Path, split: str) -> list[MarkedField]:
    """The thin-film fields of a split; those of `cdc` and `uganda` have no marks."""
    if (folder / "fields.csv").is_file():
        fields = pd.read_csv(folder / "fields.csv")
        objects = pd.read_csv(folder / "objects.csv")
    else:
        fields, objects = publishers.bbbc041_tables(folder)
    fields = fields.query("split == @split and source != 'thick'")
    rows_of = objects.groupby("file").indices
    labels = objects["label"].to_numpy(str)
    centres = objects[["x", "y"]].to_numpy(float)
    boxes = objects[["x1", "y1"]].to_numpy(float) - objects[["x0", "y0"]].to_numpy(float)
    found = []
    for file, source in zip(fields["file"], fields["source"], strict=True):
        rows = rows_of.get(file, [])
        sizes = boxes[rows]
        if np.isnan(sizes).any():
            sizes[:] = _spacing(centres[rows])
        found.append(MarkedField(folder / file, source, labels[rows], centres[rows], sizes))
    return found


def _spacing(centres: np.ndarray) -> float:
    """The closest quarter of cells touch, and so lie a little under one diameter apart."""
    distances = np.linalg.norm(centres[:, None] - centres, axis=2)
    np.fill_diagonal(distances, np.inf)
    return 1.1 * float(np.percentile(distances.min(axis=1), 25)) if len(centres) > 1 else np.nan


def single_cells(folder: Path, split: str) -> pd.DataFrame:
    """Columns `path`, `parasitized`, `disputed` and `patient`."""
    table = folder / "cells.csv"
    cells = pd.read_csv(table) if table.is_file() else publishers.nih_table(folder)
    cells = cells.query("split == @split")
    return pd.DataFrame(
        {
            "path": [folder / file for file in cells["file"]],
            "parasitized": (cells["label"] == "parasitized").to_numpy(),
            "disputed": cells["disputed"].to_numpy(bool),
            "patient": cells.get("patient", cells["file"]).to_numpy(str),
        }
    )


def require_cells_and_fields(folder: Path, split: str) -> None:
    """Raise DataError unless the split has both."""
    if not marked_fields(folder, split) or single_cells(folder, split).empty:
        raise DataError(
            f"This needs both single cells and fields in {split}. Run: malaria data fetch"
        )


def undisputed_cells(folder: Path, split: str) -> pd.DataFrame:
    """As `single_cells`, without those whose label was judged wrong."""
    cells = single_cells(folder, split)
    return cells[~cells["disputed"]]
