"""A scan is read tile by tile, and counts each of its cells once."""

import json
from contextlib import contextmanager

import cv2
import numpy as np
import pytest
import tifffile
from hypothesis import given
from hypothesis import strategies as st
from PIL import ExifTags, Image
from scipy.spatial import KDTree

from malaria_core import ModelCount, analyse, as_one_specimen, find_pictures
from malaria_core.files import PictureFile, unpacked
from malaria_core.imaging import decode
from malaria_core.imaging.drawing import jpeg
from malaria_core.imaging.formats import limits
from malaria_core.imaging.formats.samples import upright
from malaria_core.imaging.formats.scans import Box
from malaria_core.imaging.tiling import tiles_over
from malaria_core.laboratory import overlap
from malaria_core.laboratory.specimens.intake import add_fields
from malaria_core.laboratory.specimens.registration import register
from malaria_core.laboratory.specimens.tallies import count_films
from malaria_core.learning.simulation.film import Scene, simulate
from malaria_core.learning.simulation.thick_film import ThickScene, simulate_thick
from tests.support import malaria

DIAMETER = 36
PATTERN = cv2.GaussianBlur(
    np.random.default_rng(0).integers(0, 256, (300, 420, 3), np.uint8), (0, 0), 4
)


@pytest.fixture(scope="module")
def film():
    """A strip of 170 cells' length, which is too long to be one field."""
    return simulate(Scene(6200, 1300, DIAMETER, coverage=0.3, objects={"ring": 40}), seed=1)


def saved(folder, pixels, name="scan.tif"):
    tifffile.imwrite(folder / name, pixels, tile=(256, 256))
    return folder / name


def fields_in(*paths, **options):
    return list(as_one_specimen(analyse(find_pictures(paths), **options)))


def counted(fields, labels=None):
    return np.array(
        [
            (cell.x + field.origin[0], cell.y + field.origin[1])
            for field in fields
            for cell in field.cells
            if cell.counted and (not labels or cell.prediction.label in labels)
        ]
    )


def drawn(film, margin=DIAMETER):
    height, width = film.pixels.shape[:2]
    places = np.array([(one.x, one.y) for one in film.objects])
    return places[((places > margin) & (places < (width - margin, height - margin))).all(axis=1)]


def sightings(places, found):
    """How many counted cells lie on each of these places."""
    return KDTree(found).query_ball_point(places, 0.4 * DIAMETER, return_length=True)


@given(st.integers(1, 9000), st.integers(1, 9000), st.integers(600, 3000), st.integers(0, 200))
def test_tiles_cover_a_scan_and_share_their_overlap(width, height, side, shared):
    boxes = tiles_over(width, height, side, shared)
    for starts, length in (
        (sorted({(box.left, box.width) for box in boxes}), width),
        (sorted({(box.top, box.height) for box in boxes}), height),
    ):
        ends = [start + size for start, size in starts]
        assert (starts[0][0], ends[-1]) == (0, length)
        assert all(0 < size <= side for _, size in starts)
        assert all(end - start == shared for end, (start, _) in zip(ends, starts[1:], strict=False))


def test_no_cell_is_lost_or_counted_twice_at_a_seam(tmp_path, film, store):
    path = saved(tmp_path, film.pixels)
    done = malaria("analyze", path, "--json", "--annotated", tmp_path / "drawn")
    printed = json.loads(done.stdout)
    assert (done.returncode, len(printed["fields"])) == (0, 14)
    cells = [cell for field in printed["fields"] for cell in field["cells"]]
    found = [(cell["x"], cell["y"]) for cell in cells if not (cell["edge"] or cell["duplicate"])]
    regions = np.array([field["region"] for field in printed["fields"]])
    places = drawn(film)
    inside = (places[:, None] >= regions[:, :2]) & (places[:, None] < regions[:, 2:])
    at_seam = inside.all(axis=2).sum(axis=1) > 1
    assert at_seam.sum() > 200
    assert set(sightings(places[at_seam], found)) == {1}
    assert np.mean(sightings(places, found) == 1) > 0.995
    overview = decode.decode((tmp_path / "drawn" / "001-scan-outlined.jpg").read_bytes())
    assert (overview.width, overview.height) == (1400, 294)

    specimen_id = register(store, "first", "A1")
    list(add_fields(store, "first", specimen_id, find_pictures([path])))
    with store.read() as session:
        tally = count_films(session, specimen_id)["thin"]
    assert tally.reference_cells == printed["summary"]["red_cells"]


