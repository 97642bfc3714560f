"""Parasites and look-alikes to lay on real healthy cells of every source.

Source and label are confounded in the data; with grafts, every source has both labels.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from malaria_core.imaging.density import encode, expand, stain_unit
from malaria_core.learning.simulation.canvas import Canvas, Dye
from malaria_core.learning.simulation.lookalikes import LOOKALIKES
from malaria_core.learning.simulation.parasites import DRAW_STAGE, stipple
from malaria_core.learning.simulation.staining import random_palette
from malaria_core.learning.training.cell_data import KNOWN, STORED_SIZE


@dataclass(frozen=True)
class Graft:
    added: np.ndarray
    """Relative density to add, shape (STORED_SIZE, STORED_SIZE, 3), float16."""
    kept: np.ndarray | None
    """The share of the host's own density that remains."""
    known: np.ndarray


def drawn_graft(rng: np.random.Generator, cell_px: float, *, parasite: bool) -> Graft:
    canvas = Canvas(rng, 1.5 * cell_px)
    canvas.dyes[Dye.HAEMOGLOBIN] = 1
    canvas.body = canvas.blob((0, 0), 0.47, wobble=0)
    label = "uninfected"
    if parasite:
        label = str(rng.choice(list(DRAW_STAGE), p=[0.7, 0.18, 0.07, 0.05]))
        DRAW_STAGE[label](canvas, 0.42)
        if canvas.chance(0.15):
            stipple(canvas)
    if not parasite or canvas.chance(0.08):
        LOOKALIKES[rng.integers(len(LOOKALIKES))](canvas)
    palette = random_palette(rng)
    added = np.tensordot(canvas.dyes[1:], palette[1:], (0, 0)) / stain_unit(palette[0].tolist())
    layers = np.dstack([added * np.exp(canvas.between(-1.4, 0.25)), canvas.dyes[Dye.HAEMOGLOBIN]])
    layers = cv2.GaussianBlur(layers, (0, 0), canvas.between(0.6, 1.3))
    shrink = np.array([[1 / 1.5, 0, 0], [0, 1 / 1.5, 0]])
    shrink[:, 2] = (STORED_SIZE - 1) / 2 - (canvas.size - 1) / 3
    layers = cv2.warpAffine(layers, shrink, (STORED_SIZE,) * 2).astype(np.float16)
    return Graft(layers[..., :3], layers[..., 3:], KNOWN[label])


def lifted_graft(
    crop: np.ndarray, known: np.ndarray, cell_px: float, rng: np.random.Generator
) -> Graft:
    """The darkest spot of a cut-out cell, lifted off it: its parasite, or its worst blemish."""
    inside = cv2.erode(crop[..., 3], np.ones((3, 3), np.uint8)) > 0
    codes = crop[..., :3].copy()
    codes[~inside | (codes[..., 1] < 60)] = np.median(codes[inside], axis=0) if inside.any() else 0
    spot = expand(codes) - expand(cv2.medianBlur(codes, 25))
    _, _, _, peak = cv2.minMaxLoc(cv2.GaussianBlur(spot[..., 1], (0, 0), 1.5))
    rows, columns = np.indices(inside.shape)
    spot *= np.exp(-((np.hypot(columns - peak[0], rows - peak[1]) / (0.34 * cell_px)) ** 6))[
        ..., None
    ]
    offset = np.subtract(peak, (STORED_SIZE - 1) / 2)
    pull = offset * (min(1, rng.uniform(0.2, 0.36) * cell_px / (np.linalg.norm(offset) + 1)) - 1)
    spot = np.roll(spot, np.rint(pull[::-1]).astype(int), axis=(0, 1))
    return Graft(spot.astype(np.float16), None, known)


def whole_cell(crops: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The largest of three, so that a graft does not land beside a sliver at the frame's edge."""
    chosen = crops[rng.integers(len(crops), size=3)]
    return chosen[np.count_nonzero(chosen[:, ::2, ::2, 3], axis=(1, 2)).argmax()]


def grafted(host: np.ndarray, graft: Graft, rng: np.random.Generator) -> np.ndarray:
    density, added = expand(cv2.cvtColor(host, cv2.COLOR_RGBA2RGB)), graft.added.astype(np.float32)
    if graft.kept is None:
        return density + _recoloured(added, rng)
    return density * graft.kept.astype(np.float32) + added


def with_graft(host: np.ndarray, graft: Graft, rng: np.random.Generator) -> np.ndarray:
    """The host's crop with the graft on it, and no other change."""
    return np.dstack([encode(grafted(host, graft, rng)), host[..., 3]])


def _recoloured(added: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A parasite's stain anywhere from magenta to blue, whatever the stain of its cell."""
    blueness = rng.uniform(0, 1.4) if rng.random() < 0.55 else 0
    mixing = np.array([[1, blueness, 0], [0, 1, 0], [0, 0, 1 - 0.5 * blueness]])
    return cv2.transform(added, mixing * np.exp(rng.normal(-0.1, 0.3)))
