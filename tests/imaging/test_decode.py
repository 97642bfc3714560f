import io
import struct
import zlib

import cv2
import numpy as np
import pytest
import tifffile
from PIL import Image

from malaria_core.errors import PictureError
from malaria_core.imaging.decode import decode
from malaria_core.imaging.formats import limits
from tests.support import encoded

PIXELS = np.random.default_rng(0).integers(0, 256, (48, 64, 3), np.uint8)
STORED_AS = {
    1: lambda p: p,
    2: np.fliplr,
    3: lambda p: np.rot90(p, 2),
    4: np.flipud,
    5: lambda p: p.transpose(1, 0, 2),
    6: np.rot90,
    7: lambda p: np.rot90(p, 2).transpose(1, 0, 2),
    8: lambda p: np.rot90(p, -1),
}


def oriented(pixels, orientation, kind):
    exif = Image.Exif()
    exif[0x0112] = orientation
    return encoded(np.ascontiguousarray(STORED_AS[orientation](pixels)), kind, exif=exif)


@pytest.mark.parametrize("kind", ["PNG", "TIFF"])
@pytest.mark.parametrize("orientation", STORED_AS)
def test_every_orientation_comes_out_upright(orientation, kind):
    photo = decode(oriented(PIXELS, orientation, kind))
    assert (photo.width, photo.height) == (64, 48)
    np.testing.assert_array_equal(photo.pixels, PIXELS)


def test_a_reduced_jpeg_keeps_the_upright_original_size():
    photo = decode(oriented(np.tile(PIXELS, (10, 10, 1)), 8, "JPEG"), enough_pixels=60_000)
    assert (photo.width, photo.height, photo.reduction) == (640, 480, 2)
    assert photo.pixels.shape == (240, 320, 3)


@pytest.mark.parametrize("suffix", [".png", ".tiff"])
@pytest.mark.parametrize("shift", [4, 8])
def test_12_and_16_bit_pictures_equal_the_8_bit_one(suffix, shift):
    file = cv2.imencode(suffix, PIXELS[..., ::-1].astype(np.uint16) << shift)[1].tobytes()
    np.testing.assert_array_equal(decode(file).pixels, PIXELS)


@pytest.mark.parametrize("orientation", STORED_AS)
def test_a_16_bit_picture_comes_out_upright(orientation):
    stored, file = STORED_AS[orientation](PIXELS).astype(np.uint16) << 4, io.BytesIO()
    tifffile.imwrite(file, stored, photometric="rgb", extratags=[(274, "H", 1, orientation)])
    np.testing.assert_array_equal(decode(file.getvalue()).pixels, PIXELS)
    png, exif = cv2.imencode(".png", stored[..., ::-1])[1].tobytes(), Image.Exif()
    exif[0x0112] = orientation
    chunk = b"eXIf" + exif.tobytes()[6:]
    chunk = struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk))
    np.testing.assert_array_equal(decode(png[:33] + chunk + png[33:]).pixels, PIXELS)


def test_transparency_becomes_black():
    alpha = np.where(np.arange(64) < 32, 255, 0).astype(np.uint8) * np.ones((48, 1), np.uint8)
    pixels = decode(encoded(np.dstack([PIXELS, alpha]))).pixels
    np.testing.assert_array_equal(pixels[:, :32], PIXELS[:, :32])
    assert not pixels[:, 32:].any()


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        (b"", "empty"),
        (b"accession,patient\n", "not a JPEG"),
        (encoded(PIXELS, "JPEG")[:-900], "cut off"),
        (encoded(PIXELS)[:-900], "cut off"),
        (
            encoded(PIXELS, "TIFF", save_all=True, append_images=[Image.fromarray(PIXELS)]),
            "several pages",
        ),
    ],
    ids=["empty", "text", "half a JPEG", "half a PNG", "pages"],
)
def test_a_bad_file_is_refused_with_its_cause(content, reason):
    with pytest.raises(PictureError, match=reason):
        decode(content)


def test_too_many_pixels_are_refused(monkeypatch):
    monkeypatch.setattr(limits, "MAX_PIXELS", 64 * 48 - 1)
    with pytest.raises(PictureError, match="megapixels"):
        decode(encoded(PIXELS))


def test_a_simulated_film_says_so(film):
    assert decode(film.jpeg()).simulated
    assert not decode(encoded(film.pixels, "JPEG")).simulated
