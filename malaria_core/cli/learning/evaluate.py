"""`malaria evaluate`."""

import json
from dataclasses import asdict
from typing import Annotated, Literal

import typer

from malaria_core.cli.common import AsJson, ModelFolder, load_model, print_table


def evaluate(
    split: Annotated[Literal["train", "val", "test"], typer.Option()] = "test",
    as_json: AsJson = False,
    model: ModelFolder = None,
    adaptation: Annotated[
        bool, typer.Option("--adaptation", help="Instead, what adapting to a new source gains.")
    ] = False,
) -> None:
    """Measure the model on the labelled data in MALARIA_DATA, from photograph to verdict."""
    from malaria_core.films.thin.labels import STAGES
    from malaria_core.learning.evaluation import figures
    from malaria_core.system.paths import labelled_data

    data = labelled_data()
    loaded = load_model(model)
    if adaptation:
        from malaria_core.learning.adaptation.trial import adaptation_figures

        measured = figures.Evaluation(split, adaptation_figures(data, split, loaded))
    else:
        measured = figures.evaluate(data, split, loaded)
    if as_json:
        print(json.dumps(asdict(measured)))
        return
    rows = (
        [name, one.unit.show(one.value), " to ".join(map(one.unit.show, ends)), one.counts]
        for name, one in measured.figures.items()
        if one.value is not None and (ends := one.interval)
    )
    print_table([f"Figure on {split}", "Value", "95% interval", "From"], rows)
    if measured.stage_confusion:
        stages = zip(STAGES, measured.stage_confusion, strict=True)
        print_table(["Marked \\ called", *STAGES], ([stage, *row] for stage, row in stages))
