"""A whole simulated field of a thick film."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import cv2
import numpy as np

from malaria_core.learning.simulation.camera import lit_depth, lit_mask, photograph
from malaria_core.learning.simulation.canvas import Canvas, Dye
from malaria_core.learning.simulation.film import SimulatedFilm, Truth
from malaria_core.learning.simulation.staining import random_palette
from malaria_core.learning.simulation.thick_objects import DRAW

_ROOM = {"leukocyte": 0.6, "ring": 0.22, "other": 0.15}
_USUAL_ROOM = 0.5
"""In nuclei."""


@dataclass(frozen=True)
class ThickScene:
    """What a thick film should show. Sizes are in pixels."""

    width: int = 960
    height: int = 720
    nucleus: float = 40
    objects: Mapping[str, int] = field(
        default_factory=lambda: {"leukocyte": 12, "ring": 6, "other": 50}
    )
    """How many there are of each stage, of "leukocyte", and of the look-alikes, "other"."""
    eyepiece: bool = False
    stain: int | None = None
    """The fields that share this seed share their stain, lamp and camera."""
    dust: int = 0
    """Specks on the lens that look like rings. They lie in one place for one `stain`."""


def simulate_thick(scene: ThickScene, seed: int) -> SimulatedFilm:
    """Draw a Giemsa-stained thick film. The same scene and seed always give the same film.

    Examples
    --------
    >>> film = simulate_thick(ThickScene(objects={"leukocyte": 3, "ring": 2}), seed=0)
    >>> [truth.label for truth in film.objects]
    ['leukocyte', 'leukocyte', 'leukocyte', 'ring', 'ring']
    """
    rng = np.random.default_rng(seed)
    slide = np.random.default_rng([seed if scene.stain is None else scene.stain, 1])
    palette = random_palette(slide) * np.float32(slide.uniform(0.6, 1.15))
    margin = Canvas(rng, scene.nucleus).size
    shape = (scene.height + 2 * margin, scene.width + 2 * margin)
    density = _haze(shape, scene.nucleus, palette, slide, rng)
    instances = np.zeros(shape, np.int32)
    objects = []

    def draw(label: str, x: int, y: int, hand: np.random.Generator) -> Canvas:
        canvas = Canvas(hand, scene.nucleus)
        DRAW[label](canvas)
        _window(density, x, y, margin)[:] += np.tensordot(canvas.dyes, palette, (0, 0))
        return canvas

    for label, x, y in _lay_out(scene, scene.objects, rng):
        body = draw(label, x, y, rng).body > 0.5
        objects.append(Truth(label, x, y, () if label in ("leukocyte", "other") else ((x, y),)))
        _window(instances, x, y, margin)[body] = len(objects)
    for label, x, y in _lay_out(scene, {"ring": scene.dust}, slide):
        draw(label, x, y, slide)
    inside = np.s_[margin:-margin, margin:-margin]
    lit = lit_mask(scene.width, scene.height, eyepiece=scene.eyepiece)
    pixels = photograph(density[inside], lit, 1.3 * scene.nucleus, slide, rng)
    return SimulatedFilm(pixels, instances[inside] * lit, objects)


def random_thick_film(
    seed: int, nucleus: float, across: tuple[float, float] = (12, 26)
) -> SimulatedFilm:
    """A field of so many nuclei `across`, with more kinds of parasite than a real one."""
    rng = np.random.default_rng(seed)
    width = rng.uniform(*across)
    per_hundred = {
        "leukocyte": rng.uniform(0.5, 5),
        "ring": rng.uniform(0, 7),
        "trophozoite": rng.uniform(0, 1),
        "schizont": rng.uniform(0, 0.4),
        "gametocyte": rng.uniform(0, 0.5),
        "other": rng.uniform(4, 25),
    }
    scene = ThickScene(
        width=round(width * nucleus),
        height=round(0.8 * width * nucleus),
        nucleus=nucleus,
        objects={name: rng.poisson(rate * width**2 / 125) for name, rate in per_hundred.items()},
        eyepiece=bool(rng.random() < 0.25),
    )
    return simulate_thick(scene, seed)


def _window(layer: np.ndarray, x: int, y: int, size: int) -> np.ndarray:
    return layer[y + size // 2 :, x + size // 2 :][:size, :size]


def _lay_out(
    scene: ThickScene, counts: Mapping[str, int], rng: np.random.Generator
) -> list[tuple[str, int, int]]:
    """Throw darts. All kinds keep the same distance from the edge, so their ratio holds."""
    taken = np.empty((0, 3))
    placed = []
    for label in (label for label, count in counts.items() for _ in range(count)):
        darts = rng.integers(0, (scene.width, scene.height), (20, 2))
        room = _ROOM.get(label, _USUAL_ROOM) * scene.nucleus
        fits = (np.linalg.norm(darts[:, None] - taken[:, :2], axis=2) >= room + taken[:, 2]).all(1)
        depth = lit_depth(scene.width, scene.height, *darts.T, eyepiece=scene.eyepiece)
        fits &= depth > 0.4 * scene.nucleus
        if fits.any():
            x, y = darts[fits.argmax()].tolist()
            taken = np.vstack([taken, [x, y, room]])
            placed.append((label, x, y))
    return placed


def _haze(
    shape: tuple[int, int],
    nucleus: float,
    palette: np.ndarray,
    slide: np.random.Generator,
    rng: np.random.Generator,
) -> np.ndarray:
    """What the dissolved red cells leave: clouds, grain and threads of fibrin."""
    height, width = shape

    def noise(grain: float) -> np.ndarray:
        cells = np.maximum(np.divide(shape, grain * nucleus), 3).astype(int)
        coarse = rng.standard_normal(cells, np.float32)
        return cv2.resize(coarse, (width, height), interpolation=cv2.INTER_CUBIC)

    depths = slide.uniform(0.1, 1, 3) * (0.3, 0.2, 0.1)
    clouds = 1 + sum(
        float(depth) * noise(grain) for depth, grain in zip(depths, (4, 0.9, 0.25), strict=True)
    )
    threads = np.zeros(shape, np.uint8)
    for _ in range(round(slide.uniform(0, 1) ** 3 * height * width / nucleus**2)):
        bearings = rng.uniform(0, 7) + rng.normal(0, 0.3, 7).cumsum()
        steps = 0.3 * nucleus * np.column_stack([np.cos(bearings), np.sin(bearings)])
        corners = (rng.uniform(0, (width, height)) + steps.cumsum(axis=0)).astype(np.int32)
        cv2.polylines(threads, [corners], False, (int(rng.integers(30, 110)),), 1, cv2.LINE_AA)
    amount = np.maximum(clouds + threads.astype(np.float32) * (nucleus / 5000), 0)
    mixture = slide.dirichlet([1, 1, 1]) @ palette[[Dye.HAEMOGLOBIN, Dye.CYTOPLASM, Dye.CHROMATIN]]
    return amount[..., None] * (mixture * slide.uniform(0.1, 0.45)).astype(np.float32)
