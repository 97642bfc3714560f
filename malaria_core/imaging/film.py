"""A decoded photograph made ready for the networks: cropped, evenly lit, of known scale."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np
from scipy.ndimage import map_coordinates

from malaria_core.errors import PictureError
from malaria_core.imaging.decode import Photo
from malaria_core.imaging.density import measure_stain, normalise_stain
from malaria_core.imaging.levels import histograms, quantiles, quantiles_of
from malaria_core.imaging.lighting import GLASS_LEVEL, even_light, glass_colour, lit_area
from malaria_core.imaging.preprocess import Preprocessed, estimate_diameter, preprocess
from malaria_core.imaging.resample import resize, shrink_to
from malaria_core.imaging.screenshots import photograph_within
from malaria_core.language import phrase
from malaria_core.records import Appearance

NO_CELLS = phrase("No red cells were found. Photograph a stained thin film, in focus.")


@dataclass(frozen=True)
class View:
    """The lit part of a photograph at one scale."""

    pixels: np.ndarray
    origin: np.ndarray
    step: np.ndarray
    """Original pixels to one of `pixels`, in x and y."""

    def to_photo(self, points: np.ndarray) -> np.ndarray:
        """From (x, y) in `pixels` to (x, y) in the original."""
        return (points + 0.5) * self.step + self.origin - 0.5

    def from_photo(self, points: np.ndarray) -> np.ndarray:
        """The inverse of `to_photo`."""
        return (points + 0.5 - self.origin) / self.step - 0.5


class Film:
    """The lit part of a photograph, with what is needed to even its light at any scale."""

    def __init__(self, photo: Photo) -> None:
        self.is_tile = photo.part is not None and photo.part.of_scan
        # The seams and gaps of a scan are as straight as a window's frame.
        rows, columns = np.s_[0:, 0:] if self.is_tile else photograph_within(photo.pixels)
        pixels = photo.pixels[rows, columns]
        # A fifth of the original keeps the smallest cells that we accept at 6 px.
        overview = shrink_to(pixels, max(400, max(photo.width, photo.height) / 5))
        lit = lit_area(overview)
        left, top, width, height = cv2.boundingRect(lit)
        if min(width, height) < 8:
            raise PictureError("The picture is too small or too dark to hold any cells.")
        scale = np.divide(pixels.shape[1::-1], overview.shape[1::-1])
        corners = np.array([[left, top], [left + width, top + height]])
        (x0, y0), (x1, y1) = np.rint(corners * scale).astype(int)
        self.pixels = pixels[y0:y1, x0:x1]
        self.origin = np.array([columns.start + x0, rows.start + y0]) * photo.reduction
        self.extent = np.array([x1 - x0, y1 - y0]) * photo.reduction
        self.overview = overview[top : top + height, left : left + width]
        self.lit = np.ascontiguousarray(lit[top : top + height, left : left + width])
        self.glass = glass_colour(self.overview, self.lit)
        self._histograms = histograms(self.overview, self.lit > 0)

    def levels(self, share: float) -> np.ndarray:
        """For each channel, the level that `share` of the lit pixels do not exceed."""
        return quantiles_of(self._histograms, share)

    def view(self, pixels: np.ndarray) -> View:
        """Any picture that spans the lit part, with its place in the original."""
        return View(pixels, self.origin, self.extent / pixels.shape[1::-1])

    def evened(self, factor: float) -> View:
        """The film in even, white light, at `factor` times the original's size."""
        width, height = np.maximum(np.rint(self.extent * factor), 1).astype(int).tolist()
        source = self.overview if width <= 0.8 * self.overview.shape[1] else self.pixels
        return self.view(even_light(resize(source, width, height), self.glass, self.lit))

    def density(self, appearance: Appearance, cell_px: float) -> View:
        """Encoded relative density, at the scale where a red cell is `cell_px` wide."""
        evened = self.evened(cell_px / appearance.diameter)
        return self.view(normalise_stain(evened.pixels, appearance.stain))

    @cached_property
    def evened_overview(self) -> np.ndarray:
        """A small picture of the film in even, white light."""
        return even_light(self.overview, self.glass, self.lit)

    @staticmethod
    def preprocessed(evened: np.ndarray) -> Preprocessed:
        """The classical steps, applied to an evened picture."""
        # Left dark, a white cell's nucleus would draw the threshold below the red cells.
        floor = np.minimum(quantiles(evened, 0.18), 0.8 * GLASS_LEVEL)
        return preprocess(cv2.max(evened, (*floor, 0)))

    def first_appearance(self) -> Appearance:
        """The red cells' size and stain by thresholding: near enough for the finder to refine."""
        evened = self.evened_overview
        foreground = self.preprocessed(evened).cleaned
        diameter = estimate_diameter(foreground)
        if diameter is None or foreground.all():
            raise PictureError(NO_CELLS)
        step = float(self.extent[0]) / evened.shape[1]
        return Appearance(diameter * step, measure_stain(evened, foreground > 0))

    def distance_inside(self, points: np.ndarray) -> np.ndarray:
        """How far each (x, y) of the original lies from the frame or the dark surround."""
        depth = cv2.distanceTransform(np.pad(self.lit, 1), cv2.DIST_L2, 5)
        view = self.view(self.lit)
        places = (view.from_photo(points) + 1).astype(np.float32)
        return (map_coordinates(depth, places.T[::-1], order=1) - 0.5) * view.step.mean()
