import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from skimage.segmentation import watershed

from malaria_core.imaging.crops import cut_cells, every_other_pixel
from malaria_core.imaging.density import encode, expand, measure_stain, normalise_stain
from malaria_core.imaging.film import View
from malaria_core.imaging.levels import quantiles
from malaria_core.imaging.lighting import GLASS_LEVEL, even_light, glass_colour, lit_area
from malaria_core.imaging.preprocess import estimate_diameter
from malaria_core.imaging.separation import Landscape, flood, measure, separate, trace_outlines


def discs(centres, radius, shape=(80, 120)):
    rows, columns = np.indices(shape)
    return np.any([np.hypot(columns - x, rows - y) <= radius for x, y in centres], axis=0)


def test_touching_cells_come_apart_along_their_neck():
    centres = [(40, 40), (57, 40)]
    body = discs(centres, 10).astype(np.float32)
    peaks = cv2.GaussianBlur(discs(centres, 3).astype(np.float32), (0, 0), 2)
    regions = separate(Landscape(body, body, peaks), 20)
    np.testing.assert_allclose(regions.centres, centres, atol=0.7)
    assert regions.areas.sum() == body.sum()


@pytest.mark.parametrize("seed", range(4))
def test_skipping_the_sure_basins_gives_the_whole_watersheds_labels(seed):
    random = np.random.default_rng(seed)
    hills = cv2.GaussianBlur(random.normal(size=(80, 120)), (0, 0), 4)
    height = -0.5 + 0.5 * hills / hills.std()
    # Some basins have no marker and some have several, and a few markers lie on the glass.
    pits = (height == cv2.erode(height, np.ones((9, 9)))) & (random.random(height.shape) < 0.8)
    markers = cv2.connectedComponents(np.uint8(pits | (random.random(height.shape) < 0.001)))[1]
    expected = watershed(height, markers, mask=height < 0)
    np.testing.assert_array_equal(flood(height, markers, height < 0), expected)


def test_each_crop_holds_its_own_place_and_only_its_own_outline():
    pixels = np.random.default_rng(0).integers(0, 256, (80, 120, 3), np.uint8)
    centres = np.array([(30.5, 30.5), (60.5, 40.5), (90.5, 50.5)])
    square = np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)])
    outlines = centres[:, None] + np.array([2.5, 30, 4.5])[:, None, None] * square
    crops = cut_cells(View(pixels, np.zeros(2), np.ones(2)), centres, outlines, 16)
    np.testing.assert_array_equal(crops[1, ..., :3], pixels[33:49, 53:69])
    assert np.count_nonzero(crops[..., 3], axis=(1, 2)).tolist() == [6 * 6, 16 * 16, 10 * 10]
    np.testing.assert_array_equal(every_other_pixel(crops), crops[:, ::2, ::2].reshape(3, -1, 4))


def test_a_body_without_a_clear_centre_is_not_lost():
    body = discs([(40, 40)], 12).astype(np.float32)
    np.testing.assert_allclose(separate(Landscape(body, body, body * 0), 20).centres, [(40, 40)])


@given(st.integers(25, 95), st.integers(25, 55), st.integers(5, 20))
def test_a_discs_outline_is_its_circle(x, y, radius):
    outline = trace_outlines(measure(discs([(x, y)], radius).astype(np.int32)), 20)[0]
    np.testing.assert_allclose(np.hypot(*(outline - (x, y)).T), radius, atol=0.8)


@given(st.floats(0.2, 9), st.floats(0, 3000), st.floats(0, 500))
def test_a_views_coordinates_go_there_and_back(step, origin, place):
    view, point = View(np.empty(0), np.full(2, origin), np.full(2, step)), np.full(2, place)
    np.testing.assert_allclose(view.from_photo(view.to_photo(point)), point, atol=1e-6)
    np.testing.assert_allclose(view.to_photo(np.full(2, -0.5)), origin - 0.5, atol=1e-6)


@pytest.mark.parametrize("radius", [6, 11, 17])
def test_the_first_diameter_sees_through_central_pallor(radius):
    centres = [(20, 20), (60, 55), (98, 25)]
    rings = discs(centres, radius) & ~discs(centres, radius / 2.5)
    assert estimate_diameter(rings.astype(np.uint8) * 255) == pytest.approx(2 * radius, rel=0.1)


@pytest.mark.parametrize("surround", [5, 65])
def test_the_eyepieces_surround_is_masked_but_dark_cells_at_the_frame_are_not(surround):
    circle = discs([(60, 40)], 35)
    lit = lit_area(np.dstack([np.where(circle, 220, surround).astype(np.uint8)] * 3)) > 0
    assert not (lit & ~circle).any()
    assert lit.sum() > 0.9 * circle.sum()
    cells = discs([(30, 0), (0, 40), (70, 40)], 9)
    assert lit_area(np.dstack([np.where(cells, 30, 220).astype(np.uint8)] * 3)).all()


@pytest.mark.parametrize(
    ("lamp", "dye"), [((240, 190, 170), (0.3, 0.5, 0.3)), ((170, 220, 190), (0.9, 1.1, 0.7))]
)
def test_glass_becomes_0_and_a_cell_1_under_any_lamp_and_stain(lamp, dye):
    cells = discs([(20, 20), (60, 55), (98, 25)], 10)
    shading = np.linspace(1, 0.7, 120)[None, :, None]
    pixels = (shading * lamp * np.exp(-(cells[..., None] * np.array(dye)))).astype(np.uint8)
    lit = lit_area(pixels)
    evened = even_light(pixels, glass_colour(pixels, lit), lit)
    density = expand(normalise_stain(evened, measure_stain(evened, cells)))
    np.testing.assert_allclose(evened[~cells], GLASS_LEVEL, atol=5)
    np.testing.assert_allclose(density, np.dstack([cells] * 3), atol=0.08)


def test_density_survives_its_encoding():
    density = np.linspace(0, 5, 60, dtype=np.float32)[None]
    np.testing.assert_allclose(expand(encode(density)), density, rtol=0.01, atol=0.01)


@given(st.integers(0, 99), st.floats(0.05, 0.95))
def test_quantiles_are_numpys(seed, share):
    pixels = np.random.default_rng(seed).integers(0, 256, (13, 17, 3), np.uint8)
    expected = np.quantile(pixels, share, axis=(0, 1), method="inverted_cdf")
    np.testing.assert_array_equal(quantiles(pixels, share), expected)
