"""The measured comparison, and what a supervisor should conclude from it."""

import json
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import TypeVar

from malaria_core.errors import ModelError
from malaria_core.language import phrase
from malaria_core.papers.comparison.schema import Comparison, Row, StageRow
from malaria_core.system.paths import SHIPPED_MODEL

COMPARISON_FOLDER = SHIPPED_MODEL / "comparison"
COMPARISON_FILE = "comparison.json"
SPECIMEN_CELLS = 5000
COMMON_BUDGET = 0.03
"""The share of healthy cells reviewed at which the models' misses are compared."""
AnyRow = TypeVar("AnyRow", Row, StageRow)


@cache
def read_comparison(folder: Path = COMPARISON_FOLDER) -> Comparison:
    """The comparison in a folder; by default, the one that ships."""
    try:
        return Comparison.model_validate_json((folder / COMPARISON_FILE).read_bytes())
    except (OSError, ValueError) as error:
        raise ModelError(f"{folder} holds no comparison. Run: malaria compare --measure") from error


def write_comparison(comparison: Comparison, folder: Path) -> None:
    """To five significant digits, which keeps the file small."""
    text = comparison.model_dump_json()
    rounded = json.loads(text, parse_float=lambda number: float(f"{float(number):.5g}"))
    unfinished = folder / f"{COMPARISON_FILE}.unfinished"
    unfinished.write_text(json.dumps(rounded) + "\n", encoding="utf-8")
    unfinished.replace(folder / COMPARISON_FILE)
    read_comparison.cache_clear()


def ranked(rows: Sequence[AnyRow]) -> list[tuple[int, AnyRow]]:
    """Group by group, each row with its place by accuracy within its own."""
    places: list[tuple[int, AnyRow]] = []
    for group in dict.fromkeys(row.group for row in rows):
        own = [row for row in rows if row.group == group]
        places += enumerate(sorted(own, key=lambda row: -row.accuracy), 1)
    return places


def conclusions(comparison: Comparison) -> list[str]:
    """A few sentences for a reader who looks at no table. Each follows from the figures."""
    shipped = comparison.shipped
    others = [row for row in comparison.rows if row is not shipped]
    budget = comparison.review_shares.index(COMMON_BUDGET)
    safest, runner_up = sorted(comparison.rows, key=lambda row: row.fields.missed[budget])[:2]
    accurate = max(others, key=lambda row: row.accuracy)
    better = ", ".join(row.title for row in others if _beats(row, shipped))
    most_cells = max(row.train_cells for row in others)
    missed, next_missed = safest.fields.missed[budget], runner_up.fields.missed[budget]
    parasites, cells = comparison.data.field_parasites, sum(map(sum, accurate.confusion))
    return [
        phrase(
            "The shipped model had more data: it also learnt from whole fields of the tested "
            f"laboratories, and the papers' models only from NIH cells, at most {most_cells:,}. "
            "So this compares trained models, and not architectures."
        ),
        phrase(
            f"On whole fields, the one to trust: {safest.title}. When {COMMON_BUDGET:.0%} of "
            f"healthy cells are reviewed it misses {missed} of {parasites} parasites; the next "
            f"best, {runner_up.title}, misses {next_missed}. At its own threshold it "
            f"{_review_costs(safest)}."
        ),
        phrase(
            f"Of the papers' models, {accurate.title} is the most accurate on ready-cut cells, "
            f"with {accurate.errors} errors in {cells:,} against the shipped model's "
            f"{shipped.errors}. On fields it {_review_costs(accurate)}."
        ),
        phrase(f"More accurate and faster than the shipped model: {better or 'none'}."),
    ]


def _review_costs(row: Row) -> str:
    return phrase(
        f"shows {row.fields.shown:.1%} of parasites, for about "
        f"{row.fields.needless * SPECIMEN_CELLS:,.0f} needless reviews in {SPECIMEN_CELLS:,} cells"
    )


def _beats(row: Row, other: Row) -> bool:
    if row.inference_ms is None or other.inference_ms is None:
        return False
    return row.accuracy > other.accuracy and row.inference_ms < other.inference_ms
