"""What is reported of a model's predictions, each figure with its 95% interval."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from sklearn.calibration import calibration_curve
from sklearn.metrics import precision_recall_curve, roc_auc_score, roc_curve

from malaria_core.learning.evaluation.scoring import Figure, macro_f1, resampled, share
from malaria_core.papers.comparison.schema import (
    CellFigures,
    ClassFigures,
    Curve,
    Curves,
    FieldFigures,
)
from malaria_core.system.statistics import kappa

REVIEW_SHARES = (0.005, 0.01, 0.02, 0.03, 0.05, 0.075, 0.1, 0.15, 0.2, 0.3, 0.5)
_CURVE_POINTS = 160
_CALIBRATION_BINS = 10
_AUC_RESAMPLES = 400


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
    """As the fields of a `Figures` record."""
    values = {name: figure.value for name, figure in figures.items()}
    return values | {"intervals": {name: figure.interval for name, figure in figures.items()}}


def detection(
    labels: np.ndarray, p: np.ndarray, called: np.ndarray, patients: np.ndarray
) -> CellFigures:
    """One patient's cells are alike, so the intervals resample patients, not cells."""
    tables = _tables(labels, called.astype(int), patients, 2)
    figures = {name: resampled(statistic, tables, "") for name, statistic in DETECTION.items()}
    figures["auc"] = _auc(labels, p, patients)
    total = tables.sum(axis=0)
    errors = int(total.sum() - np.trace(total))
    return CellFigures(errors=errors, confusion=total.tolist(), **_flat(figures))


def _auc(labels: np.ndarray, p: np.ndarray, patients: np.ndarray) -> Figure:
    names, index = np.unique(patients, return_inverse=True)

    def weighted(times_drawn: np.ndarray) -> float | None:
        weights = times_drawn[index]
        both_classes = np.ptp(labels[weights > 0])
        return float(roc_auc_score(labels, p, sample_weight=weights)) if both_classes else None

    return resampled(weighted, np.eye(len(names)), "", times=_AUC_RESAMPLES)


def over_classes(labels: np.ndarray, probabilities: np.ndarray, groups: np.ndarray) -> ClassFigures:
    """Of the likeliest class. The intervals resample the groups."""
    tables = _tables(labels, probabilities.argmax(axis=1), groups, probabilities.shape[1])
    figures = {name: resampled(statistic, tables, "") for name, statistic in ANY_CLASSES.items()}
    return ClassFigures(confusion=tables.sum(axis=0).tolist(), **_flat(figures))


def curves(labels: np.ndarray, p: np.ndarray) -> Curves:
    """From each cell's label, 0 or 1, and its probability of a parasite."""
    false_positive, true_positive, _ = roc_curve(labels, p)
    precision, recall, _ = precision_recall_curve(labels, p)
    observed, predicted = calibration_curve(labels, p, n_bins=_CALIBRATION_BINS)
    return Curves(
        roc=_thinned(false_positive, true_positive),
        precision_recall=_thinned(recall, precision),
        calibration=Curve(x=predicted.tolist(), y=observed.tolist()),
    )


def _thinned(x: np.ndarray, y: np.ndarray) -> Curve:
    """Measured points, evenly spaced along the curve."""
    along = np.append(0, np.hypot(np.diff(x), np.diff(y)).cumsum())
    kept = np.unique(np.searchsorted(along, np.linspace(0, along[-1], _CURVE_POINTS)))
    return Curve(x=x[kept].tolist(), y=y[kept].tolist())


class FieldTruth(NamedTuple):
    """What the marks say of the cells of some fields."""

    parasite: np.ndarray
    clean_slide: np.ndarray
    """Whether the cell is from a source without malaria."""
    marked: int
    """The parasites marked, with those whose cell was never found."""

    @property
    def others(self) -> np.ndarray:
        """The cells without a parasite, on infected slides."""
        return ~self.parasite & ~self.clean_slide


def on_fields(
    p: np.ndarray, called: np.ndarray, review: np.ndarray, truth: FieldTruth
) -> FieldFigures:
    """From each cell's probability, whether it is called, and whether it goes to a person."""
    figures = {
        "shown": share(int(review[truth.parasite].sum()), truth.marked),
        "called": share(int(called[truth.parasite].sum()), truth.marked),
        "needless": share(int(review[truth.others].sum()), int(truth.others.sum())),
        "false_alarms": share(int(called[truth.clean_slide].sum()), int(truth.clean_slide.sum())),
    }
    missed = [
        truth.marked - _seen(p[truth.parasite], p[truth.others], one) for one in REVIEW_SHARES
    ]
    return FieldFigures(missed=missed, **_flat(figures))


def _seen(parasites: np.ndarray, others: np.ndarray, review_share: float) -> int:
    """The parasites that score among this share of the other cells, from the top."""
    limit = np.quantile(others, 1 - review_share, method="higher")
    # Some networks give many cells exactly 1. Such a tie shares the reviews that are left evenly.
    left = max(0.0, review_share * len(others) - np.sum(others > limit))
    tied_share = min(1.0, left / np.sum(others == limit))
    return round(np.sum(parasites > limit) + tied_share * np.sum(parasites == limit))
