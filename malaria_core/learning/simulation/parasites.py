"""Each stage of the human species, drawn into a red cell at the canvas's middle."""

import numpy as np

from malaria_core.learning.simulation.canvas import Canvas, Dye, Point

MIDDLE = (0.0, 0.0)


def ring(canvas: Canvas, room: float) -> list[Point]:
    """One to three signet rings. `room` is the host's radius; returns where each lies."""
    count = canvas.rng.choice([1, 2, 3], p=[0.82, 0.14, 0.04])
    return [_signet(canvas, room) for _ in range(count)]


def _signet(canvas: Canvas, room: float) -> Point:
    radius = canvas.between(0.075, 0.13) if canvas.chance(0.65) else canvas.between(0.13, 0.2)
    centre = canvas.near(MIDDLE, 0.05, room if canvas.chance(0.3) else room - 0.7 * radius)
    radial = canvas.radial(centre, radius, stretch=canvas.between(1, 1.6), wobble=0.07)
    nucleus = canvas.near(centre, 0.65 * radius, radius)
    # The cytoplasm is thickest opposite the chromatin.
    away = np.clip(np.hypot(canvas.x - nucleus[0], canvas.y - nucleus[1]) / (2 * radius), 0, 1)
    compact = canvas.chance(0.2)  # an older ring: thick, its chromatin hardly apart
    thickness = (0.032 if compact else 0.013) + canvas.between(0.004, 0.035) * away**2
    band = np.exp(-(((radial - 1) * radius / thickness) ** 2))
    canvas.dyes[Dye.HAEMOGLOBIN] *= 1 - canvas.between(0, 0.55) * canvas.fill(radial, radius, 0.06)
    strength = canvas.between(0.45, 1.3) * (canvas.between(0.2, 0.8) + away * 0.6)
    canvas.dyes[Dye.CYTOPLASM] += band * strength * canvas.mottle(0.1, 0.25)
    dot = canvas.between(0.032, 0.055) + 0.08 * radius
    chromatin = canvas.blob(nucleus, dot, stretch=canvas.between(1, 1.7))
    if canvas.chance(0.25):
        chromatin = np.maximum(
            chromatin, canvas.blob(canvas.near(centre, radius, radius), 0.8 * dot)
        )
    canvas.dyes[Dye.CHROMATIN] += chromatin * canvas.between(0.7, 1.6) * (0.5 if compact else 1)
    return centre


def trophozoite(canvas: Canvas, room: float) -> list[Point]:
    """Amoeboid, compact or a band across the cell."""
    centre = canvas.near(MIDDLE, 0, 0.25 * room)
    if canvas.chance(0.2):
        _, across = canvas.turned(centre)
        width = canvas.between(0.09, 0.2)
        body = canvas.fill(np.abs(across + 0.02 * canvas.texture(0.2)) / width, width, 0.05)
    else:
        radius = room * canvas.between(0.45, 0.75)
        body = canvas.blob(centre, radius, wobble=canvas.between(0.08, 0.3))
        if canvas.chance(0.7):
            body *= 1 - 0.85 * canvas.blob(
                canvas.near(centre, 0, 0.4 * radius), 0.45 * radius, wobble=0.2
            )
    body *= canvas.body
    _cytoplasm(canvas, body, pigment=int(canvas.rng.integers(3, 22)))
    nucleus = canvas.blob(
        canvas.near(centre, 0.05, 0.4 * room), canvas.between(0.055, 0.1), stretch=1.5
    )
    canvas.dyes[Dye.CHROMATIN] += nucleus * canvas.between(0.6, 1.4)
    return [centre]


