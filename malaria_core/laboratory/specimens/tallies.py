"""A specimen's stored tallies, one for each of its films."""

from dataclasses import asdict, replace

from sqlalchemy import ColumnElement, func, select
from sqlalchemy.orm import Session

from malaria_core.films.registry import film_kind
from malaria_core.laboratory.counts import CellState, Tally, count
from malaria_core.laboratory.settings import current_settings
from malaria_core.laboratory.specimens.review_plan import plan_review
from malaria_core.store.tables import Arrival, CellRow, FieldRow, Specimen


def tallies_of(specimen: Specimen) -> dict[str, Tally]:
    """By kind of film, for those that have an included field."""
    return {film: Tally(**stored) for film, stored in specimen.tally.items()}


def model_tallies_of(specimen: Specimen) -> dict[str, Tally]:
    """For a study's slide, what the model says of all its fields, whatever a person said since."""
    return {film: Tally(**stored) for film, stored in specimen.model_tally.items()}


def recount(session: Session, specimen: Specimen) -> None:
    """Plan the review again, and count. Every change to a specimen's fields or verdicts ends so."""
    settings = current_settings(session)
    films = _films(session, specimen.id)
    for kind in map(film_kind, films):
        plan_review(session, specimen, kind, settings.rule_of(kind))
    specimen.tally = {film: asdict(_count_film(session, specimen.id, film)) for film in films}
    if specimen.study_id:
        specimen.model_tally = {
            film: asdict(_count_as_analysed(session, specimen.id, film)) for film in films
        }
    specimen.waiting = session.scalars(
        select(func.count(Arrival.id)).where(Arrival.specimen_id == specimen.id)
    ).one()


def count_films(session: Session, specimen_id: int) -> dict[str, Tally]:
    """The tallies that follow from the stored fields and cells. Nothing is written."""
    return {film: _count_film(session, specimen_id, film) for film in _films(session, specimen_id)}


def _films(session: Session, specimen_id: int) -> list[str]:
    own = select(FieldRow.film).where(FieldRow.specimen_id == specimen_id, ~FieldRow.excluded)
    return sorted(session.scalars(own.distinct()))


def _included(specimen_id: int, film: str) -> ColumnElement[bool]:
    return (FieldRow.specimen_id == specimen_id) & (FieldRow.film == film) & ~FieldRow.excluded


def _count_as_analysed(session: Session, specimen_id: int, film: str) -> Tally:
    included = _included(specimen_id, film)
    totals = select(func.count(FieldRow.digest.distinct()), func.sum(FieldRow.cleared_cells))
    fields, cleared = session.execute(totals.where(included)).one()
    outlined = select(CellRow.label, CellRow.flag.is_not(None)).join(FieldRow)
    outlined = outlined.where(included, CellRow.counted, CellRow.label.is_not(None))
    cells = (CellState(label, None, True, flagged) for label, flagged in session.execute(outlined))
    return count(film_kind(film), cells, fields, cleared)


def _count_film(session: Session, specimen_id: int, film: str) -> Tally:
    included = _included(specimen_id, film)
    fields = session.execute(
        select(FieldRow.digest, FieldRow.cleared_cells, FieldRow.spare).where(included)
    ).all()
    states = select(
        CellRow.label,
        CellRow.verdict,
        CellRow.counted & ~FieldRow.spare,
        CellRow.queued,
        CellRow.flag.is_not(None) & ~FieldRow.spare,
    )
    cells = session.execute(states.join(FieldRow).where(included, CellRow.best_id.is_(None)))
    pictures = {field.digest for field in fields}
    counted = {field.digest for field in fields if not field.spare}
    cleared = sum(field.cleared_cells for field in fields if not field.spare)
    tally = count(film_kind(film), map(CellState._make, cells), len(counted), cleared)
    return replace(tally, spare_fields=len(pictures - counted))
