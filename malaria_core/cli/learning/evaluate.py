"""`malaria evaluate`."""

import json
from typing import Annotated, Any, Literal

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

    data, loaded = labelled_data(), load_model(model)
    measured: dict[str, Any]
    if adaptation:
        from malaria_core.learning.adaptation.trial import adaptation_figures

        measured = {"split": split, "figures": adaptation_figures(data, split, loaded)}
    else:
        measured = figures.evaluate(data, split, loaded)
    if as_json:
        print(json.dumps(measured))
        return
    rows = []
    for name, figure in measured["figures"].items():
        number = ("{:.3f}" if "F1" in name or "kappa" in name else "{:.2%}").format
        if figure["value"] is not None:
            rows.append(
                [
                    name,
                    number(figure["value"]),
                    " to ".join(map(number, figure["interval"])),
                    figure["counts"],
                ]
            )
    print_table([f"Figure on {split}", "Value", "95% interval", "From"], rows)
    if confusion := measured.get("stage_confusion"):
        stages = ([stage, *row] for stage, row in zip(STAGES, confusion, strict=True))
        print_table(["Marked \\ called", *STAGES], stages)
