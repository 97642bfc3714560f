"""From a file's samples, of any depth and with any transparency, to 8-bit RGB."""

import cv2
import numpy as np
from PIL import ExifTags, Image

_PIXELS_SAMPLED = 250_000
_HOT_SHARE = 0.002
"""Up to this share of a sensor's values may be faulty."""
_HOT_FACTOR = 2
"""A value this many times above all the others is a hot pixel."""
_LARGEST_FRACTION = 16
"""Floating-point values below this are fractions of white; larger ones are a sensor's counts."""
_BAND_ROWS = 256
SIDEWAYS_ORIENTATIONS = (5, 6, 7, 8)
_FLIP_CODES = {2: 1, 3: -1, 4: 0, 6: 1, 7: -1, 8: 0}
"""For each EXIF orientation, OpenCV's flip that follows any exchange of rows and columns."""


def to_eight_bits(samples: np.ndarray) -> np.ndarray:
    """Integers or floats of shape (height, width, …) as uint8.

    Files seldom state the depth truly: 12-bit data is saved as 16-bit. So the depth is taken
    from the values, leaving out hot pixels, and whole bits are dropped.
    """
    if samples.dtype == np.uint8:
        return samples
    if samples.dtype == bool:
        return samples.astype(np.uint8) * 255
    step = max(1, round((samples.shape[0] * samples.shape[1] / _PIXELS_SAMPLED) ** 0.5))
    values = _finite(samples[::step, ::step])
    low, high = np.quantile(values, [_HOT_SHARE, 1 - _HOT_SHARE])
    # Signed integers either start at zero, or use the whole of their range.
    black = np.iinfo(samples.dtype).min if samples.dtype.kind == "i" and low < -high / 8 else 0
    values, high = values - black, high - black
    white = float(values.max(where=values <= _HOT_FACTOR * high, initial=0))
    fractions = samples.dtype.kind == "f" and white < _LARGEST_FRACTION
    gain = (2**16 - 1) / max(white, 1) if fractions else 1
    divisor = 2 ** max(0, int(white * gain).bit_length() - 8)
    pixels = np.empty(samples.shape, np.uint8)
    for top in range(0, len(samples), _BAND_ROWS):
        counts = np.rint((_finite(samples[top : top + _BAND_ROWS]) - black) * gain)
        pixels[top : top + _BAND_ROWS] = (counts / divisor).clip(0, 255)
    return pixels


def _finite(samples: np.ndarray) -> np.ndarray:
    return np.nan_to_num(samples.astype(float), copy=False, posinf=0, neginf=0)


def to_upright_rgb(image: Image.Image) -> np.ndarray:
    """An image of any mode as uint8 of shape (height, width, 3), turned as its EXIF says.

    Transparent parts are black.
    """
    return upright(_to_rgb(image), image.getexif().get(ExifTags.Base.Orientation, 1))


def upright(pixels: np.ndarray, orientation: int) -> np.ndarray:
    """Turned as an EXIF orientation says. OpenCV does that several times faster than Pillow."""
    if orientation in SIDEWAYS_ORIENTATIONS:
        pixels = cv2.transpose(pixels)
    return cv2.flip(pixels, _FLIP_CODES[orientation]) if orientation in _FLIP_CODES else pixels


def _to_rgb(image: Image.Image) -> np.ndarray:
    if image.mode.startswith(("I", "F")):
        image = Image.fromarray(to_eight_bits(np.asarray(image)))
    if image.has_transparency_data:
        image = image.convert("RGBA")
        # Some programs fill a fourth channel with zeros, and do not mean it as transparency.
        if image.getchannel("A").getbbox():
            image = Image.alpha_composite(Image.new("RGBA", image.size, "black"), image)
    return np.asarray(image if image.mode == "RGB" else image.convert("RGB"))
