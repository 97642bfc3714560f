"""`malaria study`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from malaria_core.cli.common import (
    AsJson,
    ModelFolder,
    NamedFilm,
    Scheduler,
    engine_at,
    load_models,
    say,
    say_skipped,
)
from malaria_core.errors import MalariaError

if TYPE_CHECKING:
    from datetime import tzinfo

    from malaria_core.laboratory.studies.plans import Plan, Source


def _file_option(help_text: str) -> Any:
    return typer.Option(dir_okay=False, help=help_text, rich_help_panel="Files to write")


def study(
    folder: Annotated[
        Path | None,
        typer.Argument(help="Each subfolder is a slide. Without it, --name reads a stored study."),
    ] = None,
    as_json: AsJson = False,
    to_store: Annotated[
        bool, typer.Option("--store", help="Keep the study, for review. Run it again to resume.")
    ] = False,
    name: Annotated[
        str | None, typer.Option(help="Of the stored study. By default, the folder's.")
    ] = None,
    manifest: Annotated[
        Path | None,
        typer.Option(help="CSV or XLSX. By default, the folder's manifest.csv or manifest.xlsx."),
    ] = None,
    dates: Annotated[
        Literal["day-first", "month-first"] | None,
        typer.Option(help="How to read a date such as 01/02/2027."),
    ] = None,
    check: Annotated[
        bool, typer.Option("--check", help="Only show how the folder and the manifest are read.")
    ] = False,
    correct: Annotated[
        str, typer.Option(metavar="REASON", help="Let the manifest change stored slides.")
    ] = "",
    merge_subfolders: Annotated[
        bool, typer.Option("--merge-subfolders", help="Count a slide's own subfolders together.")
    ] = False,
    film: NamedFilm = None,
    model: ModelFolder = None,
    scheduler: Scheduler = None,
    table: Annotated[Path | None, _file_option("A row for each slide: .csv or .xlsx.")] = None,
    clearance: Annotated[
        Path | None, _file_option("A row for each patient: .csv or .xlsx.")
    ] = None,
    coco: Annotated[Path | None, _file_option("A stored study's outlines, as COCO JSON.")] = None,
    geojson: Annotated[Path | None, _file_option("The same, as a ZIP of QuPath GeoJSON.")] = None,
    overwrite: Annotated[
        bool,
        typer.Option("--overwrite", help="Replace these files.", rich_help_panel="Files to write"),
    ] = False,
) -> None:
    """Count many slides, one to a subfolder. Nothing is stored without --store."""
    from malaria_core.cli import study_output
    from malaria_core.cli.safekeeping import existing_store
    from malaria_core.laboratory.admin.accounts import MACHINE
    from malaria_core.laboratory.settings import read_settings
    from malaria_core.laboratory.studies.importing import import_study
    from malaria_core.laboratory.studies.plans import Source
    from malaria_core.laboratory.studies.unstored import count_slides
    from malaria_core.store.database import open_store
    from malaria_core.system.parallel import lower_priority

    if folder is None and (name is None or to_store or check or manifest or correct):
        raise MalariaError("Give the study's folder, or only the --name of a stored study.")
    is_stored = to_store or folder is None
    if not is_stored and (name or correct or coco or geojson):
        raise MalariaError("--name, --correct, --coco and --geojson need --store.")
    if is_stored and model:
        raise typer.BadParameter("stored slides use the laboratory's model", param_hint="--model")
    files = study_output.Files(table, clearance, coco, geojson)
    files.check(manifest, overwrite=overwrite)
    store = (open_store() if folder else existing_store()) if is_stored else None
    zone = read_settings(store).zone if store else None
    refused = []
    if folder:
        with study_output.faults_listed():
            plan = _plan(Source(folder, manifest, dates, merge_subfolders), zone)
            if check:
                study_output.print_plan(plan, zone)
                return
            with engine_at(scheduler) as engine:
                if store:
                    lower_priority()
                    name = name or folder.resolve().name
                    refused = import_study(
                        store, MACHINE.name, plan, name, reason=correct, film=film, engine=engine
                    )
                else:
                    counted = list(count_slides(plan, load_models(model), film, engine))
                    refused = [one for _, own in counted for one in own]
    if store:
        counted = study_output.from_store(store, str(name), files)
    for one in refused:
        say(f"{one.file}: {one.reason}")
    study_output.give(counted, files, zone, as_json=as_json)
    raise typer.Exit(1 if refused else 0)


def _plan(source: "Source", zone: "tzinfo | None") -> "Plan":
    from malaria_core.laboratory.studies.plans import make_plan

    plan = make_plan(source, zone)
    say_skipped(plan.folder.skipped)
    for note in plan.notes:
        say(note)
    return plan
