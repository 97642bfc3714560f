"""Scoring analysed fields against their marks."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypedDict

import numpy as np

from malaria_core.films.thin.labels import RED_CELL_LABELS, STAGES
from malaria_core.learning.datasets.labelled import PARASITE_MARKS, RED_CELL_MARKS, MarkedField
from malaria_core.learning.datasets.matching import pair
from malaria_core.records import Cell, Field, Rejection
from malaria_core.system.statistics import exact_interval, kappa


class Figure(TypedDict):
    value: float | None
    interval: list[float] | None
    counts: str


@dataclass(frozen=True)
class Scored:
    """One field's cells, each with its mark's label ("" for none). Difficult ones are left out."""

    marked: MarkedField
    cells: list[Cell]
    truth: np.ndarray

    @property
    def labels(self) -> np.ndarray:
        return np.array([cell.prediction.label for cell in self.cells], str)

    @property
    def is_parasite(self) -> np.ndarray:
        return np.isin(self.truth, PARASITE_MARKS)

    def counts(self) -> dict[str, int]:
        parasite, called = self.is_parasite, np.isin(self.labels, STAGES)
        red = np.isin(self.labels, RED_CELL_LABELS)
        review = np.array([cell.prediction.review for cell in self.cells], bool)
        counted = np.array([cell.counted for cell in self.cells], bool)
        return {
            "red_marks": int(np.isin(self.marked.labels, RED_CELL_MARKS).sum()),
            "found": int((red & np.isin(self.truth, RED_CELL_MARKS)).sum()),
            "red_cells": int(red.sum()),
            "counted": int((red & counted).sum()),
            "parasites": int(np.isin(self.marked.labels, PARASITE_MARKS).sum()),
            "hits": int((called & parasite).sum()),
            "false_alarms": int((called & ~parasite).sum()),
            "shown": int((review & parasite).sum()),
            "needless": int((review & ~parasite).sum()),
        }


def score(marked: MarkedField, result: Field | Rejection) -> Scored:
    cells = list(result.cells) if isinstance(result, Field) else []
    truth = np.full(len(cells), "", object)
    if len(marked.labels):
        marks = pair(
            np.array([(cell.x, cell.y) for cell in cells]), marked.centres, marked.diameter
        )
        truth[marks >= 0] = marked.labels[marks[marks >= 0]]
    keep = truth != "difficult"
    return Scored(
        marked,
        [cell for cell, kept in zip(cells, keep, strict=True) if kept],
        truth[keep].astype(str),
    )


def share(hits: int, total: int) -> Figure:
    if not total:
        return Figure(value=None, interval=None, counts="0 of 0")
    interval = list(exact_interval(min(hits, total), total))
    return Figure(value=hits / total, interval=interval, counts=f"{hits} of {total}")


def resampled(
    statistic: Callable[[np.ndarray], float | None],
    rows: np.ndarray,
    counts: str,
    times: int = 2000,
) -> Figure:
    """A statistic of the sum of rows, with a 95% interval from resampling the rows."""
    if not len(rows):
        return Figure(value=None, interval=None, counts=counts)
    draws = np.random.default_rng(0).integers(len(rows), size=(times, len(rows)))
    values = [value for draw in draws if (value := statistic(rows[draw].sum(axis=0))) is not None]
    interval = np.percentile(values, [2.5, 97.5]).tolist() if values else None
    return Figure(value=statistic(rows.sum(axis=0)), interval=interval, counts=counts)


def parasite_f1(counts: Sequence[dict[str, int]]) -> Figure:
    rows = np.array(
        [(c["hits"], c["parasites"] - c["hits"], c["false_alarms"]) for c in counts]
    ).reshape(-1, 3)
    hits, misses, false_alarms = rows.sum(axis=0)
    return resampled(
        lambda sums: float(2 * sums[0] / (sums[0] + sums.sum())) if sums.any() else None,
        rows,
        f"{hits} hits, {misses} misses, {false_alarms} false alarms",
    )


def stage_confusion(scored: Scored) -> np.ndarray:
    """Rows are the marks' stages and columns the likeliest stage, of the parasites found."""
    confusion = np.zeros((len(STAGES),) * 2, int)
    for cell, truth in zip(scored.cells, scored.truth, strict=True):
        if truth in STAGES:
            likeliest = np.argmax([cell.prediction.probabilities[stage] for stage in STAGES])
            confusion[STAGES.index(truth), likeliest] += 1
    return confusion


def macro_f1(confusion: np.ndarray) -> float | None:
    sizes = confusion.sum(axis=0) + confusion.sum(axis=1)
    return (
        float(np.mean(2 * np.diag(confusion)[sizes > 0] / sizes[sizes > 0]))
        if sizes.any()
        else None
    )


def stage_figures(confusions: np.ndarray) -> dict[str, Figure]:
    total = confusions.sum(axis=0)
    counts = f"{total.sum()} parasites"
    return {
        "Stage right": share(int(np.trace(total)), int(total.sum())),
        "Stage macro-F1": resampled(macro_f1, confusions, counts),
        "Stage kappa": resampled(kappa, confusions, counts),
    }
