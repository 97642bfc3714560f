"""`malaria analyze`."""

from collections.abc import Callable
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from malaria_core.cli.common import (
    AsJson,
    ModelFolder,
    NamedFilm,
    Paths,
    Scheduler,
    announce,
    engine_at,
    load_models,
    pictures_in,
)
from malaria_core.errors import MalariaError
from malaria_core.system.progress import track

if TYPE_CHECKING:
    from malaria_core.cli.field_output import Results
    from malaria_core.files import PictureFile
    from malaria_core.films.recognising import Models
    from malaria_core.pipeline import Engine
    from malaria_core.records import Rejection


def analyze(
    paths: Paths,
    as_json: AsJson = False,
    csv: Annotated[
        Path | None, typer.Option(dir_okay=False, help="Write a row for each cell here.")
    ] = None,
    annotated: Annotated[
        Path | None, typer.Option(file_okay=False, help="Write outlined pictures to this folder.")
    ] = None,
    specimen: Annotated[
        str | None, typer.Option(help="Store the fields under this accession number.")
    ] = None,
    one_specimen: Annotated[
        bool,
        typer.Option("--one-specimen", help="Count pictures in several subfolders together."),
    ] = False,
    film: NamedFilm = None,
    model: ModelFolder = None,
    scheduler: Scheduler = None,
) -> None:
    """Analyse photographs, videos and scans of thin and thick films as one specimen."""
    from malaria_core.cli import field_files, field_output

    if specimen is not None and model:
        raise typer.BadParameter("stored fields use the laboratory's model", param_hint="--model")
    if csv:
        field_files.check_csv(csv, paths)
    found = pictures_in(paths)
    files = found.pictures
    if not one_specimen:
        _require_one_folder(files)
    if annotated:
        field_files.check_drawings(files, annotated)
    loaded = load_models(model) if specimen is None else None
    passed_over: list[Rejection] = []
    with engine_at(scheduler) as engine:
        results = (
            _unstored(files, loaded, film, engine, passed_over.append)
            if specimen is None
            else _stored(specimen, files, film, engine, passed_over.append)
        )
        if csv:
            results = field_files.also_to_csv(results, csv)
        if annotated:
            results = field_files.also_annotated(results, files, annotated, film)
        if as_json:
            rejected = field_output.print_json(results, chain(found.skipped, passed_over))
        else:
            rejected = field_output.print_summary(results)
    field_output.say_passed_over(passed_over)
    raise typer.Exit(1 if rejected else 0)


def _require_one_folder(files: list["PictureFile"]) -> None:
    from malaria_core.files import first_few, separate_subfolders

    if names := separate_subfolders(files):
        raise MalariaError(
            f"The pictures lie in {len(names)} subfolders ({first_few(names)}), which may be of "
            "different patients, so nothing was counted. If each subfolder is a slide, run "
            "`malaria study FOLDER`. If all are of one specimen, add --one-specimen."
        )


def _unstored(
    files: list["PictureFile"],
    models: "Models | None",
    film: str | None,
    engine: "Engine",
    on_skipped: Callable[["Rejection"], object],
) -> "Results":
    from malaria_core.laboratory.overlap import as_one_specimen
    from malaria_core.pipeline import analyse

    results = analyse(files, models, film=film, engine=engine, on_skipped=on_skipped)
    total = None if any(file.may_unfold for file in files) else len(files)
    return as_one_specimen(track(results, "Analysing", total))


def _stored(
    accession: str,
    files: list["PictureFile"],
    film: str | None,
    engine: "Engine",
    on_skipped: Callable[["Rejection"], object],
) -> "Results":
    from malaria_core.laboratory.admin.accounts import MACHINE
    from malaria_core.laboratory.models import current_model
    from malaria_core.laboratory.specimens import registration
    from malaria_core.laboratory.specimens.intake import add_fields
    from malaria_core.store.database import open_store

    store = open_store()
    announce(current_model(store))
    with store.read() as session:
        known = registration.by_accession(session, accession)
    specimen_id = known.id if known else registration.register(store, MACHINE.name, accession)
    return add_fields(store, MACHINE.name, specimen_id, files, engine, film, on_skipped)
