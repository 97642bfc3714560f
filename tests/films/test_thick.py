"""The shipped thick-film model, from a picture to its objects."""

import json
from dataclasses import replace

import cv2
import numpy as np
import pytest

from malaria_core.errors import RuleError
from malaria_core.files import PictureFile
from malaria_core.films.recognising import Models
from malaria_core.films.thick.borrowing import with_borrowed_scales
from malaria_core.films.thick.card import DIAMETER
from malaria_core.films.thick.model import Model
from malaria_core.films.thick.spots import apart, cut_again
from malaria_core.inference.runtimes import KERAS, LITERT
from malaria_core.laboratory.counts import ModelCount
from malaria_core.laboratory.overlap import as_one_specimen
from malaria_core.laboratory.specimens import intake, registration
from malaria_core.laboratory.specimens.fields import fields_of
from malaria_core.laboratory.specimens.repeats import set_excluded
from malaria_core.learning.datasets.thick import claim, thick_fields
from malaria_core.learning.evaluation.scoring import total
from malaria_core.learning.evaluation.thick_figures import analysed, counts_of
from malaria_core.learning.simulation.thick_film import ThickScene, simulate_thick
from malaria_core.pipeline import analyse
from malaria_core.records import Appearance, Rejection
from malaria_core.system.paths import SHIPPED_THICK_MODEL
from tests.imaging.other_pictures import portrait, scene
from tests.support import FIRST, encoded, entry, malaria, thick_field

OBJECTS = {"leukocyte": 10, "ring": 12, "trophozoite": 2, "other": 50}


@pytest.fixture(scope="module")
def thick():
    return simulate_thick(ThickScene(objects=OBJECTS), seed=1)


def analysed_one(pixels, **options):
    (result,) = analyse([PictureFile("", encoded(pixels, "JPEG", quality=92))], **options)
    return result


def counts(*fields):
    count = ModelCount()
    for field in as_one_specimen(fields):
        count.add(field.cells)
    return tuple(count.summary()["thick"][name] for name in ("parasites", "white_cells"))


@pytest.mark.parametrize("zoom", [0.67, 1, 2, 4.5])
def test_its_objects_are_found_at_any_scale(thick, zoom):
    field = analysed_one(
        cv2.resize(thick.pixels, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_CUBIC)
    )
    assert field.film == "thick"
    assert field.appearance.diameter / DIAMETER / zoom == pytest.approx(40, rel=0.25)
    for label, wanted, least in (("leukocyte", 10, 10), ("parasite", 14, 9)):
        truths = [
            one
            for one in thick.objects
            if (label == "parasite" and one.parasites) or one.label == label
        ]
        boxes = zoom * np.array(
            [(one.x - 14, one.y - 14, one.x + 14, one.y + 14) for one in truths]
        )
        places = np.array([(c.x, c.y) for c in field.cells if c.prediction.label == label])
        assert (claim(places, boxes) >= 0).sum() >= least
        assert len(places) <= wanted + 2
    flagged = np.array([(cell.x, cell.y) for cell in field.cells if cell.prediction.review])
    assert (claim(flagged, boxes) >= 0).sum() >= 12


def test_two_overlapping_photographs_count_once():
    doubled = {label: 2 * count for label, count in OBJECTS.items()}
    wide = simulate_thick(ThickScene(1400, objects=doubled), seed=2).pixels
    left, right = analysed_one(wide[:, :960]), analysed_one(np.rot90(wide[:, 440:], 2))
    assert counts(left, right) == pytest.approx(counts(analysed_one(wide)), abs=2)
    assert counts(left)[1] + counts(right)[1] > 24


def test_dust_on_the_lens_is_no_parasite():
    dusty = ThickScene(objects={"leukocyte": 8, "other": 40}, stain=1, dust=6)
    fields = [analysed_one(simulate_thick(dusty, seed).pixels) for seed in range(5)]
    assert sum(counts(field)[0] for field in fields) >= 20
    assert counts(*fields)[0] <= 3


def test_a_field_without_a_white_cell_takes_the_scale_of_the_others():
    def field(diameter, **kinds):
        own = thick_field(0, other=3, **kinds)
        return replace(own, width=800, height=600, appearance=Appearance(diameter, (0, 0, 0)))

    fields = [
        field(50),
        field(20, leukocyte=2),
        field(24, leukocyte=2),
        field(23),
        replace(field(50), width=900),
    ]
    results = with_borrowed_scales(enumerate(fields), lambda _, diameter: field(diameter))
    assert [one.appearance.diameter for one in results] == [22, 20, 24, 23, 50]


def test_a_stronger_spot_removes_those_within_reach_but_not_through_a_removed_one():
    centres = np.array([(0, 0), (8, 0), (16, 0), (40, 0), (60, 0)], float)
    assert apart(centres, np.array([10, 10, 10, 1, 21.0])).tolist() == [0, 2, 3]


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda pixels: cv2.GaussianBlur(pixels, (0, 0), 6), "focus"),
        (lambda pixels: pixels // 10, "too dark"),
        (lambda pixels: np.full_like(pixels, (215, 190, 210)), "Nothing stained"),
        (lambda pixels: cv2.cvtColor(pixels[..., 1], cv2.COLOR_GRAY2RGB), "no colour"),
        (
            lambda pixels: cv2.resize(pixels, None, fx=0.25, fy=0.25, interpolation=cv2.INTER_AREA),
            "too small",
        ),
        (lambda pixels: pixels[..., [1, 2, 0]], "does not look like"),
    ],
)
def test_a_poor_picture_is_refused_with_its_cause(thick, spoil, cause):
    assert cause in analysed_one(spoil(thick.pixels), film="thick").reason


