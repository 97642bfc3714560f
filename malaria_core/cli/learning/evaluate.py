"""`malaria evaluate`."""

import json
from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from malaria_core.cli.common import AsJson, Film, ModelFolder, load_models, print_table

if TYPE_CHECKING:
    from malaria_core.learning.evaluation.scoring import Evaluation


def evaluate(
    split: Annotated[Literal["train", "val", "test"], typer.Option()] = "test",
    as_json: AsJson = False,
    model: ModelFolder = None,
    adaptation: Annotated[
        bool, typer.Option("--adaptation", help="Instead, what adapting to a new source gains.")
    ] = False,
    film: Annotated[Film | None, typer.Option(help="Only this film's figures.")] = None,
    simulated: Annotated[
        bool, typer.Option("--simulated", help="Instead, whole simulated thick-film specimens.")
    ] = False,
) -> None:
    """Measure the model on the labelled data in MALARIA_DATA, from photograph to verdict."""
    from malaria_core.films.thin.labels import STAGES
    from malaria_core.learning.evaluation.scoring import Evaluation
    from malaria_core.system.paths import labelled_data

    if simulated:
        from malaria_core.learning.evaluation.thick_specimens import specimen_figures

        measured = Evaluation("simulated specimens", specimen_figures(load_models(model)))
    elif adaptation:
        from malaria_core.learning.adaptation.trial import adaptation_figures

        data = labelled_data()
        measured = Evaluation(split, adaptation_figures(data, split, load_models(model).thin))
    else:
        measured = _on_labelled_data(labelled_data(), split, model, film)
    if as_json:
        print(json.dumps(asdict(measured)))
        return
    rows = (
        [name, one.unit.show(one.value), " to ".join(map(one.unit.show, ends)), one.counts]
        for name, one in measured.figures.items()
        if one.value is not None and (ends := one.interval)
    )
    print_table([f"Figure on {measured.split}", "Value", "95% interval", "From"], rows)
    if measured.stage_confusion:
        stages = zip(STAGES, measured.stage_confusion, strict=True)
        print_table(["Marked \\ called", *STAGES], ([stage, *row] for stage, row in stages))


def _on_labelled_data(
    data: Path, split: str, folder: Path | None, film: str | None
) -> "Evaluation":
    from malaria_core.learning.datasets.thick import has_thick_films
    from malaria_core.learning.evaluation import figures
    from malaria_core.learning.evaluation.scoring import Evaluation
    from malaria_core.learning.evaluation.thick_figures import thick_figures

    models = load_models(folder)
    thin = Evaluation(split, {}) if film == "thick" else figures.evaluate(data, split, models.thin)
    if film == "thick" or (film is None and has_thick_films(data)):
        return replace(thin, figures=thin.figures | thick_figures(data, split, models))
    return thin
