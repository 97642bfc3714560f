"""The only decoder: a file's bytes to upright 8-bit RGB."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import IO, Any

import cv2
import numpy as np
import pillow_heif
from PIL import ExifTags, Image, ImageOps, ImageSequence

from malaria_core.errors import PictureError

MAX_PIXELS = 250_000_000
MAX_SIDE = 32_000
MAX_BYTES = 1_000_000_000
MAX_PAGES = 500
FORMATS = ("JPEG", "PNG", "TIFF", "BMP", "WEBP", "HEIF")
SUFFIXES = ("jpg", "jpeg", "png", "tif", "tiff", "bmp", "webp", "heic", "heif")
SIMULATED_MARK = b"Simulated blood film"

pillow_heif.register_heif_opener()
Image.MAX_IMAGE_PIXELS = None  # MAX_PIXELS is checked instead, before any pixel is read


@dataclass(frozen=True)
class Photo:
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
    """Decode a picture. Transparent parts become black.

    A JPEG is read at a half, a quarter or an eighth of its size while that leaves `enough_pixels`.
    """
    if not data:
        raise PictureError("The file is empty. Copy it from the camera again.")
    stream = io.BytesIO(data)
    with _opened(stream) as image:
        first, *others = _pages(image)
        if others:
            raise PictureError("The TIFF has several pages. Give it as a file, to have each read.")
        return _read(image, stream, first, enough_pixels)


def is_readable(start: bytes) -> bool:
    """Whether a file that starts so claims to be in one of the formats."""
    Image.init()
    tests = (Image.OPEN[name][1] for name in FORMATS)
    return any(accepts and accepts(start) is True for accepts in tests)


def suffix_of(data: bytes) -> str:
    with _opened(io.BytesIO(data)) as image:
        return str(image.format).lower()


def pages_of(stream: IO[bytes]) -> list[int]:
    with _opened(stream) as image:
        return _pages(image)


def page_as_png(stream: IO[bytes], page: int) -> bytes:
    """One page of a TIFF, without loss, as a picture that can be stored alone."""
    with _opened(stream) as image:
        pixels = _read(image, stream, page, None).pixels
    return cv2.imencode(".png", cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR))[1].tobytes()


@contextmanager
def _opened(stream: IO[bytes]) -> Iterator[Image.Image]:
    stream.seek(0)
    start = stream.read(32)
    try:
        with Image.open(stream, formats=FORMATS) as image:
            yield image
    except (
        OSError,
        ValueError,
        SyntaxError,
        EOFError,
        RuntimeError,
        TypeError,
        cv2.error,
    ) as error:
        raise PictureError(
            "The file is cut off or damaged. Copy it from the camera again."
            if is_readable(start)
            else "The file is not a JPEG, PNG, TIFF, BMP, WebP or HEIC picture. Save it as one."
        ) from error


def _pages(image: Any) -> list[int]:
    """Without the pages that a TIFF marks as its thumbnails."""
    if image.format != "TIFF":
        return [0]
    pages = []
    for number, page in enumerate(ImageSequence.Iterator(image)):
        if number == MAX_PAGES:
            raise PictureError(f"The TIFF has more than {MAX_PAGES} pages. Split it.")
        if not page.tag_v2.get(ExifTags.Base.NewSubfileType, 0) & 1:  # type: ignore[attr-defined]
            pages.append(number)
    return pages or [0]


def _read(image: Image.Image, stream: IO[bytes], page: int, enough_pixels: int | None) -> Photo:
    if image.format == "TIFF":
        image.seek(page)
    width, height = image.size
    if width * height > MAX_PIXELS:
        raise PictureError(
            f"The picture has more than {MAX_PIXELS // 10**6} megapixels. Save it smaller."
        )
    if max(width, height) > MAX_SIDE:
        raise PictureError(f"The picture is more than {MAX_SIDE:,} pixels long. Save it smaller.")
    simulated = image.info.get("comment") == SIMULATED_MARK
    if image.format in ("PNG", "TIFF") and ";16" in str(getattr(image, "tile", "")):
        stream.seek(0)
        pixels = _deep_pixels(stream.read(), page)
        return Photo(pixels, pixels.shape[1], pixels.shape[0], simulated)
    if enough_pixels:
        share = min(1.0, (enough_pixels / (width * height)) ** 0.5)
        image.draft("RGB", (max(1, int(width * share)), max(1, int(height * share))))
    reduced = image.size != (width, height)
    sideways = image.getexif().get(ExifTags.Base.Orientation) in (5, 6, 7, 8)
    ImageOps.exif_transpose(image, in_place=True)
    if not reduced:
        width, height = image.size
    elif sideways:
        width, height = height, width
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "black"), image.convert("RGBA"))
    pixels = np.asarray(image if image.mode == "RGB" else image.convert("RGB"))
    return Photo(pixels, width, height, simulated)


def _deep_pixels(data: bytes, page: int) -> np.ndarray:
    """Pillow keeps only the high byte, which leaves 12-bit data nearly black."""
    flags = cv2.IMREAD_COLOR_BGR | cv2.IMREAD_ANYDEPTH
    _, pages = cv2.imdecodemulti(np.frombuffer(data, np.uint8), flags, range=(page, page + 1))
    (deep,) = pages
    return (deep[..., ::-1] // 2 ** max(0, int(deep.max()).bit_length() - 8)).astype(np.uint8)
