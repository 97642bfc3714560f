"""The only decoder: a file's bytes to upright 8-bit RGB."""

import io
from dataclasses import dataclass

import cv2
import numpy as np
import pillow_heif
from PIL import ExifTags, Image, ImageOps, UnidentifiedImageError

from malaria_core.errors import PictureError

MAX_PIXELS = 250_000_000
MAX_SIDE = 32_000
MAX_BYTES = 1_000_000_000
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
    try:
        with Image.open(io.BytesIO(data), formats=FORMATS) as image:
            return _read(image, data, enough_pixels)
    except UnidentifiedImageError as error:
        raise PictureError(
            "The file is not a JPEG, PNG, TIFF, BMP, WebP or HEIC picture."
        ) from error
    except (OSError, ValueError, SyntaxError, EOFError, RuntimeError, cv2.error) as error:
        raise PictureError(
            "The file is cut off or damaged. Copy it from the camera again."
        ) from error


def _read(image: Image.Image, data: bytes, enough_pixels: int | None) -> Photo:
    width, height = image.size
    if width * height > MAX_PIXELS:
        raise PictureError(f"The picture has more than {MAX_PIXELS // 10**6} megapixels.")
    if max(width, height) > MAX_SIDE:
        raise PictureError(f"The picture is more than {MAX_SIDE:,} pixels long.")
    if image.format == "TIFF" and getattr(image, "is_animated", False):
        raise PictureError("The TIFF has several pages. Save each field as a file of its own.")
    simulated = image.info.get("comment") == SIMULATED_MARK
    if image.format in ("PNG", "TIFF") and ";16" in str(getattr(image, "tile", "")):
        pixels = _deep_pixels(data)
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


def _deep_pixels(data: bytes) -> np.ndarray:
    """Pillow keeps only the high byte, which leaves 12-bit data nearly black."""
    deep = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_COLOR_RGB | cv2.IMREAD_ANYDEPTH)
    if deep is None:
        raise ValueError("unreadable 16-bit picture")
    return (deep // 2 ** max(0, int(deep.max()).bit_length() - 8)).astype(np.uint8)
