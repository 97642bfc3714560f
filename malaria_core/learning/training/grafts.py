"""Parasites and look-alikes to lay on real healthy cells of every source.

Source and label are confounded in the data; with grafts, every source has both labels.
"""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from malaria_core.imaging.density import encode, expand, stain_unit
from malaria_core.learning.simulation.artefacts import ARTEFACTS, grain
from malaria_core.learning.simulation.canvas import Canvas, Dye
from malaria_core.learning.simulation.falciparum import DRAW_MATURE, fine_ring
from malaria_core.learning.simulation.lookalikes import LOOKALIKES, platelet
from malaria_core.learning.simulation.parasites import DRAW_STAGE, stipple
from malaria_core.learning.simulation.staining import random_palette
from malaria_core.learning.training.cell_data import KNOWN, STORED_SIZE

MIDDLE = (STORED_SIZE - 1) / 2
_DRAWING_ZOOM = 1.5
_PARASITE_DENSITY = 1.6
"""In the red channel, where a red cell is at most 1 and a mature parasite absorbs most."""
_SMALLEST_MATURE = 0.08
"""As a share of its cell's area."""


@dataclass(frozen=True)
class Graft:
    """Something to lay on a cell's crop, and what the cell then is."""

    added: np.ndarray
    """Relative density to add, shape (STORED_SIZE, STORED_SIZE, 3), float16."""
    kept: np.ndarray | None
    """The share of the host's own density that remains. None for a spot that is restained."""
    known: np.ndarray
    body: np.ndarray | None = None
    """Where a mature parasite lies, as a crop's mask. Such a parasite drains its host."""


def drawn_graft(rng: np.random.Generator, cell_px: float, *, parasite: bool) -> Graft:
    """A simulated parasite of any stage, or something that looks like one."""
    canvas = _canvas_on_cell(rng, cell_px)
    label = "uninfected"
    if parasite:
        label = str(rng.choice(list(DRAW_STAGE), p=[0.7, 0.18, 0.07, 0.05]))
        DRAW_STAGE[label](canvas, 0.42)
        if canvas.chance(0.15):
            stipple(canvas)
    if not parasite or canvas.chance(0.08):
        LOOKALIKES[rng.integers(len(LOOKALIKES))](canvas)
    return _stained(canvas, random_palette(rng), KNOWN[label])


def drawn_mature_graft(rng: np.random.Generator, cell_px: float) -> Graft:
    """A simulated trophozoite or schizont of P. falciparum."""
    canvas = _canvas_on_cell(rng, cell_px)
    label = str(rng.choice(list(DRAW_MATURE)))
    body = _shrunk(DRAW_MATURE[label](canvas)) > 0.5
    graft = _stained(canvas, random_palette(rng), KNOWN[label], faintest=-1.0)
    return replace(graft, body=body.astype(np.uint8) * 255)


def drawn_ring(rng: np.random.Generator, cell_px: float) -> Graft:
    """One simulated fine ring, in the middle of the crop."""
    canvas = _canvas_on_cell(rng, cell_px)
    fine_ring(canvas)
    return _stained(canvas, random_palette(rng), KNOWN["ring"], faintest=-1.2)


def artefact_graft(rng: np.random.Generator, cell_px: float) -> Graft:
    """A water mark, crystals, knobs, a pointer or a scale bar."""
    canvas = _canvas_on_cell(rng, cell_px)
    palette = random_palette(rng)
    palette[Dye.DEPOSIT] = ARTEFACTS[rng.integers(len(ARTEFACTS))](canvas)
    return _stained(canvas, palette, KNOWN["uninfected"])


def drawn_speck(rng: np.random.Generator, cell_px: float) -> Graft:
    """One grain or platelet in the middle of the crop, which must not pass for a ring."""
    canvas = _canvas_on_cell(rng, cell_px)
    palette = random_palette(rng)
    if canvas.chance(0.3):
        platelet(canvas, (0, 0))
    else:
        palette[Dye.DEPOSIT] = grain(canvas)
    return _stained(canvas, palette, KNOWN["uninfected"], faintest=-1.0)


def _canvas_on_cell(rng: np.random.Generator, cell_px: float) -> Canvas:
    canvas = Canvas(rng, _DRAWING_ZOOM * cell_px)
    canvas.dyes[Dye.HAEMOGLOBIN] = 1
    canvas.body = canvas.blob((0, 0), 0.47, wobble=0)
    return canvas


