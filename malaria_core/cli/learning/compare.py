"""`malaria compare`."""

import json
from pathlib import Path
from typing import Annotated

import typer

from malaria_core.cli.common import AsJson, WorkFolder, print_rows, say
from malaria_core.papers.registry import Precision

_CHANGING = "To make or change the comparison in --folder"


def compare(
    as_json: AsJson = False,
    folder: Annotated[
        Path | None,
        typer.Option(file_okay=False, help="Another comparison's folder, to read or to write."),
    ] = None,
    measure: Annotated[
        bool,
        typer.Option(
            "--measure",
            help="Train and measure every model. Without a GPU, that takes days.",
            rich_help_panel=_CHANGING,
        ),
    ] = False,
    work: WorkFolder = Path("runs/work"),
    precision: Annotated[
        Precision, typer.Option(help="For the frozen backbones.", rich_help_panel=_CHANGING)
    ] = "float32",
    measure_shipped: Annotated[
        bool,
        typer.Option(
            "--measure-shipped",
            help="Measure only the shipped model again.",
            rich_help_panel=_CHANGING,
        ),
    ] = False,
    predictions: Annotated[
        Path | None,
        typer.Option(
            file_okay=False,
            help="Build the main group's rows from this folder of saved predictions.",
            rich_help_panel=_CHANGING,
        ),
    ] = None,
    trained_on: Annotated[
        str, typer.Option(help="The machine that made them.", rich_help_panel=_CHANGING)
    ] = "another machine",
) -> None:
    """Compare the shipped model with the papers' models, all measured on the same cells."""
    from malaria_core.papers.comparison import results, tables

    if measure:
        if measure_shipped or predictions:
            raise typer.BadParameter("it measures everything already", param_hint="--measure")
        folder = folder or Path("runs/comparison")
        _measure(folder, work, precision)
    elif measure_shipped or predictions:
        if not folder:
            raise typer.BadParameter("name the comparison to change", param_hint="--folder")
        _change(folder, measure_shipped, predictions, trained_on)
    comparison = results.read_comparison(folder or results.COMPARISON_FOLDER)
    conclusions = results.conclusions(comparison)
    if as_json:
        print(json.dumps({"conclusions": conclusions, **comparison.model_dump(mode="json")}))
        return
    print("\n".join(conclusions))
    for table in (tables.on_fields, tables.on_cells, tables.costs):
        print_rows(table(comparison))
    print(comparison.method, tables.NOT_COMPARABLE)


def _test_data() -> Path:
    from malaria_core.learning.datasets.labelled import require_cells_and_fields
    from malaria_core.system.paths import labelled_data

    data = labelled_data()
    require_cells_and_fields(data, "test")
    return data


def _measure(folder: Path, work: Path, precision: Precision) -> None:
    data = _test_data()  # before TensorFlow is loaded, so that a refusal is quick

    from malaria_core.papers.comparison.measure import PREDICTIONS_FOLDER, measure
    from malaria_core.papers.comparison.results import write_comparison
    from malaria_core.papers.comparison.runs import Runs
    from malaria_core.papers.comparison.schema import Protocol

    folder.mkdir(parents=True, exist_ok=True)
    runs = Runs(data, Protocol(precision=precision), work, say)
    write_comparison(measure(runs, folder), folder)
    say(f"The comparison is in {folder}, and the predictions in {runs.work / PREDICTIONS_FOLDER}.")


def _change(folder: Path, shipped: bool, predictions: Path | None, trained_on: str) -> None:
    from malaria_core.papers.comparison.predictions import read_predictions, with_predictions
    from malaria_core.papers.comparison.results import read_comparison, write_comparison

    comparison = read_comparison(folder)
    data = _test_data()
    if predictions:
        comparison = with_predictions(comparison, read_predictions(predictions), data, trained_on)
    if shipped:
        from malaria_core.papers.comparison.shipped import with_shipped_measured

        comparison = with_shipped_measured(comparison, data)
    write_comparison(comparison, folder)
    say(f"The comparison in {folder} is changed.")
