"""`malaria train`."""

import json
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from malaria_core.cli.common import AsJson, WorkFolder, print_table, say
from malaria_core.papers.registry import NAMES, SHIPPED, Precision, Settings, Task, architecture

Which = Literal[
    "all", "shipped", "without-iml", "without-bbbc041", "thick", "without-lacuna", "without-rwanda"
]
_OWN = "For the shipped model"
_PAPERS = "For a paper's model (defaults: its paper's settings)"


def _setting(meaning: str, **limits: float) -> Any:
    return typer.Option(help=meaning, rich_help_panel=_PAPERS, show_default=False, **limits)  # type: ignore[call-overload]


def train(
    arch: Annotated[str, typer.Option(help=f"One of: {' '.join(NAMES)}.")] = SHIPPED,
    out: Annotated[
        Path, typer.Option(file_okay=False, help="Where the models are written.")
    ] = Path("runs/models"),
    work: WorkFolder = Path("runs/work"),
    seed: Annotated[int, typer.Option(min=0)] = 0,
    only: Annotated[Which, typer.Option(help="Build just this one.", rich_help_panel=_OWN)] = "all",
    steps: Annotated[
        int | None, typer.Option(min=1, help="The classifier's steps.", rich_help_panel=_OWN)
    ] = None,
    task: Annotated[Task | None, _setting("Detection, unless stages is given.")] = None,
    folder: Annotated[Path | None, _setting("Your own cells: one subfolder a class.")] = None,
    size: Annotated[int | None, _setting("The input's side in pixels.", min=32, max=512)] = None,
    epochs: Annotated[int | None, _setting("At most this many.", min=1)] = None,
    rate: Annotated[float | None, _setting("Adam's learning rate.", min=1e-7, max=1)] = None,
    batch: Annotated[int | None, _setting("Cells in a step.", min=2)] = None,
    pretrained: Annotated[bool | None, _setting("Start from ImageNet weights.")] = None,
    frozen: Annotated[bool | None, _setting("Fit only the last layer.")] = None,
    augment: Annotated[bool | None, _setting("Rotate, flip, shift and zoom.")] = None,
    preprocess: Annotated[bool | None, _setting("Paper D's blur and CLAHE.")] = None,
    precision: Annotated[Precision | None, _setting("Mixed is faster on some machines.")] = None,
    as_json: AsJson = False,
) -> None:
    """Train the shipped model, or any model of the papers. An interrupted run resumes."""
    options = {
        "size": size, "epochs": epochs, "rate": rate, "batch": batch, "pretrained": pretrained,
        "frozen": frozen, "augment": augment, "preprocess": preprocess, "precision": precision,
    }  # fmt: skip
    given: dict[str, Any] = {name: value for name, value in options.items() if value is not None}
    if arch == SHIPPED:
        if given or task or folder or as_json:
            raise typer.BadParameter("these options need a paper's model", param_hint="--arch")
        _shipped(out, work, only, seed, steps)
        return
    if steps or only != "all":
        raise typer.BadParameter("--steps and --only are the shipped model's", param_hint="--arch")
    settings = replace(architecture(arch).defaults(task or "detection"), seed=seed, **given)
    _papers(arch, settings, task or "detection", folder, out, work, as_json)


def _papers(
    arch: str,
    settings: Settings,
    task: Task,
    folder: Path | None,
    out: Path,
    work: Path,
    as_json: bool,
) -> None:
    from malaria_core.papers import sources
    from malaria_core.papers.cells import split
    from malaria_core.system.paths import labelled_data

    splits = (
        split(sources.folder_cells(folder), settings.seed)
        if folder
        else sources.official_splits(labelled_data(), task)
    )

    from malaria_core.papers.comparison.metrics import over_classes
    from malaria_core.papers.learners import learn
    from malaria_core.papers.saving import save

    say(f"Training {arch} on {len(splits.train):,} cells: {settings}.")
    model = learn(arch, splits.train, splits.val, settings, work)
    test = splits.test
    figures = over_classes(test.labels, model.probabilities(test.pictures), test.groups)
    save(model, out / arch, classes=test.classes, test=figures.model_dump())
    say(f"The model is in {out / arch}.")
    if as_json:
        print(json.dumps({"name": arch, "classes": test.classes, **figures.model_dump()}))
    else:
        rows = zip(test.classes, figures.confusion, strict=True)
        print_table(["Label \\ called", *test.classes], ([name, *row] for name, row in rows))
        print(f"Accuracy on {len(test):,} held-out cells: {figures.accuracy:.1%}")


def _shipped(out: Path, work: Path, only: Which, seed: int, steps: int | None) -> None:
    from malaria_core.system.paths import labelled_data

    data = labelled_data()

    from malaria_core.learning.datasets.thick import has_thick_films
    from malaria_core.learning.evaluation import figures, thick_figures
    from malaria_core.learning.training import recipe as thin
    from malaria_core.learning.training.thick import recipe as thick

    films: list[tuple[Any, Any, Path]] = [(thin, figures.describe, out)]
    if only != "all" or has_thick_films(data):
        films.append((thick, thick_figures.describe, out / "thick"))
    for training, describe, top in films:
        for name, recipe in training.RECIPES.items():
            if only in ("all", name):
                folder = top / name if recipe.without else top
                say(f"Building {name} in {folder}.")
                own = replace(recipe, seed=seed, classifier_steps=steps or recipe.classifier_steps)
                training.build(data, own, folder, work)
                describe(data, folder)
