"""Whole objects of a film: red cells, healthy or infected, white cells and debris."""

import numpy as np

from malaria_core.learning.simulation import lookalikes, parasites
from malaria_core.learning.simulation.canvas import Canvas, Dye, Point
from malaria_core.learning.simulation.parasites import MIDDLE


def draw(canvas: Canvas, label: str, *, pallor: float, oddness: float) -> list[Point]:
    """Draw an object of this label; return where its parasites lie."""
    if label == "leukocyte":
        _white_cell(canvas)
    elif label == "other":
        _debris(canvas)
    elif label == "uninfected":
        _red_cell(canvas, 0.5 * float(canvas.rng.normal(1, 0.06)), pallor, oddness)
    elif label == "gametocyte" and canvas.chance(0.5):
        return parasites.crescent(canvas)
    else:
        enlarged = canvas.chance(0.2 if label == "ring" else 0.65)
        radius = canvas.between(0.55, 0.72) if enlarged else canvas.between(0.45, 0.54)
        _red_cell(canvas, radius, pallor * canvas.between(0, 0.7), 0.4 * oddness)
        if enlarged:
            canvas.dyes[Dye.HAEMOGLOBIN] *= canvas.between(0.5, 1)
            parasites.stipple(canvas)
        return parasites.DRAW_STAGE[label](canvas, 0.92 * radius)
    return []


def _red_cell(canvas: Canvas, radius: float, pallor: float, oddness: float) -> None:
    stretch = canvas.between(1, 1.2)
    wobble = 0.018
    spikes = 0.0
    if canvas.chance(oddness):
        stretch = canvas.between(1, 2.4) if canvas.chance(0.5) else stretch
        wobble = canvas.between(0.02, 0.09)
        spikes = canvas.between(0.02, 0.07) if canvas.chance(0.4) else 0
    radial = canvas.radial(MIDDLE, radius, stretch=stretch, wobble=wobble, spikes=spikes)
    canvas.body = canvas.fill(radial, radius)
    x, y = canvas.near(MIDDLE, 0, 0.05)
    hollow = (np.hypot(canvas.x - x, canvas.y - y) / radius + radial) / 2
    dip = np.exp(-((hollow / canvas.between(0.3, 0.55)) ** 3))
    if canvas.chance(0.2 * oddness):  # a target cell
        dip *= 1 - np.exp(-((hollow / 0.2) ** 2))
    thickness = (1 - min(pallor * canvas.between(0.5, 1.3), 0.95) * dip) * (
        1 - 0.2 * np.minimum(radial, 1) ** 6
    )
    shade = canvas.mottle(0.25, 0.03) * canvas.between(0.92, 1.2)
    canvas.dyes[Dye.HAEMOGLOBIN] = canvas.body * thickness * shade


def _white_cell(canvas: Canvas) -> None:
    lymphocyte = canvas.chance(0.4)
    radius = canvas.between(0.5, 0.72) if lymphocyte else canvas.between(0.72, 0.93)
    canvas.body = canvas.blob(MIDDLE, radius, wobble=0.03)
    if lymphocyte:
        nucleus = canvas.blob(
            canvas.near(MIDDLE, 0, 0.08), radius * canvas.between(0.72, 0.9), wobble=0.04
        )
        canvas.dyes[Dye.CYTOPLASM] += canvas.body * canvas.between(0.25, 0.6)
    else:
        turn = canvas.between(0, 7)
        gap = canvas.between(0.8, 1.35)
        lobes = [
            canvas.blob(
                (0.42 * radius * float(np.cos(angle)), 0.42 * radius * float(np.sin(angle))),
                radius * canvas.between(0.26, 0.36),
                stretch=1.3,
            )
            for angle in turn + gap * np.arange(canvas.rng.integers(3, 5))
        ]
        nucleus = np.max(lobes, axis=0)
        canvas.dyes[Dye.HAEMOGLOBIN] += canvas.body * canvas.between(0.2, 0.7)
        canvas.dyes[Dye.CYTOPLASM] += canvas.body * canvas.between(0.05, 0.25)
        canvas.dyes[Dye.CHROMATIN] += canvas.dots(canvas.body, 220, 0.018) * canvas.between(
            0.08, 0.3
        )
    canvas.dyes[Dye.CHROMATIN] += nucleus * canvas.mottle(0.12, 0.14) * canvas.between(0.9, 1.6)
    canvas.dyes[Dye.CYTOPLASM] += nucleus * 0.35


def _debris(canvas: Canvas) -> None:
    if canvas.chance(0.8):
        canvas.body = lookalikes.platelet(canvas, MIDDLE)
        for _ in range(canvas.rng.choice([0, 1, 4], p=[0.8, 0.1, 0.1])):
            neighbour = lookalikes.platelet(canvas, canvas.near(MIDDLE, 0.15, 0.3))
            canvas.body = np.maximum(canvas.body, neighbour)
    else:
        canvas.body = canvas.blob(MIDDLE, canvas.between(0.15, 0.45), stretch=1.6, wobble=0.25)
        canvas.dyes[Dye.DEPOSIT] += (
            canvas.body * canvas.mottle(0.08, 0.6) * canvas.between(0.3, 1.5)
        )
