"""Specimens as one ZIP for a study: their results, their cells and their pictures."""

import io
import secrets
import zipfile
from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path

from PIL import Image
from sqlalchemy.orm import Session

from malaria_core.imaging.decode import SIMULATED_MARK, decode, suffix_of
from malaria_core.laboratory.events import log_event, require_supervisor
from malaria_core.laboratory.specimens.fields import cell_rows_of, cells_of, included_fields
from malaria_core.laboratory.worklist import Entry, entries
from malaria_core.store.backups import new_archive
from malaria_core.store.database import Store
from malaria_core.store.tables import FieldRow, Specimen, User
from malaria_core.system.parallel import in_parallel
from malaria_core.system.progress import track
from malaria_core.system.spreadsheet import csv_bytes

SPECIMEN_COLUMNS = (
    "specimen", "patient", "day", "state", "result", "species", "red_cells", "parasitized",
    "gametocytes", "thick_film", "rapid_test",
)  # fmt: skip
IDENTIFYING_COLUMNS = ("accession", "patient_identifier", "taken_at")
CELL_COLUMNS = ("x", "y", "counted", "model", "model_label", "p_parasitized", "verdict")


def export_study(store: Store, user: User, file: Path, *, identified: bool = False) -> int:
    """Returns the number of specimens.

    Unless `identified`, it holds no identifier, date, name, note or picture metadata. Specimens
    and patients get random codes, and `day` counts from the patient's first specimen here.
    """
    require_supervisor(user)
    with store.write() as session:
        log_event(session, user.name, "specimens exported", identified=identified)
    with store.read() as session, new_archive(file) as archive:

        def add(name: str, content: bytes) -> None:
            archive.writestr(zipfile.ZipInfo(name), content)  # dated 1980, not today

        chosen = entries(session, ~Specimen.void)
        coded = sorted(
            ((secrets.token_hex(6), entry) for entry in chosen), key=lambda pair: pair[0]
        )
        header = (*SPECIMEN_COLUMNS, *(IDENTIFYING_COLUMNS if identified else ()))
        add("specimens.csv", csv_bytes(header, (row[: len(header)] for row in _rows(coded))))
        fields = [
            (f"{code}/{number:03}", field)
            for code, entry in coded
            for number, field in enumerate(included_fields(session, entry.specimen.id), 1)
        ]
        originals = (store.pictures.original(field.digest) for _, field in fields)
        pictures = originals if identified else in_parallel(_bare, originals)
        for (name, field), picture in zip(track(fields, "Exporting"), pictures, strict=True):
            add(f"{name}.{suffix_of(picture)}", picture)
            add(f"{name}.csv", csv_bytes(CELL_COLUMNS, _cells(session, field)))
    return len(chosen)


def _rows(coded: list[tuple[str, Entry]]) -> Iterator[tuple]:
    patients: dict[str, str] = defaultdict(lambda: secrets.token_hex(6))
    first: dict[str, datetime] = {}
    for code, entry in sorted(coded, key=lambda pair: pair[1].specimen.taken_at):
        first.setdefault(entry.specimen.patient or code, entry.specimen.taken_at)
    for code, entry in coded:
        specimen, tally, who = (
            entry.specimen,
            entry.conclusion.films.get("thin"),
            entry.specimen.patient or code,
        )
        yield (
            code, patients[who], round((specimen.taken_at - first[who]).total_seconds() / 86400),
            entry.state, entry.conclusion.headline, specimen.species,
            *((tally.reference_cells, tally.parasitized, tally.gametocytes) if tally else [0] * 3),
            specimen.thick_film, specimen.rapid_test,
            specimen.accession, specimen.patient, specimen.taken_at.isoformat(timespec="minutes"),
        )  # fmt: skip


def _cells(session: Session, field: FieldRow) -> Iterator[tuple]:
    rows = cell_rows_of(session, field)
    verdicts = {row.number: row.verdict for row in rows}
    for number, cell in enumerate(cells_of(session, field)):
        said = cell.prediction
        p = round(said.p_parasitized, 6)
        yield cell.x, cell.y, cell.counted, field.model, said.label, p, verdicts.get(number)
    for row in rows:
        if row.number is None and row.verdict:
            yield row.x, row.y, row.counted, field.model, None, None, row.verdict


def _bare(original: bytes) -> bytes:
    """Made anew from the upright pixels, so that no metadata of any kind can come along."""
    photo, file = decode(original), io.BytesIO()
    mark = SIMULATED_MARK if photo.simulated else b""
    Image.fromarray(photo.pixels).save(file, "JPEG", quality=95, subsampling=0, comment=mark)
    return file.getvalue()
