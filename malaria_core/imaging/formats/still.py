"""Every still format that Pillow reads, but for TIFF."""

import warnings
from functools import cache
from typing import IO

import cv2
import numpy as np
import pillow_heif
from PIL import ExifTags, Image, JpegImagePlugin, PngImagePlugin

from malaria_core.imaging.formats.limits import MAX_PIXELS, require_size, room_for
from malaria_core.imaging.formats.samples import (
    SIDEWAYS_ORIENTATIONS,
    to_eight_bits,
    to_upright_rgb,
)
from malaria_core.imaging.parts import is_jpeg

# PostScript is a program, which Pillow would run, and IPTC can wrap it. The others are videos,
# or formats that Pillow recognises but cannot read.
_LEFT_OUT = ("EPS", "IPTC", "MPEG", "FLI", "BUFR", "GRIB", "HDF5", "WMF")
_BYTES_A_PIXEL_WHILE_READING = 12

pillow_heif.register_heif_opener()
# Pillow refuses at twice its limit, also for a picture that is nested in another.
Image.MAX_IMAGE_PIXELS = MAX_PIXELS // 2
warnings.simplefilter("ignore", Image.DecompressionBombWarning)


@cache
def _formats() -> list[str]:
    Image.preinit()  # the usual formats are tried first
    Image.init()
    return [name for name in Image.ID if name not in _LEFT_OUT]


@cache
def suffixes() -> frozenset[str]:
    """The endings of pictures' names, such as ".jpg"."""
    known = Image.registered_extensions()
    return frozenset(suffix for suffix, name in known.items() if name in _formats())


def has_signature(start: bytes) -> bool:
    """Whether a file that starts so claims to be a picture."""
    tests = (Image.OPEN[name][1] for name in _formats())
    return any(accepts and accepts(start[:32].ljust(32)) is True for accepts in tests)


def open_image(stream: IO[bytes]) -> Image.Image:
    """The picture's header. No pixel is read yet."""
    return Image.open(stream, formats=_formats())


def open_streamable(stream: IO[bytes]) -> Image.Image | None:
    """The header of a JPEG or a PNG, however large: these can be read a few rows at a time."""
    start = stream.read(4)
    stream.seek(0)
    if is_jpeg(start):
        return JpegImagePlugin.JpegImageFile(stream)
    return PngImagePlugin.PngImageFile(stream) if start == b"\x89PNG" else None


def read_image(
    image: Image.Image, data: bytes, enough_pixels: int | None
) -> tuple[np.ndarray, tuple[int, int]]:
    """Upright RGB, uint8, and the upright width and height of the original."""
    width, height = image.size
    require_size(width, height)
    # Only a JPEG: a HEIC would answer with its thumbnail.
    if enough_pixels and image.format in ("JPEG", "MPO"):
        share = min(1.0, (enough_pixels / (width * height)) ** 0.5)
        image.draft("RGB", (max(1, int(width * share)), max(1, int(height * share))))
    reduced = image.size != (width, height)
    if reduced and image.getexif().get(ExifTags.Base.Orientation) in SIDEWAYS_ORIENTATIONS:
        width, height = height, width
    with room_for(_BYTES_A_PIXEL_WHILE_READING * image.width * image.height):
        pixels = _deep_pixels(data) if _is_deep(image) else to_upright_rgb(image)
    return pixels, (width, height) if reduced else (pixels.shape[1], pixels.shape[0])


def _is_deep(image: Image.Image) -> bool:
    tile = str(getattr(image, "tile", ""))
    return (image.format == "PNG" and ";16" in tile) or (image.format == "PPM" and "'ppm'" in tile)


def _deep_pixels(data: bytes) -> np.ndarray:
    """Pillow keeps only the high byte, which leaves 12-bit data nearly black."""
    deep = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_COLOR_BGR | cv2.IMREAD_ANYDEPTH)
    if deep is None:
        raise EOFError
    return np.ascontiguousarray(to_eight_bits(deep[..., ::-1]))
