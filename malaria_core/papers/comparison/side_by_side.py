"""One cell through the shipped model and the papers' small ones, and the cells they get wrong."""

from collections.abc import Iterator
from functools import cache
from pathlib import Path

import cv2
import numpy as np
from scipy.special import softmax

from malaria_core.films.thin.cutting import cut_single
from malaria_core.films.thin.labels import LABELS, STAGES
from malaria_core.films.thin.model import shipped_model
from malaria_core.imaging.crops import cutout_mask
from malaria_core.imaging.decode import decode
from malaria_core.inference.runtimes import LiteNetwork, load_network
from malaria_core.inference.weights import checked_file
from malaria_core.learning.datasets.labelled import undisputed_cells
from malaria_core.papers.cells import CELL_PIXELS, prepared
from malaria_core.papers.comparison.results import COMPARISON_FOLDER, read_comparison
from malaria_core.papers.registry import SHIPPED, Settings
from malaria_core.system.parallel import in_parallel


def runnable() -> list[str]:
    return [SHIPPED, *read_comparison()["side_by_side"]]


def _file(name: str, suffix: str) -> Path:
    digest = read_comparison()["side_by_side"][name]["sha256"][suffix]
    return checked_file(COMPARISON_FOLDER / f"{name}{suffix}", digest)


@cache
def _network(name: str) -> LiteNetwork:
    return LiteNetwork(_file(name, ".tflite"))


def _input(name: str, picture: bytes) -> np.ndarray:
    if name == SHIPPED:
        model = shipped_model()
        return cut_single(picture, model.finder, model.card.cell_px, model.card.input_size)[None]
    size = read_comparison()["side_by_side"][name]["size"]
    pixels = decode(picture, enough_pixels=CELL_PIXELS).pixels
    return prepared([pixels], Settings(size=size))


def verdict(name: str, picture: bytes) -> tuple[bool, float]:
    """Whether a model calls the cell a parasite, and its probability of one."""
    if name == SHIPPED:
        said = shipped_model().classify_singles(_input(name, picture))[0]
        return said.label in STAGES, said.p_parasitized
    p = float(softmax(_network(name)(_input(name, picture))[0])[1])
    return p > 0.5, p


def mistakes(name: str, data: Path) -> Iterator[tuple[Path, bool, float]]:
    """The undisputed NIH `test` cells that it gets wrong, each with its call and probability."""
    cells = undisputed_cells(data, "test").sample(frac=1, random_state=0)
    verdicts = in_parallel(lambda path: verdict(name, path.read_bytes()), cells["path"])
    for path, truth, (called, p) in zip(cells["path"], cells["parasitized"], verdicts, strict=True):
        if called != truth:
            yield path, called, p


def evidence(name: str, cutouts: list[bytes]) -> list[np.ndarray]:
    """For each cell on black, Grad-CAM's evidence of a parasite, laid out as its picture is."""
    from malaria_core.films.thin.gradcam import GradCam
    from malaria_core.inference.gradcam import layer_maps

    inputs = np.concatenate([_input(name, picture) for picture in cutouts])
    if name != SHIPPED:
        network = load_network(_file(name, ".keras"))
        blocks = [layer.name for layer in network.layers if layer.name.startswith("conv")]
        maps = layer_maps(network, blocks[-1], inputs, np.tile([-1, 1], (len(inputs), 1)))
        # Each block before the last halves the picture, and unpadded ones trim its border.
        side = maps.shape[1] * 2 ** (len(blocks) - 1)
        margin = (inputs.shape[1] - side) // 2
        return [np.pad(cv2.resize(heat, (side, side)), margin) for heat in maps]
    model = shipped_model()
    stages = [
        LABELS.index(max(STAGES, key=said.probabilities.__getitem__))
        for said in model.classify_singles(inputs)
    ]
    maps = GradCam(model.folder).maps(inputs)[np.arange(len(inputs)), stages]
    return list(map(_over_cutout, maps, inputs, cutouts))


def _over_cutout(heat: np.ndarray, crop: np.ndarray, cutout: bytes) -> np.ndarray:
    """The shipped model's crop centres and rescales the cell, so its map is moved back."""
    mask = cutout_mask(decode(cutout).pixels)
    assert mask is not None
    x, y, width, height = cv2.boundingRect(crop[..., 3].copy())
    left, top, wide, high = cv2.boundingRect(mask.astype(np.uint8))
    on_cell = cv2.resize(heat, crop.shape[:2])[y : y + height, x : x + width]
    laid = np.zeros(mask.shape, np.float32)
    laid[top : top + high, left : left + wide] = cv2.resize(on_cell, (wide, high))
    return laid
