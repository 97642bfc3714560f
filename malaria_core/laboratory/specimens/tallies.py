"""A specimen's stored tallies, one for each of its films."""

from dataclasses import asdict

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from malaria_core.films.registry import film_kind
from malaria_core.laboratory.counts import CellState, Tally, count
from malaria_core.store.tables import Arrival, CellRow, FieldRow, Specimen


def tallies_of(specimen: Specimen) -> dict[str, Tally]:
    """By kind of film, for those that have an included field."""
    return {film: Tally(**stored) for film, stored in specimen.tally.items()}


def recount(session: Session, specimen: Specimen) -> None:
    """Bring the tallies up to date. Every change to a specimen's fields or verdicts ends so."""
    included = (FieldRow.specimen_id == specimen.id) & ~FieldRow.excluded
    films = (
        select(
            FieldRow.film, func.count(FieldRow.digest.distinct()), func.sum(FieldRow.cleared_cells)
        )
        .where(included)
        .group_by(FieldRow.film)
        .order_by(FieldRow.film)
    )
    states = (
        select(CellRow.label, CellRow.verdict, CellRow.counted, CellRow.queued)
        .join(FieldRow)
        .where(included, CellRow.specimen_id == specimen.id, CellRow.best_id.is_(None))
    )
    tallies = {}
    for film, pictures, cleared in session.execute(films).all():
        cells = map(CellState._make, session.execute(states.where(FieldRow.film == film)))
        tallies[film] = asdict(count(film_kind(film), cells, pictures, cleared))
    specimen.tally = tallies
    specimen.waiting = session.scalars(
        select(func.count(Arrival.id)).where(Arrival.specimen_id == specimen.id)
    ).one()
