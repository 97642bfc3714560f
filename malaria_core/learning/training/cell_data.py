"""The classifier's examples, cut exactly as in use but with room to turn them."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.spatial.distance import cdist

from malaria_core.errors import PictureError
from malaria_core.films.thin.cutting import CutField, cut_field, cut_single
from malaria_core.films.thin.finder import Finder
from malaria_core.films.thin.labels import LABELS, STAGES
from malaria_core.imaging.picture import Picture
from malaria_core.learning.datasets.labelled import (
    HEALTHY_UNMARKED,
    MARKS_ON_PARASITES,
    PARASITE_MARKS,
    TEACHING_SOURCE,
    MarkedField,
)
from malaria_core.learning.datasets.matching import pair
from malaria_core.learning.simulation.film import random_film
from malaria_core.system.parallel import in_parallel
from malaria_core.system.progress import track

STORED_SIZE = 80
TEACHING = "teaching/"
"""Opens the group name of each picture that has a parasite somewhere, but no marks."""
_NEAR_SUSPECT = 0.9
"""In cell diameters. An unmarked cell this near a parasite's mark may be the one that was meant."""
_FRAGMENT_AREA = 0.25
"""An unmarked object below this share of the usual cell's area is no red cell."""
_USUAL_AREA = 0.4
"""How far a whole red cell's area is from the usual one, at most, as a share of it."""
# What is known of an example is the set of labels that it may have.
KNOWN = {label: np.isin(LABELS, label) for label in LABELS} | {
    "parasitized": np.isin(LABELS, STAGES),
    "mature": np.isin(LABELS, ("trophozoite", "schizont")),
    "no parasite": ~np.isin(LABELS, STAGES),
    "platelet": np.isin(LABELS, "other"),
}


@dataclass
class Examples:
    """One group's crops, of shape (examples, STORED_SIZE, STORED_SIZE, 4)."""

    crops: np.ndarray
    known: np.ndarray
    """Shape (examples, labels), boolean."""
    stains: np.ndarray
    """For cells of real fields, the optical density of each one's field."""


def centred(crops: np.ndarray, size: int) -> np.ndarray:
    """The middle of stored crops, at the size that a network takes."""
    margin = (STORED_SIZE - size) // 2
    return crops[:, margin : margin + size, margin : margin + size]


class Example(NamedTuple):
    """One cell, and what is known of it."""

    group: str
    """source/kind"""
    crop: np.ndarray
    known: str
    """A key of KNOWN."""
    stain: float = np.nan


def field_examples(field: MarkedField, finder: Finder, cell_px: float) -> list[Example]:
    """A field's cells, labelled by its marks. None if the picture cannot be cut."""
    try:
        cut = cut_field(Picture.checked(field.path.read_bytes()), finder, cell_px, STORED_SIZE)
    except PictureError:
        return []
    stain = max(cut.found.appearance.stain)
    return [example._replace(stain=stain) for example in _label_field(cut, field)]


def simulated_examples(
    finder: Finder, cell_px: float, films: int, seed: int
) -> Iterator[list[Example]]:
    """The cells of each of some simulated films, as the finder separates them."""

    def from_film(index: int) -> list[Example]:
        film = random_film(seed * 100_000 + 50_000 + index, 1.2 * cell_px)
        field = cut_field(Picture.checked(film.jpeg(70 + index % 25)), finder, cell_px, STORED_SIZE)
        places = np.array([(truth.x, truth.y) for truth in film.objects])
        marks = pair(field.found.centres, places, field.found.appearance.diameter * 0.6)
        labels = [film.objects[mark].label for mark in marks[marks >= 0]]
        return [
            Example(f"simulated/{kind_of(name)}", crop, name)
            for crop, name in zip(field.crops[marks >= 0], labels, strict=True)
        ]

    return in_parallel(from_film, range(films))


def gather(
    fields: list[MarkedField],
    singles: pd.DataFrame,
    finder: Finder,
    *,
    cell_px: float,
    films: int,
    seed: int,
) -> dict[str, Examples]:
    """All examples by group: from fields, simulated films and undisputed single cells."""

    def from_single(row: tuple) -> list[Example]:
        label = "parasitized" if row[1] else "uninfected"
        try:
            crop = cut_single(row[0].read_bytes(), finder, cell_px, STORED_SIZE)
        except PictureError:  # it would be refused in use too
            return []
        return [Example(f"cells/{kind_of(label)}", crop, label)]

    from_field = partial(field_examples, finder=finder, cell_px=cell_px)
    undisputed = list(singles[~singles["disputed"]].itertuples(index=False))
    return grouped(
        example
        for results, total, name in (
            (in_parallel(from_field, fields), len(fields), "Cutting fields"),
            (simulated_examples(finder, cell_px, films, seed), films, "Cutting simulated films"),
            (in_parallel(from_single, undisputed), len(undisputed), "Cutting single cells"),
        )
        for examples in track(results, name, total)
        for example in examples
    )


def grouped(examples: Iterable[Example]) -> dict[str, Examples]:
    """Examples as arrays, by the name of their group."""
    groups: dict[str, list[Example]] = defaultdict(list)
    for example in examples:
        groups[example.group].append(example)
    return {
        group: Examples(
            np.array([example.crop for example in rows]),
            np.array([KNOWN[example.known] for example in rows]),
            np.array([example.stain for example in rows]),
        )
        for group, rows in sorted(groups.items())
    }


def kind_of(label: str) -> str:
    """The second part of the name of a label's group."""
    if label in (*PARASITE_MARKS, "parasite"):
        return "parasite"
    return {"uninfected": "healthy", "leukocyte": "leukocyte"}.get(label, "other")


def _label_field(cut: CutField, field: MarkedField) -> Iterator[Example]:
    if field.source == TEACHING_SOURCE:
        yield from (
            Example(f"{TEACHING}{field.path.name}", crop, "parasitized") for crop in cut.crops
        )
        return
    found = cut.found
    diameter = found.appearance.diameter
    truth = field.match(found.centres, list(found.outlines), diameter).truth
    on_parasites = field.source in MARKS_ON_PARASITES
    suspect = field.centres[np.isin(field.labels, (*PARASITE_MARKS, "difficult"))]
    near_suspect = (cdist(found.centres, suspect) < _NEAR_SUSPECT * diameter).any(axis=1)
    at_edge = cut.film.distance_inside(found.centres) < 0.5 * diameter
    areas = found.regions.areas / np.median(found.regions.areas)
    small = areas < _FRAGMENT_AREA
    healthy = (np.abs(areas - 1) < _USUAL_AREA) & (field.source in HEALTHY_UNMARKED)
    for index, (crop, mark) in enumerate(zip(cut.crops, truth.tolist(), strict=True)):
        if mark == "difficult" or (not mark and near_suspect[index]):
            continue
        if mark == "artefact":
            yield Example(f"{field.source}/artefact", crop, "no parasite")
        elif mark:
            known = "mature" if on_parasites and mark == "parasitized" else mark
            yield Example(f"{field.source}/{kind_of(mark)}", crop, known)
        elif healthy[index]:
            yield Example(f"{field.source}/healthy", crop, "uninfected")
        elif small[index] and not at_edge[index]:
            yield Example(f"{field.source}/other", crop, "other")
        else:  # nobody marked it, so it is taken for anything but a parasite
            yield Example(f"{field.source}/unmarked", crop, "no parasite")
