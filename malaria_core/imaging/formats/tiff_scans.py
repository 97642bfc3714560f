"""One picture of a TIFF, an OME-TIFF or an SVS, read a window at a time at its finest level."""

from itertools import product
from typing import Any

import numpy as np

from malaria_core.imaging.formats import limits
from malaria_core.imaging.formats.scans import Box, Scan
from malaria_core.imaging.formats.tiff import Plane
from malaria_core.imaging.parts import SIMULATED_MARK

_LARGEST_SEGMENT_PIXELS = 50_000_000


class TiffScan(Scan):
    """Only the tiles or strips that a window touches are decoded."""

    def __init__(self, plane: Plane, fingerprint: str) -> None:
        first = plane.series.keyframe
        self.width, self.height = first.imagewidth, first.imagelength
        rows, columns = _segment_shape(first)
        self.band = columns
        is_whole = rows * columns > _LARGEST_SEGMENT_PIXELS and not first.is_final
        limits.require_scan_size(
            self.width, self.height, "whole" if is_whole else "tiles" if first.is_tiled else "rows"
        )
        self.orientation = int(first.tags.valueof("Orientation", 1))
        self.simulated = SIMULATED_MARK.decode() in first.description
        # The depths of a focus stack show the same ground. Other pages may show any.
        axes = plane.series.axes
        places = [str(index) for axis, index in plane.place.items() if axes[axis] != "Z"]
        self.identity = "-".join([fingerprint, str(first.offset), *places])
        self._plane = plane
        self._decoded: dict[tuple[int, int], np.ndarray | None] = {}

    def _read(self, box: Box) -> np.ndarray:
        # The next window overlaps this one, and beside it lie the same strips.
        kept, self._decoded = self._decoded, {}
        return self._plane.upright_rgb(lambda number: self._window(number, box, kept))

    def _window(self, number: int, box: Box, kept: dict[tuple[int, int], Any]) -> np.ndarray:
        """Shape (separate samples, depth, height, width, contiguous samples)."""
        first = self._plane.series.keyframe
        planes, depth, _, _, samples = first.shaped
        window = np.zeros((planes, depth, box.height, box.width, samples), first.dtype)
        if first.is_final and not first.is_tiled:
            self._fill_from_rows(window, number, box)
            return window
        page = self._plane.page(number)
        rows, columns = _segment_shape(first)
        down, across = -(-self.height // rows), -(-self.width // columns)
        for layer, row, column in product(
            range(planes * depth),
            range(box.top // rows, (box.top + box.height - 1) // rows + 1),
            range(box.left // columns, (box.left + box.width - 1) // columns + 1),
        ):
            key = (number, (layer * down + row) * across + column)
            segment = self._decoded[key] = kept.pop(key) if key in kept else _segment(page, key[1])
            if segment is not None:
                x, y = column * columns - box.left, row * rows - box.top
                inside = segment[0, max(0, -y) : box.height - y, max(0, -x) : box.width - x]
                target = window[divmod(layer, depth)][max(0, y) :, max(0, x) :]
                target[: inside.shape[0], : inside.shape[1]] = inside
        return window

    def _fill_from_rows(self, window: np.ndarray, number: int, box: Box) -> None:
        """Uncompressed, it may be one strip of gigabytes."""
        file = self._plane.series.parent
        start = self._plane.data_offset(number)
        kind = file.byteorder + window.dtype.char
        for layer, rows in enumerate(window.reshape(-1, *window.shape[2:])):
            for row, pixels in enumerate(rows, layer * self.height + box.top):
                file.filehandle.seek(start + (row * self.width + box.left) * pixels[0].nbytes)
                pixels[:] = file.filehandle.read_array(kind, pixels.size).reshape(pixels.shape)


def _segment_shape(page: Any) -> tuple[int, int]:
    if page.is_tiled:
        return page.tilelength, page.tilewidth
    return page.rowsperstrip, page.imagewidth


def _segment(page: Any, index: int) -> np.ndarray | None:
    """None for a tile that the scanner left out."""
    file = page.parent.filehandle
    offset, length = page.dataoffsets[index], page.databytecounts[index]
    if not (offset and length):
        return None
    if offset + length > file.size:
        raise EOFError
    file.seek(offset)
    data, first = file.read(length), page.keyframe
    return first.decode(data, index, jpegtables=page.jpegtables, jpegheader=first.jpegheader)[0]
