"""Specimens as one ZIP for a study: their results, their cells and their pictures."""

import io
import secrets
import zipfile
from collections import defaultdict
from dataclasses import replace
from operator import itemgetter
from pathlib import Path

from PIL import Image
from sqlalchemy.orm import Session

from malaria_core.errors import StoreError
from malaria_core.films.thick.kind import THICK
from malaria_core.films.thin.kind import THIN
from malaria_core.imaging.decode import decode, suffix_of
from malaria_core.imaging.parts import SIMULATED_MARK
from malaria_core.laboratory.events import Action, log_event, require_supervisor
from malaria_core.laboratory.register.lines import age_group
from malaria_core.laboratory.specimens.eyepiece import EYEPIECE
from malaria_core.laboratory.specimens.fields import included_fields
from malaria_core.laboratory.studies.outlines import (
    Outline,
    Outlined,
    geojson,
    outlines_of,
    write_coco,
)
from malaria_core.laboratory.studies.slides import Slide, with_hours
from malaria_core.laboratory.studies.stored import get_study, studies
from malaria_core.laboratory.worklist import Entry, entries
from malaria_core.store.backups import new_archive
from malaria_core.store.database import Store
from malaria_core.store.tables import FieldRow, Specimen, User
from malaria_core.store.verification import field_name
from malaria_core.system.parallel import in_parallel
from malaria_core.system.progress import track
from malaria_core.system.spreadsheet import Sheet, csv_bytes

SPECIMEN_COLUMNS = (
    "specimen", "patient", "day", "state", "result", "species", "red_cells", "parasitized",
    "gametocytes", "thick_film", "rapid_test",
)  # fmt: skip
THICK_COLUMNS = tuple(
    f"{film}_{name}"
    for film in (THICK.name, EYEPIECE)
    for name in ("white_cells", "parasites", "gametocytes", "per_ul")
)
GROUP_COLUMNS = ("age_group", "sex", "study", "arm", "hours")
IDENTIFYING_COLUMNS = ("accession", "patient_identifier", "taken_at")
PARTICULAR_COLUMNS = ("age_months", "pregnant", "ward")
"""In a small place these can point to one person, so they go only with the identifiers."""
CELL_COLUMNS = ("x", "y", "counted", "model", "model_label", "p_parasitized", "verdict", "film")


def export_study(
    store: Store,
    user: User,
    file: Path,
    *,
    identified: bool = False,
    study: str | None = None,
    outlines: bool = False,
) -> int:
    """Every specimen, or one study's slides. Returns their number.

    Unless `identified`, it holds no identifier, date, name, note or picture metadata. Specimens,
    patients, studies and arms get random codes, and `day` counts from the patient's first specimen.
    """
    require_supervisor(user)
    with new_archive(store, file) as (archive, _), store.read() as session:
        only = [Specimen.study_id == get_study(session, study).id] if study else []
        chosen = entries(session, ~Specimen.void, *only)
        coded = dict(sorted(((_new_code(), entry) for entry in chosen), key=itemgetter(0)))
        _add(archive, "specimens.csv", _specimens(session, coded, identified=identified).csv())
        _add_fields(store, session, archive, coded, identified=identified, outlines=outlines)
    try:
        with store.write() as session:
            log_event(
                session, user.name, Action.EXPORTED, identified=identified, specimens=len(chosen)
            )
    except StoreError:
        file.unlink()  # nothing leaves the store without an entry in the log
        raise
    return len(chosen)


def _new_code() -> str:
    return secrets.token_hex(6)


def _add(archive: zipfile.ZipFile, name: str, content: bytes) -> None:
    archive.writestr(zipfile.ZipInfo(name), content)  # dated 1980, not today


def _add_fields(
    store: Store,
    session: Session,
    archive: zipfile.ZipFile,
    coded: dict[str, Entry],
    *,
    identified: bool,
    outlines: bool,
) -> None:
    fields = [
        (f"{code}/{number:03}", field)
        for code, entry in coded.items()
        for number, field in enumerate(included_fields(session, entry.specimen.id), 1)
    ]
    originals = (_original(store, session, field) for _, field in fields)
    pictures = originals if identified else in_parallel(_bare, originals)
    named = []
    for (name, field), picture in zip(track(fields, "Exporting"), pictures, strict=True):
        named.append((f"{name}.{suffix_of(picture)}", field))
        cells = list(outlines_of(session, field))
        _add(archive, named[-1][0], picture)
        _add(archive, f"{name}.csv", csv_bytes(CELL_COLUMNS, (_cell(field, one) for one in cells)))
        if outlines:
            _add(archive, f"{name}.geojson", geojson(cells))
    if outlines:
        with archive.open(zipfile.ZipInfo("coco.json"), "w", force_zip64=True) as coco:
            write_coco(coco, (Outlined.of(session, name, field) for name, field in named))


