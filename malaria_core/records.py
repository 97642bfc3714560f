"""What an analysis says. Coordinates are pixels of the upright picture at its original size."""

from dataclasses import dataclass
from enum import StrEnum

import numpy as np


class Flag(StrEnum):
    """Why a cell goes to a person."""

    PARASITE = "parasite"
    UNSURE = "unsure"
    UNFAMILIAR = "unfamiliar"


@dataclass(frozen=True, slots=True)
class Prediction:
    """What the model says of one cell."""

    label: str
    probabilities: dict[str, float]
    flag: Flag | None
    parasite_labels: tuple[str, ...]
    """Those of the labels that mean a parasite, on this kind of film."""

    @property
    def p_parasitized(self) -> float:
        return min(1.0, sum(self.probabilities[label] for label in self.parasite_labels))

    @property
    def review(self) -> bool:
        return self.flag is not None


@dataclass(frozen=True, slots=True, eq=False)
class Cell:
    x: int
    y: int
    outline: np.ndarray
    """The corners of a closed polygon, shape (corners, 2), as x and y."""
    prediction: Prediction
    edge: bool = False
    duplicate: bool = False
    portrait: bytes | None = None
    """For a flagged cell, a JPEG of it in its surroundings."""

    @property
    def box(self) -> list[int]:
        return [*self.outline.min(axis=0).tolist(), *self.outline.max(axis=0).tolist()]

    @property
    def counted(self) -> bool:
        return not (self.edge or self.duplicate)


@dataclass(frozen=True, slots=True)
class Appearance:
    """A field's typical red cell, against which its other cells are measured."""

    diameter: float
    stain: tuple[float, ...]
    """Optical density in red, green and blue."""


@dataclass(frozen=True, slots=True)
class Field:
    """One analysed photograph."""

    file: str
    digest: str
    """SHA-256 of the file's bytes."""
    width: int
    height: int
    appearance: Appearance
    cells: tuple[Cell, ...]
    sharpness: float
    warnings: tuple[str, ...] = ()
    simulated: bool = False


@dataclass(frozen=True, slots=True)
class Rejection:
    """A file that could not be analysed."""

    file: str
    reason: str
