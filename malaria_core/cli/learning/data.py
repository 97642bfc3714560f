"""`malaria data`."""

from typing import Annotated

import typer

from malaria_core.cli.common import say

app = typer.Typer(help="Download the public labelled data.", no_args_is_help=True)


@app.callback()
def data() -> None:
    """Without a callback, Typer would make a lone subcommand the command itself."""


@app.command()
def fetch(
    names: Annotated[
        list[str] | None, typer.Argument(metavar="[SET]...", help="nih, bbbc041, or both.")
    ] = None,
    mirror: Annotated[
        str | None, typer.Option(help="An address that holds the publishers' archives.")
    ] = None,
) -> None:
    """Download the public sets into MALARIA_DATA, or into the user's cache folder."""
    from malaria_core.learning.datasets import publishers
    from malaria_core.learning.datasets.labelled import SOURCE_TERMS
    from malaria_core.system.paths import data_folder

    if unknown := set(names or ()) - set(publishers.DOWNLOADS):
        raise typer.BadParameter(f"there is no set named {unknown.pop()}", param_hint="SET")
    for name in names or publishers.DOWNLOADS:
        say(f"{name}: {SOURCE_TERMS[publishers.DOWNLOADS[name].source]}")
        print(publishers.fetch(name, data_folder(), mirror))
