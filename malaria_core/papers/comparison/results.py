"""The measured comparison, and what a supervisor should conclude from it."""

import json
from functools import cache
from pathlib import Path
from typing import Any

from malaria_core.errors import ModelError
from malaria_core.papers.registry import SHIPPED
from malaria_core.system.paths import SHIPPED_MODEL

COMPARISON_FOLDER, COMPARISON_FILE = SHIPPED_MODEL / "comparison", "comparison.json"
Row = dict[str, Any]
SPECIMEN_CELLS = 5000
COMMON_BUDGET = 0.03
"""The share of healthy cells reviewed at which the models' misses are compared."""


@cache
def read_comparison(folder: Path = COMPARISON_FOLDER) -> dict[str, Any]:
    try:
        return json.loads((folder / COMPARISON_FILE).read_bytes())
    except (OSError, ValueError) as error:
        raise ModelError(f"{folder} holds no comparison. Run: malaria compare --measure") from error


def ranked(rows: list[Row]) -> list[tuple[int, Row]]:
    """Group by group, each row with its place by accuracy within its own."""
    groups = dict.fromkeys(row["group"] for row in rows)
    return [
        place
        for group in groups
        for place in enumerate(
            sorted(
                (row for row in rows if row["group"] == group), key=lambda row: -row["accuracy"]
            ),
            1,
        )
    ]


def conclusions(comparison: dict[str, Any]) -> list[str]:
    rows, budget = comparison["models"], comparison["review_shares"].index(COMMON_BUDGET)
    shipped = next(row for row in rows if row["name"] == SHIPPED)
    others = [row for row in rows if row is not shipped]

    def missed(row: Row) -> int:
        return row["fields"]["missed"][budget]

    safest, runner_up = sorted(rows, key=missed)[:2]
    accurate = max(others, key=lambda row: row["accuracy"])
    better = [
        row["title"]
        for row in others
        if row["accuracy"] > shipped["accuracy"] and row["inference_ms"] < shipped["inference_ms"]
    ]
    own, theirs = safest["fields"], accurate["fields"]
    return [
        f"On whole fields, the one to trust: {safest['title']}. When {COMMON_BUDGET:.0%} of "
        f"healthy "
        f"cells are reviewed it misses {missed(safest)} of {comparison['data']['field_parasites']} "
        f"parasites; the next best, {runner_up['title']}, misses {missed(runner_up)}.",
        f"At its own threshold it shows {own['shown']:.1%} of parasites, and costs about "
        f"{own['needless'] * SPECIMEN_CELLS:,.0f} needless reviews in {SPECIMEN_CELLS:,} cells.",
        f"Of the papers' models, {accurate['title']} is the most accurate on ready-cut cells "
        f"({accurate['accuracy']:.1%}, against the shipped model's {shipped['accuracy']:.1%}). On "
        f"fields it shows {theirs['shown']:.0%} of parasites for "
        f"{theirs['needless'] * SPECIMEN_CELLS:,.0f} needless reviews.",
        f"More accurate and faster than the shipped model: {', '.join(better) or 'none'}.",
    ]
