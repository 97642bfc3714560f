"""What is mistaken for a parasite, drawn on or near the canvas's middle."""

import numpy as np

from malaria_core.learning.simulation.canvas import Canvas, Dye, Point


def platelet(canvas: Canvas, centre: Point) -> np.ndarray:
    """Pale and granular, with no nucleus and no vacuole. Returns its shape."""
    radius = canvas.between(0.12, 0.23)
    body = canvas.blob(centre, radius, stretch=canvas.between(1, 1.5), wobble=0.1)
    halo = canvas.fill(canvas.radial(centre, 1.3 * radius), radius, 0.08)
    canvas.dyes[Dye.HAEMOGLOBIN] *= 1 - canvas.between(0.1, 0.8) * halo
    canvas.dyes[Dye.CYTOPLASM] += body * canvas.between(0.05, 0.2)
    granules = canvas.blob(centre, 0.8 * radius, wobble=0.15) * canvas.mottle(0.04, 0.3)
    canvas.dyes[Dye.CHROMATIN] += granules * canvas.between(0.3, 0.9)
    return body


def platelet_on_cell(canvas: Canvas) -> None:
    """A platelet that lies over a red cell."""
    platelet(canvas, canvas.near((0, 0), 0.1, 0.65))


def precipitate(canvas: Canvas) -> None:
    """A cluster of grains of stain, which ignores the cell's edge."""
    cloud = canvas.blob(
        canvas.near((0, 0), 0, 0.6), canvas.between(0.1, 0.6), stretch=2, wobble=0.3
    )
    strength = canvas.between(0.4, 1.6)
    for radius, most in ((0.014, 30), (0.03, 8)):
        grains = canvas.dots(cloud, int(canvas.rng.integers(1, most)), radius)
        canvas.dyes[Dye.DEPOSIT] += grains * strength
    canvas.dyes[Dye.DEPOSIT] += cloud * canvas.mottle(0.08, 0.6) * canvas.between(0, 0.15)


def specks(canvas: Canvas) -> None:
    """A few grains, smaller than a parasite's chromatin."""
    grains = canvas.dots(
        canvas.blob((0, 0), 0.6), int(canvas.rng.integers(1, 5)), canvas.between(0.012, 0.028)
    )
    canvas.dyes[Dye.DEPOSIT] += grains * canvas.between(0.5, 1.8)


def streak(canvas: Canvas) -> None:
    """A scratch, a fibre or a needle of stain."""
    along, across = canvas.turned(canvas.near((0, 0), 0, 0.5))
    bent = across - canvas.between(-1, 1) * along**2
    length = canvas.between(0.08, 0.3) if canvas.chance(0.7) else 2
    line = np.exp(-((bent / canvas.between(0.012, 0.035)) ** 2) - (along / length) ** 4)
    canvas.dyes[Dye.DEPOSIT] += line * canvas.mottle(0.1, 0.3) * canvas.between(0.4, 1.5)


def dust(canvas: Canvas) -> None:
    """Dirt in the optics: out of focus, or a dark rim round a bright middle."""
    radius = canvas.between(0.04, 0.22)
    radial = canvas.radial(canvas.near((0, 0), 0, 0.55), radius, stretch=canvas.between(1, 1.5))
    if canvas.chance(0.4):
        canvas.dyes[Dye.HAEMOGLOBIN] *= 1 - canvas.between(0.3, 1) * canvas.fill(radial, radius)
        rim = np.exp(-(((radial - 1) * radius / 0.022) ** 2))
        canvas.dyes[Dye.HAEMOGLOBIN] += rim * canvas.between(0.2, 1.0)
    else:
        dye = Dye.PIGMENT if canvas.chance(0.6) else Dye.DEPOSIT
        canvas.dyes[dye] += np.exp(-(radial**2)) * canvas.between(0.2, 0.8)


def howell_jolly_body(canvas: Canvas) -> None:
    """One smooth, round dot of chromatin with no cytoplasm."""
    body = canvas.blob(canvas.near((0, 0), 0.1, 0.35), canvas.between(0.05, 0.085), wobble=0.01)
    canvas.dyes[Dye.CHROMATIN] += body * canvas.between(1.0, 1.8)


def basophilic_stippling(canvas: Canvas) -> None:
    """Fine blue dots all over a cell."""
    dots = canvas.dots(canvas.blob((0, 0), 0.45), int(canvas.rng.integers(20, 70)), 0.016)
    canvas.dyes[Dye.CYTOPLASM] += dots * canvas.between(0.3, 0.8)


LOOKALIKES = (
    platelet_on_cell,
    platelet_on_cell,
    precipitate,
    precipitate,
    specks,
    specks,
    streak,
    streak,
    dust,
    dust,
    howell_jolly_body,
    basophilic_stippling,
)
