"""What a thick film holds, drawn at the canvas's middle. Its diameter is a nucleus's width."""

from collections.abc import Callable

import numpy as np

from malaria_core.learning.simulation import falciparum, lookalikes, parasites
from malaria_core.learning.simulation.canvas import Canvas, Dye
from malaria_core.learning.simulation.parasites import MIDDLE


def ring(canvas: Canvas) -> None:
    """A dot of chromatin, with a ring, a comma or a wisp of cytoplasm beside it."""
    collapsed = canvas.chance(0.25)  # its cytoplasm has shrunk to a lump
    radius = canvas.between(0.05, 0.09) if collapsed else canvas.between(0.07, 0.15)
    centre = canvas.near(MIDDLE, 0.7 * radius, 1.1 * radius)
    radial = canvas.radial(centre, radius, stretch=canvas.between(1, 1.6), wobble=0.08)
    band = np.exp(-(((radial - 1) * radius / canvas.between(0.025, 0.05)) ** 2))
    if collapsed:
        band = canvas.fill(radial, radius, 0.06)
    elif canvas.chance(0.6):  # drying has broken or folded it
        band *= np.clip(0.5 + canvas.turned(centre)[0] / radius, 0.05, 1)
    canvas.dyes[Dye.CYTOPLASM] += band * canvas.mottle(0.1, 0.25) * canvas.between(0.3, 0.9)
    dot = canvas.blob(MIDDLE, canvas.between(0.042, 0.07), stretch=canvas.between(1, 1.3))
    if canvas.chance(0.15):
        dot = np.maximum(dot, canvas.blob(canvas.near(centre, radius, radius), 0.04))
    canvas.dyes[Dye.CHROMATIN] += dot * canvas.between(0.45, 1.5)
    canvas.body = np.maximum(dot, canvas.fill(radial, radius))


def trophozoite(canvas: Canvas) -> None:
    """Ragged cytoplasm with pigment, sometimes in the pink ghost of its host."""
    radius = canvas.between(0.16, 0.36)
    canvas.body = canvas.blob(MIDDLE, radius, wobble=canvas.between(0.08, 0.25))
    cytoplasm = canvas.body * canvas.mottle(0.1, canvas.between(0.2, 0.7))
    canvas.dyes[Dye.CYTOPLASM] += cytoplasm * canvas.between(0.3, 0.9)
    dot = canvas.blob(canvas.near(MIDDLE, 0, 0.7 * radius), canvas.between(0.06, 0.1), stretch=1.3)
    canvas.dyes[Dye.CHROMATIN] += dot * canvas.between(0.6, 1.4)
    pigment = canvas.dots(canvas.body, int(canvas.rng.integers(2, 20)), 0.025)
    canvas.dyes[Dye.PIGMENT] += pigment * canvas.between(0.3, 0.9)
    if canvas.chance(0.4):
        ghost = canvas.blob(MIDDLE, radius + 0.15) * canvas.mottle(0.06, 0.4)
        canvas.dyes[Dye.CHROMATIN] += ghost * canvas.between(0.05, 0.2)


def schizont(canvas: Canvas) -> None:
    """As in a thin film, without its host."""
    canvas.body = falciparum.schizont(canvas)


def gametocyte(canvas: Canvas) -> None:
    """A crescent, or the round form."""
    if canvas.chance(0.6):
        parasites.crescent(canvas)
        canvas.dyes[Dye.HAEMOGLOBIN] = 0
    else:
        radius = canvas.between(0.3, 0.48)
        parasites.gametocyte(canvas, radius)
        canvas.body = canvas.blob(MIDDLE, radius)


def white_cell(canvas: Canvas) -> None:
    """A dark nucleus, round or lobed, with a rag of cytoplasm."""
    size = float(canvas.rng.normal(1, 0.09))
    if canvas.chance(0.45):
        canvas.body = canvas.blob(MIDDLE, 0.44 * size, stretch=canvas.between(1, 1.25), wobble=0.04)
    else:
        turns = canvas.between(0, 7) + np.arange(canvas.rng.integers(3, 6)) * canvas.between(1.2, 2)
        reach = canvas.between(0.17, 0.3) * size
        lobes = [
            canvas.blob(place, canvas.between(0.22, 0.3) * size, stretch=1.3)
            for place in zip(
                (reach * np.cos(turns)).tolist(), (reach * np.sin(turns)).tolist(), strict=True
            )
        ]
        canvas.body = np.max(lobes, axis=0)
    rag = canvas.blob(MIDDLE, 0.62 * size, wobble=0.1) * canvas.mottle(0.12, 0.5)
    canvas.dyes[Dye.CYTOPLASM] += rag * canvas.between(0, 0.2) + canvas.body * 0.6
    canvas.dyes[Dye.CHROMATIN] += canvas.body * canvas.mottle(0.14, 0.12) * canvas.between(0.9, 1.9)


def _platelet(canvas: Canvas) -> None:
    radius = canvas.between(0.1, 0.26)
    radial = canvas.radial(MIDDLE, radius, stretch=canvas.between(1, 1.7), wobble=0.12)
    cloud = canvas.fill(radial, radius, 0.12) * canvas.mottle(0.07, 0.3)
    canvas.dyes[Dye.CHROMATIN] += cloud * canvas.between(0.12, 0.45)


def _smudge(canvas: Canvas) -> None:
    """A nucleus that burst: wide, pale and streaked."""
    radius = canvas.between(0.35, 0.65)
    radial = canvas.radial(MIDDLE, radius, stretch=canvas.between(1.3, 2.5), wobble=0.18)
    cloud = canvas.fill(radial, radius, 0.25) * canvas.mottle(0.15, 0.45)
    canvas.dyes[Dye.CHROMATIN] += cloud * canvas.between(0.12, 0.35)


def _grain(canvas: Canvas) -> None:
    """Stain or dirt, as dark as chromatin but with no cytoplasm."""
    grain = canvas.blob(
        MIDDLE, canvas.between(0.025, 0.1), stretch=canvas.between(1, 2), wobble=0.2
    )
    canvas.dyes[Dye.DEPOSIT if canvas.chance(0.7) else Dye.PIGMENT] += grain * canvas.between(
        0.3, 1.5
    )


_LOOKALIKES = (
    *(_platelet,) * 9,
    *(_grain,) * 4,
    _smudge,
    lookalikes.precipitate,
    lookalikes.specks,
    lookalikes.streak,
    lookalikes.dust,
)


def _lookalike(canvas: Canvas) -> None:
    _LOOKALIKES[canvas.rng.integers(len(_LOOKALIKES))](canvas)


DRAW: dict[str, Callable[[Canvas], None]] = {
    "ring": ring,
    "trophozoite": trophozoite,
    "schizont": schizont,
    "gametocyte": gametocyte,
    "leukocyte": white_cell,
    "other": _lookalike,
}
