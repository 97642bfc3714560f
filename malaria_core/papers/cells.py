"""Labelled pictures of single cells, and splitting them so that no patient is on two sides."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np

from malaria_core.errors import DataError
from malaria_core.imaging.decode import Photo
from malaria_core.imaging.resample import resize
from malaria_core.papers.registry import Settings

CELL_PIXELS = 250_000
"""More than any network needs of one cell, so a large JPEG is decoded smaller."""
DETECTION_CLASSES = ("uninfected", "parasitized")
HELD_OUT_SHARE = 0.15
"""For validation, and as much again for the test."""
_SPLIT_ATTEMPTS = 100


@dataclass(frozen=True)
class CellSet:
    """Pictures of single cells, each with its class and its group."""

    pictures: list[np.ndarray]
    """RGB, uint8, each of its own size."""
    labels: np.ndarray
    """Indices into `classes`."""
    groups: np.ndarray
    """Each cell's patient, or its run of fields."""
    classes: tuple[str, ...]

    def __len__(self) -> int:
        return len(self.labels)

    def take(self, indices: np.ndarray) -> "CellSet":
        """The cells at these places."""
        pictures = [self.pictures[at] for at in indices]
        return replace(
            self, pictures=pictures, labels=self.labels[indices], groups=self.groups[indices]
        )

    def counts(self) -> dict[str, int]:
        """How many cells each class has."""
        counted = np.bincount(self.labels, minlength=len(self.classes)).tolist()
        return dict(zip(self.classes, counted, strict=True))

    def digest(self) -> str:
        """A SHA-256 of the pictures and their labels."""
        summed = hashlib.sha256(self.labels.tobytes())
        for picture in self.pictures:
            summed.update(picture.tobytes())
        return summed.hexdigest()


@dataclass(frozen=True)
class Splits:
    """The cells to fit on, to choose the best epoch on, and to report."""

    train: CellSet
    val: CellSet
    test: CellSet


def split(cells: CellSet, seed: int, *, by_group: bool = True) -> Splits:
    """70, 15 and 15%: of the groups, or else of the cells."""
    names, groups = np.unique(cells.groups if by_group else range(len(cells)), return_inverse=True)
    rng = np.random.default_rng(seed)
    held = max(1, round(HELD_OUT_SHARE * len(names)))
    for _ in range(_SPLIT_ATTEMPTS):
        place = rng.permutation(len(names))[groups]
        sides = (place >= 2 * held, place < held, (place >= held) & (place < 2 * held))
        parts = [cells.take(np.flatnonzero(side)) for side in sides]
        if all(min(part.counts().values()) for part in parts):
            return Splits(*parts)
    raise DataError("Each class needs pictures from at least three patients, to be split by them.")


def cut_out(photo: Photo, outline: np.ndarray, *, masked: bool = True) -> np.ndarray:
    """A cell's box, and black outside its outline, as the NIH cells are."""
    corners = np.rint(outline / photo.reduction).clip(min=0).astype(np.int32)
    left, top, width, height = cv2.boundingRect(corners)
    box = photo.pixels[top : top + height, left : left + width]
    if not masked:
        return box.copy()
    return box * cv2.fillPoly(np.zeros_like(box), [corners - (left, top)], (1, 1, 1))


def prepared(pictures: Sequence[np.ndarray], settings: Settings) -> np.ndarray:
    """A network's input: shape (cells, size, size, 3), uint8."""
    return np.array(
        [
            resize(_enhanced(picture) if settings.preprocess else picture, *(settings.size,) * 2)
            for picture in pictures
        ]
    )


def _enhanced(picture: np.ndarray) -> np.ndarray:
    """Paper D's blur and CLAHE. What the watershed masked stays black."""
    lab = cv2.cvtColor(cv2.GaussianBlur(picture, (5, 5), 0), cv2.COLOR_RGB2LAB)
    lab[..., 0] = cv2.createCLAHE(clipLimit=2.0, tileGridSize=(8, 8)).apply(lab[..., 0].copy())
    return cv2.cvtColor(lab, cv2.COLOR_LAB2RGB) * picture.any(axis=2, keepdims=True)


def augmented(picture: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The papers' augmentation: rotation, flip, shift and zoom."""
    size = len(picture)
    turn = cv2.getRotationMatrix2D(
        ((size - 1) / 2,) * 2, rng.uniform(0, 360), rng.uniform(0.9, 1.1)
    )
    turn[:, 2] = turn[:, 2] + rng.uniform(-0.05, 0.05, 2) * size
    return cv2.warpAffine(picture[:: rng.choice([-1, 1])], turn, (size, size))
