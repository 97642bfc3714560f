"""Every way of saving a picture gives the same cells, and a poor one is refused with its cause."""

import io
import json
import struct
import tracemalloc
import zipfile
import zlib

import cv2
import numpy as np
import pandas as pd
import pytest
from PIL import Image, TiffImagePlugin
from skimage.draw import random_shapes

from malaria_core.errors import PictureError
from malaria_core.files import PictureFile, find_pictures, unpacked
from malaria_core.films.thin.analyser import analyse_field
from malaria_core.films.thin.labels import STAGES
from malaria_core.imaging.decode import decode
from malaria_core.imaging.formats import archives
from malaria_core.learning.simulation.film import Scene, simulate
from malaria_core.pipeline import analyse, classify
from malaria_core.records import Rejection
from tests.saved_forms import JUNK, lossless_forms, lossy_forms, zipped
from tests.support import encoded, malaria

NOISE = np.random.default_rng(0).integers(0, 256, (600, 800, 3), np.uint8)


def test_every_saved_form_gives_the_same_cells_through_the_command(film, tmp_path):
    exact, near = lossless_forms(film.pixels), lossy_forms(film.pixels)
    for name, content in (exact | near | dict.fromkeys(JUNK, b"junk")).items():
        (path := tmp_path / "día 1" / "inner" / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
    run = malaria("analyze", tmp_path / "día 1", "--json")
    found = {
        field["file"].split("inner")[1][1:].split("/")[0]: [
            (cell["x"], cell["y"], cell["label"]) for cell in field["cells"]
        ]
        for field in json.loads(run.stdout)["fields"]
    }
    assert (run.returncode, found.keys()) == (0, (exact | near).keys())
    assert [name for name in exact if found[name] != found["clean.png"]] == []

    def parasites(name):
        return sorted((x, y) for x, y, label in found[name] if label in STAGES)

    for name in near:
        assert len(found[name]) == pytest.approx(len(found["clean.png"]), abs=2), name
        np.testing.assert_allclose(parasites(name), parasites("clean.png"), atol=4, err_msg=name)


@pytest.mark.parametrize("deep", [False, True])
def test_each_page_of_a_tiff_is_a_field_even_in_an_archive(deep):
    pages = [NOISE[:60, :80], NOISE[100:150, :70]]
    if deep:
        content = cv2.imencodemulti(
            ".tiff", [page[..., ::-1].astype(np.uint16) << 4 for page in pages]
        )[1].tobytes()
    else:
        content = encoded(
            pages[0], "TIFF", save_all=True, append_images=[Image.fromarray(pages[1])]
        )
    found = unpacked([PictureFile("a.zip", zipped({"b.tif": content}))])
    assert [file.name for file in found] == ["a.zip/b.tif (page 1)", "a.zip/b.tif (page 2)"]
    for file, page in zip(found, pages, strict=True):
        np.testing.assert_array_equal(decode(file.read()).pixels, page)


def test_a_tiffs_thumbnail_is_no_page():
    content = io.BytesIO()
    with TiffImagePlugin.AppendingTiffWriter(content) as writer:
        for pixels, kind in ((NOISE[:9, :12], 1), (NOISE, 0)):
            Image.fromarray(pixels).save(writer, "TIFF", tiffinfo={254: kind})
            writer.newFrame()
    (file,) = unpacked([PictureFile("a.tif", content.getvalue())])
    np.testing.assert_array_equal(decode(file.read()).pixels, NOISE)


def _claiming(archive, offset, form, value):
    """The archive, with one value changed in its list of entries."""
    content = bytearray(archive)
    struct.pack_into(form, content, archive.index(b"PK\x01\x02") + offset, value)
    return bytes(content)


def _png_claiming(width, height):
    header = b"IHDR" + struct.pack(">IIBBBBB", width, height, 8, 2, 0, 0, 0)
    small = encoded(NOISE[:9, :9])
    return small[:12] + header + struct.pack(">I", zlib.crc32(header)) + small[33:]


ARCHIVE = zipped({"a.png": encoded(NOISE[:30, :30])})
BAD_FILES = {
    "cut off or damaged": ARCHIVE[:-30],
    "damaged. Copy it again": _claiming(ARCHIVE, 16, "<I", 0),
    "archive is cut off": _claiming(zipped({"a.png": bytes(30_000_000)}), 24, "<I", 100_000),
    "holds no pictures": zipped({"notes.txt": b"text"}),
    "inside another": zipped({"inner.zip": ARCHIVE}),
    "has a password": _claiming(ARCHIVE, 8, "<H", 1),
    "unusual way": _claiming(ARCHIVE, 10, "<H", 9),
    "larger than 1,000 MB": _claiming(ARCHIVE, 24, "<I", 2_000_000_000),
    "more than 250 megapixels": _png_claiming(20_000, 20_000),
    "more than 32,000 pixels long": _png_claiming(40_000, 10),
    "more than 500 pages": encoded(
        NOISE[:1, :1], "TIFF", save_all=True, append_images=[Image.new("L", (1, 1))] * 500
    ),
}


def refusal_and_memory(pictures, model):
    tracemalloc.start()
    (result,) = analyse(pictures(), model)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return result.reason, peak


@pytest.mark.parametrize("cause", BAD_FILES)
def test_a_bad_or_huge_file_is_refused_without_taking_the_memory(cause, model):
    reason, peak = refusal_and_memory(lambda: unpacked([PictureFile("a", BAD_FILES[cause])]), model)
    assert cause in reason
    assert peak < 5e6


def test_a_huge_file_or_list_of_entries_is_not_read(tmp_path, model):
    with (tmp_path / "huge.jpg").open("wb") as file:
        file.truncate(1_000_000_001)
    with zipfile.ZipFile(tmp_path / "many.zip", "w") as archive:
        for number in range(30_000):
            archive.writestr(f"{number:0100}.jpg", b"")
    for name, cause in (("huge.jpg", "larger than"), ("many.zip", "more than 20,000 files")):
        reason, peak = refusal_and_memory(lambda name=name: find_pictures([tmp_path / name]), model)
        assert cause in reason
        assert peak < 1e6


@pytest.mark.parametrize(
    ("limit", "cause"), [("MAX_ENTRIES", "files"), ("MAX_UNPACKED_BYTES", "GB")]
)
def test_an_archive_past_a_limit_is_refused_whole(monkeypatch, limit, cause):
    monkeypatch.setattr(archives, limit, 1)
    (file,) = unpacked([PictureFile("a", zipped({"a.png": b"1", "b.png": b"2"}))])
    with pytest.raises(PictureError, match=f"{cause}. Split it"):
        file.read()


def test_a_200_megapixel_photo_is_within_the_limits():
    photo = decode(encoded(Image.new("L", (16_320, 12_240)), "JPEG"), enough_pixels=2_500_000)
    assert (photo.width, photo.height, photo.reduction) == (16_320, 12_240, 8)


def _tinted(pixels, absorption):
    """Only the cells' shade is kept, as by a dye that absorbs red, green and blue like this."""
    shade = pixels[..., 1:2] / np.percentile(pixels[..., 1], 95)
    return (shade ** np.array(absorption) * (220, 205, 180)).clip(0, 255).astype(np.uint8)


SPOILT = {
    "dark": (lambda pixels: pixels // 12, "too dark"),
    "white": (lambda pixels: cv2.convertScaleAbs(pixels, alpha=3.5), "too bright"),
    "washed out": (lambda pixels: cv2.convertScaleAbs(pixels, alpha=1.6), "too bright"),
    "grey": (lambda pixels: cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY), "no colour"),
    "grey under a yellow lamp": (lambda pixels: _tinted(pixels, (1, 1, 1)), "no colour"),
    "unstained": (lambda pixels: _tinted(pixels, (0.1, 0.2, 0.5)), "unstained"),
    "blurred": (lambda pixels: cv2.GaussianBlur(pixels, (0, 0), 7), "out of focus"),
    "low power": (lambda pixels: cv2.resize(pixels, None, fx=0.14, fy=0.14), "100× oil"),
    "piled": (
        lambda _: simulate(Scene(700, 500, 50, coverage=1.8, overlap=0.7), 1).pixels,
        "piled up",
    ),
    "negative": (lambda pixels: 255 - pixels, "smear|thick"),
    "noise": (lambda _: NOISE, "not look like a blood smear"),
    "shapes": (lambda _: random_shapes((600, 800), 40, 30, rng=1)[0], "smear"),
    "blank": (lambda pixels: np.full_like(pixels, (230, 200, 210)), "No red cells"),
    "tiny": (lambda pixels: pixels[:3, :3], "too small"),
}


@pytest.mark.parametrize("name", SPOILT)
def test_a_poor_picture_is_refused_with_its_cause(film, model, name):
    spoil, cause = SPOILT[name]
    with pytest.raises(PictureError, match=cause):
        analyse_field(encoded(spoil(film.pixels)), "", model)


@pytest.mark.parametrize(
    ("spoil", "warning"),
    [
        (lambda pixels: pixels // 4, "dim"),
        (lambda pixels: cv2.GaussianBlur(pixels, (0, 0), 3.2), "focus is soft"),
        (lambda pixels: cv2.resize(pixels, (360, 270), interpolation=cv2.INTER_AREA), "under 28"),
    ],
)
def test_a_doubtful_picture_is_analysed_with_a_warning(film, model, spoil, warning):
    assert warning in " ".join(analyse_field(encoded(spoil(film.pixels)), "", model).warnings)


@pytest.mark.parametrize(("masked", "zoom"), [(True, 1), (True, 6), (False, 1), (False, 6)])
def test_a_single_cell_is_not_taken_for_a_field(film, model, masked, zoom):
    number, cell = next((n, t) for n, t in enumerate(film.objects, 1) if t.label == "ring")
    pixels = film.pixels * (film.instances == number)[..., None] if masked else film.pixels
    crop = pixels[cell.y - 46 : cell.y + 46, cell.x - 46 : cell.x + 46]
    with pytest.raises(PictureError, match="one cell"):
        analyse_field(encoded(cv2.resize(crop, None, fx=zoom, fy=zoom)), "", model)


def test_noise_is_not_taken_for_a_cell(model):
    (result,) = classify([PictureFile("noise", encoded(NOISE[:120, :120]))], model)
    assert isinstance(result, Rejection)


def test_thick_films_are_refused_and_thin_ones_are_not(data, model):
    fields = pd.read_csv(data / "fields.csv").query("split == 'test' or source == 'thick'")
    results = analyse(find_pictures(data / file for file in fields["file"]), model)
    refused = np.array([isinstance(result, Rejection) for result in results])
    assert refused[fields["source"] == "thick"].mean() >= 0.9
    assert refused[fields["source"] != "thick"].mean() < 0.01