def test_fields_that_are_packed_to_save_memory_come_back_the_same(tmp_path, film, monkeypatch):
    results = list(analyse(find_pictures([saved(tmp_path, film.pixels)]), portraits=True))

    def described():
        return [
            (cell.x, cell.box, cell.prediction, cell.edge, cell.duplicate, cell.rank, cell.portrait)
            for field in as_one_specimen(results)
            for cell in field.cells
        ]

    held = described()
    monkeypatch.setattr(overlap, "_MOST_CELLS_HELD", 0)
    monkeypatch.setattr(overlap, "_FIELDS_AT_ONCE", 3)
    assert described() == held


def test_a_scan_that_is_saved_twice_counts_once(tmp_path, film):
    Image.fromarray(film.pixels).save(tmp_path / "scan.jpg", quality=95)
    found = counted(fields_in(saved(tmp_path, film.pixels), tmp_path / "scan.jpg"))
    assert np.mean(sightings(drawn(film), found) == 1) > 0.99


@pytest.mark.parametrize("fill", [0, 255])
def test_gaps_and_heaps_are_left_out_of_a_thin_film(tmp_path, film, fill):
    pixels = film.pixels.copy()
    pixels[:700, 500:1400] = pixels[:, 2400:3700] = fill
    heap = Scene(275, 325, DIAMETER, coverage=2.5, overlap=0.62, objects={})
    pixels[:, 5100:] = np.tile(simulate(heap, seed=1).pixels, (4, 4, 1))
    fields = fields_in(saved(tmp_path, pixels))
    assert {field.film for field in fields} == {"thin"}

    found, places = counted(fields), drawn(film)
    spoilt = np.zeros(pixels.shape[:2], np.uint8)
    spoilt[:700, 500:1400] = spoilt[:, 2400:3700] = spoilt[:, 5100:] = 1
    near = cv2.dilate(spoilt, np.ones((3 * DIAMETER,) * 2, np.uint8))
    assert np.mean(sightings(places[near[places[:, 1], places[:, 0]] == 0], found) == 1) > 0.98
    deep = cv2.erode(spoilt, np.ones((3 * DIAMETER,) * 2, np.uint8))
    assert deep[found[:, 1], found[:, 0]].sum() < 0.02 * len(found)


def test_a_small_stitched_picture_with_a_black_gap_is_one_thin_field(film):
    pixels = film.pixels[:, :1950].copy()
    pixels[:650, 650:1300] = pixels[650:, 1300:] = 0
    (field,) = analyse([PictureFile("a", jpeg(pixels, 95))])
    near = cv2.dilate((pixels[..., 0] == 0).view(np.uint8), np.ones((2 * DIAMETER,) * 2, np.uint8))
    places = drawn(film)
    places = places[places[:, 0] < 1950 - DIAMETER]
    lit = places[near[places[:, 1], places[:, 0]] == 0]
    assert field.film == "thin"
    assert np.mean(sightings(lit, counted([field])) == 1) > 0.99


def test_a_short_strip_is_a_thin_film_too(film):
    fields = list(
        as_one_specimen(analyse(unpacked([PictureFile("a", jpeg(film.pixels[:300, :4000]))])))
    )
    places = drawn(film)
    inside = places[(places < (4000 - DIAMETER, 300 - DIAMETER)).all(axis=1)]
    assert np.mean(sightings(inside, counted(fields)) == 1) > 0.99


def test_a_thick_scan_counts_its_white_cells_once(tmp_path):
    film = simulate_thick(ThickScene(6200, 900, 40, {"leukocyte": 120, "other": 200}), seed=1)
    count = ModelCount()
    for field in fields_in(saved(tmp_path, film.pixels)):
        count.add(field.cells)
    assert count.summary()["thick"]["white_cells"] == pytest.approx(120, abs=4)


def test_a_large_photograph_of_few_cells_stays_one_field(tmp_path, film):
    large = cv2.resize(film.pixels[:600, :800], (4800, 3600), interpolation=cv2.INTER_CUBIC)
    (tmp_path / "a.jpg").write_bytes(jpeg(large))
    (field,) = fields_in(tmp_path / "a.jpg")
    assert (field.tile, field.width, field.file) == (None, 4800, str(tmp_path / "a.jpg"))


