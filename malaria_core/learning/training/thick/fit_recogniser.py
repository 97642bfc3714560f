"""Fitting the network that tells a thick film from a thin one, and guesses its scale."""

from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import cv2
import keras
import numpy as np
from keras import ops

from malaria_core.errors import PictureError
from malaria_core.films.thick.recognition import GLANCE_PX, USUAL_NUCLEI_ACROSS, thumbnail
from malaria_core.imaging.density import encode, expand
from malaria_core.imaging.lighting import GLASS_LEVEL
from malaria_core.imaging.picture import Picture
from malaria_core.imaging.resample import rescale
from malaria_core.learning.training import architectures
from malaria_core.learning.training.fitting import fit, optimiser
from malaria_core.learning.training.thick.sampler import restained

BATCH = 32
_STORED_PX = 700
_NARROWEST_PX = 150
_SHARES = {"rwanda": 2.5, "lacuna": 1.5, "uganda": 1.5, "nlm": 0.3, "txl": 1.2}
"""Among the sources of one kind of film. Any other has 1."""


class Overview(NamedTuple):
    """A whole picture, small and in even light."""

    evened: np.ndarray
    source: str
    thick: bool
    nucleus: float = np.nan
    """In its own pixels, where that is known."""


def overview(data: bytes, source: str, *, thick: bool, nucleus: float = np.nan) -> list[Overview]:
    """None for a picture that is refused before its film is asked for."""
    try:
        film = Picture.checked(data).film
    except PictureError:
        return []
    factor = min(1, _STORED_PX / film.extent.max())
    return [Overview(film.evened(factor).pixels, source, thick, nucleus * factor)]


def fit_recogniser(
    overviews: Iterable[Overview], *, steps: int, seed: int, checkpoints: Path
) -> tuple[keras.Model, list[float]]:
    """Fit a new recogniser, on as many thick films as thin ones. Returns each round's loss too."""
    by_source = defaultdict(list)
    for one in overviews:
        by_source[one.thick, one.source].append(one)
    groups = list(by_source.values())
    thick = np.array([is_thick for is_thick, _ in by_source])
    shares = np.array([_SHARES.get(source, 1) for _, source in by_source], float)
    shares /= 2 * np.where(thick, shares[thick].sum(), shares[~thick].sum())

    def batch(rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        chosen = [groups[index] for index in rng.choice(len(groups), BATCH, p=shares)]
        inputs, targets = zip(
            *(_example(group[rng.integers(len(group))], rng) for group in chosen), strict=True
        )
        return np.array(inputs, np.float32), np.array(targets, np.float32)

    model = architectures.recogniser(GLANCE_PX)
    model.compile(optimiser(steps, 4e-3), _loss, jit_compile=False)
    return model, fit(model, batch, steps=steps, seed=seed, checkpoints=checkpoints)


def _example(one: Overview, rng: np.random.Generator) -> tuple[np.ndarray, list[float]]:
    pixels = _part(one.evened, rng)
    longest = max(pixels.shape[:2])
    pixels = np.rot90(rescale(pixels, GLANCE_PX / longest), int(rng.integers(4))).copy()
    if rng.random() < 0.25:  # a film that is out of focus is still of its kind
        pixels = cv2.GaussianBlur(pixels, (0, 0), rng.uniform(0.4, 1.2 if one.thick else 2.5))
    if rng.random() < 0.2:
        height, width = pixels.shape[:2]
        circle = np.zeros((height, width), np.uint8)
        radius = round(GLANCE_PX * rng.uniform(0.5, 0.58))
        cv2.circle(circle, (width // 2, height // 2), radius, (1,), -1)
        pixels = cv2.copyTo(pixels, circle, np.full_like(pixels, GLASS_LEVEL))
    codes = encode(restained(expand(thumbnail(pixels)), rng, 0.4))
    log_across = np.log(longest / one.nucleus / USUAL_NUCLEI_ACROSS)
    return codes, [one.thick, np.nan_to_num(log_across), np.isfinite(log_across)]


def _part(pixels: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Often nearly all of it, and otherwise as a camera would see it from nearer."""
    shape = np.array(pixels.shape[:2])
    share = rng.uniform(0.85, 1) if rng.random() < 0.5 else 0.25 ** rng.random()
    sides = np.maximum(shape * share * rng.uniform(0.75, 1, 2) ** 0.7, _NARROWEST_PX)
    height, width = np.minimum(sides, shape).astype(int)
    top, left = rng.integers(0, shape - (height, width) + 1)
    return pixels[top : top + height, left : left + width]


def _loss(targets: keras.KerasTensor, outputs: keras.KerasTensor) -> keras.KerasTensor:
    # A few marked "thick" pictures show the film's thin edge, so no label is taken as certain.
    film = ops.binary_crossentropy(0.005 + 0.99 * targets[:, 0], outputs[:, 0], from_logits=True)
    return film + targets[:, 2] * ops.abs(outputs[:, 1] - targets[:, 1])
