"""From a simulated photograph to its cells, against the simulator's exact truth."""

import cv2
import numpy as np
import pytest

from malaria_core.files import PictureFile
from malaria_core.films.thin.analyser import EDGE_MARGIN
from malaria_core.films.thin.labels import RED_CELL_LABELS, STAGES
from malaria_core.learning.datasets.matching import pair
from malaria_core.learning.simulation.film import Scene, simulate
from malaria_core.pipeline import classify
from malaria_core.records import Flag
from tests.support import analyse_field, encoded


def paired(film, field, diameter, scale=1):
    """Each true object with its cell, or None."""
    places = np.array([(truth.x, truth.y) for truth in film.objects]) * scale
    found = pair(places, np.array([(cell.x, cell.y) for cell in field.cells]), diameter * scale)
    return [
        (truth, field.cells[at] if at >= 0 else None)
        for truth, at in zip(film.objects, found, strict=True)
    ]


def called(pairs):
    return [truth for truth, cell in pairs if cell and cell.prediction.label in STAGES]


def parasites(film):
    return [truth for truth in film.objects if truth.label in STAGES]


def test_the_simulator_is_seeded():
    first, again, other = (simulate(Scene(200, 200, 40), seed).pixels for seed in (5, 5, 6))
    assert (first == again).all()
    assert (first != other).any()


@pytest.mark.parametrize("diameter", [30, 64, 130, 300])
def test_any_scale_gives_the_same_cells_and_parasites(film, model, diameter):
    scale = diameter / 64
    pixels = cv2.resize(film.pixels, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    field = analyse_field(encoded(pixels, "JPEG", quality=92), "", model)
    pairs = paired(film, field, 64, scale)
    assert field.appearance.diameter == pytest.approx(diameter, rel=0.08)
    assert np.mean([cell is not None for _, cell in pairs]) >= 0.98
    assert called(pairs) == parasites(film)
    assert [
        truth.label for truth, cell in pairs if cell and cell.prediction.label == "leukocyte"
    ] == ["leukocyte"]


@pytest.mark.parametrize("level", [0, 60, 255])
def test_a_border_changes_no_count(film, model, level):
    framed = np.pad(film.pixels, ((150, 150), (150, 150), (0, 0)), constant_values=level)
    plain, bordered = (
        analyse_field(encoded(pixels, "JPEG", quality=92), "", model).cells
        for pixels in (film.pixels, framed)
    )
    assert sum(cell.counted for cell in bordered) == pytest.approx(
        sum(cell.counted for cell in plain), abs=2
    )
    assert sum(cell.prediction.label in STAGES for cell in bordered) == len(parasites(film))


def test_small_cells_in_a_large_jpeg_are_read_at_full_size(model):
    small = simulate(Scene(900, 900, 40, objects={"ring": 4}, dirt=0), 3)
    framed = np.pad(small.pixels, ((0, 3100), (0, 3100), (0, 0)))
    field = analyse_field(encoded(framed, "JPEG", quality=95), "", model)
    assert called(paired(small, field, 40)) == parasites(small)


def test_a_crowded_eyepiece_is_counted_within_3_percent(model):
    scene = Scene(1200, 1500, 56, coverage=0.7, overlap=0.25, eyepiece=True)
    crowded = simulate(scene, 2)
    cells = analyse_field(crowded.jpeg(), "", model).cells
    reach = 0.49 * 1200 - EDGE_MARGIN * 56
    inside = [truth for truth in crowded.objects if np.hypot(truth.x - 600, truth.y - 750) < reach]
    counted = sum(cell.counted and cell.prediction.label in RED_CELL_LABELS for cell in cells)
    assert counted == pytest.approx(
        sum(truth.label in RED_CELL_LABELS for truth in inside), rel=0.03
    )
    assert any(cell.edge for cell in cells)


def test_look_alikes_are_seldom_called(model):
    films = [
        simulate(
            Scene(800, 800, 56, objects={"other": 8, "leukocyte": 2}, dirt=1, oddness=0.3), seed
        )
        for seed in range(4)
    ]
    cells = [cell for dirty in films for cell in analyse_field(dirty.jpeg(), "", model).cells]
    assert np.mean([cell.prediction.label in STAGES for cell in cells]) < 0.05


def test_a_cell_unlike_any_in_training_goes_to_a_person(film, model):
    healthy = next(
        t
        for t in film.objects
        if t.label == "uninfected" and min(t.x, t.y) > 100 and max(t.x, t.y) < 600
    )
    pixels, stripes = film.pixels.copy(), np.indices((36, 36))[0] // 4 % 2 == 0
    pixels[healthy.y - 18 : healthy.y + 18, healthy.x - 18 : healthy.x + 18][stripes] = (0, 200, 0)
    pairs = dict(paired(film, analyse_field(encoded(pixels), "", model), 64))
    assert pairs[healthy].prediction.flag == Flag.UNFAMILIAR


@pytest.mark.parametrize("masked", [True, False])
@pytest.mark.parametrize("label", ["ring", "uninfected"])
def test_a_single_cell_is_classified_masked_or_not(film, model, label, masked):
    number, truth = next(
        (n, t)
        for n, t in enumerate(film.objects, 1)
        if t.label == label and min(t.x, t.y) > 50 and max(t.x, t.y) < 670
    )
    pixels = film.pixels * (film.instances == number)[..., None] if masked else film.pixels
    crop = pixels[truth.y - 46 : truth.y + 46, truth.x - 46 : truth.x + 46]
    (prediction,) = classify([PictureFile("cell", encoded(crop))], model)
    assert prediction.label == label


@pytest.mark.parametrize("eyepiece", [True, False])
def test_a_field_is_not_taken_for_a_single_cell(model, eyepiece):
    (result,) = classify(
        [PictureFile("field", simulate(Scene(700, 700, 50, eyepiece=eyepiece), 0).jpeg())], model
    )
    assert "a field of many cells" in result.reason
