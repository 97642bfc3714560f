"""Pictures that are too large to be held, read a window at a time."""

import hashlib
import io
import logging
from abc import ABC, abstractmethod
from typing import IO, NamedTuple

import numpy as np
from PIL import ExifTags, Image

from malaria_core.errors import PictureError
from malaria_core.imaging.formats import limits
from malaria_core.imaging.formats.samples import SIDEWAYS_ORIENTATIONS, to_eight_bits, upright
from malaria_core.imaging.parts import SIMULATED_MARK

_MIRRORED_ACROSS = (2, 3, 6, 7)
_MIRRORED_DOWN = (3, 4, 7, 8)
"""EXIF orientations, after any exchange of rows and columns."""
_BYTES_A_PIXEL_IF_INTERLACED = 6
_FINGERPRINT_SAMPLES = 16
_FINGERPRINT_BYTES = 2**16


class Box(NamedTuple):
    """In pixels."""

    left: int
    top: int
    width: int
    height: int


class Scan(ABC):
    """Boxes are those of the picture as it is stored, which is quickest read from the top down."""

    width: int
    height: int
    band: int
    """How many columns must be held to read one."""
    orientation: int = 1
    simulated: bool = False
    identity: str
    """Two scans that have the same one show the same ground."""

    def read(self, box: Box) -> np.ndarray:
        """Upright RGB, uint8. After a PictureError, other boxes may still be read."""
        try:
            with limits.refusing_when_memory_is_short():
                return self._read(box)
        except PictureError:
            raise
        except Exception as error:  # each codec has its own
            raise PictureError(limits.DAMAGED) from error

    @abstractmethod
    def _read(self, box: Box) -> np.ndarray: ...

    def upright_box(self, box: Box) -> Box:
        """Where a box lies once the whole picture is turned upright."""
        left, top, width, height = box
        across, down = self.width, self.height
        if self.orientation in SIDEWAYS_ORIENTATIONS:
            left, top, width, height, across, down = top, left, height, width, down, across
        return Box(
            across - left - width if self.orientation in _MIRRORED_ACROSS else left,
            down - top - height if self.orientation in _MIRRORED_DOWN else top,
            width,
            height,
        )


def fingerprint(stream: IO[bytes]) -> str:
    """Of a file's length and of samples from all over it, since it may have gigabytes."""
    size = stream.seek(0, io.SEEK_END)
    digest = hashlib.sha256(str(size).encode())
    for sample in range(_FINGERPRINT_SAMPLES + 1):
        stream.seek(max(0, size - _FINGERPRINT_BYTES) * sample // _FINGERPRINT_SAMPLES)
        digest.update(stream.read(_FINGERPRINT_BYTES))
    stream.seek(0)
    return digest.hexdigest()[:20]


class StreamedScan(Scan):
    """A JPEG or a PNG, of which one band of rows is held. To go back, it starts again."""

    def __init__(self, stream: IO[bytes], header: Image.Image) -> None:
        self.width, self.height = header.size
        self.band = self.width
        is_interlaced = header.info.get("progressive") or header.info.get("interlace")
        limits.require_scan_size(self.width, self.height, "whole" if is_interlaced else "rows")
        if is_interlaced:
            limits.require_room(_BYTES_A_PIXEL_IF_INTERLACED * self.width * self.height)
        # Asked for its EXIF, Pillow would decode a whole PNG.
        exif = Image.Exif()
        exif.load(header.info.get("exif", b""))
        self.orientation = exif.get(ExifTags.Base.Orientation, 1)
        self.simulated = header.info.get("comment") == SIMULATED_MARK
        self.identity = fingerprint(stream)
        self._stream = stream
        self._loader = "pngload_source" if header.format == "PNG" else "jpegload_source"
        self._start()

    def _start(self) -> None:
        import pyvips

        pyvips.cache_set_max(0)
        logging.getLogger("pyvips").setLevel(logging.ERROR)  # a fault is raised and explained
        self._stream.seek(0)
        self._source = pyvips.SourceCustom()
        self._source.on_read(self._stream.read)
        self._source.on_seek(self._stream.seek)
        load = getattr(pyvips.Image, self._loader)
        image = load(self._source, access="sequential", fail_on="truncated")
        if image.interpretation == "cmyk":
            image = image.colourspace("srgb")
        self._region = pyvips.Region.new(image)
        self._row_shape = (self.width, image.bands)
        self._depth = np.uint16 if image.format == "ushort" else np.uint8
        self._rows: dict[int, np.ndarray] = {}
        self._next_row = 0
        self._has_failed = False

    def _read(self, box: Box) -> np.ndarray:
        if self._has_failed or box.top < min(self._rows, default=self._next_row):
            self._start()
        self._has_failed = True
        self._rows = {top: rows for top, rows in self._rows.items() if top + len(rows) > box.top}
        while self._next_row < box.top + box.height:
            count = min(16, self.height - self._next_row)
            fetched = self._region.fetch(0, self._next_row, self.width, count)
            if self._next_row + count > box.top:
                rows = np.frombuffer(fetched, self._depth).reshape(count, *self._row_shape)
                self._rows[self._next_row] = rows
            self._next_row += count
        self._has_failed = False
        band = np.vstack([rows[:, box.left : box.left + box.width] for rows in self._rows.values()])
        samples = band[box.top - min(self._rows) :][: box.height]
        return upright(_as_rgb(samples), self.orientation)


def _as_rgb(samples: np.ndarray) -> np.ndarray:
    """What a stitching program left transparent is black."""
    bands = samples.shape[2]
    pixels = to_eight_bits(samples[..., :3] if bands >= 3 else samples[..., [0, 0, 0]])
    if bands in (2, 4) and samples[..., -1].any():
        pixels = pixels * (samples[..., -1:] > 0)
    return np.ascontiguousarray(pixels)
