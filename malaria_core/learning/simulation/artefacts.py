"""What drying, staining and the microscope leave on a film, drawn near the canvas's middle.

Each function draws with the deposit, and returns that deposit's optical density by channel.
"""

import cv2
import numpy as np

from malaria_core.learning.simulation.canvas import Canvas, Dye
from malaria_core.learning.simulation.parasites import MIDDLE

Colour = tuple[float, float, float]
_BLACK = (1.0, 1.0, 1.0)
_BROWN = (0.5, 0.8, 1.0)
_BLUE = (1.1, 0.7, 0.2)
_VIOLET = (0.8, 1.0, 0.45)
_MAGENTA = (0.2, 1.1, 0.3)


def water_marks(canvas: Canvas) -> Colour:
    """Refractile hollows in a cell that dried slowly: dark edges beside bright middles."""
    for _ in range(canvas.rng.choice([1, 2, 4], p=[0.65, 0.2, 0.15])):
        along, across = canvas.turned(canvas.near(MIDDLE, 0, 0.3))
        width = canvas.between(0.025, 0.075)
        length = width * canvas.between(1, 4)
        bent = across - canvas.between(-4, 4) * along**2
        radial = np.hypot(along / length, bent / width)
        edge = np.exp(-(((radial - 1) * width / canvas.between(0.018, 0.035)) ** 2))
        lit_side = np.clip(1 + canvas.between(0, 1.2) * bent / width, 0, 2)
        bright = np.exp(-(radial**2)) + canvas.between(0, 0.5) * np.exp(-((radial - 2.2) ** 2))
        canvas.dyes[Dye.HAEMOGLOBIN] *= 1 - canvas.between(0.2, 1) * np.minimum(bright, 1)
        canvas.dyes[Dye.HAEMOGLOBIN] += edge * lit_side * canvas.between(0.3, 1.2)
        canvas.dyes[Dye.DEPOSIT] += edge * lit_side * canvas.between(0, 0.5)
    return canvas.between(0.6, 1), 1.0, canvas.between(0.6, 1.1)


def rods(canvas: Canvas) -> Colour:
    """Straight magenta crystals of stain, on the cell and on the glass alike."""
    for _ in range(canvas.rng.integers(1, 7)):
        along, across = canvas.turned(canvas.near(MIDDLE, 0, 0.75))
        thin = (across / canvas.between(0.014, 0.03)) ** 2
        rod = np.exp(-thin - (along / canvas.between(0.08, 0.2)) ** 4)
        canvas.dyes[Dye.DEPOSIT] += rod * canvas.between(0.6, 1.8)
    return _MAGENTA


def crenation(canvas: Canvas) -> Colour:
    """The knobs of a shrunken cell, seen from above: spots in the cell's own colour."""
    knobs = canvas.dots(
        canvas.blob(MIDDLE, 0.45), int(canvas.rng.integers(5, 22)), canvas.between(0.035, 0.06)
    )
    halos = cv2.GaussianBlur(knobs, (0, 0), 0.06 * canvas.diameter)
    canvas.dyes[Dye.HAEMOGLOBIN] += (knobs - halos) * canvas.between(0.5, 1.6)
    canvas.dyes[Dye.DEPOSIT] += knobs * canvas.between(0, 0.12)
    return _BLACK


def grain(canvas: Canvas) -> Colour:
    """One solid grain of stain or dirt, as large as a ring's chromatin and with no cytoplasm."""
    radius = canvas.between(0.035, 0.1)
    body = canvas.blob(MIDDLE, radius, stretch=canvas.between(1, 1.8), wobble=0.12)
    canvas.dyes[Dye.DEPOSIT] += body * canvas.mottle(0.05, 0.2) * canvas.between(0.6, 1.8)
    colours = (_BLACK, _BLACK, _BROWN, _BLUE, _VIOLET)
    return colours[canvas.rng.integers(len(colours))]


def pointer(canvas: Canvas) -> Colour:
    """The black needle in an eyepiece, or its tip."""
    along, across = canvas.turned(canvas.near(MIDDLE, 0, 0.55))
    half_width = np.minimum(
        canvas.between(0.04, 0.3), canvas.between(0.1, 0.5) * (along + canvas.between(0, 2))
    )
    needle = np.clip((half_width - np.abs(across)) / canvas.between(0.02, 0.1), 0, 1)
    canvas.dyes[Dye.DEPOSIT] += needle * canvas.between(1, 5)
    return _BLACK


def scale_bar(canvas: Canvas) -> Colour:
    """A bar and its caption, burnt into the picture in black, white or a pure colour."""
    ink = np.zeros((canvas.size, canvas.size), np.uint8)
    x, y = (round(canvas.size / 2 + at * canvas.diameter) for at in canvas.near(MIDDLE, 0, 0.6))
    height = canvas.between(0.15, 0.45) * canvas.diameter
    thickness = max(1, round(height * canvas.between(0.08, 0.2)))
    half = round(canvas.between(0.4, 1.2) * canvas.diameter)
    cv2.line(ink, (x - half, y), (x + half, y), 255, thickness)
    for end in (x - half, x + half) if canvas.chance(0.5) else ():
        cv2.line(ink, (end, y - round(height / 3)), (end, y + round(height / 3)), 255, thickness)
    caption = f"{canvas.rng.choice([5, 10, 20, 25, 50, 100])} um"
    corner = (x - round(2 * height), y - 2 * thickness)
    cv2.putText(ink, caption, corner, cv2.FONT_HERSHEY_SIMPLEX, height / 22, 255, thickness)
    canvas.dyes[Dye.HAEMOGLOBIN] *= 1 - ink / np.float32(255)
    canvas.dyes[Dye.DEPOSIT] += ink / np.float32(255) * canvas.between(1.5, 4)
    inks = (_BLACK, _BLACK, (-0.03, -0.03, -0.03), (0.0, 1.0, 1.0), (1.0, 1.0, 0.0))
    return inks[canvas.rng.integers(len(inks))]


ARTEFACTS = (water_marks, water_marks, water_marks, rods, rods, crenation, pointer, scale_bar)
