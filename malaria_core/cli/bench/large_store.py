"""A store as full as a busy laboratory's after months: copies of one simulated specimen."""

import hashlib
from datetime import timedelta
from typing import Any

from sqlalchemy import insert, select

from malaria_core.files import PictureFile
from malaria_core.films.thin.kind import THIN
from malaria_core.laboratory.review import decisions, queue
from malaria_core.laboratory.specimens.intake import add_fields
from malaria_core.laboratory.specimens.registration import register
from malaria_core.learning.simulation.film import Scene, simulate
from malaria_core.store import chain
from malaria_core.store.database import Store
from malaria_core.store.tables import CellRow, Decision, FieldRow, PackedCells, Specimen, User, now
from malaria_core.system.parallel import in_parallel
from malaria_core.system.progress import track

_FIELDS = 20
_SCENE = Scene(1280, 960, 54, coverage=0.5, objects={"ring": 4, "other": 3})
_TABLES = (Specimen, FieldRow, PackedCells, CellRow, Decision)


def fill_store(
    store: Store, user: User, specimens: int, *, with_pictures: bool = False
) -> tuple[int, int]:
    """Returns the id of a specimen that waits for review, and the number of cells stored."""
    files = list(
        in_parallel(
            lambda seed: PictureFile(f"{seed}.jpg", simulate(_SCENE, seed).jpeg()), range(_FIELDS)
        )
    )
    first = register(store, user.name, "B-1", "P-0")
    list(add_fields(store, user.name, first, files))
    with store.read() as session:
        verdicts = [
            decisions.Verdict(row.id, 0, THIN.proposed_verdict(str(row.label)))
            for row in queue.waiting_cells(session, first, user)
        ]
    decisions.decide(store, user, first, verdicts, singly=True)
    with store.write() as session:
        pattern = {
            table: [dict(row) for row in session.execute(select(table.__table__)).mappings()]
            for table in _TABLES
        }
        for number in track(range(1, specimens - 1), "Filling a store"):
            for table, rows in pattern.items():
                session.connection().execute(
                    insert(table), [_copy(row, number, table, pattern, specimens) for row in rows]
                )
        copied = select(Decision.id).where(Decision.specimen_id != first)
        chain.seal(session.connection(), "decisions", session.scalars(copied))
        for field in session.scalars(select(FieldRow)) if with_pictures else ():
            picture = files[(field.id - 1) % _FIELDS].read() + str(field.id).encode()
            field.digest = hashlib.sha256(picture).hexdigest()
            store.pictures.keep(field.digest, picture)
    waiting = register(store, user.name, "WAITING", "P-0")
    list(add_fields(store, user.name, waiting, files))
    return waiting, specimens * sum(field["cells_found"] for field in pattern[FieldRow])


def _copy(
    row: dict[str, Any], number: int, table: Any, pattern: dict[Any, list], total: int
) -> dict[str, Any]:
    when = now() - timedelta(days=200 * (1 - number / total))
    signed = number < 0.97 * total
    keys = {"id": table, "specimen_id": Specimen, "field_id": FieldRow, "cell_id": CellRow}
    changes = {
        **{
            key: row[key] + number * len(pattern[target])
            for key, target in keys.items()
            if key in row
        },
        **dict.fromkeys(("at", "added_at", "taken_at", "received_at"), when),
        "accession": f"B-{number + 1}",
        "patient": f"P-{number // 2}",
        "accession_key": f"b-{number + 1}",
        "patient_key": f"p-{number // 2}",
        "digest": f"{number}-{row['id']}",
        "locked": signed,
        "signed_at": when + timedelta(minutes=30) if signed else None,
    }
    return {column: changes.get(column, value) for column, value in row.items()}
