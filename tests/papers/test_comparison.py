"""The comparison's statistics against known answers, and the measurements that ship."""

import json

import cv2
import numpy as np
import pytest

from malaria_core.imaging.decode import decode
from malaria_core.papers.comparison import metrics, protocol, ranks, side_by_side
from malaria_core.papers.comparison.results import conclusions, ranked, read_comparison
from malaria_core.papers.registry import HUB_WEIGHTS, NAMES
from tests.support import encoded, malaria

LABELS = np.repeat([1, 1, 0, 0], [40, 10, 5, 45])
CALLED = np.repeat([True, False, True, False], [40, 10, 5, 45])


def test_detection_figures():
    figures = metrics.detection(LABELS, CALLED * 1.0, CALLED, np.arange(100))
    expected = {
        "accuracy": 0.85, "sensitivity": 0.8, "specificity": 0.9, "ppv": 40 / 45, "npv": 45 / 55,
        "f1": 80 / 95, "kappa": 0.7, "auc": 0.85, "errors": 15,
    }  # fmt: skip
    assert {name: getattr(figures, name) for name in expected} == pytest.approx(expected)
    assert figures.confusion == [[45, 5], [10, 40]]
    # With one cell a patient, the interval is near 0.85 ± 1.96 √(0.85 × 0.15 / 100).
    assert figures.intervals["accuracy"] == pytest.approx([0.78, 0.92], abs=0.012)


def test_intervals_widen_when_one_patient_has_all_the_errors():
    patients = np.where(LABELS == CALLED, np.arange(100) % 9, 9)
    low, high = metrics.detection(LABELS, CALLED * 1.0, CALLED, patients).intervals["accuracy"]
    assert (low < 0.65, high) == (True, 1)


def test_auc_and_curves():
    labels, p = np.array([0, 0, 1, 1]), np.array([0.1, 0.4, 0.35, 0.8])
    assert metrics.detection(labels, p, p > 0.5, np.zeros(4)).auc == 0.75
    curves = metrics.curves(labels, p)
    assert dict(curves.roc) == {"x": [0, 0, 0.5, 0.5, 1], "y": [0, 0.5, 0.5, 1, 1]}
    assert curves.precision_recall.y == pytest.approx([0.5, 2 / 3, 0.5, 1, 1])
    assert dict(curves.calibration) == {"x": [0.1, 0.375, 0.8], "y": [0, 0.5, 1]}


def test_field_figures_count_a_parasite_that_was_never_found_as_missed():
    p = np.array([*np.arange(1000) / 1000, 0.999, 0.96, 0.2, 0.7, 0.1])
    parasite, clean = np.isin(range(1005), [1000, 1001, 1002]), np.arange(1005) > 1002
    figures = metrics.on_fields(p, p > 0.5, p >= 0.9, metrics.FieldTruth(parasite, clean, marked=4))
    assert (figures.shown, figures.needless, figures.false_alarms) == (0.5, 0.1, 0.5)
    missed = dict(zip(metrics.REVIEW_SHARES, figures.missed, strict=True))
    assert (missed[0.01], missed[0.05], missed[0.5]) == (3, 2, 2)


def test_cells_that_tie_share_the_reviews():
    p = np.repeat([1.0, 0.0, 1.0], [10, 90, 20])
    truth = metrics.FieldTruth(np.arange(120) >= 100, np.zeros(120, bool), marked=20)
    figures = metrics.on_fields(p, p > 0.5, p > 0.5, truth)
    missed = dict(zip(metrics.REVIEW_SHARES, figures.missed, strict=True))
    assert (missed[0.01], missed[0.05], missed[0.1]) == (18, 10, 0)


def test_friedman_and_nemenyi():
    tests = ranks.rank_tests(
        {name: [score] * 14 for name, score in zip("abcd", (4, 3, 2, 1), strict=True)}
    )
    assert tests.mean_ranks == {"a": 1, "b": 2, "c": 3, "d": 4}
    assert tests.friedman_statistic == pytest.approx(14 * 3)
    assert tests.friedman_p == pytest.approx(4.01e-9, rel=0.01)
    # Demšar's table gives q = 2.569 for four models, and so 1.25 over 14 sets.
    assert tests.critical_difference == pytest.approx(2.569 * np.sqrt(20 / 84), abs=1e-3)
    assert tests.nemenyi_p[0][1] > 0.05 > tests.nemenyi_p[0][2]


def test_spread():
    assert dict(ranks.spread([0.801, 0.799, 0.9, 0.7])) == pytest.approx(
        {"worst": 0.7, "best": 0.9, "mean": 0.8, "deviation": 0.081654, "median": 0.8, "mode": 0.8},
        abs=1e-6,
    )


