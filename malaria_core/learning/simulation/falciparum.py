"""The forms of P. falciparum that differ from the other species', drawn at the canvas's middle."""

import numpy as np

from malaria_core.learning.simulation.canvas import Canvas, Dye, Point
from malaria_core.learning.simulation.parasites import MIDDLE


def fine_ring(canvas: Canvas) -> None:
    """A young ring: one or two dots of chromatin on a thread, which may be pressed flat."""
    radius = canvas.between(0.065, 0.125)
    stretch = canvas.between(1.8, 3) if canvas.chance(0.3) else canvas.between(1, 1.5)
    radial = canvas.radial(MIDDLE, radius, stretch=stretch, wobble=0.07)
    thread = np.exp(-(((radial - 1) * radius / canvas.between(0.014, 0.028)) ** 2))
    canvas.dyes[Dye.HAEMOGLOBIN] *= 1 - canvas.between(0, 0.35) * canvas.fill(radial, radius, 0.06)
    canvas.dyes[Dye.CYTOPLASM] += thread * canvas.mottle(0.1, 0.35) * canvas.between(0.4, 1.1)
    dots = canvas.dots(thread, 2 if canvas.chance(0.3) else 1, canvas.between(0.035, 0.055))
    canvas.dyes[Dye.CHROMATIN] += dots * canvas.between(1.1, 2.0)


def mature_trophozoite(canvas: Canvas) -> np.ndarray:
    """Compact and dark, with one or two nuclei and one clump of pigment. Returns its shape."""
    radius = canvas.between(0.15, 0.33)
    centre = canvas.near(MIDDLE, 0, 0.42 - radius)
    body = canvas.blob(centre, radius, stretch=canvas.between(1, 1.5), wobble=0.07)
    _fill(canvas, body, canvas.between(0.6, 1.4))
    for _ in range(canvas.rng.integers(1, 3)):
        nucleus = canvas.blob(canvas.near(centre, 0, 0.6 * radius), 0.35 * radius, stretch=1.5)
        canvas.dyes[Dye.CHROMATIN] += nucleus * body * canvas.between(0.2, 0.8)
    _clump(canvas, canvas.near(centre, 0, 0.8 * radius), radius * canvas.between(0.22, 0.4))
    return body


def schizont(canvas: Canvas) -> np.ndarray:
    """Small, crowded merozoites and one clump of pigment. Returns its shape."""
    radius = canvas.between(0.28, 0.46)
    centre = canvas.near(MIDDLE, 0, 0.48 - radius)
    body = canvas.blob(centre, radius, stretch=canvas.between(1, 1.4), wobble=0.04)
    _fill(canvas, body, canvas.between(0.15, 1.0))
    size = canvas.between(0.04, 0.06)
    merozoites = np.zeros_like(body)
    free = body > 0.95
    for _ in range(canvas.rng.integers(8, 26)):
        if not free.any():
            break
        at = canvas.rng.choice(np.flatnonzero(free))
        x, y = float(canvas.x.flat[at]), float(canvas.y.flat[at])
        merozoites += canvas.blob((x, y), size, stretch=1.3) * canvas.between(0.7, 1.1)
        free &= np.hypot(canvas.x - x, canvas.y - y) > 2.1 * size
    canvas.dyes[Dye.CHROMATIN] += merozoites * canvas.between(0.5, 1.5)
    canvas.dyes[Dye.CYTOPLASM] += merozoites * canvas.between(0, 0.6)
    _clump(canvas, canvas.near(centre, 0, 0.8 * radius), canvas.between(0.07, 0.14))
    return np.maximum(body, merozoites.clip(0, 1))


def _fill(canvas: Canvas, body: np.ndarray, strength: float) -> None:
    canvas.dyes[Dye.HAEMOGLOBIN] *= 1 - canvas.between(0.4, 0.95) * body
    canvas.dyes[Dye.CYTOPLASM] += body * canvas.mottle(0.1, 0.2) * strength


def _clump(canvas: Canvas, centre: Point, radius: float) -> None:
    clump = canvas.blob(centre, radius, stretch=canvas.between(1, 1.6), wobble=0.12)
    canvas.dyes[[Dye.CYTOPLASM, Dye.CHROMATIN]] *= 1 - 0.6 * clump
    canvas.dyes[Dye.PIGMENT] += clump * canvas.mottle(0.05, 0.25) * canvas.between(0.7, 2.2)


DRAW_MATURE = {"trophozoite": mature_trophozoite, "schizont": schizont}
