"""The one protocol under which every model is measured, within hours on 2 cores."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from malaria_core.learning.datasets.labelled import marked_fields, undisputed_cells
from malaria_core.learning.evaluation.figures import INFECTED_SOURCES
from malaria_core.papers.cells import Splits
from malaria_core.papers.registry import REGISTRY, SHIPPED, Precision, Settings, Task
from malaria_core.papers.sources import cut_fields, cut_out, nih_cells
from malaria_core.records import Prediction

OWN, SMALL, DEEP, FROZEN, VOTES = (
    "Shipped",
    "Small, from scratch",
    "Deep, from scratch",
    "ImageNet, frozen",
    "Votes",
)


@dataclass(frozen=True)
class Protocol:
    size: int = 64
    train_cells: int = 3000
    val_cells: int = 400
    test_cells: int = 4000
    small_epochs: int = 15
    deep_epochs: int = 3
    head_epochs: int = 20
    field_cells_in_every: int = 5
    """Of a field's cells without a parasite, one in this many is classified."""
    review_from: float = 0.1
    """The probability from which a paper's model sends a cell to a person."""
    repeats: int = 5
    ablation_repeats: int = 2
    precision: Precision = "float32"
    """For the deep and the frozen networks."""

    def settings(self, name: str, task: Task = "detection", seed: int = 0) -> Settings:
        common = Settings(
            size=self.size,
            patience=None,
            schedule="cosine",
            preprocess=task == "stages",
            seed=seed,
        )
        if group(name) == FROZEN:
            return replace(
                common,
                epochs=self.head_epochs,
                pretrained=True,
                frozen=True,
                augment=False,
                precision=self.precision,
            )
        if group(name) == DEEP:
            # Without batch normalisation, a higher rate kills a deep network's units.
            rate = 1e-4 if name.startswith(("vgg", "alexnet")) else 5e-4
            return replace(common, epochs=self.deep_epochs, rate=rate, precision=self.precision)
        return replace(common, epochs=self.small_epochs, rate=1e-3)

    def nih_table(self, folder: Path, split: str) -> pd.DataFrame:
        most = {"train": self.train_cells, "val": self.val_cells, "test": self.test_cells}[split]
        cells = undisputed_cells(folder, split)
        return cells.sample(min(most, len(cells)), random_state=0)

    def nih_splits(self, folder: Path) -> Splits:
        tables = (self.nih_table(folder, split) for split in ("train", "val", "test"))
        return Splits(*map(nih_cells, tables))


def group(name: str) -> str:
    """Models are ranked only against others of their group, which were trained alike."""
    if name == SHIPPED:
        return OWN
    entry = REGISTRY[name]
    if entry.kind == "vote":
        return VOTES
    if entry.hub:
        return FROZEN
    return DEEP if entry.kind == "backbone" or name == "alexnet" else SMALL


@dataclass(frozen=True)
class FieldCells:
    """The `test` fields' parasites and a fixed sample of their other cells, as we separate them."""

    pictures: list[np.ndarray]
    parasite: np.ndarray
    clean_slide: np.ndarray
    """Whether the cell is from a source without malaria."""
    shipped: list[Prediction]
    parasites_marked: int
    """With those whose cell was never found, which every model misses."""


def field_cells(folder: Path, in_every: int) -> FieldCells:
    fields = [field for field in marked_fields(folder, "test") if len(field.labels)]
    rng, rows, marked = np.random.default_rng(0), [], 0
    for scored, photo in cut_fields(fields):
        marked += scored.counts().parasites
        clean = scored.marked.source not in INFECTED_SOURCES
        rows += [
            (cut_out(photo, cell), parasite, clean, cell.prediction)
            for cell, parasite in zip(scored.cells, scored.is_parasite, strict=True)
            if parasite or not rng.integers(in_every)
        ]
    pictures, parasites, cleans, shipped = zip(*rows, strict=True)
    return FieldCells(list(pictures), np.array(parasites), np.array(cleans), list(shipped), marked)
