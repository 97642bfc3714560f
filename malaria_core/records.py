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
    def called(self) -> bool:
        """Whether the label is a parasite's."""
        return self.label in self.parasite_labels

    @property
    def p_parasitized(self) -> float:
        """The sum of the probabilities of the parasites' labels."""
        return min(1.0, sum(self.probabilities[label] for label in self.parasite_labels))

    @property
    def review(self) -> bool:
        """Whether a person should see the cell."""
        return self.flag is not None


@dataclass(frozen=True, slots=True, eq=False)
class Cell:
    """An outlined object of a field: a red or white cell, or anything else."""

    x: int
    y: int
    outline: np.ndarray
    """The corners of a closed polygon, shape (corners, 2), as x and y."""
    prediction: Prediction
    edge: bool = False
    """It is cut too much by the picture's edge to be counted, or lies where cells are piled up."""
    duplicate: bool = False
    """Another picture of the specimen counts it."""
    portrait: bytes | None = None
    """For a flagged cell, a JPEG of it in its surroundings, if that was asked for."""
    rank: int | None = None
    """For a flagged cell, its place in the order of review, from 1. `as_one_specimen` sets it."""

    @property
    def box(self) -> list[int]:
        """Left, top, right and bottom."""
        return [*self.outline.min(axis=0).tolist(), *self.outline.max(axis=0).tolist()]

    @property
    def counted(self) -> bool:
        """Whether this sighting of the cell is the one in the count."""
        return not (self.edge or self.duplicate)


@dataclass(frozen=True, slots=True)
class Appearance:
    """A thin field's typical red cell, against which its other cells are measured.

    For a thick field: 0.6 of a white cell's nucleus, and the stain of the background.
    """

    diameter: float
    stain: tuple[float, ...]
    """Optical density in red, green and blue."""


@dataclass(frozen=True, slots=True)
class Tile:
    """Where a picture lies in the scan from which it was cut. Stores hold these names."""

    scan: str
    """The same for all of one scan's tiles."""
    left: int
    top: int
    scan_width: int
    scan_height: int
    overlap: int
    """How many pixels it shares with each neighbour."""


@dataclass(frozen=True, slots=True)
class Field:
    """One analysed photograph.

    Attributes
    ----------
    file : str
        Its path or name, as given or found.
    digest : str
        SHA-256 of the file's bytes.
    width, height : int
        Pixels of the upright picture.
    appearance : Appearance
        Its typical cell: the diameter in pixels, and the stain.
    cells : tuple of Cell
        Everything that was outlined, which may be nothing.
    sharpness : float
        Of the cells' edges, measured at one size of cell. Higher is sharper.
    warnings : tuple of str
        What is poor about the picture, in sentences.
    simulated : bool
        Whether the picture is marked as simulated.
    film : str
        The name of its kind of film.
    tile : Tile or None
        For a part of a scan, its place. `origin` then gives its cells' places in the whole scan.
    """

    file: str
    digest: str
    width: int
    height: int
    appearance: Appearance
    cells: tuple[Cell, ...]
    sharpness: float
    warnings: tuple[str, ...] = ()
    simulated: bool = False
    film: str = "thin"
    tile: Tile | None = None

    @property
    def origin(self) -> tuple[int, int]:
        """The x and y of its top left corner in its file."""
        return (self.tile.left, self.tile.top) if self.tile else (0, 0)


@dataclass(frozen=True, slots=True)
class Rejection:
    """A file that could not be analysed."""

    file: str
    reason: str
    is_part: bool = False
    """It is one frame of a sweep or one tile of a scan, in which some are always of no use."""


def circle(corners: int) -> np.ndarray:
    """An outline of radius 1 about the origin, for an object that has none: shape (corners, 2)."""
    return np.exp(2j * np.pi * np.arange(corners) / corners).view(float).reshape(-1, 2)