def write_svs(path, pixels):
    """As Aperio's scanners do: the scan, a thumbnail, a lower level, and the slide's label."""
    about = "Aperio Image Library v12\n420x300 (128x128) JPEG/RGB Q=95|AppMag = 100"
    options = {"compression": "jpeg2000", "metadata": None, "description": about}
    with tifffile.TiffWriter(path) as writer:
        writer.write(pixels, tile=(128, 128), **options)
        writer.write(pixels[::8, ::8], metadata=None, description=about)
        writer.write(pixels[::2, ::2], tile=(128, 128), **options)
        writer.write(pixels[:50, :50], subfiletype=1, metadata=None, description="Aperio\nlabel")


def write_pyramid(path, pixels):
    with tifffile.TiffWriter(path, ome=True, bigtiff=True) as writer:
        writer.write(pixels, tile=(64, 64), subifds=1, compression="zlib")
        writer.write(pixels[::2, ::2], tile=(64, 64), subfiletype=1, compression="zlib")


def in_planes(pixels):
    return np.moveaxis(pixels, 2, 0)


WRITERS = {
    "a.jpg": lambda path, pixels: Image.fromarray(pixels).save(path, quality=98, subsampling=0),
    "progressive.jpg": lambda path, pixels: Image.fromarray(pixels).save(path, progressive=True),
    "a.png": lambda path, pixels: Image.fromarray(pixels).save(path),
    "alpha.png": lambda path, pixels: Image.fromarray(pixels).convert("RGBA").save(path),
    "deep.png": lambda path, pixels: cv2.imwrite(path, pixels[..., ::-1].astype(np.uint16) * 16),
    "one strip.tif": lambda path, pixels: tifffile.imwrite(path, pixels),
    "strips.tif": lambda path, pixels: tifffile.imwrite(
        path, pixels, rowsperstrip=7, compression="lzw"
    ),
    "jpeg tiles.tif": lambda path, pixels: tifffile.imwrite(
        path, pixels, tile=(64, 96), compression="jpeg"
    ),
    "planar.tif": lambda path, pixels: tifffile.imwrite(
        path, in_planes(pixels), photometric="rgb", planarconfig="separate", tile=(64, 64)
    ),
    "channels.ome.tif": lambda path, pixels: tifffile.imwrite(
        path,
        in_planes(pixels).astype(np.uint16) * 16,
        photometric="minisblack",
        metadata={"axes": "CYX"},
        byteorder=">",
    ),
    "pyramid.ome.tif": write_pyramid,
    "a.svs": write_svs,
}


@contextmanager
def opened(path):
    with path.open("rb") as stream, decode.open_scan(stream, 0) as scan:
        yield scan


@pytest.mark.parametrize("name", WRITERS)
def test_any_window_of_each_format_has_the_picture_s_pixels(tmp_path, name):
    WRITERS[name](tmp_path / name, PATTERN)
    assert len(find_pictures([tmp_path / name])) == 1
    with opened(tmp_path / name) as scan:
        for box in (Box(0, 0, 420, 300), Box(131, 150, 289, 150), Box(5, 17, 200, 99)):
            wanted = PATTERN[box.top :, box.left :][: box.height, : box.width]
            assert cv2.absdiff(scan.read(box), wanted).mean() < (2 if "j" in name else 0.01)


@pytest.mark.parametrize("orientation", range(1, 9))
def test_a_turned_scan_s_windows_lie_where_the_upright_picture_has_them(tmp_path, orientation):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    Image.fromarray(PATTERN).save(tmp_path / "a.png", exif=exif)
    with opened(tmp_path / "a.png") as scan:
        window = scan.read(Box(30, 70, 200, 90))
        left, top, width, height = scan.upright_box(Box(30, 70, 200, 90))
    np.testing.assert_array_equal(
        window, upright(PATTERN, orientation)[top:, left:][:height, :width]
    )


def test_a_cut_off_scan_gives_what_it_has_and_says_so(tmp_path, film):
    path = tmp_path / "scan.jpg"
    Image.fromarray(np.ascontiguousarray(np.rot90(film.pixels))).save(path, quality=92)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 4 // 10])
    *fields, last = fields_in(path)
    assert len(counted(fields)) > 500
    assert "cut off" in last.reason


def test_a_blank_scan_and_one_past_the_limit_are_refused(tmp_path, monkeypatch):
    path = saved(tmp_path, np.full((300, 33_000, 3), 230, np.uint8))
    assert ["is blank" in result.reason for result in fields_in(path)] == [True]
    monkeypatch.setattr(limits, "MAX_TILED_PIXELS", 10**6)
    assert ["gigapixels" in result.reason for result in fields_in(path)] == [True]
