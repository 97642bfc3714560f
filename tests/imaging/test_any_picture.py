"""Every way of saving a picture gives the same cells, and a poor one is refused with its cause."""

import io
import json
import struct
import subprocess
import sys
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
from malaria_core.films.thin.labels import STAGES
from malaria_core.imaging.decode import decode
from malaria_core.imaging.formats import archives
from malaria_core.imaging.screenshots import photograph_within
from malaria_core.learning.datasets.matching import pair
from malaria_core.learning.simulation.film import Scene, simulate
from malaria_core.pipeline import analyse, classify
from malaria_core.records import Rejection
from tests.imaging.other_pictures import portrait, scene, screenshot
from tests.saved_forms import JUNK, lossless_forms, lossy_forms, zipped
from tests.support import analyse_field, encoded, malaria

NOISE = np.random.default_rng(0).integers(0, 256, (600, 800, 3), np.uint8)


@pytest.fixture(scope="module")
def small_film():
    return simulate(Scene(480, 360, 56, objects={"ring": 2, "schizont": 1}, dirt=0), seed=1)


def test_every_saved_form_gives_the_same_cells_through_the_command(small_film, tmp_path):
    exact, near = lossless_forms(small_film.pixels), lossy_forms(small_film.pixels)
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


def _png_claiming(width, height, interlaced=False):
    header = b"IHDR" + struct.pack(">IIBBBBB", width, height, 8, 2, 0, 0, interlaced)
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
    "more than 250 megapixels": _png_claiming(20_000, 20_000, interlaced=True),
    "250 megapixels. Save it smaller": b"P6 20000 20000 255 ",
    "more than 32,000 pixels long": b"P6 40000 10 255 ",
    "more than 1,200 megapixels": _png_claiming(40_000, 40_000),
    "65,535 pixels a side": _png_claiming(70_000, 10),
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
    decode(encoded(NOISE[:9, :9], "TIFF"))  # the readers' imports take memory too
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


@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
def test_a_200_megapixel_photo_is_within_the_limits():
    photo = decode(encoded(Image.new("L", (16_320, 12_240)), "JPEG"), enough_pixels=2_500_000)
    assert (photo.width, photo.height, photo.reduction) == (16_320, 12_240, 8)


SHORT_OF_MEMORY = """
import resource, sys, psutil
from malaria_core.files import find_pictures
from malaria_core.pipeline import LOCAL, Engine, analyse
engine = Engine(LOCAL.analyse_field, 1)
list(analyse(find_pictures(sys.argv[2:]), engine=engine))
resource.setrlimit(resource.RLIMIT_AS, (psutil.Process().memory_info().vms + 200_000_000,) * 2)
for result in analyse(find_pictures(sys.argv[1:]), engine=engine):
    print(getattr(result, "reason", "ok"))
"""


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the limit")
def test_a_picture_for_which_memory_is_short_is_refused_and_the_run_goes_on(small_film, tmp_path):
    (tmp_path / "large.ppm").write_bytes(b"P6 16000 15560 255 ")
    (tmp_path / "small.jpg").write_bytes(small_film.jpeg())
    command = [
        sys.executable,
        "-c",
        SHORT_OF_MEMORY,
        tmp_path / "large.ppm",
        tmp_path / "small.jpg",
    ]
    large, small = subprocess.check_output(command, text=True).splitlines()
    assert "too little free memory" in large
    assert small == "ok"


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
        lambda _: simulate(Scene(400, 300, 40, coverage=4, overlap=0.9), 1).pixels,
        "where the red cells lie side by side",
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
    (unaided,) = analyse([PictureFile("", encoded(spoil(film.pixels)))])
    assert isinstance(unaided, Rejection)  # and not taken for a thick film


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


@pytest.mark.parametrize("draw", [portrait, scene])
def test_what_is_no_cell_is_not_classified(model, draw):
    results = classify([PictureFile("", encoded(draw(seed), "BMP")) for seed in range(12)], model)
    assert np.mean([isinstance(result, Rejection) for result in results]) >= 0.9


def places(field, left=0, top=0):
    return np.array([(cell.x - left, cell.y - top) for cell in field.cells if cell.counted])