def _original(store: Store, session: Session, field: FieldRow) -> bytes:
    content, damage = store.pictures.examine(field.digest)
    if content is None or damage:
        raise StoreError(
            f"Nothing was exported: the picture of {field_name(session, field)} {damage}. "
            f"Copy it from a backup to {store.pictures.path(field.digest)}."
        )
    return content


def _specimens(session: Session, coded: dict[str, Entry], *, identified: bool) -> Sheet:
    """A signed specimen has its report's result, whatever the settings have become."""
    header = (
        *SPECIMEN_COLUMNS, *(IDENTIFYING_COLUMNS if identified else ()), *THICK_COLUMNS,
        *GROUP_COLUMNS, *(PARTICULAR_COLUMNS if identified else ()),
    )  # fmt: skip
    study_names = {study.id: study.name for study in studies(session)}
    codes: dict[object, str] = defaultdict(_new_code)
    # Specimens with no patient have nothing to do with each other.
    own = ((code, Slide.of(entry)) for code, entry in coded.items())
    slides = with_hours(
        [
            replace(
                slide, described=replace(slide.described, patient=slide.described.patient or code)
            )
            for code, slide in own
        ]
    )
    rows = []
    for (code, entry), slide in zip(coded.items(), slides, strict=True):
        specimen, hours = entry.specimen, slide.described.hours
        thin = entry.conclusion.films.get(THIN.name)
        reviewed = slide.films(reviewed=True)
        counts = (thin.parasitized, thin.gametocytes) if thin and reviewed else (None, None)
        study = study_names.get(specimen.study_id or 0)
        taken = None if specimen.undated else specimen.taken_at.isoformat("T", "minutes")
        values = {
            "specimen": code,
            "patient": codes[slide.described.patient],
            "day": None if hours is None else round(hours / 24),
            "state": entry.state,
            "result": entry.conclusion.headline,
            "species": specimen.species,
            "red_cells": thin and thin.reference_cells,
            "parasitized": counts[0],
            "gametocytes": counts[1],
            "thick_film": _thick_film(entry),
            "rapid_test": specimen.rapid_test,
            "accession": specimen.accession,
            "patient_identifier": specimen.patient,
            "taken_at": taken,
            **_thick_counts(entry, is_reviewed=bool(reviewed)),
            "age_group": age_group(specimen.age_months),
            "study": study if identified else study and codes[study, ""],
            "arm": specimen.arm if identified else specimen.arm and codes[study, specimen.arm],
            **{name: getattr(specimen, name) for name in ("sex", "hours", *PARTICULAR_COLUMNS)},
        }
        rows.append([values.get(name) for name in header])
    return Sheet(header, rows)


def _thick_film(entry: Entry) -> str | None:
    was_counted = entry.conclusion.films.keys() - {THIN.name}
    return entry.conclusion.thick_film if was_counted else entry.specimen.thick_film


def _thick_counts(entry: Entry, *, is_reviewed: bool) -> dict[str, int | None]:
    counts: dict[str, int | None] = {}
    for name, film in entry.conclusion.films.items():
        counts[f"{name}_white_cells"] = film.reference_cells
        if is_reviewed or (name == EYEPIECE and not entry.result.is_being_counted):
            counts[f"{name}_parasites"] = film.parasitized
            counts[f"{name}_gametocytes"] = film.gametocytes
            counts[f"{name}_per_ul"] = film.parasites_per_ul
    return counts


def _cell(field: FieldRow, one: Outline) -> tuple[object, ...]:
    said = (one.model_label, one.p_parasitized, one.verdict)
    return one.x, one.y, one.counted, field.model, *said, field.film


def _bare(original: bytes) -> bytes:
    """Made anew from the upright pixels, so that no metadata of any kind can come along."""
    photo = decode(original)
    file = io.BytesIO()
    mark = SIMULATED_MARK if photo.simulated else b""
    Image.fromarray(photo.pixels).save(file, "JPEG", quality=95, subsampling=0, comment=mark)
    return file.getvalue()
