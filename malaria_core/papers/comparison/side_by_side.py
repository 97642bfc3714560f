"""One cell through the shipped model and the papers' small ones, and the cells they get wrong."""

from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from scipy.special import softmax

from malaria_core.films.thin.cutting import cut_single, find_middle_cell
from malaria_core.films.thin.labels import LABELS, STAGES
from malaria_core.films.thin.model import shipped_model
from malaria_core.imaging.crops import cutout_mask
from malaria_core.imaging.decode import decode
from malaria_core.imaging.film import Film
from malaria_core.inference.runtimes import LiteNetwork, load_network
from malaria_core.inference.weights import checked_file
from malaria_core.learning.datasets.labelled import undisputed_cells
from malaria_core.papers.cells import CELL_PIXELS, cut_out, prepared
from malaria_core.papers.comparison.results import COMPARISON_FOLDER, read_comparison
from malaria_core.papers.registry import CALL, SHIPPED, Settings
from malaria_core.system.parallel import in_parallel


class Call(NamedTuple):
    """What a model says of one cell."""

    parasite: bool
    p_parasitized: float


def runnable() -> list[str]:
    """The names of the models whose weights ship."""
    return [SHIPPED, *read_comparison().side_by_side]


def on_black(picture: bytes) -> np.ndarray:
    """One cell as the papers' models expect it: cut to its outline, with black around it."""
    photo = decode(picture, enough_pixels=CELL_PIXELS)
    if cutout_mask(photo.pixels) is not None:
        return photo.pixels
    found, middle = find_middle_cell(Film(photo), shipped_model().finder)
    return cut_out(photo, found.outlines[middle])


def call_of(name: str, picture: bytes) -> Call:
    """Each model is given the cell in the form that it was trained on."""
    if name == SHIPPED:
        prediction = shipped_model().classify_singles(_input(name, picture))[0]
        return Call(prediction.label in STAGES, prediction.p_parasitized)
    p = float(softmax(_network(name)(_input(name, picture))[0])[1])
    return Call(p > CALL, p)


def mistakes(name: str, data: Path) -> Iterator[tuple[Path, Call]]:
    """The undisputed NIH `test` cells that a model gets wrong, in a fixed, shuffled order."""
    cells = undisputed_cells(data, "test").sample(frac=1, random_state=0)
    calls = in_parallel(lambda path: call_of(name, path.read_bytes()), cells["path"])
    for path, truth, call in zip(cells["path"], cells["parasitized"], calls, strict=True):
        if call.parasite != truth:
            yield path, call


def evidence(name: str, cutouts: list[bytes]) -> list[np.ndarray]:
    """For each cell on black, Grad-CAM's evidence of a parasite, laid out as its picture is."""
    inputs = np.concatenate([_input(name, picture) for picture in cutouts])
    if name == SHIPPED:
        return list(map(_over_cutout, _shipped_maps(inputs), inputs, cutouts))
    return _papers_maps(name, inputs)


def _file(name: str, suffix: str) -> Path:
    digest = read_comparison().side_by_side[name].sha256[suffix]
    return checked_file(COMPARISON_FOLDER / f"{name}{suffix}", digest)


@cache
def _network(name: str) -> LiteNetwork:
    return LiteNetwork(_file(name, ".tflite"))


def _input(name: str, picture: bytes) -> np.ndarray:
    if name == SHIPPED:
        model = shipped_model()
        return cut_single(picture, model.finder, model.card.cell_px, model.card.input_size)[None]
    return prepared([on_black(picture)], Settings(size=read_comparison().side_by_side[name].size))


def _papers_maps(name: str, inputs: np.ndarray) -> list[np.ndarray]:
    from malaria_core.inference.gradcam import layer_maps

    network = load_network(_file(name, ".keras"))
    blocks = [layer.name for layer in network.layers if layer.name.startswith("conv")]
    maps = layer_maps(network, blocks[-1], inputs, np.tile([-1, 1], (len(inputs), 1)))
    # Each block before the last halves the picture, and unpadded ones trim its border.
    side = maps.shape[1] * 2 ** (len(blocks) - 1)
    margin = (inputs.shape[1] - side) // 2
    return [np.pad(cv2.resize(heat, (side, side)), margin) for heat in maps]


def _shipped_maps(crops: np.ndarray) -> np.ndarray:
    """Of each cell's likeliest stage."""
    from malaria_core.films.gradcam import GradCam

    model = shipped_model()
    stages = [
        LABELS.index(max(STAGES, key=prediction.probabilities.__getitem__))
        for prediction in model.classify_singles(crops)
    ]
    return GradCam(model.folder).maps(crops)[np.arange(len(crops)), stages]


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