def schizont(canvas: Canvas, room: float) -> list[Point]:
    """Merozoites round a clump of pigment."""
    radius = room * canvas.between(0.7, 0.95)
    _cytoplasm(canvas, canvas.blob(MIDDLE, radius) * canvas.between(0.4, 0.9), pigment=4)
    count = int(canvas.rng.integers(7, 22))
    turn = canvas.between(0, 7)
    size = canvas.between(0.04, 0.062)
    strength = canvas.between(0.7, 1.5)
    for index in range(count):  # a sunflower spiral spaces them evenly
        distance = 0.88 * radius * ((index + 1) / count) ** 0.5
        angle = turn + 2.4 * index
        place = canvas.near(
            (float(distance * np.cos(angle)), float(distance * np.sin(angle))), 0, 0.04
        )
        canvas.dyes[Dye.CHROMATIN] += canvas.blob(place, size, stretch=1.3) * strength
    clump = canvas.blob(
        canvas.near(MIDDLE, 0, 0.3 * radius), canvas.between(0.06, 0.13), wobble=0.2
    )
    canvas.dyes[Dye.PIGMENT] += clump * canvas.mottle(0.05, 0.4) * canvas.between(0.5, 1.3)
    return [MIDDLE]


def gametocyte(canvas: Canvas, room: float) -> list[Point]:
    """The round form, which fills its cell and has scattered pigment."""
    body = canvas.blob(MIDDLE, room * canvas.between(0.8, 0.97), wobble=0.04)
    _cytoplasm(canvas, body, pigment=int(canvas.rng.integers(25, 70)))
    nucleus = canvas.blob(canvas.near(MIDDLE, 0, 0.6 * room), canvas.between(0.1, 0.2), stretch=1.5)
    canvas.dyes[Dye.CHROMATIN] += (
        nucleus * body * canvas.mottle(0.07, 0.3) * canvas.between(0.3, 0.8)
    )
    return [MIDDLE]


def crescent(canvas: Canvas) -> list[Point]:
    """The gametocyte of P. falciparum, with the ghost of its host in the hollow."""
    along, across = canvas.turned()
    length = canvas.between(0.55, 0.85)
    width = canvas.between(0.15, 0.29)
    bent = across - canvas.between(0.05, 0.7) * (along**2 - 0.08)
    radial = (np.abs(along / length) ** canvas.between(2, 3) + (bent / width) ** 2) ** 0.5
    body = canvas.fill(radial, width)
    ghost = canvas.fill(np.hypot(along / 0.5, (across - 0.16) / 0.32), 0.3) * canvas.chance(0.6)
    canvas.body = np.maximum(body, ghost)
    canvas.dyes[Dye.HAEMOGLOBIN] = np.maximum(ghost * canvas.between(0.1, 0.7), body)
    _cytoplasm(canvas, body, pigment=0)
    middle = body * np.exp(-((along / canvas.between(0.15, 0.3)) ** 2))
    canvas.dyes[Dye.CHROMATIN] += middle * canvas.between(0.3, 0.9) + body * canvas.between(0, 0.35)
    canvas.dyes[Dye.PIGMENT] += canvas.dots(middle, int(canvas.rng.integers(10, 30)), 0.028)
    return [MIDDLE]


def _cytoplasm(canvas: Canvas, body: np.ndarray, *, pigment: int) -> None:
    canvas.dyes[Dye.HAEMOGLOBIN] *= 1 - canvas.between(0.2, 0.7) * body
    canvas.dyes[Dye.CYTOPLASM] += body * canvas.mottle(0.09, 0.3) * canvas.between(0.4, 1.0)
    canvas.dyes[Dye.PIGMENT] += canvas.dots(body, pigment, 0.022) * canvas.between(0.4, 1.1)


def stipple(canvas: Canvas) -> None:
    """Schüffner's dots, over the whole host cell."""
    dots = canvas.dots(canvas.body, int(canvas.rng.integers(50, 160)), 0.016)
    canvas.dyes[Dye.CHROMATIN] += dots * canvas.between(0.1, 0.35)


DRAW_STAGE = {
    "ring": ring,
    "trophozoite": trophozoite,
    "schizont": schizont,
    "gametocyte": gametocyte,
}
