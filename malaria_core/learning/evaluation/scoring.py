"""Scoring analysed fields against their marks."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import astuple, dataclass, field
from enum import StrEnum

import numpy as np

from malaria_core.films.thin.labels import RED_CELL_LABELS, STAGES
from malaria_core.learning.datasets.labelled import PARASITE_MARKS, RED_CELL_MARKS, MarkedField
from malaria_core.records import Cell, Field, Rejection
from malaria_core.system.statistics import exact_interval, kappa


class Unit(StrEnum):
    """How a figure is printed. A share is always stored from 0 to 1."""

    PERCENT = "percent"
    PER_THOUSAND = "per thousand"
    NUMBER = "number"

    def show(self, value: float) -> str:
        """The value as text."""
        if self is Unit.PER_THOUSAND:
            return f"{1000 * value:.1f} in 1,000"
        return f"{value:.2%}" if self is Unit.PERCENT else f"{value:.3f}"


@dataclass(frozen=True)
class Figure:
    """One measurement. It has no value and no interval if there was nothing to measure."""

    value: float | None
    interval: tuple[float, float] | None
    """The 95% interval."""
    counts: str
    """What it was worked out from, in words."""
    unit: Unit = Unit.NUMBER


@dataclass(frozen=True)
class Evaluation:
    """What `malaria evaluate` prints, and a model's card keeps."""

    split: str
    figures: dict[str, Figure]
    """By the name under which each is printed."""
    stage_confusion: list[list[int]] = field(default_factory=list)


@dataclass(frozen=True)
class Counts:
    """What was marked and what the model said, in one field or in several."""

    fields: int = 0
    refused: int = 0
    red_marks: int = 0
    found: int = 0
    """Red-cell marks whose cell is labelled as a red cell."""
    red_cells: int = 0
    counted: int = 0
    """The red cells that are not at the edge."""
    parasites: int = 0
    """Marks, whether their cell was found or not."""
    hits: int = 0
    false_alarms: int = 0
    shown: int = 0
    """Parasites whose cell is flagged for review."""
    needless: int = 0
    """All other flagged cells."""

    @property
    def misses(self) -> int:
        """Parasites that were not called."""
        return self.parasites - self.hits


def total(counts: Iterable[Counts]) -> Counts:
    """The sum over fields."""
    return Counts(*map(sum, zip(*map(astuple, counts), strict=True)))


@dataclass(frozen=True)
class Scored:
    """One field's cells beside their marks. Cells with a `difficult` mark are left out."""

    marked: MarkedField
    cells: list[Cell]
    truth: np.ndarray
    """Each cell's mark, or "" if it has none."""
    missed: np.ndarray
    """The labels of the marks that have no cell."""
    refused: bool
    """Or read as a thick film."""
    read_as_thick: bool = False

    @property
    def labels(self) -> np.ndarray:
        """What the model said of each cell."""
        return np.array([cell.prediction.label for cell in self.cells], str)

    @property
    def is_parasite(self) -> np.ndarray:
        """Which cells are marked as parasites."""
        return np.isin(self.truth, PARASITE_MARKS)

    def marks(self, labels: Sequence[str]) -> int:
        """How many marks have one of these labels, with or without a cell."""
        return int(np.isin(np.append(self.truth, self.missed), labels).sum())

    def labelled_as(self, label: str, marks: Sequence[str]) -> int:
        """How many cells with one of these marks the model gave this label."""
        return int((np.isin(self.truth, marks) & (self.labels == label)).sum())

    def counts(self) -> Counts:
        """This field's hits, misses and reviews."""
        parasite = self.is_parasite
        called = np.isin(self.labels, STAGES)
        red = np.isin(self.labels, RED_CELL_LABELS)
        review = np.array([cell.prediction.review for cell in self.cells], bool)
        counted = np.array([cell.counted for cell in self.cells], bool)
        return Counts(
            fields=1,
            refused=int(self.refused),
            red_marks=self.marks(RED_CELL_MARKS),
            found=int((red & np.isin(self.truth, RED_CELL_MARKS)).sum()),
            red_cells=int(red.sum()),
            counted=int((red & counted).sum()),
            parasites=self.marks(PARASITE_MARKS),
            hits=int((called & parasite).sum()),
            false_alarms=int((called & ~parasite).sum()),
            shown=int((review & parasite).sum()),
            needless=int((review & ~parasite).sum()),
        )


def score(marked: MarkedField, result: Field | Rejection) -> Scored:
    """Put a field's result beside its marks. A refused field misses every mark."""
    if isinstance(result, Rejection):
        return Scored(marked, [], np.array([], str), marked.labels, refused=True)
    if result.film != "thin":
        return Scored(
            marked, [], np.array([], str), marked.labels, refused=True, read_as_thick=True
        )
    matched = marked.match(
        np.array([(cell.x, cell.y) for cell in result.cells]),
        [cell.outline for cell in result.cells],
        result.appearance.diameter,
    )
    keep = matched.truth != "difficult"
    cells = [cell for cell, kept in zip(result.cells, keep, strict=True) if kept]
    return Scored(marked, cells, matched.truth[keep], matched.missed, refused=False)


def share(hits: int, among: int, unit: Unit = Unit.PERCENT) -> Figure:
    """A share, with its exact interval."""
    if not among:
        return Figure(None, None, "0 of 0", unit)
    return Figure(hits / among, exact_interval(min(hits, among), among), f"{hits} of {among}", unit)


def resampled(
    statistic: Callable[[np.ndarray], float | None],
    rows: np.ndarray,
    counts: str,
    times: int = 2000,
) -> Figure:
    """A statistic of the sum of rows, with a 95% interval from resampling the rows."""
    if not len(rows):
        return Figure(None, None, counts)
    draws = np.random.default_rng(0).integers(len(rows), size=(times, len(rows)))
    values = [value for draw in draws if (value := statistic(rows[draw].sum(axis=0))) is not None]
    interval = tuple(np.percentile(values, [2.5, 97.5]).tolist()) if values else None
    return Figure(statistic(rows.sum(axis=0)), interval, counts)


def parasite_f1(counts: Sequence[Counts]) -> Figure:
    """Of called cells against parasite marks. The interval resamples fields."""
    rows = np.array([(one.hits, one.misses, one.false_alarms) for one in counts])
    pooled = total(counts)
    return resampled(
        lambda sums: float(2 * sums[0] / (sums[0] + sums.sum())) if sums.any() else None,
        rows,
        f"{pooled.hits} hits, {pooled.misses} misses, {pooled.false_alarms} false alarms",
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
    """The mean F1 of the classes that occur."""
    sizes = confusion.sum(axis=0) + confusion.sum(axis=1)
    if not sizes.any():
        return None
    return float(np.mean(2 * np.diag(confusion)[sizes > 0] / sizes[sizes > 0]))


def stage_figures(confusions: np.ndarray) -> dict[str, Figure]:
    """From one confusion table for each field, shape (fields, stages, stages)."""
    pooled = confusions.sum(axis=0)
    counts = f"{pooled.sum()} parasites"
    return {
        "Stage right": share(int(np.trace(pooled)), int(pooled.sum())),
        "Stage macro-F1": resampled(macro_f1, confusions, counts),
        "Stage kappa": resampled(kappa, confusions, counts),
    }
