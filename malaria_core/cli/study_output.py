"""What `malaria study` prints, and the files that it writes."""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import tzinfo
from pathlib import Path
from typing import IO, NamedTuple

from malaria_core.cli.common import print_table, say
from malaria_core.cli.field_output import rejections_json
from malaria_core.errors import MalariaError
from malaria_core.films.thin.kind import THIN
from malaria_core.laboratory.counts import model_summary
from malaria_core.laboratory.specimens.fields import rejections_of
from malaria_core.laboratory.studies import outlines
from malaria_core.laboratory.studies.densities import density_of
from malaria_core.laboratory.studies.folders import MANIFEST_NAMES
from malaria_core.laboratory.studies.manifest import Described, StudyError
from malaria_core.laboratory.studies.plans import Plan
from malaria_core.laboratory.studies.sheets import clearance_sheet, slide_sheet
from malaria_core.laboratory.studies.slides import Slide, with_hours
from malaria_core.laboratory.studies.stored import get_study, slides_of
from malaria_core.laboratory.wording import RESEARCH_USE, percent
from malaria_core.records import Rejection
from malaria_core.store.database import Store
from malaria_core.system.spreadsheet import Sheet

_ABOUT = ("Slide", "Patient", "Arm", "Hours")
Counted = list[tuple[Slide, list[Rejection]]]


class Files(NamedTuple):
    """Those that were asked for."""

    table: Path | None
    clearance: Path | None
    coco: Path | None
    geojson: Path | None

    def check(self, manifest: Path | None, *, overwrite: bool) -> None:
        """Refuse, before any work, a file that could not or should not be written."""
        for path in (self.table, self.clearance):
            if path and path.suffix.lower() not in (".csv", ".xlsx"):
                raise MalariaError(f"The name {path} must end in .csv or .xlsx.")
        paths = [path for path in self if path]
        if len({path.resolve() for path in paths}) < len(paths):
            raise MalariaError("Give each file its own name.")
        for path in paths:
            if not path.parent.is_dir():
                raise MalariaError(f"{path} cannot be written: its folder is missing.")
            if path.stem.lower() in MANIFEST_NAMES or (
                manifest and path.resolve() == manifest.resolve()
            ):
                raise MalariaError(f"{path} is a manifest's name. Choose another.")
            if path.exists() and not overwrite:
                raise MalariaError(f"{path} exists. Choose another name, or add --overwrite.")


@contextmanager
def faults_listed() -> Iterator[None]:
    """Say each of a study's faults, before the error that ends the command."""
    try:
        yield
    except StudyError as error:
        for fault in error.faults:
            say(str(fault))
        raise


def print_plan(plan: Plan, zone: tzinfo | None) -> None:
    """Each slide as it would be stored."""
    print_table(
        [*_ABOUT, "Taken", "Red cells per µL", "White cells per µL", "Files"],
        (
            [
                *_about(one),
                f"{one.taken_at.astimezone(zone):%Y-%m-%d %H:%M}" if one.taken_at else "",
                one.red_cells_per_ul or "",
                one.white_cells_per_ul or "",
                len(plan.folder.slides[name]),
            ]
            for name, one in plan.described.items()
        ),
    )


def from_store(store: Store, name: str, files: Files) -> Counted:
    """A stored study's slides. Its outlines are written here too, from the same moment."""
    with store.read() as session:
        study = get_study(session, name)
        for path, write in (
            (files.coco, outlines.study_coco),
            (files.geojson, outlines.study_geojson),
        ):
            if path:
                with _writing(path) as file:
                    write(file, session, study)
        say(f"The study {study.name} is in the store. Its slides are on the Studies page.")
        return [
            (slide, rejections_of(session, slide.specimen_id or 0))
            for slide in slides_of(session, study)
        ]


def give(counted: Counted, files: Files, zone: tzinfo | None, *, as_json: bool) -> None:
    """Print the slides, and write their tables."""
    slides = with_hours([slide for slide, _ in counted])
    if as_json:
        rows = [_json(slide, refused) for slide, (_, refused) in zip(slides, counted, strict=True)]
        print(json.dumps({"slides": rows}))
    else:
        _print_slides(slides)
    if files.table:
        _write_sheet(files.table, slide_sheet(slides, zone))
    if files.clearance:
        _write_sheet(files.clearance, clearance_sheet(slides))


def _json(slide: Slide, refused: list[Rejection]) -> dict[str, object]:
    about = slide.described
    return {
        "slide": about.slide,
        "patient": about.patient or None,
        "arm": about.arm or None,
        "hours": about.hours,
        "state": slide.progress,
        "summary": model_summary(slide.model_tallies),
        "warnings": slide.warnings,
        "rejected": rejections_json(refused),
    }


def _about(one: Described) -> list[str]:
    return [one.slide, one.patient, one.arm, "" if one.hours is None else f"{one.hours:g}"]


def _print_slides(slides: Sequence[Slide]) -> None:
    def count(slide: Slide, *, reviewed: bool) -> str:
        density = density_of(slide, reviewed=reviewed)
        if density is None:
            return ""
        thin = slide.films(reviewed=reviewed).get(THIN.name)
        share = f"{percent(thin.share)}, " if thin and thin.share else ""
        return f"{share}{density.per_ul:,.0f} per µL" if density.per_ul else "none seen"

    print_table(
        [*_ABOUT, "State", "The model's count", "Reviewed count", "To review", "Warnings"],
        (
            [
                *_about(slide.described),
                slide.progress,
                count(slide, reviewed=False),
                count(slide, reviewed=True),
                slide.to_review,
                " ".join(slide.warnings),
            ]
            for slide in slides
        ),
    )
    print(f"The model's count is provisional until a person has reviewed it. {RESEARCH_USE}")


def _write_sheet(path: Path, sheet: Sheet) -> None:
    content = sheet.xlsx() if path.suffix.lower() == ".xlsx" else sheet.csv()
    with _writing(path) as file:
        file.write(content)


@contextmanager
def _writing(path: Path) -> Iterator[IO[bytes]]:
    try:
        with path.open("wb") as file:
            yield file
    except OSError as error:
        raise MalariaError(f"{path} cannot be written: {error.strerror}.") from error
