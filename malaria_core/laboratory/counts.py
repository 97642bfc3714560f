"""Counting: from labels and verdicts to a tally, for any kind of film."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Self

from malaria_core.films.kind import UNSURE, FilmKind
from malaria_core.films.registry import film_kind, kind_that_says
from malaria_core.films.thick.kind import THICK
from malaria_core.films.thin.kind import THIN
from malaria_core.records import Cell


class CellState(NamedTuple):
    """All that counting needs to know of a cell."""

    label: str | None
    """None for a place that a person picked out, where the model found nothing."""
    verdict: str | None
    counted: bool
    queued: bool
    flagged: bool = False


@dataclass(frozen=True)
class Tally:
    """One film's count, as far as its review has come. Stores hold these names."""

    fields: int = 0
    reference_cells: int = 0
    stages: dict[str, int] = field(default_factory=dict)
    """Confirmed parasites in counted cells."""
    stages_outside: dict[str, int] = field(default_factory=dict)
    """Confirmed parasites in cells that are not counted. They are seen all the same."""
    called: dict[str, int] = field(default_factory=dict)
    """Undecided, counted cells that the model calls parasites."""
    undecided: int = 0
    unsure: int = 0
    """Those of the undecided that wait for a supervisor."""
    other_organisms: int = 0
    reviewed: int = 0
    """Cells that a person has decided."""
    passed_over: int = 0
    """Flagged cells of too low a rank to be reviewed."""
    spare_fields: int = 0
    """Fields that a heavy infection does not need, and that are not among `fields`."""

    @property
    def confirmed(self) -> int:
        """Parasites of any stage that a person has seen, counted or not."""
        return sum(self.stages.values()) + sum(self.stages_outside.values())

    @property
    def stages_seen(self) -> set[str]:
        """Every stage that a person has confirmed."""
        return {*self.stages, *self.stages_outside}


def count(kind: FilmKind, cells: Iterable[CellState], fields: int = 0, cleared: int = 0) -> Tally:
    """`cleared` reference cells, which nobody needs to look at, are added to those in `cells`."""
    totals = Counter(reference_cells=cleared)
    inside, outside, called = Counter[str](), Counter[str](), Counter[str]()
    for cell in cells:
        decided = kind.label_of_verdict.get(cell.verdict or UNSURE)
        is_parasite = decided in kind.parasite_labels
        # A click on bare glass must add no red cell, so a place with no outline needs a parasite.
        exists = cell.label is not None or is_parasite or not kind.rule.parasites_inside
        if cell.counted and exists and (decided or cell.label) in kind.rule.reference_labels:
            totals["reference_cells"] += 1
        if decided and is_parasite:
            (inside if cell.counted else outside)[decided] += 1
        if not decided and (cell.queued or cell.verdict):
            totals["undecided"] += 1
            totals["unsure"] += cell.verdict == UNSURE
            if cell.counted and cell.label in kind.parasite_labels:
                called[str(cell.label)] += 1
        totals["reviewed"] += decided is not None
        totals["passed_over"] += cell.flagged and not (cell.queued or cell.verdict)
        totals["other_organisms"] += cell.verdict == "other_organism"

    def in_life_order(stages: Counter[str]) -> dict[str, int]:
        return {stage: stages[stage] for stage in kind.parasite_labels if stages[stage]}

    return Tally(
        fields,
        stages=in_life_order(inside),
        stages_outside=in_life_order(outside),
        called=in_life_order(called),
        **totals,
    )


class ModelCount:
    """The model's own count of a specimen's films, before any review.

    Examples
    --------
    >>> count = ModelCount()
    >>> for field in fields:
    ...     count.add(field.cells)
    >>> count.summary()["parasitaemia"]
    0.00619
    """

    def __init__(self) -> None:
        self._cells: defaultdict[str, Counter[CellState]] = defaultdict(Counter)
        self._fields = Counter[str]()

    def add(self, cells: Iterable[Cell]) -> Self:
        """Count one field's cells, of either film, but for those at its edge or seen before."""
        if cells := list(cells):
            film = kind_that_says(cells[0].prediction).name
            self._fields[film] += 1
            self._cells[film].update(
                CellState(cell.prediction.label, None, True, cell.prediction.review)
                for cell in cells
                if cell.counted
            )
        return self

    def tallies(self) -> dict[str, Tally]:
        """By film, for those that have fields."""
        return {
            film: replace(count(film_kind(film), self._cells[film].elements()), fields=fields)
            for film, fields in self._fields.items()
        }

    def summary(self) -> dict[str, Any]:
        """The `summary` of `malaria analyze --json`, as `model_summary` describes it."""
        return model_summary(self.tallies())


def model_summary(tallies: Mapping[str, Tally]) -> dict[str, Any]:
    """The figures of tallies in which nobody has given a verdict.

    `parasitaemia` is the thin film's, from 0 to 1, and `interval` its exact 95% interval. Both are
    None where the cells are too few. `thick` is None without a thick field.
    """
    tally = tallies.get(THIN.name, Tally())
    counts = THIN.rule.parasitized(tally.called), tally.reference_cells
    interval = THIN.rule.interval(*counts)
    return {
        "provisional": True,
        "red_cells": tally.reference_cells,
        "parasitized": counts[0],
        "gametocytes": tally.called.get("gametocyte", 0),
        "to_review": tally.undecided,
        "parasitaemia": THIN.rule.share(*counts),
        "interval": interval and list(interval),
        "thick": _thick_summary(tallies[THICK.name]) if THICK.name in tallies else None,
    }


def _thick_summary(tally: Tally) -> dict[str, Any]:
    rule = THICK.rule
    counts = rule.parasitized(tally.called), tally.reference_cells
    share, interval = rule.share(*counts), rule.interval(*counts)
    return {
        "fields": tally.fields,
        "white_cells": tally.reference_cells,
        "parasites": counts[0],
        "to_review": tally.undecided,
        "per_ul": None if share is None else share * rule.assumed_per_ul,
        "interval": interval and [end * rule.assumed_per_ul for end in interval],
    }
