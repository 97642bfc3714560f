"""Reading a specimen's stored fields, their cells and their warnings."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

from sqlalchemy import select
from sqlalchemy.orm import Session

from malaria_core.errors import RuleError
from malaria_core.films.registry import parasite_verdicts
from malaria_core.laboratory.dust import without_dust
from malaria_core.laboratory.events import Action, events_of
from malaria_core.language import phrase
from malaria_core.records import Appearance, Cell, Field, Rejection, Tile
from malaria_core.store.packing import unpack
from malaria_core.store.tables import CellRow, FieldRow, PackedCells, Specimen

_MOST_NAMED = 3


def get_field(session: Session, field_id: int) -> FieldRow:
    """A field by its id, which may come from a browser."""
    field = session.get(FieldRow, field_id)
    if field is None:
        raise RuleError("There is no such field.")
    return field


def fields_of(session: Session, specimen_id: int) -> Sequence[FieldRow]:
    """In the order of their arrival, with the excluded ones."""
    return session.scalars(
        select(FieldRow).where(FieldRow.specimen_id == specimen_id).order_by(FieldRow.id)
    ).all()


def included_fields(session: Session, specimen_id: int) -> list[FieldRow]:
    """Those that are in the count."""
    return [field for field in fields_of(session, specimen_id) if not field.excluded]


def cells_as_analysed(session: Session, field: FieldRow) -> tuple[Cell, ...]:
    """As the model gave them but for dust, with none marked as a duplicate."""
    return without_dust(_packed_cells(session, field), field.dust)


def _packed_cells(session: Session, field: FieldRow) -> tuple[Cell, ...]:
    own = select(PackedCells.arrays).where(PackedCells.field_id == field.id)
    return unpack(session.scalars(own).one())


def cells_of(session: Session, field: FieldRow) -> tuple[Cell, ...]:
    """A cell is a `duplicate` here when another picture shows it better."""
    duplicates = set(field.duplicates)
    return tuple(
        replace(cell, duplicate=True) if number in duplicates else cell
        for number, cell in enumerate(cells_as_analysed(session, field))
    )


def as_analysed(session: Session, field: FieldRow) -> Field:
    """The record from which a field was stored."""
    return Field(
        file=field.file,
        digest=field.digest,
        width=field.width,
        height=field.height,
        appearance=Appearance(field.diameter, tuple(field.stain)),
        cells=_packed_cells(session, field),
        sharpness=field.sharpness,
        warnings=tuple(field.warnings),
        simulated=field.simulated,
        film=field.film,
        tile=Tile(**field.tile) if field.tile else None,
    )


def cell_rows_of(session: Session, field: FieldRow) -> Sequence[CellRow]:
    """Of the cells that were flagged or picked out."""
    own = select(CellRow).where(CellRow.field_id == field.id)
    return session.scalars(own.order_by(CellRow.id)).all()


def warnings_of(session: Session, specimen: Specimen, field: FieldRow) -> list[str]:
    """Worked out afresh, since a corrected identifier or an excluded field settles a mix-up."""
    return list(_warnings(session, specimen, [field]))


def _warnings(session: Session, specimen: Specimen, fields: Sequence[FieldRow]) -> Iterator[str]:
    """Of each field in turn, with one query for them all."""
    elsewhere = defaultdict(list)
    for digest, accession in session.execute(
        select(FieldRow.digest, Specimen.accession).join(Specimen).distinct()
        .where(FieldRow.digest.in_({field.digest for field in fields}), ~FieldRow.excluded)
        .where(~Specimen.void, Specimen.id != specimen.id)
        .where((Specimen.patient != specimen.patient) | (Specimen.patient == ""))
        .order_by(Specimen.accession)
    ):  # fmt: skip
        elsewhere[digest].append(accession)
    for field in fields:
        yield from field.warnings
        if others := elsewhere[field.digest][:_MOST_NAMED]:
            yield phrase(
                f"The same picture is filed under another patient, in specimen {', '.join(others)}."
            )


def rejections_of(session: Session, specimen_id: int) -> list[Rejection]:
    """The pictures that were refused, the oldest first."""
    events = events_of(session, specimen_id, Action.PICTURE_REJECTED)
    return [Rejection(event.detail["file"], event.reason) for event in events]


def refusals_warning(pictures: int) -> str:
    """For a specimen of which so many were refused."""
    return phrase(f"Pictures that were refused, and are not in the count: {pictures}.")


def specimen_warnings(session: Session, specimen: Specimen) -> list[str]:
    """Its fields' warnings, each once, and how many pictures were refused."""
    included = included_fields(session, specimen.id)
    counts = Counter(_warnings(session, specimen, included))
    lines = [
        phrase(f"{count} of {len(included)} fields: {warning}") for warning, count in counts.items()
    ]
    if dusty := [field for field in included if field.dust]:
        confirmed = select(CellRow.field_id, CellRow.number).where(
            CellRow.specimen_id == specimen.id, CellRow.verdict.in_(parasite_verdicts())
        )
        dust = {(field.id, number) for field in dusty for number in field.dust}
        if doubtful := len(dust.intersection(map(tuple, session.execute(confirmed)))):
            lines.append(
                phrase(
                    "Confirmed parasites that stay in place from field to field, and may be "
                    f"dust on the lens: {doubtful}."
                )
            )
    if specimen.undated:
        lines.append(phrase("The time taken is not known. The time of the import stands for it."))
    if rejected := len(rejections_of(session, specimen.id)):
        lines.append(refusals_warning(rejected))
    return lines
