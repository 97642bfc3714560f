"""The finder's examples: exact masks from simulated films, and masks grown from real marks."""

import cv2
import numpy as np
from scipy.ndimage import find_objects

from malaria_core.imaging.decode import Photo, decode
from malaria_core.imaging.density import GLASS_CODE, encode, expand, measure_stain, normalise_stain
from malaria_core.imaging.film import Film
from malaria_core.imaging.preprocess import fill_pallor
from malaria_core.learning.datasets.labelled import MarkedField
from malaria_core.learning.simulation.film import random_film

EXAMPLE_PX = 24
PATCH = 72


class MaskedField:
    """One field at about EXAMPLE_PX a cell, with what the finder should say of it."""

    def __init__(
        self, density: np.ndarray, instances: np.ndarray, unmarked: np.ndarray, unusual: np.ndarray
    ) -> None:
        self.density = density
        self.unusual = unusual
        """The places of parasites and white cells, which are rare and easily lost."""
        areas = np.bincount(instances.ravel())[1:]
        self.diameter = 2 * float(np.sqrt(np.percentile(areas[areas > 0], 60) / np.pi))
        ids = instances.astype(np.float32)
        square = np.ones((3, 3), np.uint8)
        interior = (cv2.erode(ids, square) == cv2.dilate(ids, square)) & (instances > 0)
        maps = [
            (instances > 0) | unmarked,
            interior,
            _centre_map(instances, self.diameter),
            ~unmarked,
        ]
        self.targets = (np.dstack(maps) * 255).astype(np.uint8)


def _centre_map(instances: np.ndarray, diameter: float) -> np.ndarray:
    rows, columns = np.nonzero(instances)
    owner = instances[rows, columns]
    areas = np.maximum(np.bincount(owner), 1)
    dx = columns - (np.bincount(owner, columns) / areas)[owner]
    dy = rows - (np.bincount(owner, rows) / areas)[owner]
    spread = 0.18 * np.maximum(2 * np.sqrt(areas / np.pi), 0.75 * diameter)
    centres = np.zeros(instances.shape, np.float32)
    centres[rows, columns] = np.exp(-(dx**2 + dy**2) / (2 * spread[owner] ** 2))
    return centres


def masks_from_marks(field: MarkedField) -> MaskedField:
    """Each stained pixel goes to the nearest mark that reaches it; the rest is unmarked."""
    film = Film(decode(field.path.read_bytes()))
    evened = film.evened(1.1 * EXAMPLE_PX / field.diameter)
    height, width = evened.pixels.shape[:2]
    centres = evened.from_photo(field.centres)
    radii = np.maximum(field.sizes / evened.step / 2, 2)
    nearest = np.full((height, width), 9, np.float32)
    owner = np.zeros((height, width), np.int32)
    x, y = np.meshgrid(np.arange(width, dtype=np.float32), np.arange(height, dtype=np.float32))
    for index, ((cx, cy), (rx, ry)) in enumerate(zip(centres, radii, strict=True), 1):
        box = np.s_[
            max(0, int(cy - 1.5 * ry)) : int(cy + 1.5 * ry) + 1,
            max(0, int(cx - 1.5 * rx)) : int(cx + 1.5 * rx) + 1,
        ]
        distance = np.hypot((x[box] - cx) / rx, (y[box] - cy) / ry)
        owner[box][distance < nearest[box]] = index
        nearest[box] = np.minimum(nearest[box], distance)
    healthy = np.append(False, field.labels == "uninfected")[owner]
    stain = measure_stain(evened.pixels, healthy & (nearest < 0.75))
    density = normalise_stain(evened.pixels, stain)
    stained = fill_pallor((expand(density)[..., 1] > 0.42).astype(np.uint8) * 255) > 0
    foreground = stained | (nearest < np.where(healthy, 0.55, 0.75))
    instances = _without_hollows(owner * (foreground & (nearest < 1.3)), owner)
    unmarked = cv2.morphologyEx(
        (foreground & (instances == 0)).astype(np.uint8), cv2.MORPH_OPEN, np.ones((3, 3))
    )
    return MaskedField(density, instances, unmarked > 0, centres[field.labels != "uninfected"])


def _without_hollows(instances: np.ndarray, owner: np.ndarray) -> np.ndarray:
    """A cell's pale patches belong to it."""
    for index, box in enumerate(find_objects(instances), 1):
        if box is not None:
            own = (instances[box] == index).astype(np.uint8)
            cv2.fillConvexPoly(own, cv2.convexHull(cv2.findNonZero(own)), 1)
            instances[box][(own > 0) & (owner[box] == index)] = index
    return instances


def masks_from_simulation(seed: int) -> MaskedField:
    """A random film, with its exact masks."""
    simulated = random_film(seed, 1.5 * EXAMPLE_PX)
    height, width = simulated.instances.shape
    film = Film(Photo(simulated.pixels, width, height, simulated=True))
    evened = film.evened(1 / 1.5)
    rows, columns = np.indices(evened.pixels.shape[:2])
    places = np.rint(evened.to_photo(np.dstack([columns, rows]))).astype(int)
    instances = simulated.instances[places[..., 1], places[..., 0]]
    healthy = np.array([False] + [truth.label == "uninfected" for truth in simulated.objects])
    density = normalise_stain(evened.pixels, measure_stain(evened.pixels, healthy[instances]))
    unusual = np.array([(truth.x, truth.y) for truth in simulated.objects])[~healthy[1:]]
    return MaskedField(
        density, instances, np.zeros(instances.shape, bool), evened.from_photo(unusual)
    )


def patch(
    masked: MaskedField, cell_px: float, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """A turned, rescaled, recoloured patch, and its targets: the field's four and the log size."""
    log_size = rng.uniform(-0.95, 0.95) if rng.random() < 0.25 else rng.normal(0, 0.13)
    height, width = masked.density.shape[:2]
    centre = rng.uniform(0.1, 0.9, 2) * (width, height)
    if len(masked.unusual) and rng.random() < 0.4:
        centre = rng.choice(masked.unusual) + rng.normal(0, 0.7 * EXAMPLE_PX, 2)
    zoom = cell_px * np.exp(log_size) / masked.diameter
    warp = cv2.getRotationMatrix2D(tuple(centre), rng.uniform(0, 360), zoom)
    warp[:, 2] = warp[:, 2] + PATCH / 2 - centre
    density = expand(
        cv2.warpAffine(masked.density, warp, (PATCH, PATCH), borderValue=(GLASS_CODE,) * 3)
    )
    mixing = (np.eye(3) + rng.normal(0, 0.13, (3, 3))) * np.exp(rng.normal(0, 0.2))
    density = cv2.transform(density, np.column_stack([mixing, rng.normal(0, 0.04, 3)]))
    density = cv2.GaussianBlur(density, (0, 0), rng.uniform(0.1, 0.8))
    density = density + rng.standard_normal(density.shape, np.float32) * rng.uniform(0, 0.06)
    targets = cv2.warpAffine(
        masked.targets, warp, (PATCH, PATCH), borderValue=(0, 0, 0, 255)
    ) / np.float32(255)
    return encode(density), np.dstack([targets, np.full((PATCH, PATCH), log_size, np.float32)])
