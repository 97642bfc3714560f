"""`malaria users`: accounts, from the machine that holds the store."""

from typing import Annotated

import typer

from malaria_core.cli.common import say
from malaria_core.cli.safekeeping import existing_store

app = typer.Typer(help="Add a user or reset a password.", no_args_is_help=True)


def _ask_password() -> str:
    return typer.prompt("Password", hide_input=True, confirmation_prompt=True, err=True)


@app.command()
def add(
    name: str,
    supervisor: Annotated[
        bool, typer.Option("--supervisor", help="A supervisor, who may also sign.")
    ] = False,
    may_sign: Annotated[bool, typer.Option("--may-sign", help="May sign reports.")] = False,
) -> None:
    """Add a user. The password is asked for."""
    from malaria_core.laboratory.admin import accounts
    from malaria_core.store.database import open_store

    accounts.add_user(
        open_store(),
        accounts.MACHINE,
        name,
        _ask_password(),
        supervisor=supervisor,
        may_sign=may_sign or supervisor,
    )
    say(f"Added {name}.")


@app.command()
def reset(name: str) -> None:
    """Set a user's password, and sign them out everywhere."""
    from malaria_core.laboratory.admin import accounts

    accounts.reset_password(existing_store(), accounts.MACHINE, name, _ask_password())
    say(f"The password of {name} is set.")
