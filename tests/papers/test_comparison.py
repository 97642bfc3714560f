"""The comparison's statistics against known answers, and the measurements that ship."""

import copy
import json

import numpy as np
import pytest

from malaria_core.imaging.decode import decode
from malaria_core.papers.comparison import metrics, ranks, side_by_side
from malaria_core.papers.comparison.results import conclusions, ranked, read_comparison
from malaria_core.papers.registry import NAMES, STAGE_MODELS
from tests.support import encoded, malaria

LABELS = np.repeat([1, 1, 0, 0], [40, 10, 5, 45])
CALLED = np.repeat([True, False, True, False], [40, 10, 5, 45])


def test_detection_figures():
    figures = metrics.detection(LABELS, CALLED * 1.0, CALLED, np.arange(100))
    expected = {
        "accuracy": 0.85, "sensitivity": 0.8, "specificity": 0.9, "ppv": 40 / 45, "npv": 45 / 55,
        "f1": 80 / 95, "kappa": 0.7, "auc": 0.85, "errors": 15,
    }  # fmt: skip
    assert {name: figures[name] for name in expected} == pytest.approx(expected)
    assert figures["confusion"] == [[45, 5], [10, 40]]
    # With one cell a patient, the interval is near 0.85 ± 1.96 √(0.85 × 0.15 / 100).
    assert figures["intervals"]["accuracy"] == pytest.approx([0.78, 0.92], abs=0.012)


def test_intervals_widen_when_one_patient_has_all_the_errors():
    patients = np.where(LABELS == CALLED, np.arange(100) % 9, 9)
    low, high = metrics.detection(LABELS, CALLED * 1.0, CALLED, patients)["intervals"]["accuracy"]
    assert (low < 0.65, high) == (True, 1)


def test_auc_and_curves():
    labels, p = np.array([0, 0, 1, 1]), np.array([0.1, 0.4, 0.35, 0.8])
    assert metrics.detection(labels, p, p > 0.5, np.arange(4))["auc"] == 0.75
    curves = metrics.curves(labels, p)
    assert curves["roc"] == {"x": [0, 0, 0.5, 0.5, 1], "y": [0, 0.5, 0.5, 1, 1]}
    assert curves["precision_recall"]["y"] == pytest.approx([0.5, 2 / 3, 0.5, 1, 1])
    assert curves["calibration"] == {
        "x": [0.1, 0.35, 0.4, 0.8],
        "y": [0, 1, 0, 1],
        "cells": [1] * 4,
    }


def test_field_figures_count_a_parasite_that_was_never_found_as_missed():
    p = np.array([*np.arange(1000) / 1000, 0.999, 0.96, 0.2, 0.7, 0.1])
    parasite, clean = np.isin(range(1005), [1000, 1001, 1002]), np.arange(1005) > 1002
    figures = metrics.on_fields(
        p, p > 0.5, p >= 0.9, parasite=parasite, clean_slide=clean, marked=4
    )
    assert (figures["shown"], figures["needless"], figures["false_alarms"]) == (0.5, 0.1, 0.5)
    missed = dict(zip(metrics.REVIEW_SHARES, figures["missed"], strict=True))
    assert (missed[0.01], missed[0.05], missed[0.5]) == (3, 2, 2)


def test_friedman_and_nemenyi():
    tests = ranks.rank_tests(
        {name: [score] * 14 for name, score in zip("abcd", (4, 3, 2, 1), strict=True)}
    )
    assert tests["mean_ranks"] == {"a": 1, "b": 2, "c": 3, "d": 4}
    assert tests["friedman_statistic"] == pytest.approx(14 * 3)
    assert tests["friedman_p"] == pytest.approx(4.01e-9, rel=0.01)
    # Demšar's table gives q = 2.569 for four models, and so 1.25 over 14 sets.
    assert tests["critical_difference"] == pytest.approx(2.569 * np.sqrt(20 / 84), abs=1e-3)
    assert tests["nemenyi_p"][0][1] > 0.05 > tests["nemenyi_p"][0][2]


