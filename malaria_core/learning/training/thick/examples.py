"""The spots of marked and simulated thick films, each with the labels that it may have."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from scipy.ndimage import find_objects

from malaria_core.errors import PictureError
from malaria_core.films.thick import scale
from malaria_core.films.thick.spots import STAIN, find_spots, flattened
from malaria_core.imaging.decode import decode
from malaria_core.imaging.density import OPTICAL_DENSITY, encode
from malaria_core.imaging.picture import Picture
from malaria_core.imaging.resample import rescale
from malaria_core.learning.datasets.thick import UNMARKED_SOURCE, ThickField, claim, within
from malaria_core.learning.simulation.canvas import Canvas
from malaria_core.learning.simulation.staining import random_palette
from malaria_core.learning.simulation.thick_film import random_thick_film
from malaria_core.learning.simulation.thick_objects import DRAW

NUCLEUS_PX = 44
STORED_SIZE = 96
UNLABELLED = "unlabelled"
"""The group of a source's spots that the model labels as training goes."""
KNOWN = {
    "other": (1, 0, 0),
    "parasite": (0, 1, 0),
    "leukocyte": (0, 0, 1),
    "part of a parasite": (1, 1, 0),
    "no parasite": (1, 0, 1),
}
"""Which of LABELS each kind of example may have."""
_BOX_TIGHTNESS = {"lacuna": 0.45}
"""The share of its box that a parasite spans, where the boxes are loose."""
_NUCLEUS_BOXES = (0.62, 2.6)
"""In nuclei. A smaller or larger mark of a white cell is often something else."""
_DRAWN = ("ring",) * 6 + ("trophozoite", "trophozoite", "schizont", "gametocyte")
_DARK_AS_A_NUCLEUS = 0.13
_PATCH_NUCLEUS_PX = 66
"""Judged from the nuclei that some background patches show."""


class Example(NamedTuple):
    """A place in a picture of encoded density, at NUCLEUS_PX."""

    density: np.ndarray
    x: float
    y: float
    kind: str
    """A key of KNOWN."""
    radius: float = np.nan
    """Of the parasite, in pixels."""


Groups = dict[str, list[Example]]
"""By "source/kind"."""


@dataclass(frozen=True)
class Scaled:
    """A marked picture, and the width of its nuclei in pixels."""

    field: ThickField
    picture: Picture
    nucleus: float


def with_scales(fields: Sequence[ThickField]) -> list[Scaled]:
    """Each field's nuclei are pooled with those of its source's pictures of that size.

    Where none of those pictures has a mark on a white cell, the darkest bodies stand in.
    """
    measured = []
    marked: dict[tuple[str, int], list[float]] = defaultdict(list)
    darkest: dict[tuple[str, int], list[float]] = defaultdict(list)
    for field in fields:
        picture = Picture.read(field.path.read_bytes())
        bodies = scale.dark_bodies(picture.film)
        nuclei = bodies.diameters[claim(bodies.centres, field.boxes_of("leukocyte")) >= 0]
        key = field.source, picture.photo.width
        measured.append((key, field, picture, nuclei))
        marked[key].extend(nuclei)
        likely = (bodies.strengths > _DARK_AS_A_NUCLEUS) & (bodies.diameters > key[1] / 60)
        darkest[key].extend(bodies.diameters[likely])
    scaled = []
    for key, field, picture, nuclei in measured:
        if usual := marked[key] or darkest[key]:
            guess = float(np.median(usual))
            scaled.append(Scaled(field, picture, guess**0.4 * scale.pooled(guess, nuclei) ** 0.6))
    return scaled


def simulated_fields(count: int, seed: int) -> Iterator[Scaled]:
    """With a tight box round each parasite and white cell."""
    for index in range(count):
        nucleus = 28 + 7 * index % 30
        film = random_thick_film(seed * 100_000 + 20_000 + index, nucleus)
        marks = [
            ("parasite" if truth.parasites else truth.label, (x.start, y.start, x.stop, y.stop))
            for truth, window in zip(film.objects, find_objects(film.instances), strict=False)
            if window
            for y, x in [window]
        ]
        labels = np.array([label for label, _ in marks], str)
        boxes = np.array([box for _, box in marks], float).reshape(-1, 4) + np.array([-2, -2, 1, 1])
        try:
            picture = Picture.checked(film.jpeg(70 + index % 25))
        except PictureError:
            continue
        yield Scaled(ThickField(Path(), "simulated", labels, boxes), picture, nucleus)


def field_examples(fields: Iterable[Scaled]) -> Groups:
    """Every spot of each field, and each of its dark bodies at the scale of a nucleus."""
    groups: Groups = defaultdict(list)
    for scaled in fields:
        for group, example in _examples_of(scaled):
            groups[f"{scaled.field.source}/{group}"].append(example)
    return groups


