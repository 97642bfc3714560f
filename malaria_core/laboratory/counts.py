"""The counting rules: from labels and verdicts to a parasitaemia."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, Protocol

from malaria_core.films.thin.labels import RED_CELL_LABELS, STAGES
from malaria_core.films.thin.verdicts import MODEL_LABEL_OF, UNSURE
from malaria_core.records import Cell
from malaria_core.system.statistics import exact_interval

FEWEST_RED_CELLS = 500
ASEXUAL_STAGES = ("ring", "trophozoite", "schizont")


@dataclass
class ModelCount:
    """The model's own count, before any review."""

    labels: Counter[str] = field(default_factory=Counter)
    to_review: int = 0

    def add(self, cells: Iterable[Cell]) -> "ModelCount":
        for cell in cells:
            if cell.counted:
                self.labels[cell.prediction.label] += 1
                self.to_review += cell.prediction.review
        return self

    def summary(self) -> dict[str, Any]:
        red_cells = sum(self.labels[label] for label in RED_CELL_LABELS)
        parasitized = sum(self.labels[stage] for stage in ASEXUAL_STAGES)
        enough = red_cells >= FEWEST_RED_CELLS
        return {
            "provisional": True,
            "red_cells": red_cells,
            "parasitized": parasitized,
            "gametocytes": self.labels["gametocyte"],
            "to_review": self.to_review,
            "parasitaemia": parasitized / red_cells if enough else None,
            "interval": list(exact_interval(parasitized, red_cells)) if enough else None,
        }


class Reviewable(Protocol):
    @property
    def label(self) -> str | None: ...
    @property
    def verdict(self) -> str | None: ...
    @property
    def counted(self) -> bool: ...
    @property
    def queued(self) -> bool: ...


@dataclass(frozen=True)
class Tally:
    """A specimen's count, as far as its review has come."""

    fields: int = 0
    red_cells: int = 0
    stages: dict[str, int] = field(default_factory=dict)
    """Confirmed parasites in counted cells."""
    stages_outside: dict[str, int] = field(default_factory=dict)
    """Confirmed parasites in cells that are not counted. They are seen all the same."""
    called: int = 0
    """Undecided, counted cells that the model calls parasites."""
    undecided: int = 0
    unsure: int = 0
    """Those of the undecided that wait for a supervisor."""
    other_organisms: int = 0
    waiting: int = 0
    """Pictures that are not analysed yet."""

    @property
    def parasitized(self) -> int:
        return sum(self.stages.get(stage, 0) for stage in ASEXUAL_STAGES)

    @property
    def gametocytes(self) -> int:
        return self.stages.get("gametocyte", 0)

    @property
    def stages_seen(self) -> set[str]:
        return {*self.stages, *self.stages_outside}

    @property
    def share_range(self) -> tuple[float, float]:
        """From the confirmed parasites, to those plus every undecided cell that was called."""
        total = max(self.red_cells, 1)
        return self.parasitized / total, (self.parasitized + self.called) / total


def count(fields: int, cleared_red_cells: int, cells: Iterable[Reviewable]) -> Tally:
    """`cells` are those that were flagged or picked out; the cleared ones are all the rest."""
    totals: Counter[str] = Counter(red_cells=cleared_red_cells)
    inside: Counter[str] = Counter()
    outside: Counter[str] = Counter()
    for cell in cells:
        decided = MODEL_LABEL_OF.get(cell.verdict or UNSURE)
        if cell.counted and (decided or cell.label) in RED_CELL_LABELS:
            totals["red_cells"] += 1
        if decided in STAGES:
            (inside if cell.counted else outside)[decided] += 1
        if not decided and (cell.queued or cell.verdict):
            totals.update(
                undecided=1,
                unsure=int(cell.verdict == UNSURE),
                called=int(cell.counted and cell.label in STAGES),
            )
        totals["other_organisms"] += cell.verdict == "other_organism"
    return Tally(fields, stages=dict(inside), stages_outside=dict(outside), **totals)
