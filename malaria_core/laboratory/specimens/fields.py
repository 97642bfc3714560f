"""A specimen's fields: analysed into the store, excluded, and read back."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from sqlalchemy import select
from sqlalchemy.orm import Session

from malaria_core.errors import RuleError
from malaria_core.files import PictureFile
from malaria_core.films.thin.labels import RED_CELL_LABELS
from malaria_core.laboratory.events import log_event, required, storable
from malaria_core.laboratory.models import current_model
from malaria_core.laboratory.overlap import Repeats, SeenCells, with_duplicates
from malaria_core.laboratory.specimens.registration import changeable, recount
from malaria_core.pipeline import LOCAL, Engine, analyse
from malaria_core.records import Cell, Field, Rejection
from malaria_core.store.database import Store
from malaria_core.store.packing import pack, unpack
from malaria_core.store.tables import CellRow, Event, FieldRow, PackedCells, Specimen, User

_REJECTED = "picture rejected"
OTHER_PATIENT = "The same picture is filed under another patient, in specimen {}."


def fields_of(session: Session, specimen_id: int) -> Sequence[FieldRow]:
    return session.scalars(
        select(FieldRow).where(FieldRow.specimen_id == specimen_id).order_by(FieldRow.id)
    ).all()


def included_fields(session: Session, specimen_id: int) -> list[FieldRow]:
    return [field for field in fields_of(session, specimen_id) if not field.excluded]


def cells_of(session: Session, field: FieldRow) -> tuple[Cell, ...]:
    archive = session.scalars(
        select(PackedCells.arrays).where(PackedCells.field_id == field.id)
    ).one()
    return with_duplicates(unpack(archive), set(field.duplicates))


def cell_rows_of(session: Session, field: FieldRow) -> Sequence[CellRow]:
    return session.scalars(select(CellRow).where(CellRow.field_id == field.id)).all()


def warnings_of(session: Session, specimen: Specimen, field: FieldRow) -> list[str]:
    """Worked out afresh, since a corrected identifier or an excluded field settles a mix-up."""
    others = session.scalars(
        select(Specimen.accession).join(FieldRow).distinct()
        .where(FieldRow.digest == field.digest, ~FieldRow.excluded)
        .where(~Specimen.void, Specimen.id != specimen.id)
        .where((Specimen.patient != specimen.patient) | (Specimen.patient == ""))
        .limit(3)
    ).all()  # fmt: skip
    return [*field.warnings, *([OTHER_PATIENT.format(", ".join(others))] if others else [])]


def rejections_of(session: Session, specimen_id: int) -> list[Rejection]:
    logged = select(Event).where(Event.specimen_id == specimen_id, Event.action == _REJECTED)
    events = session.scalars(logged.order_by(Event.id))
    return [Rejection(event.detail["file"], event.reason) for event in events]


def log_rejection(session: Session, user: str, specimen_id: int, rejection: Rejection) -> None:
    log_event(
        session, user, _REJECTED, specimen_id, rejection.reason, file=storable(rejection.file)
    )


def cache_portraits(store: Store, field: Field) -> None:
    for cell in field.cells:
        if cell.portrait:
            store.pictures.cache(field.digest, (cell.x, cell.y), cell.portrait)


def add_fields(
    store: Store, user: str, specimen_id: int, files: Sequence[PictureFile], engine: Engine = LOCAL
) -> Iterator[Field | Rejection]:
    """Analyse each file and store it. What has been yielded is safely stored."""
    with store.read() as session:
        changeable(session, specimen_id)
    model = current_model(store)

    def keep(field: Field, data: bytes) -> None:
        store.pictures.keep(field.digest, data)
        cache_portraits(store, field)

    intake = Intake(user, specimen_id, model.card.identity)
    for result in analyse(files, model, engine=engine, keep=keep):
        with store.write() as session:
            if isinstance(result, Field):
                result = intake.insert(session, result)
            else:
                log_rejection(session, user, specimen_id, result)
        yield result


class Intake:
    """Adds fields one by one, keeping the specimen's earlier cells in memory between them."""

    def __init__(self, user: str, specimen_id: int, model: str) -> None:
        self.user, self.specimen_id, self.model = user, specimen_id, model
        self.seen, self.seen_ids = SeenCells(), list[int]()

    def insert(self, session: Session, field: Field) -> Field:
        specimen = changeable(session, self.specimen_id)
        self._catch_up(session)
        row = FieldRow(
            specimen_id=specimen.id,
            file=storable(field.file),
            digest=field.digest,
            width=field.width,
            height=field.height,
            diameter=field.appearance.diameter,
            stain=list(field.appearance.stain),
            sharpness=field.sharpness,
            simulated=field.simulated,
            warnings=list(field.warnings),
            model=self.model,
            cells_found=len(field.cells),
            cells_flagged=sum(cell.prediction.review for cell in field.cells),
        )
        session.add(row)
        session.flush()
        session.add(PackedCells(field_id=row.id, arrays=pack(field.cells)))
        flagged = [
            new_cell_row(row, number, cell)
            for number, cell in enumerate(field.cells)
            if cell.prediction.review
        ]
        session.add_all(flagged)
        repeats = self.seen.add(field.digest, field.cells, row.diameter)
        self.seen_ids.append(row.id)
        cells = _apply(repeats, row, field.cells, flagged)
        log_event(session, self.user, "field added", specimen.id, field=row.id)
        recount(session, specimen)
        return replace(field, cells=cells, warnings=tuple(warnings_of(session, specimen, row)))

    def _catch_up(self, session: Session) -> None:
        """Someone else may have added or excluded a field meanwhile."""
        included = select(FieldRow.id).where(
            FieldRow.specimen_id == self.specimen_id, ~FieldRow.excluded
        )
        ids = list(session.scalars(included.order_by(FieldRow.id)))
        if ids != self.seen_ids:
            self.seen, self.seen_ids = SeenCells(), ids
            for row in included_fields(session, self.specimen_id):
                self.seen.add(row.digest, cells_of(session, row), row.diameter, compare=False)


