import io
import struct
import zlib

import cv2
import numpy as np
import pytest
import tifffile
from PIL import Image

from malaria_core.errors import PictureError
from malaria_core.files import PictureFile, find_pictures, gather_uploads
from malaria_core.imaging.decode import decode
from malaria_core.imaging.formats import limits
from tests.saved_forms import tiff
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


PLANES = np.moveaxis(PIXELS, 2, 0)
DEEP = PIXELS.astype(np.uint16) << 4
RAMPS = np.eye(3, dtype=np.uint8)[..., None] * np.arange(256, dtype=np.uint8)


def with_hot_pixel(samples, value):
    samples = samples.copy()
    samples[0, 0] = value
    return samples


def pages(planes):
    first, *others = map(Image.fromarray, planes)
    return encoded(first, "TIFF", save_all=True, append_images=others)


def imagej(samples, axes, truncate=False, **metadata):
    return tiff(samples, imagej=True, truncate=truncate, metadata={"axes": axes, **metadata})


def ome(samples, axes, **metadata):
    return tiff(samples, ome=True, photometric="minisblack", metadata={"axes": axes, **metadata})


SAVED_AS = {
    "planar, 16 bits": lambda: tiff(PLANES * np.uint16(257), photometric="rgb", planarconfig=2),
    "tiled BigTIFF": lambda: tiff(DEEP, tile=(16, 16), bigtiff=True, byteorder=">"),
    "LZW with a predictor": lambda: tiff(DEEP, compression="lzw", predictor=True),
    "ImageJ composite": lambda: imagej(PLANES, "CYX", mode="composite"),
    "ImageJ, one header": lambda: imagej(PLANES, "CYX", truncate=True),
    "ImageJ, blue first": lambda: imagej(PLANES[::-1], "CYX", LUTs=list(RAMPS[::-1])),
    "OME": lambda: ome(PLANES.astype(np.uint16) << 4, "CYX"),
    "OME, by name": lambda: ome(PLANES[::-1], "CYX", Channel={"Name": ["Blue", "Green", "Red"]}),
    "OME, by colour": lambda: ome(
        PLANES[[1, 2, 0]], "CYX", Channel={"Color": [16711935, 65535, -16776961]}
    ),
    "three unnamed pages": lambda: pages(PLANES),
    "floats to 1": lambda: tiff(PIXELS / np.float32(255), photometric="rgb"),
    "floats to 255": lambda: tiff(with_hot_pixel(PIXELS * 1.0, np.nan), photometric="rgb"),
    "floats to 4095": lambda: tiff(DEEP.astype(np.float32), photometric="rgb"),
    "signed": lambda: tiff((PIXELS * np.int32(257) - 2**15).astype(np.int16), photometric="rgb"),
    "hot pixel, TIFF": lambda: tiff(with_hot_pixel(DEEP, 65535)),
    "hot pixel, PNG": lambda: cv2.imencode(".png", with_hot_pixel(DEEP, 65535)[..., ::-1])[1],
    "12 bits, PPM": lambda: cv2.imencode(".ppm", DEEP[..., ::-1])[1],
    "empty alpha, PNG": lambda: encoded(np.dstack([PIXELS, 0 * PLANES[0]])),
    "empty alpha, TIFF": lambda: encoded(np.dstack([PIXELS, 0 * PLANES[0]]), "TIFF"),
    "JPEG 2000": lambda: encoded(PIXELS, "JPEG2000"),
    "PCX": lambda: encoded(PIXELS, "PCX"),
}


@pytest.mark.parametrize("form", SAVED_AS)
def test_a_microscopes_file_gives_the_8_bit_picture(form):
    (file,) = gather_uploads([PictureFile("folder/field", bytes(SAVED_AS[form]()))]).pictures
    np.testing.assert_array_equal(decode(file.read()).pixels[1:], PIXELS[1:])


@pytest.mark.parametrize(
    ("mode", "compression"),
    [(mode, "tiff_lzw") for mode in ("1", "L", "P", "CMYK", "LAB")]
    + [(mode, "jpeg") for mode in ("RGB", "YCbCr", "CMYK")],
)
def test_a_tiff_of_any_colour_model_is_as_pillow_shows_it(mode, compression):
    smooth = Image.fromarray(cv2.resize(PIXELS[:3, :4], (64, 48)))
    content = encoded(smooth.convert(mode), "TIFF", compression=compression)
    expected = np.asarray(Image.open(io.BytesIO(content)).convert("RGB"), int)
    np.testing.assert_allclose(decode(content).pixels, expected, atol=3)


@pytest.mark.parametrize("axes", ["ZCYX", "CTYX"])
def test_each_plane_of_a_stack_is_one_picture_in_colour(axes):
    stack = np.stack([PLANES, 255 - PLANES], axis=1 - axes.index("C"))
    files = gather_uploads([PictureFile("stack", ome(stack, axes))]).pictures
    np.testing.assert_array_equal(
        [decode(file.read()).pixels for file in files], [PIXELS, 255 - PIXELS]
    )


def test_three_grey_depths_are_not_taken_for_colours(film):
    depths = [cv2.blur(film.pixels[..., 1], (size, size)) for size in (1, 3, 9)]
    with pytest.raises(PictureError, match="grey"):
        decode(pages(depths))
    np.testing.assert_array_equal(decode(pages(np.moveaxis(film.pixels, 2, 0))).pixels, film.pixels)


def test_no_other_file_is_opened_on_a_tiffs_word(tmp_path):
    other, given = tmp_path / "other.tif", tmp_path / "given.tif"
    other.write_bytes(ome(np.stack([PLANES, PLANES]), "ZCYX", UUID="urn:uuid:1"))
    text = tifffile.tiffcomment(other).replace("uuid:1", "uuid:2")
    elsewhere = f'PlaneCount="6"><UUID FileName="{other}">urn:uuid:1</UUID></TiffData>'
    text = text.replace('PlaneCount="6"/>', elsewhere)
    given.write_bytes(tiff(~PLANES, photometric="minisblack", description=text, metadata=None))
    (file,) = find_pictures([given])
    np.testing.assert_array_equal(decode(file.read()).pixels, ~PIXELS)


@pytest.mark.parametrize("kind", ["PNG", "TIFF"])
def test_transparency_becomes_black(kind):
    alpha = np.where(np.arange(64) < 32, 255, 0).astype(np.uint8) * np.ones((48, 1), np.uint8)
    pixels = decode(encoded(np.dstack([PIXELS, alpha]), kind)).pixels
    np.testing.assert_array_equal(pixels[:, :32], PIXELS[:, :32])
    assert not pixels[:, 32:].any()


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        (b"", "empty"),
        (b"accession,patient\n", "not a JPEG"),
        (encoded(PIXELS, "JPEG")[:-900], "cut off"),
        (encoded(PIXELS)[:-900], "cut off"),
        (tiff(PIXELS)[:-900], "cut off"),
        (tiff(PIXELS)[:20], "cut off"),
        (encoded(PIXELS, "EPS"), "not a JPEG"),
        (
            encoded(PIXELS, "TIFF", save_all=True, append_images=[Image.fromarray(PIXELS)]),
            "several pages",
        ),
    ],
    ids=[
        "empty",
        "text",
        "half a JPEG",
        "half a PNG",
        "half a TIFF",
        "a header",
        "a program",
        "pages",
    ],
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