def _examples_of(scaled: Scaled) -> Iterator[tuple[str, Example]]:
    film = scaled.picture.fine_enough(scaled.nucleus, NUCLEUS_PX).film
    density = flattened(film, scaled.nucleus, NUCLEUS_PX)
    centres = find_spots(density.pixels, film.lit, NUCLEUS_PX)
    if scaled.field.source == UNMARKED_SOURCE:
        yield from ((UNLABELLED, Example(density.pixels, x, y, "")) for x, y in centres.tolist())
        return
    places = density.to_photo(centres)
    bodies = scale.dark_bodies(film)
    kinds, radii = _kinds(scaled, places, bodies)
    for (x, y), kind, radius in zip(centres.tolist(), kinds, radii, strict=True):
        if kind:
            yield kind, Example(density.pixels, x, y, kind, radius * NUCLEUS_PX / scaled.nucleus)
    marked = claim(bodies.centres, scaled.field.boxes_of("leukocyte")) >= 0
    mismatch = abs(np.log(bodies.diameters / scaled.nucleus))
    crops = scale.as_if_nuclei(film, bodies, STORED_SIZE, NUCLEUS_PX)[..., :3].copy()
    middle = STORED_SIZE // 2
    for crop, is_marked, off in zip(crops, marked, mismatch, strict=True):
        if is_marked and off < 0.35:
            yield "leukocyte", Example(crop, middle, middle, "leukocyte")
        elif not is_marked and off > 0.55:
            yield "impostor", Example(crop, middle, middle, "other")


def _kinds(scaled: Scaled, places: np.ndarray, bodies: scale.Bodies) -> tuple[np.ndarray, ...]:
    """Each spot's kind, or "" where nothing can be said; and its parasite's radius."""
    field = scaled.field
    kinds = np.full(len(places), "other", object)
    radii = np.full(len(places), np.nan)
    # White cells go unmarked at the edge, and in some whole pictures.
    doubtful = abs(np.log(bodies.diameters / scaled.nucleus)) < 0.5
    if len(field.boxes_of("leukocyte")):
        doubtful &= scaled.picture.film.distance_inside(bodies.centres) < 0.6 * scaled.nucleus
    for centre in bodies.centres[doubtful]:
        kinds[np.linalg.norm(places - centre, axis=1) < 0.6 * scaled.nucleus] = "no parasite"
    for label in ("leukocyte", "parasite"):
        for box in field.boxes_of(label):
            inside = np.flatnonzero(within(places, box[None])[:, 0])
            width = np.mean(box[2:] - box[:2])
            off_centre = np.linalg.norm(places[inside] - (box[:2] + box[2:]) / 2, axis=1)
            if label == "leukocyte":
                likely = _NUCLEUS_BOXES[0] < width / scaled.nucleus < _NUCLEUS_BOXES[1]
                kinds[inside] = "no parasite" if likely else ""
                if likely and inside.size:
                    kinds[inside[off_centre <= max(off_centre.min(), 0.2 * scaled.nucleus)]] = label
            elif inside.size:
                kinds[inside] = "part of a parasite"
                kinds[inside[(off_centre < 0.4 * width).argmax()]] = label  # the strongest
                radii[inside] = width / 2 * _BOX_TIGHTNESS.get(field.source, 1)
    return kinds, radii


def lifted(path: Path, kind: str) -> Example:
    """A patch's density above its own border, which can be laid on any background."""
    pixels = rescale(decode(path.read_bytes()).pixels, NUCLEUS_PX / _PATCH_NUCLEUS_PX)
    density = OPTICAL_DENSITY[pixels] / np.array(STAIN, np.float32)
    density -= np.median(
        np.concatenate([density[0], density[-1], density[:, 0], density[:, -1]]), 0
    )
    ramp = np.minimum(np.arange(len(density)), np.arange(len(density))[::-1]) / 4
    density *= np.outer(*(np.minimum(ramp, 1),) * 2)[..., None].astype(np.float32)
    return _at_its_darkest(density, kind, 6.5 if kind == "parasite" else np.nan)


def drawn_examples(count: int, seed: int) -> Groups:
    """So many simulated parasites, and as many look-alikes, to be laid on any background."""
    rng = np.random.default_rng(seed)
    return {
        "drawn/parasite": [_drawn(rng, label) for label in rng.choice(_DRAWN, count)],
        "drawn/other": [_drawn(rng, "other") for _ in range(count)],
    }


def _drawn(rng: np.random.Generator, label: str) -> Example:
    canvas = Canvas(rng, NUCLEUS_PX)
    DRAW[label](canvas)
    palette = random_palette(rng) * np.float32(rng.uniform(0.4, 1))
    sharp = np.tensordot(canvas.dyes, palette, (0, 0)) / np.array(STAIN, np.float32)
    density = cv2.GaussianBlur(sharp, (0, 0), rng.uniform(0.5, 1.2))
    if label == "other":
        return _at_its_darkest(density, label)
    radius = 2 + float(np.sqrt(canvas.body.sum() / np.pi))
    return _at_its_darkest(density, "parasite", radius)


def _at_its_darkest(density: np.ndarray, kind: str, radius: float = np.nan) -> Example:
    darkness = cv2.GaussianBlur(density[..., 1], (0, 0), 1.5)
    y, x = np.unravel_index(darkness.argmax(), darkness.shape)
    return Example(encode(density), int(x), int(y), kind, radius)
