"""Options and output that several commands share."""

import sys
from collections.abc import Iterable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from malaria_core.errors import MalariaError

if TYPE_CHECKING:
    from malaria_core.files import Gathered
    from malaria_core.films.recognising import Models
    from malaria_core.films.thin.model import Model
    from malaria_core.pipeline import Engine
    from malaria_core.records import Rejection

Paths = Annotated[
    list[str],
    typer.Argument(
        metavar="PATH...", help="Pictures, videos or scans, or folders or ZIP archives of them."
    ),
]
Film = Literal["thin", "thick"]
NamedFilm = Annotated[
    Film | None, typer.Option(help="What every picture shows. By default, each is recognised.")
]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]
ModelFolder = Annotated[
    Path | None,
    typer.Option("--model", help="A folder made by `train`, in place of the shipped model."),
]
WorkFolder = Annotated[
    Path, typer.Option(file_okay=False, help="Checkpoints. A run resumes from them.")
]
Scheduler = Annotated[
    str | None, typer.Option(metavar="ADDRESS", help="Spread the work over a Dask cluster.")
]
Port = Annotated[int, typer.Option(min=1, max=65535)]
OpenBrowser = Annotated[bool, typer.Option(help="Open the dashboard in a browser.")]


def printable(text: str) -> str:
    """A file's name must not send control codes to the terminal."""
    return "".join(letter if letter.isprintable() else "?" for letter in text)


def say(message: str) -> None:
    """Tell the user something, on standard error."""
    print(printable(message), file=sys.stderr)


def say_skipped(files: Iterable["Rejection"]) -> None:
    """Name each file that is no picture, with the reason."""
    for skipped in files:
        say(f"Skipped {skipped.file}: {skipped.reason}")


def pictures_in(paths: list[str]) -> "Gathered":
    """Find the pictures that a command was given, and name each file that is skipped."""
    from malaria_core.files import gather_paths

    found = gather_paths(paths)
    say_skipped(found.skipped)
    if not found.pictures:
        raise MalariaError(f"There are no pictures in {', '.join(paths)}.")
    return found


def load_model(folder: Path | None) -> "Model":
    """The model in a folder, or else the shipped one."""
    from malaria_core.films.thin.model import Model, shipped_model

    return announce(Model(folder) if folder else shipped_model())


def load_models(folder: Path | None) -> "Models":
    """As `load_model`, with the thick film's from the subfolder `thick` if there is one."""
    from malaria_core.films.recognising import Models
    from malaria_core.films.thick.model import Model
    from malaria_core.inference.weights import CARD_FILE

    if folder is None or not (folder / "thick").is_dir():
        return Models.of(load_model(folder))
    thick = Model(folder / "thick")
    return Models.of(load_model(folder if (folder / CARD_FILE).exists() else None), thick)


def engine_at(scheduler: str | None) -> AbstractContextManager["Engine"]:
    """This machine's cores, or a cluster's."""
    from malaria_core.pipeline import LOCAL

    if scheduler is None:
        return nullcontext(LOCAL)
    from malaria_core.cluster import cluster

    return cluster(scheduler)


def announce(model: "Model") -> "Model":
    """Say which model is used, and return it."""
    say(f"Model {model.card.identity}, through {model.runtime.name}.")
    return model


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print a table on standard output. Its values are never read as markup."""
    from rich import box
    from rich.console import Console
    from rich.table import Column, Table
    from rich.text import Text

    table = Table(*(Column(name, overflow="fold") for name in header), box=box.SIMPLE_HEAD)
    for row in rows:
        table.add_row(*(Text(printable(str(value))) for value in row))
    Console(width=None if sys.stdout.isatty() else 200).print(table)


def print_rows(rows: Sequence[Mapping[str, object]]) -> None:
    """The same, from rows that hold their values under the columns' headings."""
    print_table(list(rows[0]), (list(row.values()) for row in rows))
