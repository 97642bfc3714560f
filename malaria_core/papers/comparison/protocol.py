"""The protocol: how each group of models is fitted, and on which cells it is measured."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from malaria_core.films.thin.model import shipped_model
from malaria_core.imaging.decode import decode
from malaria_core.language import phrase
from malaria_core.learning.datasets.labelled import (
    CLEAN_SOURCES,
    INFECTED_SOURCES,
    PARASITE_MARKS,
    MarkedField,
    marked_fields,
)
from malaria_core.learning.evaluation.figures import score_fields
from malaria_core.papers.cells import cut_out
from malaria_core.papers.comparison.schema import Protocol
from malaria_core.papers.registry import HUB_WEIGHTS, REGISTRY, Settings

SHIPPED_GROUP = phrase("Shipped")
FULL_GROUP = phrase("Trained in full")
FROZEN_GROUP = phrase("ImageNet, frozen")

IN_FULL = tuple(
    name for name, entry in REGISTRY.items() if entry.kind != "vote" and name != "vitb16"
)
"""A transformer needs far more than these cells to learn from scratch, so it is only frozen."""


def full_settings(protocol: Protocol, name: str) -> Settings:
    """For the main group: from scratch, with augmentation."""
    if name.startswith(("vgg", "alexnet")):
        rate = 1e-4  # without batch normalisation, a higher rate kills a deep network's units
    elif REGISTRY[name].kind == "backbone":
        rate = 5e-4
    else:
        rate = 1e-3
    return Settings(
        protocol.size, protocol.epochs, rate, protocol.batch, patience=None, schedule="cosine"
    )


def frozen_settings(protocol: Protocol) -> Settings:
    """For the second group: a last layer on a backbone's ImageNet features."""
    return Settings(
        protocol.size,
        protocol.head_epochs,
        patience=None,
        schedule="cosine",
        augment=False,
        pretrained=True,
        frozen=True,
        precision=protocol.precision,
    )


def subset_settings(protocol: Protocol, name: str, seed: int = 0) -> Settings:
    """For the ablations and the stages, whose few cells need the usual, smaller batches."""
    return replace(full_settings(protocol, name), batch=Settings.batch, seed=seed)


def stage_settings(protocol: Protocol, name: str, seed: int = 0) -> Settings:
    """With paper D's preprocessing. A backbone is frozen where the second group has it."""
    settings = frozen_settings(protocol) if name in HUB_WEIGHTS else subset_settings(protocol, name)
    return replace(settings, preprocess=True, seed=seed)


def compared_fields(data: Path) -> list[MarkedField]:
    """The `test` fields that every model is measured on."""
    sources = (*INFECTED_SOURCES, *CLEAN_SOURCES)
    return [f for f in marked_fields(data, "test") if f.source in sources and len(f.labels)]


def parasites_marked(fields: list[MarkedField]) -> int:
    """With those whose cell was never found, which every model misses."""
    return sum(int(np.isin(field.labels, PARASITE_MARKS).sum()) for field in fields)


def listed_name(path: Path, data: Path) -> str:
    """A picture's name in the lists of the labelled data."""
    return path.relative_to(data).as_posix()


@dataclass(frozen=True)
class FieldCells:
    """The compared fields' parasites and a fixed sample of their other cells, masked on black."""

    table: pd.DataFrame
    """Columns `file`, `x`, `y` and `parasitized`."""
    pictures: list[np.ndarray]


def field_cells(data: Path, in_every: int) -> FieldCells:
    """As our watershed separates them."""
    rng = np.random.default_rng(0)
    rows = []
    pictures = []
    for scored in score_fields(compared_fields(data), shipped_model()):
        photo = decode(scored.marked.path.read_bytes())
        for cell, parasite in zip(scored.cells, scored.is_parasite, strict=True):
            if parasite or not rng.integers(in_every):
                rows.append((listed_name(scored.marked.path, data), cell.x, cell.y, int(parasite)))
                pictures.append(cut_out(photo, cell.outline))
    return FieldCells(pd.DataFrame(rows, columns=["file", "x", "y", "parasitized"]), pictures)
