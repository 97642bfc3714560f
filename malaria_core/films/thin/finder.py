"""Finding a film's cells: the network's maps at a scale that it corrects, then watershed."""

from dataclasses import dataclass

import cv2
import numpy as np

from malaria_core.errors import PictureError
from malaria_core.imaging.density import GLASS_CODE, measure_stain, normalise_stain
from malaria_core.imaging.film import NO_CELLS, Film, View
from malaria_core.imaging.separation import Landscape, Regions, separate, trace_outlines
from malaria_core.inference.runtimes import Network
from malaria_core.records import Appearance

SMALLEST_CELL = 14
"""In pixels of the original. Below this, a ring is about one pixel thick."""
MOST_CELLS_ACROSS = 150
_STRIDE = 8
_SCALE_TOLERANCE = 0.2
_MOST_SURVEYS = 4
_NARROWEST_TYPICAL = 0.72
_WIDEST_TYPICAL = 1.3
"""In expected cell widths. Cells between the two give the field's diameter and stain."""
_FEWEST_TYPICAL = 5


@dataclass(frozen=True)
class Found:
    """The cells of one film."""

    appearance: Appearance
    centres: np.ndarray
    outlines: np.ndarray
    """Like `centres`, in pixels of the original."""
    landscape: Landscape
    regions: Regions

    @property
    def certainties(self) -> np.ndarray:
        """The height of the markers' map at each cell's centre."""
        x, y = np.rint(self.regions.centres).astype(int).T
        return self.landscape.centres[y, x]

    def coverage(self, film: Film) -> float:
        """The share of the lit area that lies under cells."""
        return float(np.mean(self.landscape.foreground > 0.5) / np.mean(film.lit > 0))


@dataclass(frozen=True)
class Finder:
    """A network that maps cells, and the width in pixels at which it expects them."""

    network: Network
    cell_px: float

    def find(self, film: Film, guess: Appearance) -> Found:
        """Separate the cells, correcting the guess of their size and stain on the way."""
        smallest = max(SMALLEST_CELL, float(np.sqrt(film.extent.prod())) / MOST_CELLS_ACROSS)
        diameter = guess.diameter
        stain = guess.stain
        for _ in range(_MOST_SURVEYS):
            used = min(max(diameter, smallest), float(film.extent.max()))
            evened = film.evened(self.cell_px / used)
            landscape, log_size = self._survey(normalise_stain(evened.pixels, stain))
            diameter = used * float(np.exp(log_size))
            if abs(log_size) < _SCALE_TOLERANCE or (log_size < 0 and used == smallest):
                break
            stain = measure_stain(evened.pixels, landscape.interior > 0.5)
        if diameter < smallest:
            raise PictureError("The cells are too small to read. Use the 100× oil objective.")
        return self._outline(evened, landscape, self.cell_px * diameter / used)

    def _survey(self, density: np.ndarray) -> tuple[Landscape, float]:
        """The maps, and the log of how much larger the cells are than the network likes."""
        height, width = density.shape[:2]
        padded = cv2.copyMakeBorder(
            density,
            0,
            -height % _STRIDE,
            0,
            -width % _STRIDE,
            cv2.BORDER_CONSTANT,
            value=(GLASS_CODE,) * 3,
        )
        *logits, log_size = cv2.split(self.network(padded[None])[0, :height, :width])
        landscape = Landscape(*(0.5 + 0.5 * np.tanh(0.5 * channel) for channel in logits))
        sizes = log_size[::2, ::2][landscape.foreground[::2, ::2] > 0.5]
        if not sizes.size:
            raise PictureError(NO_CELLS)
        return landscape, float(np.median(sizes))

    def _outline(self, evened: View, landscape: Landscape, cell_px: float) -> Found:
        regions = separate(landscape, cell_px)
        if not len(regions.areas):
            raise PictureError(NO_CELLS)
        widths = 2 * np.sqrt(regions.areas / np.pi)
        typical = (widths > _NARROWEST_TYPICAL * cell_px) & (widths < _WIDEST_TYPICAL * cell_px)
        if typical.sum() >= _FEWEST_TYPICAL:
            cell_px = float(np.median(widths[typical]))
        bodies = np.append(False, typical | ~typical.any())[regions.labels]
        appearance = Appearance(
            cell_px * float(evened.step.mean()), measure_stain(evened.pixels, bodies)
        )
        outlines = evened.to_photo(trace_outlines(regions, cell_px))
        return Found(appearance, evened.to_photo(regions.centres), outlines, landscape, regions)