def _stained(
    canvas: Canvas, palette: np.ndarray, known: np.ndarray, faintest: float = -1.4
) -> Graft:
    """What was drawn, at a strength whose log is at least `faintest`."""
    added = np.tensordot(canvas.dyes[1:], palette[1:], (0, 0)) / stain_unit(palette[0].tolist())
    strength = np.exp(canvas.between(faintest, 0.25))
    layers = np.dstack([added * strength, canvas.dyes[Dye.HAEMOGLOBIN]])
    layers = cv2.GaussianBlur(layers, (0, 0), canvas.between(0.6, 1.3))
    layers = _shrunk(layers).astype(np.float16)
    return Graft(layers[..., :3], layers[..., 3:], known)


def _shrunk(drawing: np.ndarray) -> np.ndarray:
    shrink = np.eye(2, 3) / _DRAWING_ZOOM
    shrink[:, 2] = MIDDLE - (len(drawing) - 1) / 2 / _DRAWING_ZOOM
    return cv2.warpAffine(drawing, shrink, (STORED_SIZE,) * 2)


def lifted_graft(
    crop: np.ndarray,
    known: np.ndarray,
    cell_px: float,
    rng: np.random.Generator,
    *,
    to_middle: bool = False,
) -> Graft:
    """The darkest spot of a cut-out cell, lifted off it: its parasite, or its worst blemish."""
    inside = cv2.erode(crop[..., 3], np.ones((3, 3), np.uint8)) > 0
    codes = crop[..., :3].copy()
    codes[~inside | (codes[..., 1] < 60)] = np.median(codes[inside], axis=0) if inside.any() else 0
    spot = expand(codes) - expand(cv2.medianBlur(codes, 25))
    _, _, _, peak = cv2.minMaxLoc(cv2.GaussianBlur(spot[..., 1], (0, 0), 1.5))
    rows, columns = np.indices(inside.shape)
    from_peak = np.hypot(columns - peak[0], rows - peak[1]) / cell_px
    spot *= np.exp(-((from_peak / (0.27 if to_middle else 0.34)) ** 6))[..., None]
    offset = np.subtract(peak, MIDDLE)
    furthest = 0 if to_middle else rng.uniform(0.2, 0.36) * cell_px
    pull = offset * (min(1, furthest / (np.linalg.norm(offset) + 1)) - 1)
    spot = np.roll(spot, np.rint(pull[::-1]).astype(int), axis=(0, 1))
    return Graft(spot.astype(np.float16), None, known)


def lifted_mature_graft(crop: np.ndarray, known: np.ndarray) -> Graft | None:
    """A large blue parasite, cut out of its cell. None if it does not stand out from the cell."""
    density = expand(np.ascontiguousarray(crop[..., :3]))
    blue = (cv2.GaussianBlur(density[..., 0], (0, 0), 1) > _PARASITE_DENSITY) & (crop[..., 3] > 0)
    body = cv2.morphologyEx(blue.astype(np.uint8) * 255, cv2.MORPH_CLOSE, np.ones((7, 7)))
    if np.count_nonzero(body) < _SMALLEST_MATURE * np.count_nonzero(crop[..., 3]):
        return None
    cover = _softened(body)
    return Graft((density * cover).astype(np.float16), (1 - cover).astype(np.float16), known, body)


def _softened(mask: np.ndarray) -> np.ndarray:
    """A mask as shares from 0 to 1 that fade out just beyond it, shape (rows, columns, 1)."""
    wider = cv2.dilate(mask, np.ones((3, 3))).astype(np.float32) / 255
    return cv2.GaussianBlur(wider, (5, 5), 0.9)[..., None]


def drained(host: np.ndarray, graft: Graft, rng: np.random.Generator) -> np.ndarray:
    """The host's crop as a mature parasite leaves it: as it was, pale, or gone."""
    if graft.body is None or rng.random() < 0.35:
        return host
    left = max(0.0, rng.uniform(-0.2, 0.8))
    mask = np.ascontiguousarray(host[..., 3])
    density = expand(cv2.cvtColor(host, cv2.COLOR_RGBA2RGB))
    density *= 1 - (1 - left) * _softened(cv2.dilate(mask, np.ones((3, 3))))
    if left < 0.3 and rng.random() < 0.7:  # the finder then outlines the parasite alone
        mask = cv2.dilate(graft.body, np.ones((3, 3)), iterations=int(rng.integers(1, 4)))
    return np.dstack([encode(density), mask])


def whole_cell(crops: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The largest of three, so that a graft does not land beside a sliver at the frame's edge."""
    chosen = crops[rng.integers(len(crops), size=3)]
    return chosen[np.count_nonzero(chosen[:, ::2, ::2, 3], axis=(1, 2)).argmax()]


def grafted(host: np.ndarray, graft: Graft, rng: np.random.Generator) -> np.ndarray:
    """The host's relative density with the graft on it."""
    density = expand(cv2.cvtColor(host, cv2.COLOR_RGBA2RGB))
    added = graft.added.astype(np.float32)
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