def test_the_command_has_a_measured_row_for_every_name(model):
    printed = json.loads(malaria("compare", "--json").stdout)
    cells = sum(printed["data"]["detection"]["test"].values())
    assert tuple(row["name"] for row in printed["models"]) == NAMES
    for row in printed["models"] + printed["frozen"]:
        assert row["accuracy"] == pytest.approx(np.trace(row["confusion"]) / cells, abs=1e-4)
    refresh = "Run: malaria compare --measure-shipped --folder models/comparison"
    assert printed["models"][0]["identity"] == model.card.identity, refresh
    assert printed["stages"]["models"][0]["name"] == "shipped"
    text = malaria("compare").stdout
    assert text.startswith("The shipped model had more data")
    assert "not comparable" in text


def test_every_papers_row_was_trained_in_full_or_is_frozen():
    comparison = read_comparison()
    all_cells = sum(comparison.data.detection["train"].values())
    full = [row for row in comparison.rows if row.group == protocol.FULL_GROUP]
    frozen = [row for row in comparison.rows if row.group == protocol.FROZEN_GROUP]
    assert {row.name for row in full} == set(NAMES) - {"shipped", "vitb16"}
    assert {row.train_cells for row in full} == {all_cells}
    assert {len(row.history) for row in full} == {0, comparison.protocol.epochs}
    assert {row.name for row in frozen} == set(HUB_WEIGHTS)
    assert len({row.title for row in comparison.rows}) == 1 + len(full) + len(frozen)
    assert {row.name for row in comparison.rows if not row.inference_ms} <= {
        "randomforest",
        "cnnsvm",
    }


def test_the_shipped_model_halves_paper_bs_errors_and_nothing_beats_it_on_both_counts():
    comparison = read_comparison()
    paper_b = next(row for row in comparison.models if row.name == "shuaibu")
    assert 2 * comparison.shipped.errors <= paper_b.errors
    assert conclusions(comparison)[-1].endswith(": none.")


def test_conclusions_and_ranks_follow_the_figures():
    changed = read_comparison().model_copy(deep=True)
    lenet = next(row for row in changed.models if row.name == "lenet5")
    lenet.accuracy = 1
    lenet.inference_ms = 1e-6
    lenet.fields.missed = [-1] * len(changed.review_shares)
    assert conclusions(changed)[1].startswith("On whole fields, the one to trust: LeNet-5.")
    assert conclusions(changed)[-1].endswith(": LeNet-5.")
    firsts = [row for place, row in ranked(changed.rows) if place == 1]
    assert (len(firsts), lenet in firsts) == (3, True)


def test_the_small_models_that_ship_are_those_measured(data):
    errors = read_comparison().side_by_side["lenet5"].run.errors
    assert len(list(side_by_side.mistakes("lenet5", data))) == pytest.approx(errors, abs=1)


def test_a_cell_on_its_glass_is_masked_for_the_papers_models(film):
    number, ring = next((n, t) for n, t in enumerate(film.objects, 1) if t.label == "ring")
    around = np.s_[ring.y - 45 : ring.y + 45, ring.x - 45 : ring.x + 45]
    on_glass = encoded(film.pixels[around])
    masked = side_by_side.on_black(on_glass)
    area = (film.instances == number).sum()
    assert masked.any(axis=2).sum() == pytest.approx(area, rel=0.15)
    assert not masked[[0, 0, -1, -1], [0, -1, 0, -1]].any()
    assert side_by_side.call_of("polzer", on_glass) == side_by_side.call_of(
        "polzer", encoded(masked)
    )


@pytest.mark.parametrize("name", ["shipped", "shuaibu"])
def test_the_galleries_evidence_lies_on_the_parasite(name):
    pixels = np.zeros((130, 150, 3), np.uint8)
    cv2.circle(pixels, (80, 65), 58, (205, 160, 170), -1)
    cv2.circle(pixels, (105, 45), 9, (150, 70, 150), 4)
    cv2.circle(pixels, (111, 39), 5, (120, 30, 110), -1)
    picture = encoded(cv2.GaussianBlur(pixels, (3, 3), 0))
    (heat,) = side_by_side.evidence(name, [picture])
    peak = cv2.minMaxLoc(cv2.resize(heat, decode(picture).pixels.shape[1::-1]))[3]
    assert side_by_side.call_of(name, picture).parasite
    assert np.hypot(peak[0] - 107, peak[1] - 43) < 18
