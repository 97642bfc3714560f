"""Specimens as one ZIP for a study: their results, their cells and their pictures."""

import io
import secrets
import zipfile
from collections import defaultdict
from collections.abc import Iterator
from datetime import timedelta
from pathlib import Path

from PIL import Image
from sqlalchemy.orm import Session

from malaria_core.errors import StoreError
from malaria_core.films.thick.kind import THICK
from malaria_core.films.thin.kind import THIN
from malaria_core.imaging.decode import SIMULATED_MARK, decode, suffix_of
from malaria_core.laboratory.events import Action, log_event, require_supervisor
from malaria_core.laboratory.reports.report import FilmCount
from malaria_core.laboratory.specimens.eyepiece import EYEPIECE
from malaria_core.laboratory.specimens.fields import cell_rows_of, cells_of, included_fields
from malaria_core.laboratory.worklist import Entry, entries
from malaria_core.store.backups import new_archive
from malaria_core.store.database import Store
from malaria_core.store.tables import FieldRow, Specimen, User
from malaria_core.store.verification import field_name
from malaria_core.system.parallel import in_parallel
from malaria_core.system.progress import track
from malaria_core.system.spreadsheet import csv_bytes

SPECIMEN_COLUMNS = (
    "specimen", "patient", "day", "state", "result", "species", "red_cells", "parasitized",
    "gametocytes", "thick_film", "rapid_test",
)  # fmt: skip
THICK_COLUMNS = tuple(
    f"{film}_{name}"
    for film in (THICK.name, EYEPIECE)
    for name in ("white_cells", "parasites", "gametocytes", "per_ul")
)
IDENTIFYING_COLUMNS = ("accession", "patient_identifier", "taken_at")
CELL_COLUMNS = ("x", "y", "counted", "model", "model_label", "p_parasitized", "verdict", "film")


def export_study(store: Store, user: User, file: Path, *, identified: bool = False) -> int:
    """Returns the number of specimens.

    Unless `identified`, it holds no identifier, date, name, note or picture metadata. Specimens
    and patients get random codes, and `day` counts from the patient's first specimen here.
    """
    require_supervisor(user)
    total = _write_study(store, file, identified=identified)
    try:
        with store.write() as session:
            log_event(session, user.name, Action.EXPORTED, identified=identified, specimens=total)
    except StoreError:
        file.unlink()  # nothing leaves the store without an entry in the log
        raise
    return total


def _write_study(store: Store, file: Path, *, identified: bool) -> int:
    with new_archive(store, file) as (archive, _), store.read() as session:

        def add(name: str, content: bytes) -> None:
            archive.writestr(zipfile.ZipInfo(name), content)  # dated 1980, not today

        chosen = entries(session, ~Specimen.void)
        coded = sorted(
            ((secrets.token_hex(6), entry) for entry in chosen), key=lambda pair: pair[0]
        )
        header = (*SPECIMEN_COLUMNS, *(IDENTIFYING_COLUMNS if identified else ()), *THICK_COLUMNS)
        add("specimens.csv", csv_bytes(header, _rows(coded, identified=identified)))
        fields = [
            (f"{code}/{number:03}", field)
            for code, entry in coded
            for number, field in enumerate(included_fields(session, entry.specimen.id), 1)
        ]
        originals = (_original(store, session, field) for _, field in fields)
        pictures = originals if identified else in_parallel(_bare, originals)
        for (name, field), picture in zip(track(fields, "Exporting"), pictures, strict=True):
            add(f"{name}.{suffix_of(picture)}", picture)
            add(f"{name}.csv", csv_bytes(CELL_COLUMNS, _cells(session, field)))
    return len(chosen)


def _original(store: Store, session: Session, field: FieldRow) -> bytes:
    content, damage = store.pictures.examine(field.digest)
    if content is None or damage:
        raise StoreError(
            f"Nothing was exported: the picture of {field_name(session, field)} {damage}. "
            f"Copy it from a backup to {store.pictures.path(field.digest)}."
        )
    return content


def _rows(coded: list[tuple[str, Entry]], *, identified: bool) -> Iterator[tuple]:
    """A signed specimen has its report's result, whatever the settings have become."""
    by_patient: dict[str, list[tuple[str, Entry]]] = defaultdict(list)
    for code, entry in coded:
        by_patient[entry.specimen.patient or code].append((code, entry))
    for specimens in by_patient.values():
        patient_code = secrets.token_hex(6)
        first_taken = min(entry.specimen.taken_at for _, entry in specimens)
        for code, entry in specimens:
            specimen = entry.specimen
            day = round((specimen.taken_at - first_taken) / timedelta(days=1))
            thin = entry.conclusion.films.get(THIN.name)
            counts = (thin.reference_cells, thin.parasitized, thin.gametocytes) if thin else [0] * 3
            taken = specimen.taken_at.isoformat("T", "minutes")
            yield (
                code, patient_code, day, entry.state, entry.conclusion.headline, specimen.species,
                *counts, _thick_film(entry), specimen.rapid_test,
                *((specimen.accession, specimen.patient, taken) if identified else ()),
                *_thick_counts(entry.conclusion.films.get(THICK.name)),
                *_thick_counts(entry.conclusion.films.get(EYEPIECE)),
            )  # fmt: skip


def _thick_film(entry: Entry) -> str | None:
    was_counted = entry.conclusion.films.keys() - {THIN.name}
    return entry.conclusion.thick_film if was_counted else entry.specimen.thick_film


def _thick_counts(film: FilmCount | None) -> tuple[int | None, ...]:
    if film is None:
        return (None,) * 4
    return film.reference_cells, film.parasitized, film.gametocytes, film.parasites_per_ul


def _cells(session: Session, field: FieldRow) -> Iterator[tuple]:
    rows = cell_rows_of(session, field)
    verdicts = {row.number: row.best.verdict for row in rows}
    for number, cell in enumerate(cells_of(session, field)):
        label = cell.prediction.label
        p = round(cell.prediction.p_parasitized, 6)
        yield cell.x, cell.y, cell.counted, field.model, label, p, verdicts.get(number), field.film
    for row in rows:
        if row.number is None and row.best.verdict:
            yield row.x, row.y, row.counted, field.model, None, None, row.best.verdict, field.film


def _bare(original: bytes) -> bytes:
    """Made anew from the upright pixels, so that no metadata of any kind can come along."""
    photo = decode(original)
    file = io.BytesIO()
    mark = SIMULATED_MARK if photo.simulated else b""
    Image.fromarray(photo.pixels).save(file, "JPEG", quality=95, subsampling=0, comment=mark)
    return file.getvalue()
