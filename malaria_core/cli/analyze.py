"""`malaria analyze`."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from malaria_core.cli.common import AsJson, ModelFolder, Paths, announce, load_model, pictures_in

if TYPE_CHECKING:
    from malaria_core.files import PictureFile
    from malaria_core.pipeline import Engine
    from malaria_core.records import Field, Rejection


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
    model: ModelFolder = None,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Spread the work over a Dask cluster.")
    ] = None,
) -> None:
    """Analyse photographs of a thin film as one specimen."""
    from malaria_core import pipeline
    from malaria_core.cli import field_output
    from malaria_core.laboratory.overlap import as_one_specimen
    from malaria_core.system.progress import track

    if specimen is not None and model:
        raise typer.BadParameter("stored fields use the laboratory's model", param_hint="--model")
    files, loaded = pictures_in(paths), load_model(model) if specimen is None else None
    with _engine(scheduler) as engine:
        results = (
            as_one_specimen(pipeline.analyse(files, loaded, engine=engine))
            if specimen is None
            else _stored(specimen, files, engine)
        )
        if csv:
            results = field_output.also_to_csv(results, csv)
        if annotated:
            results = field_output.also_annotated(results, files, annotated)
        report = field_output.print_json if as_json else field_output.print_summary
        rejected = report(track(results, "Analysing", len(files)))
    raise typer.Exit(1 if rejected else 0)


def _engine(scheduler: str | None) -> AbstractContextManager["Engine"]:
    from malaria_core.pipeline import LOCAL

    if scheduler is None:
        return nullcontext(LOCAL)
    from malaria_core.cluster import cluster

    return cluster(scheduler)


def _stored(
    accession: str, files: list["PictureFile"], engine: "Engine"
) -> Iterator["Field | Rejection"]:
    from malaria_core.laboratory.admin.accounts import MACHINE
    from malaria_core.laboratory.models import current_model
    from malaria_core.laboratory.specimens import registration
    from malaria_core.laboratory.specimens.fields import add_fields
    from malaria_core.store.database import open_store

    store = open_store()
    announce(current_model(store))
    with store.read() as session:
        known = registration.by_accession(session, accession)
    specimen_id = known.id if known else registration.register(store, MACHINE.name, accession)
    return add_fields(store, MACHINE.name, specimen_id, files, engine)
