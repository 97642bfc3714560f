"""Choosing a model's calibration and thresholds on `val`."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.optimize import minimize

from malaria_core.inference.card import Calibration, Thresholds
from malaria_core.inference.colours import rarity
from malaria_core.inference.model import from_four_sides
from malaria_core.inference.runtimes import Network
from malaria_core.inference.triage import calibrated, doubted
from malaria_core.records import STAGE_COLUMNS
from malaria_core.training.cell_data import Examples, centred

SCREEN_PASSES = 0.06
UNFAMILIAR_SHARE = 0.002
REVIEW_BUDGET = 0.018
"""Needless reviews on `val`. Parasites shown rise with it, so the threshold spends all of it."""
_CURVE = np.geomspace(1e-4, 0.99, 60)


@dataclass(frozen=True)
class Chosen:
    calibration: dict[Any, Calibration]
    thresholds: Thresholds
    validation: dict[str, Any]


def fit_calibration(logits: np.ndarray, parasite: np.ndarray) -> Calibration:
    """The temperature and offset under which parasite-or-not is likeliest."""

    def make(parameters: np.ndarray) -> Calibration:
        return Calibration(
            temperature=float(np.exp(parameters[0])), parasite_offset=float(parameters[1])
        )

    def surprise(parameters: np.ndarray) -> float:
        p = _parasitized(logits, make(parameters))
        return float(
            -np.log(np.where(parasite, p, 1 - p) + 1e-4).sum() + 0.1 * parameters @ parameters
        )

    return make(minimize(surprise, np.zeros(2), method="Powell").x)


def _parasitized(logits: np.ndarray, calibration: Calibration) -> np.ndarray:
    return calibrated(logits, calibration)[:, STAGE_COLUMNS].sum(axis=1)


def call_threshold(p: np.ndarray, parasite: np.ndarray) -> float:
    """The lowest threshold whose F1 is near the best: a miss costs more than a review."""
    candidates = np.linspace(0.2, 0.8, 25)
    called = p >= candidates[:, None]
    f1 = 2 * (called & parasite).sum(axis=1) / (called.sum(axis=1) + parasite.sum())
    return float(candidates[f1 >= f1.max() - 0.01][0])


def choose(
    groups: dict[str, Examples],
    screen: Network,
    classifier: Network,
    colours: np.ndarray,
    size: int,
) -> Chosen:
    def pooled(single: bool) -> tuple[np.ndarray, np.ndarray]:
        chosen = [group for name, group in groups.items() if name.startswith("cells/") == single]
        parasite = np.concatenate([group.known[:, STAGE_COLUMNS].any(axis=1) for group in chosen])
        return np.concatenate([centred(group.crops, size) for group in chosen]), parasite

    (crops, parasite), (singles, single_parasite) = pooled(False), pooled(True)
    screened, outputs = screen(crops), from_four_sides(classifier, crops)
    calibration = {
        "screen": fit_calibration(screened, parasite),
        "field": fit_calibration(outputs[:, :-1], parasite),
        "cutout": fit_calibration(from_four_sides(classifier, singles)[:, :-1], single_parasite),
    }
    first_look, rare = calibrated(screened, calibration["screen"]), rarity(crops, colours)
    screen_limit = float(np.quantile(first_look[:, STAGE_COLUMNS].sum(axis=1), 1 - SCREEN_PASSES))
    labelled_healthy = calibrated(outputs[:, :-1], calibration["field"])[:, 0] > 0.5
    rarest = float(np.quantile(rare[labelled_healthy], 1 - UNFAMILIAR_SHARE))
    passed = doubted(first_look, screen_limit) | (rare > rarest)
    p = _parasitized(outputs[:, :-1], calibration["field"]) * passed
    call = call_threshold(p, parasite)
    thresholds = Thresholds(
        call=call,
        review=min(float(np.quantile(p[~parasite], 1 - REVIEW_BUDGET)), call),
        novelty=float(np.quantile(outputs[:, -1], 1 - UNFAMILIAR_SHARE)),
        rarity=rarest,
        screen=screen_limit,
    )
    return Chosen(calibration, thresholds, _validation(p, parasite, passed))


def _validation(p: np.ndarray, parasite: np.ndarray, passed: np.ndarray) -> dict[str, Any]:
    bins = np.digitize(p, [0.001, 0.01, 0.1, 0.3, 0.5, 0.7, 0.9])
    return {
        "cells": len(p),
        "parasites": int(parasite.sum()),
        "passed_by_screen": float(passed.mean()),
        "parasites_passed_by_screen": int(passed[parasite].sum()),
        "review_curve": {
            "threshold": _CURVE.round(5).tolist(),
            "shown": (p[parasite] >= _CURVE[:, None]).mean(axis=1).round(4).tolist(),
            "needless": (p[~parasite] >= _CURVE[:, None]).mean(axis=1).round(5).tolist(),
        },
        "reliability": [
            {
                "cells": int(inside.sum()),
                "predicted": float(p[inside].mean()),
                "observed": float(parasite[inside].mean()),
            }
            for inside in (bins == index for index in np.unique(bins))
        ],
    }
