"""A store as full as a busy laboratory's after months: copies of one simulated specimen."""

import hashlib
from datetime import timedelta
from typing import Any

from sqlalchemy import insert, select
from sqlalchemy.orm import Session

from malaria_core.files import PictureFile
from malaria_core.films.thin.kind import THIN
from malaria_core.laboratory.reports.calls import record_call
from malaria_core.laboratory.reports.signing import sign
from malaria_core.laboratory.review import decisions, queue
from malaria_core.laboratory.specimens.intake import add_fields
from malaria_core.laboratory.specimens.registration import record_findings, register
from malaria_core.laboratory.worklist import Entry, entry_of
from malaria_core.learning.simulation.film import Scene, simulate
from malaria_core.store import chain
from malaria_core.store.database import Store
from malaria_core.store.tables import (
    CellRow,
    Decision,
    FieldRow,
    PackedCells,
    ReportRow,
    Specimen,
    User,
    now,
)
from malaria_core.system.identifiers import identifier_key
from malaria_core.system.parallel import in_parallel
from malaria_core.system.progress import track

_FIELDS = 20
_SCENE = Scene(1280, 960, 54, coverage=0.5, objects={"ring": 4, "other": 3})


def fill_store(
    store: Store, user: User, specimens: int, *, with_pictures: bool = False
) -> tuple[int, int]:
    """Returns the id of a specimen that waits for review, and the number of cells stored.

    With pictures, the store passes `verify`, and its copies are open. Without, most are signed.
    """
    films = in_parallel(lambda seed: simulate(_SCENE, seed), range(_FIELDS))
    files = [PictureFile(f"{number}.jpg", film.jpeg()) for number, film in enumerate(films)]
    first = _reviewed_specimen(store, user, files)
    if not with_pictures:
        _sign(store, user, first)
    with store.write() as session:
        pattern = {
            table: [dict(row) for row in session.execute(select(table.__table__)).mappings()]
            for table in (Specimen, FieldRow, PackedCells, CellRow, Decision, ReportRow)
        }
        for number in track(range(1, specimens - 1), "Filling a store"):
            for table in filter(pattern.get, pattern):
                copies = [_copy(row, number, table, pattern, specimens) for row in pattern[table]]
                session.connection().execute(insert(table), copies)
        copied = select(Decision.id).where(Decision.specimen_id != first)
        chain.seal(session.connection(), "decisions", session.scalars(copied))
        if with_pictures:
            _give_each_field_a_picture(store, session, files)
    waiting = register(store, user.name, "WAITING", "P-0")
    add_fields(store, user.name, waiting, files)
    return waiting, specimens * sum(field["cells_found"] for field in pattern[FieldRow])


def _reviewed_specimen(store: Store, user: User, files: list[PictureFile]) -> int:
    specimen_id = register(store, user.name, "B-1", "P-0")
    add_fields(store, user.name, specimen_id, files)
    with store.read() as session:
        verdicts = [
            decisions.Verdict.on(row, THIN.proposed_verdict(str(row.label)))
            for row in queue.waiting_cells(session, specimen_id, user)
        ]
    decisions.decide(store, user, specimen_id, verdicts, singly=True)
    return specimen_id


def _sign(store: Store, user: User, specimen_id: int) -> None:
    def entry() -> Entry:
        with store.read() as session:
            return entry_of(session, specimen_id)

    record_findings(store, user, entry().seen, species="vivax")
    record_call(store, user, entry().seen, "the ward")
    sign(store, user, entry().seen, entry().conclusion)


def _give_each_field_a_picture(store: Store, session: Session, files: list[PictureFile]) -> None:
    for field in session.scalars(select(FieldRow).where(FieldRow.id > _FIELDS)):
        picture = files[(field.id - 1) % _FIELDS].read() + str(field.id).encode()
        field.digest = hashlib.sha256(picture).hexdigest()
        store.pictures.keep(field.digest, picture)


def _copy(
    row: dict[str, Any], number: int, table: Any, pattern: dict[Any, list], total: int
) -> dict[str, Any]:
    when = now() - timedelta(days=200 * (1 - number / total))
    signed = bool(pattern[ReportRow]) and number < 0.97 * total
    keys = {"id": table, "specimen_id": Specimen, "field_id": FieldRow, "cell_id": CellRow}
    identifiers = {"accession": f"B-{number + 1}", "patient": f"P-{number // 2}"}
    changes = {
        **{
            key: row[key] + number * len(pattern[target])
            for key, target in keys.items()
            if key in row
        },
        **dict.fromkeys(("at", "added_at", "taken_at", "received_at"), when),
        **identifiers,
        **{f"{name}_key": identifier_key(text) for name, text in identifiers.items()},
        "digest": f"{number}-{row['id']}",
        "locked": signed,
        "reads_due": 0,
        "signed_at": when + timedelta(minutes=30) if signed else None,
    }
    return {column: changes.get(column, value) for column, value in row.items()}
