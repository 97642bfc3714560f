"""What an import would do: a folder's slides with what the manifest says of them."""

from datetime import tzinfo
from pathlib import Path
from typing import NamedTuple

from malaria_core.errors import RuleError
from malaria_core.laboratory.studies.folders import StudyFolder, manifest_in, read_folder
from malaria_core.laboratory.studies.manifest import Described, read_manifest
from malaria_core.laboratory.studies.manifest_values import DateOrder
from malaria_core.language import phrase
from malaria_core.system.sheet_reading import MOST_BYTES


class Source(NamedTuple):
    """A study as a person has pointed it out."""

    folder: Path
    manifest: Path | bytes | None = None
    """By default, the one in the folder."""
    dates: DateOrder | None = None
    merge_subfolders: bool = False


class Plan(NamedTuple):
    """One without a fault."""

    folder: StudyFolder
    described: dict[str, Described]
    """For each of the folder's slides, in their order."""
    notes: list[str]


def make_plan(source: Source, zone: tzinfo | None = None) -> Plan:
    """Raises StudyError with all the manifest's faults. Its times are read in this zone."""
    try:
        folder = read_folder(source.folder, merge_subfolders=source.merge_subfolders)
        manifest = source.manifest if source.manifest is not None else manifest_in(source.folder)
        if isinstance(manifest, Path):
            with manifest.open("rb") as file:
                manifest = file.read(MOST_BYTES + 1)
    except OSError as error:
        raise RuleError(f"{error.filename} cannot be read: {error.strerror}.") from error
    if manifest is None:
        described = {slide: Described(slide) for slide in folder.slides}
        return Plan(
            folder,
            described,
            [phrase("There is no manifest, so new slides get no patient and no time.")],
        )
    rows, notes = read_manifest(manifest, folder.slides, zone, source.dates)
    if cultures := sum(not one.patient for one in rows.values()):
        notes.append(phrase(f"Slides with no patient, which are taken as cultures: {cultures:,}."))
    return Plan(folder, {slide: rows[slide] for slide in folder.slides}, notes)