def test_what_is_no_blood_is_no_thick_film():
    for pixels in (draw(seed) for draw in (portrait, scene) for seed in range(12)):
        assert isinstance(analysed_one(cv2.resize(pixels, None, fx=3, fy=3)), Rejection)


def test_the_command_takes_a_folder_of_both_films(thick, film, tmp_path):
    for name, picture in (("a", film), ("b", thick), ("c", film)):
        (tmp_path / f"{name}.jpg").write_bytes(picture.jpeg())
    done = malaria("analyze", tmp_path, "--json", "--csv", tmp_path / "cells.csv")
    printed = json.loads(done.stdout)
    assert (done.returncode, [one["film"] for one in printed["fields"]]) == (
        0,
        ["thin", "thick", "thin"],
    )
    cells = printed["fields"][1]["cells"]
    assert {cell["label"] for cell in cells} == {"parasite", "leukocyte", "other"}
    ranks = sorted(cell["rank"] for cell in cells if cell["review"])
    assert ranks == list(range(1, len(ranks) + 1))
    summary = printed["summary"]
    assert summary["thick"]["per_ul"] == 8000 * summary["thick"]["parasites"] / 10
    alone = json.loads(malaria("analyze", tmp_path / "a.jpg", "--json").stdout)["summary"]
    assert summary | {"thick": None} == alone
    assert "parasites per µL" in malaria("analyze", tmp_path).stdout


def test_a_person_corrects_a_pictures_film_and_it_counts_as_one_only(store, film):
    specimen = registration.register(store, FIRST.name, "A", "P")
    files = [PictureFile("a.jpg", film.jpeg())]
    list(intake.add_fields(store, FIRST.name, specimen, files))
    intake.correct_film(store, FIRST.name, 1, "thick")
    assert entry(store, specimen).result.films == {}
    intake.analyse_waiting(store)
    assert "thin" not in entry(store, specimen).result.films
    list(intake.add_fields(store, FIRST.name, specimen, files, film="thin"))
    assert list(entry(store, specimen).result.films) == ["thin"]


def test_a_corrected_film_holds_when_the_picture_comes_again(store, thick, monkeypatch):
    specimen = registration.register(store, FIRST.name, "A", "P")
    files = [PictureFile("a.jpg", thick.jpeg())]
    as_thin = replace(next(analyse(files)), film="thin", cells=())
    with monkeypatch.context() as patched:
        patched.setattr(intake, "analyse", lambda *_, **__: [as_thin])
        list(intake.add_fields(store, FIRST.name, specimen, files))
    intake.correct_film(store, FIRST.name, 1, "thick")
    intake.analyse_waiting(store)
    list(intake.add_fields(store, FIRST.name, specimen, files))
    with store.read() as session:
        stored = [(field.film, field.excluded) for field in fields_of(session, specimen)]
    assert stored == [("thin", True), ("thick", False), ("thick", False)]
    assert entry(store, specimen).result.films["thick"].tally.reference_cells == 10
    with pytest.raises(RuleError, match="another film"):
        set_excluded(store, FIRST, 1, "Back", excluded=False)


def test_the_two_runtimes_agree(thick):
    lite, full = (
        analysed_one(thick.pixels, model=Model(SHIPPED_THICK_MODEL, runtime))
        for runtime in (LITERT, KERAS)
    )
    assert lite.appearance.diameter == pytest.approx(full.appearance.diameter, rel=0.02)
    assert counts(lite) == pytest.approx(counts(full), abs=1)


def test_grad_cam_peaks_on_the_parasite(thick):
    from malaria_core.films.gradcam import GradCam

    model = Models.of().thick
    rings = np.array([(one.x, one.y) for one in thick.objects if one.label == "ring"])
    appearance = Appearance(DIAMETER * 40, (0, 0, 0))
    # Off the middle, so that a map which always peaks there would fail.
    crops = cut_again(
        thick.jpeg(), appearance, rings + np.array([4, 0]), rings, model.card.cell_px, 64
    )
    maps = GradCam(model.folder, "thick").maps(crops)[:, model.card.labels.index("parasite")]
    peaks = 4 * np.array([np.unravel_index(one.argmax(), one.shape) for one in maps]) + 2
    assert np.median(peaks, axis=0) == pytest.approx((32, 27.6), abs=4)


# Hits, misses and false alarms in each source's first few fields of `test`. Retraining may change
# these counts; nothing else should.
@pytest.mark.parametrize(
    ("source", "parasites", "white_cells"),
    [("lacuna", (44, 16, 58), (19, 1, 4)), ("rwanda", (128, 2, 66), (15, 0, 3))],
)
def test_real_fields(data, source, parasites, white_cells):
    fields = [field for field in thick_fields(data, "test") if field.source == source][:12]
    scored = analysed(fields, Models.of())
    pooled = [
        total(counts_of(*one, label) for one in scored) for label in ("parasite", "leukocyte")
    ]
    for one, pinned in zip(pooled, (parasites, white_cells), strict=True):
        # Processors round a little differently, which can move an object over a threshold.
        assert (one.hits, one.misses, one.false_alarms) == pytest.approx(pinned, abs=1, rel=0.05)
