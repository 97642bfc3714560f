"""`malaria verify`, `backup`, `restore`, `export` and `erase`: the care of the store."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from malaria_core.cli.common import AsJson, say
from malaria_core.errors import MalariaError

if TYPE_CHECKING:
    from malaria_core.store.database import Store
    from malaria_core.store.verification import Verification

NewFile = Annotated[Path, typer.Argument(dir_okay=False, help="The ZIP file to write.")]


def _existing_store() -> "Store":
    """A mistyped MALARIA_HOME must not pass for an empty store that is whole and backed up."""
    from malaria_core.store.database import DATABASE_FILE, open_store
    from malaria_core.system import paths

    if not (paths.database_url() or (paths.home() / DATABASE_FILE).exists()):
        raise MalariaError(f"There is no store in {paths.home()}. Check MALARIA_HOME.")
    return open_store()


def _report(checked: "Verification", as_json: bool = False) -> None:
    lines = [*checked.faults, checked.summary(), f"Head of the chain: {checked.head}"]
    print(json.dumps(asdict(checked)) if as_json else "\n".join(lines))
    raise typer.Exit(1 if checked.faults else 0)


def verify(
    head: Annotated[
        str, typer.Option(help="An earlier head, which the chain must still hold.")
    ] = "",
    as_json: AsJson = False,
) -> None:
    """Check the logs' hash chain, the verdicts and every picture file."""
    from malaria_core.store import verification

    _report(verification.verify(_existing_store(), head), as_json)


def backup(file: NewFile) -> None:
    """Copy the whole store into one file. The dashboard may be in use."""
    from malaria_core.store.backups import back_up

    missing = back_up(_existing_store(), file)
    for digest in missing:
        say(f"Picture {digest} is missing from the store, and so from the backup.")
    say(f"The backup is {file}. It names patients, so keep it as safely as the store.")
    raise typer.Exit(1 if missing else 0)


def restore(
    file: Annotated[Path, typer.Argument(exists=True, dir_okay=False, help="A backup.")],
    despite_faults: Annotated[
        bool, typer.Option("--despite-faults", help="Restore a backup that fails verification.")
    ] = False,
) -> None:
    """Bring a backup back, into an empty store."""
    from malaria_core.store import backups
    from malaria_core.store.database import open_store

    _report(backups.restore(file, open_store(), despite_faults=despite_faults))


def export(
    file: NewFile,
    identified: Annotated[
        bool, typer.Option("--identified", help="With identifiers and the original pictures.")
    ] = False,
) -> None:
    """Write every specimen's result, cells and pictures for a study, de-identified."""
    from malaria_core.laboratory.admin.accounts import MACHINE
    from malaria_core.laboratory.admin.study_export import export_study

    total = export_study(_existing_store(), MACHINE, file, identified=identified)
    say(f"{total} specimens are in {file}.")


def erase(
    patient: str,
    reason: Annotated[str, typer.Option(help="It stays in the log.")],
    yes: Annotated[bool, typer.Option("--yes", help="Do not ask again.")] = False,
) -> None:
    """Erase a patient's identifiers, notes, reports and pictures, for good."""
    from malaria_core.laboratory.admin.accounts import MACHINE
    from malaria_core.laboratory.admin.erasure import erase_patient

    store = _existing_store()
    if not yes:
        typer.confirm("This cannot be undone. Erase this patient?", abort=True, err=True)
    total = erase_patient(store, MACHINE, patient, reason)
    say(f"Specimens erased: {total}. Earlier backups and exports still hold them.")
