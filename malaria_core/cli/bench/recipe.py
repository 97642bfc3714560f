"""The papers' recipe, as the yardstick: a full-size watershed, then a 128 px CNN by `predict`."""

from pathlib import Path

import cv2
import keras
import numpy as np
from scipy import ndimage
from skimage.feature import peak_local_max
from skimage.segmentation import watershed

from malaria_core.imaging.lighting import lit_area
from malaria_core.imaging.preprocess import preprocess
from malaria_core.imaging.resample import resize, shrink_to
from malaria_core.papers.cells import DETECTION_CLASSES
from malaria_core.papers.networks import body, with_head
from malaria_core.papers.registry import REGISTRY

_SETTINGS = REGISTRY["shuaibu"].defaults("detection")


def shuaibu_cnn() -> keras.Model:
    """Paper B's CNN, untrained: its weights do not change its speed."""
    return with_head(body("shuaibu", _SETTINGS), len(DETECTION_CLASSES))


def run_recipe(path: Path, diameter: float, cnn: keras.Model) -> int:
    """Returns the number of cells that it classified."""
    pixels = np.asarray(cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_COLOR_RGB))
    # Flooding an eyepiece's surround would only make the yardstick slower.
    lit = resize(lit_area(shrink_to(pixels, 400)), *pixels.shape[1::-1])
    left, top, width, height = cv2.boundingRect(lit)
    pixels, lit = (picture[top : top + height, left : left + width] for picture in (pixels, lit))
    pixels[lit < 255] = np.percentile(pixels[::8, ::8][lit[::8, ::8] == 255], 90, axis=0)
    foreground = ndimage.binary_fill_holes(preprocess(pixels).cleaned & lit)
    depth = cv2.distanceTransform(foreground.astype(np.uint8), cv2.DIST_L2, 5)
    peaks = peak_local_max(
        depth,
        min_distance=round(0.35 * diameter),
        threshold_abs=0.2 * diameter,
        exclude_border=False,
    )
    markers = np.zeros(depth.shape, np.int32)
    markers[tuple(peaks.T)] = np.arange(1, len(peaks) + 1)
    boxes = ndimage.find_objects(watershed(-depth, markers, mask=foreground))
    size = (_SETTINGS.size, _SETTINGS.size)
    crops = np.array([cv2.resize(pixels[box], size) for box in boxes if box], np.float32)
    return len(cnn.predict(crops, verbose=0))