@pytest.mark.parametrize(("level", "kind"), [(240, "BMP"), (45, "JPEG")])
def test_a_screenshot_is_cropped_to_its_film(small_film, model, level, kind):
    plain = analyse_field(encoded(small_film.pixels), "", model)
    shot = analyse_field(encoded(screenshot(small_film.pixels, level), kind), "", model)
    assert all(cell.x >= 220 and cell.y >= 110 for cell in shot.cells)
    twins = pair(places(shot, 220, 110), places(plain), 8)
    assert (twins >= 0).all()
    assert len(shot.cells) == pytest.approx(len(plain.cells), abs=2)


def test_a_screen_with_two_pictures_is_refused(small_film, model):
    window = screenshot(small_film.pixels)
    with pytest.raises(PictureError, match="screenshot"):
        analyse_field(encoded(np.vstack([window, window]), "BMP"), "", model)


def test_crosshairs_and_a_ruler_cut_nothing_off(small_film):
    pixels = small_film.pixels.copy()
    pixels[180:182] = pixels[:, 240:242] = pixels[320:324, 20:400] = 0
    assert pixels[photograph_within(pixels)].shape == pixels.shape


def test_a_crowded_field_is_counted_where_its_cells_lie_apart(model):
    piled = simulate(Scene(640, 400, 40, coverage=1.8, overlap=0.7), 1)
    apart = simulate(Scene(640, 400, 40, coverage=0.6), 1)
    pixels = np.hstack([piled.pixels[:, :520], apart.pixels[:, 520:]])
    field = analyse_field(encoded(pixels), "", model)
    assert "only the parts where they lie apart" in " ".join(field.warnings)
    counted = places(field)[:, 0]
    assert (counted < 500).sum() < 0.15 * sum(truth.x < 500 for truth in piled.objects)
    whole = sum(540 < t.x < 622 and 18 < t.y < 382 and t.label != "other" for t in apart.objects)
    assert (counted > 540).sum() == pytest.approx(whole, rel=0.15)


def refused_share(data, model, query, step=1):
    files = pd.read_csv(data / "fields.csv").query(query)["file"][::step]
    results = analyse(find_pictures(data / file for file in files), model)
    return np.mean([isinstance(result, Rejection) for result in results])


def test_a_thick_film_is_never_counted_as_a_thin_one(data, model):
    files = pd.read_csv(data / "fields.csv").query("source == 'thick'")["file"][::4]
    pictures = find_pictures(data / file for file in files)
    assert {field.film for field in analyse(pictures, model)} == {"thick"}
    assert all(isinstance(one, Rejection) for one in analyse(pictures, model, film="thin"))


def test_thin_films_are_not_refused(data, model):
    """But for `uganda`, some of whose films deserve it."""
    assert (
        refused_share(data, model, "split == 'test' and source not in ('thick', 'uganda')", 2)
        < 0.01
    )


def test_a_patient_whose_film_is_crowded_throughout_is_read(data, model):
    assert refused_share(data, model, "file.str.contains('gambia/053')", step=2) == 0


@pytest.mark.parametrize("name", ["sickle_163", "sickle_199"])
def test_a_film_that_took_almost_no_stain_is_refused(data, model, name):
    with pytest.raises(PictureError, match="almost unstained"):
        analyse_field((data / "fields" / "uganda" / f"{name}.jpg").read_bytes(), "", model)


def test_real_cells_on_their_glass_are_not_refused(data, model):
    """Mature parasites in brown cells, whose colours are nearest to those of other things."""
    marks = pd.read_csv(data / "objects.csv").query("file.str.contains('gambia/0[0-2]')")
    crops = []
    for file, own in marks.query("label != 'artefact'").groupby("file"):
        with Image.open(data / file) as image:
            for x, y in own.query("80 < x < 1300 and 80 < y < 950")[["x", "y"]].to_numpy():
                crops.append(
                    PictureFile(file, encoded(image.crop((x - 80, y - 80, x + 80, y + 80))))
                )
    assert len(crops) > 10
    assert [one for one in classify(crops, model) if isinstance(one, Rejection)] == []
