"""What is reported of a model's predictions, each figure with its 95% interval."""

from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.metrics import precision_recall_curve, roc_auc_score, roc_curve

from malaria_core.learning.evaluation.scoring import Figure, macro_f1, resampled, share
from malaria_core.system.statistics import kappa

REVIEW_SHARES = (0.005, 0.01, 0.02, 0.03, 0.05, 0.075, 0.1, 0.15, 0.2, 0.3, 0.5)
_CURVE_POINTS = 80


def _ratio(part: float, whole: float) -> float | None:
    return float(part / whole) if whole else None


def _accuracy(table: np.ndarray) -> float | None:
    return _ratio(np.trace(table), table.sum())


# Of a table whose rows are the labels and columns the calls; a parasite is class 1.
DETECTION: dict[str, Callable[[np.ndarray], float | None]] = {
    "accuracy": _accuracy,
    "sensitivity": lambda table: _ratio(table[1, 1], table[1].sum()),
    "specificity": lambda table: _ratio(table[0, 0], table[0].sum()),
    "ppv": lambda table: _ratio(table[1, 1], table[:, 1].sum()),
    "npv": lambda table: _ratio(table[0, 0], table[:, 0].sum()),
    "f1": lambda table: _ratio(2 * table[1, 1], table[1].sum() + table[:, 1].sum()),
    "kappa": kappa,
}
ANY_CLASSES = {"accuracy": _accuracy, "macro_f1": macro_f1, "kappa": kappa}


def _tables(labels: np.ndarray, calls: np.ndarray, groups: np.ndarray, classes: int) -> np.ndarray:
    """A confusion matrix for each group."""
    names, index = np.unique(groups, return_inverse=True)
    tables = np.zeros((len(names), classes, classes), int)
    np.add.at(tables, (index, labels, calls), 1)
    return tables


def _flat(figures: dict[str, Figure]) -> dict[str, Any]:
    values = {name: figure.value for name, figure in figures.items()}
    return values | {"intervals": {name: figure.interval for name, figure in figures.items()}}


def detection(
    labels: np.ndarray, p: np.ndarray, called: np.ndarray, patients: np.ndarray
) -> dict[str, Any]:
    """One patient's cells are alike, so the intervals resample patients, not cells."""
    tables = _tables(labels, called.astype(int), patients, 2)
    index = np.unique(patients, return_inverse=True)[1]

    def auc(times_drawn: np.ndarray) -> float | None:
        weights = times_drawn[index]
        both = len(set(labels[weights > 0])) == 2
        return float(roc_auc_score(labels, p, sample_weight=weights)) if both else None

    figures = {name: resampled(statistic, tables, "") for name, statistic in DETECTION.items()}
    figures["auc"] = resampled(auc, np.eye(len(tables)), "", times=400)
    total = tables.sum(axis=0)
    return _flat(figures) | {
        "errors": int(total.sum() - np.trace(total)),
        "confusion": total.tolist(),
    }


def over_classes(
    labels: np.ndarray, probabilities: np.ndarray, groups: np.ndarray
) -> dict[str, Any]:
    tables = _tables(labels, probabilities.argmax(axis=1), groups, probabilities.shape[1])
    figures = {name: resampled(statistic, tables, "") for name, statistic in ANY_CLASSES.items()}
    return _flat(figures) | {"confusion": tables.sum(axis=0).tolist()}


def curves(labels: np.ndarray, p: np.ndarray) -> dict[str, Any]:
    false_positive, true_positive, _ = roc_curve(labels, p)
    precision, recall, _ = precision_recall_curve(labels, p)
    bins = np.minimum((10 * p).astype(int), 9)
    filled = [bins == index for index in np.unique(bins)]
    return {
        "roc": _thinned(false_positive, true_positive),
        "precision_recall": _thinned(recall, precision),
        "calibration": {
            "x": [float(p[inside].mean()) for inside in filled],
            "y": [float(labels[inside].mean()) for inside in filled],
            "cells": [int(inside.sum()) for inside in filled],
        },
    }


def _thinned(x: np.ndarray, y: np.ndarray) -> dict[str, list[float]]:
    """Measured points, evenly spaced along the curve."""
    along = np.append(0, np.hypot(np.diff(x), np.diff(y)).cumsum())
    kept = np.unique(np.searchsorted(along, np.linspace(0, along[-1], _CURVE_POINTS)))
    return {"x": x[kept].tolist(), "y": y[kept].tolist()}


def on_fields(
    p: np.ndarray,
    called: np.ndarray,
    review: np.ndarray,
    *,
    parasite: np.ndarray,
    clean_slide: np.ndarray,
    marked: int,
) -> dict[str, Any]:
    others = ~parasite & ~clean_slide
    figures = {
        "shown": share(int((review & parasite).sum()), marked),
        "called": share(int((called & parasite).sum()), marked),
        "needless": share(int((review & others).sum()), int(others.sum())),
        "false_alarms": share(int((called & clean_slide).sum()), int(clean_slide.sum())),
    }
    # Strictly above, so that a tie never spends more reviews than are allowed.
    limits = np.quantile(p[others], 1 - np.array(REVIEW_SHARES), method="higher")
    return _flat(figures) | {
        "missed": (marked - (p[parasite] > limits[:, None]).sum(axis=1)).tolist()
    }