def test_spread():
    assert ranks.spread([0.801, 0.799, 0.9, 0.7]) == pytest.approx(
        {"worst": 0.7, "best": 0.9, "mean": 0.8, "deviation": 0.081654, "median": 0.8, "mode": 0.8},
        abs=1e-6,
    )


def test_the_command_has_a_measured_row_for_every_name(model):
    printed = json.loads(malaria("compare", "--json").stdout)
    cells = sum(printed["data"]["detection"]["test"].values())
    assert tuple(row["name"] for row in printed["models"]) == NAMES
    for row in printed["models"]:
        assert row["accuracy"] == pytest.approx(np.trace(row["confusion"]) / cells, abs=1e-4)
        assert row["inference_ms"] > 0
    assert printed["models"][0]["identity"] == model.card.identity
    assert tuple(row["name"] for row in printed["stages"]["models"]) == STAGE_MODELS
    assert "not comparable" in malaria("compare").stdout


def test_the_shipped_model_halves_paper_bs_errors_and_nothing_beats_it_on_both_counts():
    rows = {row["name"]: row for row in read_comparison()["models"]}
    assert 2 * rows["shipped"]["errors"] <= rows["shuaibu"]["errors"]
    assert conclusions(read_comparison())[-1].endswith(": none.")


def test_conclusions_and_ranks_follow_the_figures():
    changed = copy.deepcopy(read_comparison())
    lenet = next(row for row in changed["models"] if row["name"] == "lenet5")
    lenet |= {"accuracy": 1, "inference_ms": 1e-6}
    lenet["fields"]["missed"] = [0] * len(changed["review_shares"])
    assert conclusions(changed)[0].startswith("On whole fields, the one to trust: LeNet-5.")
    assert conclusions(changed)[-1].endswith(": LeNet-5.")
    firsts = [row for place, row in ranked(changed["models"]) if place == 1]
    assert (len(firsts), lenet in firsts) == (5, True)


def test_the_small_models_that_ship_are_those_measured(data):
    errors = next(row["errors"] for row in read_comparison()["models"] if row["name"] == "lenet5")
    assert len(list(side_by_side.mistakes("lenet5", data))) == pytest.approx(errors, abs=1)


@pytest.mark.parametrize("name", ["shipped", "shuaibu"])
def test_the_galleries_evidence_lies_on_the_parasite(name):
    import cv2

    pixels = np.zeros((130, 150, 3), np.uint8)
    cv2.circle(pixels, (80, 65), 58, (205, 160, 170), -1)
    cv2.circle(pixels, (105, 45), 9, (150, 70, 150), 4)
    cv2.circle(pixels, (111, 39), 5, (120, 30, 110), -1)
    picture = encoded(cv2.GaussianBlur(pixels, (3, 3), 0))
    (heat,) = side_by_side.evidence(name, [picture])
    peak = cv2.minMaxLoc(cv2.resize(heat, decode(picture).pixels.shape[1::-1]))[3]
    assert side_by_side.verdict(name, picture)[0]
    assert np.hypot(peak[0] - 107, peak[1] - 43) < 18


def test_a_small_comparison_is_measured_and_resumes(data, tmp_path, monkeypatch):
    from malaria_core.papers import sources
    from malaria_core.papers.comparison import measure, protocol
    from malaria_core.papers.comparison.runs import Runs

    for module in (protocol, sources):
        every = module.marked_fields
        monkeypatch.setattr(module, "marked_fields", lambda *given, of=every: of(*given)[::8])
    small = protocol.Protocol(32, 100, 40, 60, small_epochs=1, field_cells_in_every=9)
    said = []
    for _ in range(2):
        runs = Runs(data, small, tmp_path, said.append)
        rows = [measure.row(runs, name) for name in ("shipped", "lenet5", "randomforest")]
    assert len(said) == 4
    assert [np.sum(row["confusion"]) for row in rows] == [60] * 3
    assert rows[0]["accuracy"] > 0.95 > rows[1]["accuracy"]
    assert rows[0]["fields"]["missed"][4] < rows[1]["fields"]["missed"][4]
