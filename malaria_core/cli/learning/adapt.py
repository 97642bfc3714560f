"""`malaria adapt`."""

from pathlib import Path
from typing import Annotated

import typer

from malaria_core.cli.common import AsJson, Film, print_rows, say


def adapt(
    film: Annotated[Film, typer.Option(help="Whose model is adapted, or rolled back.")] = "thin",
    promote: Annotated[
        str | None, typer.Option(metavar="NAME", help="Put this candidate into use.")
    ] = None,
    roll_back: Annotated[
        bool, typer.Option("--roll-back", help="Return to the model that was in use before.")
    ] = False,
    reason: Annotated[str, typer.Option(help="For the log, with either of those.")] = "",
    start_from: Annotated[
        Path | None, typer.Option("--from", help="Start from this model, not the one in use.")
    ] = None,
    steps: Annotated[int | None, typer.Option(min=1, help="In place of the usual number.")] = None,
    as_json: AsJson = False,
) -> None:
    """Fit a candidate on this laboratory's verdicts, and compare it with the model in use."""
    from malaria_core.films.analysers import ANALYSERS
    from malaria_core.laboratory import models
    from malaria_core.laboratory.admin.accounts import MACHINE
    from malaria_core.learning.adaptation import candidates
    from malaria_core.store.database import open_store

    if promote and roll_back:
        raise typer.BadParameter("give one or the other", param_hint="--promote, --roll-back")
    store = open_store()
    if promote:
        models.promote(store, MACHINE, promote, reason)
    elif roll_back:
        models.roll_back(store, MACHINE, reason, film=film)
    else:
        start = ANALYSERS[film].load_model(start_from) if start_from else None
        candidate = candidates.adapt(
            store, MACHINE.name, film=film, start_from=start, steps=steps, say=say
        )
        if as_json:
            print(candidate.model_dump_json())
        else:
            print(f"{candidate.name}. {candidate.summary()}")
            print_rows(candidate.rows())
        with store.read() as session:
            say(
                models.obstacle(store, session, candidate)
                or f"To use it: malaria adapt --promote {candidate.name} --reason TEXT"
            )
    in_use = models.current_models(store)
    say(f"The model in use is {in_use.thin.card.identity}.")
    say(f"For thick films, it is {in_use.thick.card.identity}.")
