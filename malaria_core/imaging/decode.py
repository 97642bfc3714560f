"""The only decoder: a file's bytes to upright 8-bit RGB."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import IO

import cv2
import numpy as np
from PIL import Image

from malaria_core.errors import PictureError
from malaria_core.imaging.formats import limits, still

SIMULATED_MARK = b"Simulated blood film"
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
    stream = io.BytesIO(data)
    if is_tiff(data):
        if count_pages(stream) > 1:
            raise PictureError("The TIFF has several pages. Give it as a file, to have each read.")
        pixels = _tiff_page(stream, 0)
        return Photo(pixels, pixels.shape[1], pixels.shape[0], simulated=False)
    with _explained(stream), still.open_image(stream) as image:
        simulated = image.info.get("comment") == SIMULATED_MARK
        pixels, (width, height) = still.read_image(image, data, enough_pixels)
    return Photo(pixels, width, height, simulated)


def is_tiff(start: bytes) -> bool:
    """Whether a file that starts so is a TIFF, which may hold several pictures."""
    return start.startswith(_TIFF_SIGNATURES)


def is_drawing(start: bytes) -> bool:
    """Whether a file that starts so is a field on which we drew outlines."""
    return DRAWING_MARK in start[:HEAD_BYTES]


def is_picture(stream: IO[bytes]) -> bool:
    """Whether the stream has a picture's header."""
    if is_tiff(stream.read(HEAD_BYTES)):
        return True
    try:
        with _explained(stream), still.open_image(stream):
            return True
    except PictureError:
        return False


def suffix_of(data: bytes) -> str:
    """The name of the picture's format, in small letters: "jpeg", "png", "tiff" and so on."""
    if is_tiff(data):
        return "tiff"
    stream = io.BytesIO(data)
    with _explained(stream), still.open_image(stream) as image:
        return str(image.format).lower()


def count_pages(stream: IO[bytes]) -> int:
    """How many pictures a TIFF holds. The three pages of one picture's colours count as one."""
    from malaria_core.imaging.formats import tiff  # slow to import, and most runs need none

    with _explained(stream), tiff.open_tiff(stream) as file:
        return len(tiff.planes_of(file))


def page_as_png(stream: IO[bytes], page: int) -> bytes:
    """One picture of a TIFF, counted from 0, in a form that can be stored alone."""
    with _explained(stream):
        pixels = cv2.cvtColor(_tiff_page(stream, page), cv2.COLOR_RGB2BGR)
        return cv2.imencode(".png", pixels)[1].tobytes()


def _tiff_page(stream: IO[bytes], page: int) -> np.ndarray:
    from malaria_core.imaging.formats import tiff

    with _explained(stream), tiff.open_tiff(stream) as file:
        return tiff.read_plane(tiff.planes_of(file)[page])


@contextmanager
def _explained(stream: IO[bytes]) -> Iterator[None]:
    """Rewind the stream, and give any failure to decode it a cause and a remedy."""
    stream.seek(0)
    start = stream.read(HEAD_BYTES)
    stream.seek(0)
    try:
        with limits.refusing_when_memory_is_short():
            yield
    except PictureError:
        raise
    except Image.DecompressionBombError as error:
        raise PictureError(limits.TOO_MANY_PIXELS) from error
    except Exception as error:  # forty codecs have as many ways to fail on a damaged file
        if still.has_signature(start):
            raise PictureError(
                "The file is cut off or damaged. Copy it from the camera again."
            ) from error
        raise PictureError(
            "The file is not a JPEG, PNG, TIFF or other still picture. Save it as one."
        ) from error
