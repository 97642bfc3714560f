"""A whole simulated field: objects laid out, stained, lit and photographed."""

import io
from collections.abc import Mapping
from dataclasses import dataclass, field

import cv2
import numpy as np
from PIL import Image

from malaria_core.films.thin.labels import STAGES
from malaria_core.imaging.parts import SIMULATED_MARK
from malaria_core.learning.simulation.camera import lit_depth, lit_mask, photograph
from malaria_core.learning.simulation.canvas import Canvas, Dye, Point
from malaria_core.learning.simulation.cells import draw
from malaria_core.learning.simulation.lookalikes import LOOKALIKES
from malaria_core.learning.simulation.staining import random_palette

_ROOM = {"uninfected": 0.5, "other": 0.3, "leukocyte": 0.85, "ring": 0.52}
_BANNER_HEIGHT = 26


@dataclass(frozen=True)
class Scene:
    """What a film should show. Sizes are in pixels."""

    width: int = 1280
    height: int = 960
    diameter: float = 72
    coverage: float = 0.42
    """The share of the glass that red cells cover, as far as `overlap` lets them."""
    overlap: float = 0.1
    """How far two cells may lie over each other, as a share of their width."""
    objects: Mapping[str, int] = field(default_factory=lambda: {"ring": 2, "other": 4})
    """How many there are of each label besides the healthy red cells."""
    dirt: float = 0.02
    """The share of healthy cells with a look-alike on them."""
    oddness: float = 0.05
    eyepiece: bool = False
    stain: int | None = None
    """The fields that share this seed share their stain, lamp and camera."""


@dataclass(frozen=True)
class Truth:
    """One object that was drawn, and where each of its parasites lies, in pixels."""

    label: str
    x: int
    y: int
    parasites: tuple[Point, ...]


@dataclass(frozen=True)
class SimulatedFilm:
    """A picture, and everything that is in it."""

    pixels: np.ndarray
    instances: np.ndarray
    """0 on glass, and i + 1 on `objects[i]`."""
    objects: list[Truth]

    def jpeg(self, quality: int = 90) -> bytes:
        """The film as a file, marked as simulated in a banner below it and in its metadata."""
        banner = np.zeros((_BANNER_HEIGHT, self.pixels.shape[1], 3), np.uint8)
        cv2.putText(banner, "SIMULATED", (6, 20), cv2.FONT_HERSHEY_SIMPLEX, 0.6, (255, 255, 255))
        file = io.BytesIO()
        picture = Image.fromarray(np.vstack([self.pixels, banner]))
        picture.save(file, "JPEG", quality=quality, comment=SIMULATED_MARK)
        return file.getvalue()


def simulate(scene: Scene, seed: int) -> SimulatedFilm:
    """Draw a Giemsa-stained thin film. The same scene and seed always give the same film.

    Parameters
    ----------
    scene : Scene
    seed : int
        Also chooses the stain, the lamp and the camera, unless the scene names its `stain`.

    Returns
    -------
    SimulatedFilm
        Its `pixels` have shape (height, width, 3), RGB, uint8.

    Examples
    --------
    >>> film = simulate(Scene(400, 300, diameter=40, objects={"ring": 2}), seed=0)
    >>> sum(truth.label == "ring" for truth in film.objects)
    2
    """
    rng = np.random.default_rng(seed)
    slide = rng if scene.stain is None else np.random.default_rng([scene.stain, 1])
    palette = random_palette(slide) * slide.uniform(0.6, 1.15)
    palette[Dye.HAEMOGLOBIN] *= np.exp(slide.normal(0.2, 0.3))
    pallor = slide.uniform(0.1, 0.85)
    margin = Canvas(rng, scene.diameter).size
    shape = (scene.height + 2 * margin, scene.width + 2 * margin)
    density = np.zeros((*shape, 3), np.float32)
    instances = np.zeros(shape, np.int32)
    nearest = np.full(shape, np.inf, np.float32)
    objects: list[Truth] = []
    for label, x, y in _lay_out(scene, rng):
        canvas = Canvas(rng, scene.diameter)
        parasites = draw(canvas, label, pallor=pallor, oddness=scene.oddness)
        if label == "uninfected" and canvas.chance(scene.dirt):
            LOOKALIKES[rng.integers(len(LOOKALIKES))](canvas)
        places = tuple((x + dx * scene.diameter, y + dy * scene.diameter) for dx, dy in parasites)
        objects.append(Truth(label, x, y, places))
        window = np.s_[y + margin // 2 :, x + margin // 2 :]
        patch = density[window][:margin, :margin]
        own = np.tensordot(canvas.dyes, palette, (0, 0))
        patch += own - 0.45 * np.minimum(patch, own)  # cells flatten where they overlap
        distance = np.hypot(canvas.x, canvas.y) / _room(label)
        won = (canvas.body > 0.5) & (distance < nearest[window][:margin, :margin])
        nearest[window][:margin, :margin][won] = distance[won]
        instances[window][:margin, :margin][won] = len(objects)
    inside = np.s_[margin:-margin, margin:-margin]
    lit = lit_mask(scene.width, scene.height, eyepiece=scene.eyepiece)
    pixels = photograph(density[inside], lit, scene.diameter, slide, rng)
    return SimulatedFilm(pixels, instances[inside] * lit, objects)


def random_film(seed: int, diameter: float) -> SimulatedFilm:
    """A small film, often more crowded and always more infected than a real one."""
    rng = np.random.default_rng(seed)
    objects = {label: int(rng.integers(0, 3)) for label in (*STAGES, "leukocyte")}
    scene = Scene(
        width=round(10 * diameter),
        height=round(10 * diameter),
        diameter=diameter,
        coverage=rng.uniform(0.25, 0.8),
        overlap=rng.uniform(0.05, 0.42),
        objects=objects | {"other": int(rng.integers(1, 7))},
        dirt=rng.uniform(0, 0.15),
        oddness=rng.uniform(0, 1) ** 3,
        eyepiece=bool(rng.random() < 0.15),
    )
    return simulate(scene, seed)


def _room(label: str) -> float:
    return _ROOM.get(label, 0.65)


def _lay_out(scene: Scene, rng: np.random.Generator) -> list[tuple[str, int, int]]:
    """Throw darts: the named objects first and wholly in view, then the healthy cells."""
    healthy = round(scene.coverage * scene.width * scene.height / (np.pi / 4 * scene.diameter**2))
    labels = [label for label, count in scene.objects.items() for _ in range(count)]
    taken = np.empty((0, 3))
    placed = []
    for label in labels + ["uninfected"] * healthy:
        darts = rng.integers(0, (scene.width, scene.height), (60, 2))
        room = _room(label) * scene.diameter
        across, down = darts[:, :1] - taken[:, 0], darts[:, 1:] - taken[:, 1]
        gaps = np.sqrt(across**2 + down**2) / (room + taken[:, 2])
        fits = (gaps >= 1 - scene.overlap).all(axis=1)
        depths = lit_depth(scene.width, scene.height, *darts.T, eyepiece=scene.eyepiece)
        fits &= (depths > 1.3 * room) | (label == "uninfected")
        if fits.any():
            dart = darts[fits.argmax()]
            taken = np.vstack([taken, [*dart, room]])
            if depths[fits.argmax()] > 0:
                placed.append((label, int(dart[0]), int(dart[1])))
    return placed
