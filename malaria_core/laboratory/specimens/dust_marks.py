"""Keeping a stored film's dust up to date, as each new picture shows what stays in place."""

from sqlalchemy import select
from sqlalchemy.orm import Session

from malaria_core.laboratory.dust import Specks, dust_in
from malaria_core.laboratory.sightings import Comparisons
from malaria_core.laboratory.specimens.fields import as_analysed, cell_rows_of, cells_as_analysed
from malaria_core.store.tables import FieldRow


def mark_dust(session: Session, specimen_id: int, film: str, known: Comparisons) -> list[int]:
    """Returns the ids of the fields whose dust has changed. The atlas holds every picture."""
    own = select(FieldRow).where(FieldRow.specimen_id == specimen_id, FieldRow.film == film)
    fields = session.scalars(own).all()
    for field in fields:
        if field.digest not in known.specks:
            known.specks[field.digest] = Specks.of(as_analysed(session, field))
    dust = dust_in((known.specks[field.digest] for field in fields), known.atlas)
    changed = [field for field in fields if field.dust != dust[field.digest]]
    for field in changed:
        field.dust = dust[field.digest]
        cells = cells_as_analysed(session, field)
        for row in cell_rows_of(session, field):
            if row.number is not None:
                said = cells[row.number].prediction
                row.label, row.p_parasitized, row.flag = said.label, said.p_parasitized, said.flag
    return [field.id for field in changed]
