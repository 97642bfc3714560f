"""The only decoder: a file's bytes to upright 8-bit RGB."""

import io
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import IO

import cv2
import numpy as np
from PIL import Image

from malaria_core.errors import PictureError
from malaria_core.imaging.formats import limits, still
from malaria_core.imaging.formats.containers import container_of
from malaria_core.imaging.formats.scans import Scan, StreamedScan, fingerprint
from malaria_core.imaging.parts import SIMULATED_MARK, Part, part_of

DRAWING_MARK = b"Outlines drawn by Malaria Smear Review"
"""The comment at the start of each JPEG on which we drew."""
HEAD_BYTES = 128
"""As much of a file's start as `is_tiff` and `is_drawing` need."""
_TIFF_SIGNATURES = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")


@dataclass(frozen=True)
class Photo:
    """A decoded picture. `width` and `height` are those of the upright original."""

    pixels: np.ndarray
    """Upright RGB, uint8, perhaps smaller than the original."""
    width: int
    height: int
    simulated: bool
    part: Part | None = None
    """For a frame of a sweep or a tile of a scan."""

    @property
    def reduction(self) -> float:
        """Original pixels to one of `pixels`."""
        return self.width / self.pixels.shape[1]


def decode(data: bytes, *, enough_pixels: int | None = None) -> Photo:
    """Decode a picture of any still format and any depth. Transparent parts become black.

    Parameters
    ----------
    data : bytes
        The whole file. Its format is told by its content.
    enough_pixels : int, optional
        A JPEG is read at a half, a quarter or an eighth of its size while that leaves this many.

    Returns
    -------
    Photo
        Its `pixels` have the shape (height, width, 3).

    Raises
    ------
    PictureError
        If the file is no picture, is damaged or too large, or holds several pictures.

    Examples
    --------
    >>> decode(b"P6 2 1 255 abcdef").pixels.shape
    (1, 2, 3)
    """
    if not data:
        raise PictureError("The file is empty. Copy it from the camera again.")
    if is_video(data):
        raise PictureError("This is a video, and a still picture is needed here.")
    stream = io.BytesIO(data)
    if is_tiff(data):
        pages = TiffPages(stream)
        if len(pages) > 1:
            raise PictureError("The TIFF has several pages. Give it as a file, to have each read.")
        pixels = pages.pixels(0)
        return Photo(pixels, pixels.shape[1], pixels.shape[0], simulated=False)
    with _explained(data), still.open_image(stream) as image:
        simulated = image.info.get("comment") == SIMULATED_MARK
        pixels, (width, height) = still.read_image(image, data, enough_pixels)
    return Photo(pixels, width, height, simulated, part_of(data))


def is_tiff(start: bytes) -> bool:
    """Whether a file that starts so is a TIFF, which may hold several pictures."""
    return start.startswith(_TIFF_SIGNATURES)


def is_video(start: bytes) -> bool:
    """Whether a file that starts so is an MP4, a MOV, an AVI or a WebM."""
    return container_of(start) is not None


def is_drawing(start: bytes) -> bool:
    """Whether a file that starts so is a field on which we drew outlines."""
    return DRAWING_MARK in start[:HEAD_BYTES]


def is_picture(stream: IO[bytes]) -> bool:
    """Whether the stream has the header of a picture or a video."""
    start = _head(stream)
    if is_tiff(start) or is_video(start):
        return True
    try:
        with _explained(start), still.open_image(stream):
            return True
    except PictureError:
        return False


def is_large(stream: IO[bytes]) -> bool:
    """Whether the stream has the header of a JPEG or a PNG that may be a scan."""
    try:
        with _explained(_head(stream)):
            header = still.open_streamable(stream)
    except PictureError:  # said when it is read
        return False
    return header is not None and limits.may_be_scan(*header.size)


@contextmanager
def open_scan(stream: IO[bytes], page: int) -> Iterator[Scan]:
    """A large picture, counted from 0 in its file. Within the block, its faults are explained."""
    start = _head(stream)
    with _explained(start):
        if is_tiff(start):
            from malaria_core.imaging.formats import tiff, tiff_scans

            identity = fingerprint(stream)
            yield tiff_scans.TiffScan(tiff.planes_of(stream)[page], identity)
        elif header := still.open_streamable(stream):
            yield StreamedScan(stream, header)
        else:
            raise EOFError


def suffix_of(data: bytes) -> str:
    """The name of the picture's format, in small letters: "jpeg", "png", "tiff" and so on."""
    if is_tiff(data):
        return "tiff"
    with _explained(data), still.open_image(io.BytesIO(data)) as image:
        return str(image.format).lower()


class TiffPages:
    """The pictures of a TIFF, for several threads. A page for each colour makes one picture."""

    def __init__(self, stream: IO[bytes]) -> None:
        from malaria_core.imaging.formats import tiff  # slow to import, and most runs need none

        self._start = _head(stream)
        self._lock = threading.Lock()
        with _explained(self._start):
            self._planes = tiff.planes_of(stream)

    def __len__(self) -> int:
        return len(self._planes)

    def is_large(self, page: int) -> bool:
        """Whether one picture, counted from 0, may be a scan."""
        first = self._planes[page].series.keyframe
        return limits.may_be_scan(first.imagewidth, first.imagelength)

    def pixels(self, page: int) -> np.ndarray:
        """One picture, counted from 0, as upright 8-bit RGB."""
        with self._lock, _explained(self._start):
            return self._planes[page].read()

    @limits.refusing_when_memory_is_short()
    def png(self, page: int) -> bytes:
        """The same in a form that can be stored alone, without loss."""
        return cv2.imencode(".png", cv2.cvtColor(self.pixels(page), cv2.COLOR_RGB2BGR))[1].tobytes()


def _head(stream: IO[bytes]) -> bytes:
    stream.seek(0)
    start = stream.read(HEAD_BYTES)
    stream.seek(0)
    return start


@contextmanager
def _explained(start: bytes) -> Iterator[None]:
    """Give a cause and a remedy for any failure to decode a file that starts so."""
    try:
        with limits.refusing_when_memory_is_short():
            yield
    except PictureError:
        raise
    except Image.DecompressionBombError as error:
        raise PictureError(limits.TOO_MANY_PIXELS) from error
    except Exception as error:  # forty codecs have as many ways to fail on a damaged file
        if still.has_signature(start):
            raise PictureError(limits.DAMAGED) from error
        raise PictureError(
            "The file is not a JPEG, PNG, TIFF or other still picture. Save it as one."
        ) from error
