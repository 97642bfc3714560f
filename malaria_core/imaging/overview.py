"""A small picture of a whole scan, put together from the tiles that were read."""

import numpy as np

from malaria_core.imaging.resample import resize
from malaria_core.records import Tile

_LONGEST_SIDE = 1400
_NOT_READ = (88, 96, 104)


class Overview:
    """What was left out stays dark grey."""

    def __init__(self, any_tile: Tile) -> None:
        size = np.array([any_tile.scan_width, any_tile.scan_height])
        self._factor = _LONGEST_SIDE / size.max()
        width, height = np.ceil(size * self._factor).astype(int)
        self.pixels = np.full((height, width, 3), _NOT_READ, np.uint8)

    def add(self, tile: Tile, width: int, height: int, picture: np.ndarray) -> None:
        """`picture` shows the tile, at any size. `width` and `height` are its own."""
        corners = np.array([tile.left, tile.top, tile.left + width, tile.top + height])
        left, top, right, bottom = np.rint(corners * self._factor).astype(int)
        place = self.pixels[top:bottom, left:right]
        if place.size:
            place[:] = resize(picture, place.shape[1], place.shape[0])
