"""`malaria train`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from malaria_core.cli.common import say

Which = Literal["all", "shipped", "without-iml", "without-bbbc041"]


def train(
    out: Annotated[
        Path, typer.Option(file_okay=False, help="Where the models are written.")
    ] = Path("runs/models"),
    work: Annotated[
        Path, typer.Option(file_okay=False, help="Checkpoints. A run resumes from them.")
    ] = Path("runs/work"),
    only: Annotated[Which, typer.Option(help="Build just this one.")] = "all",
    seed: Annotated[int, typer.Option(min=0)] = 0,
    steps: Annotated[
        int | None, typer.Option(min=1, help="The classifier's steps, in place of the recipe's.")
    ] = None,
) -> None:
    """Rebuild the shipped models from MALARIA_DATA, and measure them into their cards."""
    from dataclasses import replace

    from malaria_core.paths import labelled_data

    data = labelled_data()

    from malaria_core.training.evaluation import describe
    from malaria_core.training.recipe import RECIPES, build

    for name, recipe in RECIPES.items():
        if only in ("all", name):
            folder = out / name if recipe.without else out
            say(f"Building {name} in {folder}.")
            build(
                data,
                replace(recipe, seed=seed, classifier_steps=steps or recipe.classifier_steps),
                folder,
                work,
            )
            describe(data, folder)
