"""Looking at a crop from several sides, so that a verdict depends less on how the slide lay."""

import numpy as np

from malaria_core.imaging.crops import whole_pixels
from malaria_core.inference.runtimes import Network


def from_four_sides(network: Network, crops: np.ndarray) -> np.ndarray:
    """The mean output over four views of crops that have four channels."""
    return _by_view(network, crops, first=0).mean(axis=0)


def with_other_sides(network: Network, crops: np.ndarray, upright: np.ndarray) -> np.ndarray:
    """The same, where the outputs of the `upright` view are known already."""
    return (upright + _by_view(network, crops, first=1).sum(axis=0)) / 4


def _by_view(network: Network, crops: np.ndarray, first: int) -> np.ndarray:
    pixels = whole_pixels(crops)
    mirrored = pixels.transpose(0, 2, 1)
    sides = (pixels, pixels[:, ::-1, ::-1], mirrored[:, ::-1], mirrored[:, :, ::-1])
    views = np.array(sides[first:])
    outputs = network(views.view(np.uint8).reshape(-1, *crops.shape[1:]))
    return outputs.reshape(len(views), len(crops), -1)
