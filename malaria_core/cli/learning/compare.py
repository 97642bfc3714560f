"""`malaria compare`."""

import json
from pathlib import Path
from typing import Annotated

import typer

from malaria_core.cli.common import AsJson, WorkFolder, print_table, say
from malaria_core.papers.registry import Precision


def compare(
    as_json: AsJson = False,
    measure: Annotated[
        bool, typer.Option("--measure", help="Train and measure every model first. Takes hours.")
    ] = False,
    folder: Annotated[
        Path | None,
        typer.Option(file_okay=False, help="Another comparison's folder, to read or to write."),
    ] = None,
    work: WorkFolder = Path("runs/work"),
    precision: Annotated[Precision, typer.Option(help="For the deep networks.")] = "float32",
) -> None:
    """Compare the shipped model with the papers' models, all measured under one protocol."""
    from malaria_core.papers.comparison import results, tables

    if measure:
        folder = folder or Path("runs/comparison")
        _measure(folder, work, precision)
    comparison = results.read_comparison(folder or results.COMPARISON_FOLDER)
    if as_json:
        print(json.dumps({"conclusions": results.conclusions(comparison), **comparison}))
        return
    print("\n".join(results.conclusions(comparison)))
    for rows in (
        tables.on_fields(comparison),
        tables.on_cells(comparison),
        tables.costs(comparison),
    ):
        print_table(list(rows[0]), (list(row.values()) for row in rows))
    print(tables.NOT_COMPARABLE)


def _measure(folder: Path, work: Path, precision: Precision) -> None:
    from malaria_core.learning.datasets.labelled import require_cells_and_fields
    from malaria_core.system.paths import labelled_data

    data = labelled_data()
    require_cells_and_fields(data, "test")

    from malaria_core.papers.comparison.measure import measure
    from malaria_core.papers.comparison.protocol import Protocol
    from malaria_core.papers.comparison.runs import Runs

    folder.mkdir(parents=True, exist_ok=True)
    measure(Runs(data, Protocol(precision=precision), work, say), folder)
    say(f"The comparison is in {folder}.")