def new_cell_row(field: FieldRow, number: int, cell: Cell) -> CellRow:
    said = cell.prediction
    return CellRow(
        specimen_id=field.specimen_id,
        field_id=field.id,
        number=number,
        x=cell.x,
        y=cell.y,
        label=said.label,
        p_parasitized=said.p_parasitized,
        flag=said.flag,
        counted=cell.counted,
        queued=said.review,
    )


def _apply(
    repeats: Repeats, field: FieldRow, cells: tuple[Cell, ...], rows: Sequence[CellRow]
) -> tuple[Cell, ...]:
    """Record which of a field's cells count, and which need no second review."""
    field.duplicates = sorted(repeats.counted)
    cells = with_duplicates(cells, repeats.counted)
    with_rows = {row.number: row for row in rows}
    field.cleared_red_cells = 0
    for number, cell in enumerate(cells):
        if row := with_rows.get(number):
            row.counted = cell.counted
            row.queued = cell.prediction.review and (cell.counted or number not in repeats.flagged)
        elif cell.counted and cell.prediction.label in RED_CELL_LABELS:
            field.cleared_red_cells += 1
    return cells


def set_excluded(store: Store, user: User, field_id: int, reason: str, *, excluded: bool) -> None:
    """Take a field out of the count or put it back. Cells that it hid are counted again."""
    with store.write() as session:
        field = session.get(FieldRow, field_id)
        if field is None:
            raise RuleError("There is no such field.")
        specimen = changeable(session, field.specimen_id)
        field.excluded = excluded
        action = "field excluded" if excluded else "field included"
        log_event(
            session, user.name, action, specimen.id, required(reason, "a reason"), field=field_id
        )
        seen = SeenCells()
        for row in included_fields(session, specimen.id):
            cells = cells_of(session, row)
            repeats = seen.add(row.digest, cells, row.diameter)
            _apply(repeats, row, cells, cell_rows_of(session, row))
        recount(session, specimen)
