"""`malaria verify`, `backup`, `restore`, `export` and `erase`: the care of the store."""

import json
import signal
import sys
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from malaria_core.cli.common import AsJson, printable, say
from malaria_core.errors import MalariaError

if TYPE_CHECKING:
    from malaria_core.laboratory.admin.erasure_list import ErasureList
    from malaria_core.store.database import Store
    from malaria_core.store.verification import Verification

NewFile = Annotated[Path, typer.Argument(dir_okay=False, help="The ZIP file to write.")]


def existing_store() -> "Store":
    """A mistyped MALARIA_HOME must not pass for an empty store that is whole and backed up."""
    from malaria_core.store.database import DATABASE_FILE, open_store
    from malaria_core.system import paths

    if not (paths.database_url() or (paths.home() / DATABASE_FILE).exists()):
        raise MalariaError(f"There is no store in {paths.home()}. Check MALARIA_HOME.")
    return open_store()


def _report(checked: "Verification", as_json: bool = False) -> None:
    lines = [*checked.faults, checked.summary(), f"Head of the chain: {checked.head}"]
    print(json.dumps(asdict(checked)) if as_json else "\n".join(map(printable, lines)))
    raise typer.Exit(1 if checked.faults else 0)


def _tidy_up_when_stopped() -> None:
    """A shutdown or a time limit then removes the unfinished copy, as Ctrl+C does."""
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))


def verify(
    head: Annotated[
        str, typer.Option(help="An earlier head, which the chain must still hold.")
    ] = "",
    as_json: AsJson = False,
) -> None:
    """Check the logs' hash chain, the verdicts, the signed specimens and every picture file."""
    from malaria_core.laboratory.admin.safekeeping import verify_store

    _report(verify_store(existing_store(), head), as_json)


def backup(file: NewFile) -> None:
    """Copy the whole store into one file. The dashboard may be in use."""
    from malaria_core.laboratory.admin.accounts import MACHINE
    from malaria_core.laboratory.admin.safekeeping import backup_warnings, make_backup

    _tidy_up_when_stopped()
    store = existing_store()
    checked = make_backup(store, MACHINE, file)
    for fault in checked.faults:
        say(fault)
    say(f"The backup is {file}. It names patients, so keep it as safely as the store.")
    for warning in backup_warnings(store, file, checked):
        say(warning)
    raise typer.Exit(1 if checked.faults else 0)


def restore(
    file: Annotated[Path, typer.Argument(exists=True, dir_okay=False, help="A backup.")],
    despite_faults: Annotated[
        bool, typer.Option("--despite-faults", help="Restore a backup that fails verification.")
    ] = False,
) -> None:
    """Bring a backup back, into an empty store."""
    from malaria_core.laboratory.admin.accounts import MACHINE
    from malaria_core.laboratory.admin.safekeeping import restore_backup
    from malaria_core.store.database import open_store

    _tidy_up_when_stopped()
    _report(restore_backup(open_store(), MACHINE, file, despite_faults=despite_faults))


def export(
    file: NewFile,
    identified: Annotated[
        bool, typer.Option("--identified", help="With identifiers and the original pictures.")
    ] = False,
    study: Annotated[str | None, typer.Option(help="Only this study's slides.")] = None,
    outlines: Annotated[
        bool, typer.Option("--outlines", help="With the outlines, as COCO and QuPath GeoJSON.")
    ] = False,
) -> None:
    """Write every specimen's result, cells and pictures for a study, de-identified."""
    from malaria_core.laboratory.admin.accounts import MACHINE
    from malaria_core.laboratory.admin.study_export import export_study

    _tidy_up_when_stopped()
    total = export_study(
        existing_store(), MACHINE, file, identified=identified, study=study, outlines=outlines
    )
    say(f"{total} specimens are in {file}.")


def erase(
    patient: Annotated[str | None, typer.Argument(help="The patient's identifier.")] = None,
    reason: Annotated[str, typer.Option(help="Needed with a patient. It stays in the log.")] = "",
    every_spelling: Annotated[
        bool | None,
        typer.Option(
            "--every-spelling/--exact-spelling",
            help="For an identifier that an older store holds in several spellings.",
            show_default=False,
        ),
    ] = None,
    leftovers: Annotated[
        bool, typer.Option("--leftovers", help="Erase no patient, only what crashes have left.")
    ] = False,
    yes: Annotated[bool, typer.Option("--yes", help="Do not ask again.")] = False,
) -> None:
    """Erase a patient's identifiers, notes, reports and pictures, for good. It lists them first."""
    from malaria_core.laboratory.admin import erasure
    from malaria_core.laboratory.admin.accounts import MACHINE
    from malaria_core.laboratory.admin.erasure_list import SpellingsError

    if leftovers == (patient is not None):
        raise MalariaError("Give either a patient's identifier or --leftovers.")
    store = existing_store()
    if patient is None:
        _agree_to(erasure.list_leftovers(store, MACHINE), yes)
        _show("Removed", erasure.remove_leftovers(store, MACHINE).removals())
        return
    erasure.check_reason(patient, reason)
    spellings = _spellings(store, patient, every_spelling)
    try:
        listed = erasure.list_erasure(store, MACHINE, patient, spellings)
    except SpellingsError as error:
        raise MalariaError(f"{error} Add --every-spelling or --exact-spelling.") from error
    _agree_to(listed, yes)
    erased = erasure.erase_patient(store, MACHINE, patient, reason, spellings, seen=listed)
    _show("Removed", erased.removals())
    say(f"Specimens erased: {len(erased.specimens)}.")


def _spellings(store: "Store", patient: str, every_spelling: bool | None) -> list[str] | None:
    from malaria_core.laboratory.specimens.registration import patient_spellings

    if every_spelling is None:
        return None
    with store.read() as session:
        return patient_spellings(session, patient) if every_spelling else [patient]


def _agree_to(listed: "ErasureList", yes: bool) -> None:
    _show("To be removed", listed.removals())
    _show("Not removed", listed.kept())
    if listed.removals() and not yes:
        typer.confirm("This cannot be undone. Erase these?", abort=True, err=True)


def _show(heading: str, lines: list[str]) -> None:
    say(f"{heading}:")
    for line in lines or ["Nothing"]:
        say(f"  {line}")
