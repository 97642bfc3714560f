"""Specimens and fields are rows that can be edited. The chain holds what they must say."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from pydantic import ValidationError
from sqlalchemy import func, select
from sqlalchemy.orm import Session

from malaria_core.films.thin.kind import THIN
from malaria_core.laboratory.events import Action
from malaria_core.laboratory.reports.report import FilmCount, Report
from malaria_core.laboratory.reports.results import Result
from malaria_core.laboratory.reports.stored import reports_of
from malaria_core.laboratory.settings import Settings
from malaria_core.laboratory.specimens.eyepiece import EYEPIECE
from malaria_core.laboratory.specimens.fields import fields_of
from malaria_core.laboratory.specimens.tallies import count_films, tallies_of
from malaria_core.language import phrase
from malaria_core.store.tables import Decision, Event, Specimen
from malaria_core.store.verification import field_name
from malaria_core.system.identifiers import identifier_key
from malaria_core.system.progress import track

_OF_STATE = (
    Action.REGISTERED,
    Action.FINDINGS,
    Action.SIGNED,
    Action.AMENDMENT_OPENED,
    Action.VOIDED,
)
_OF_FIELDS = (Action.FIELD_ADDED, Action.FIELD_EXCLUDED, Action.FIELD_INCLUDED)
_FIRST_SCHEMA_OF_TODAYS_RULES = 2
_NOT_DONE = "not done"


@dataclass
class _History:
    """What the log says of one specimen."""

    signed: bool = False
    amending: bool = False
    void: bool = False
    species: str | None = None
    excluded: dict[int | None, bool] = field(default_factory=dict)
    """For each field that was added."""


def specimen_faults(session: Session) -> Iterator[str]:
    """A sentence for each way in which a specimen differs from the log or its signed report."""
    histories = _histories(session)
    erasures = session.scalars(select(Event.detail).where(Event.action == Action.ERASED))
    erased = {specimen_id for detail in erasures for specimen_id in detail.get("specimens", ())}
    specimens = session.scalars(select(Specimen).order_by(Specimen.id)).all()
    for specimen_id in sorted(histories.keys() - {specimen.id for specimen in specimens}):
        yield phrase(f"The specimen with the id {specimen_id} is in the log, but not in the store.")
    for specimen in track(specimens, "Checking specimens"):
        if specimen.erased != (specimen.id in erased):
            yield phrase(
                f"Specimen {specimen.accession} differs from the log in whether it is erased."
            )
        elif not specimen.erased:
            yield from _faults_of(session, specimen, histories[specimen.id])


def _histories(session: Session) -> dict[int, _History]:
    histories: dict[int, _History] = defaultdict(_History)
    events = select(Event.specimen_id, Event.action, Event.detail).where(
        Event.action.in_((*_OF_STATE, *_OF_FIELDS))
    )
    for specimen_id, action, detail in session.execute(events.order_by(Event.id)):
        if specimen_id is None:
            continue
        history = histories[specimen_id]
        if action in _OF_FIELDS:
            history.excluded[detail.get("field")] = action == Action.FIELD_EXCLUDED
        elif action == Action.FINDINGS:
            history.species = detail.get("now", {}).get("species", history.species)
        elif action == Action.SIGNED:
            history.signed = True
            history.amending = False
        elif action == Action.AMENDMENT_OPENED:
            history.amending = True
        elif action == Action.VOIDED:
            history.void = True
    return histories


def _faults_of(session: Session, specimen: Specimen, history: _History) -> Iterator[str]:
    name = specimen.accession
    as_signed = history.signed and not history.amending
    locked = as_signed and not history.void
    if (specimen.signed_at is not None) != history.signed or specimen.locked != locked:
        yield phrase(f"Specimen {name} differs from the log in whether it is signed and locked.")
    if specimen.void != history.void:
        yield phrase(f"Specimen {name} differs from the log in whether it is void.")
    keys = identifier_key(specimen.accession), identifier_key(specimen.patient)
    if (specimen.accession_key, specimen.patient_key) != keys:
        yield phrase(f"Specimen {name} is filed under other identifiers than those that it shows.")
    if history.signed:
        yield from _field_faults(session, specimen, history)
    if as_signed and (changed := list(_unlike_its_reports(session, specimen, history))):
        yield phrase(f"Specimen {name} differs from its signed report in: {', '.join(changed)}.")


def _field_faults(session: Session, specimen: Specimen, history: _History) -> Iterator[str]:
    fields = fields_of(session, specimen.id)
    if gone := history.excluded.keys() - {row.id for row in fields}:
        yield phrase(
            f"Specimen {specimen.accession} has lost fields that the log names: {len(gone)}."
        )
    for row in fields:
        if row.id not in history.excluded:
            yield phrase(f"The log does not know {field_name(session, row)}.")
        elif row.excluded and not history.excluded[row.id]:
            yield phrase(
                f"The log says that {field_name(session, row)} is included, but it is not."
            )
        elif not row.excluded and history.excluded[row.id]:
            yield phrase(
                f"The log says that {field_name(session, row)} is excluded, but it is not."
            )


def _unlike_its_reports(session: Session, specimen: Specimen, history: _History) -> Iterator[str]:
    """The names of what has changed."""
    try:
        reports = [Report.read(row.content) for row in reports_of(session, specimen.id)]
    except (ValidationError, KeyError, TypeError):
        reports = []
    if not reports:
        yield phrase("everything, since the report is missing or cannot be read")
        return
    latest, earliest = reports[0], reports[-1]
    if identifier_key(specimen.accession) != identifier_key(latest.accession):
        yield phrase("accession number")
    if identifier_key(specimen.patient) != identifier_key(latest.patient):
        yield phrase("patient")
    if specimen.taken_at != latest.taken_at:
        yield phrase("time taken")
    if earliest.version == 1 and specimen.signed_at != earliest.signed_at:
        yield phrase("time signed")
    if specimen.species != (latest.species or history.species):  # a negative report names none
        yield phrase("species")
    if latest.species and specimen.mixed_species != latest.mixed_species:
        yield phrase("species of the mixture")
    if not _thick_film_holds(specimen, latest):
        yield phrase("thick film")
    if (specimen.rapid_test or _NOT_DONE) != latest.rapid_test:
        yield phrase("rapid test")
    if thin := latest.films.get(THIN.name):
        measured = None if thin.reference_per_ul_assumed else thin.reference_per_ul
        if specimen.red_cells_per_ul != measured:
            yield phrase("red-cell count")
    for film in (film for name, film in latest.films.items() if name != THIN.name):
        measured = None if film.reference_per_ul_assumed else film.reference_per_ul
        if specimen.white_cells_per_ul != measured:
            yield phrase("white-cell count")
            break
    if not _counts_hold(session, specimen, latest):
        yield phrase("counts")


def _thick_film_holds(specimen: Specimen, report: Report) -> bool:
    """What a person entered, and their count at the eyepiece."""
    try:
        result = Result.of(specimen, Settings())
    except (ValidationError, AttributeError, TypeError):
        return (specimen.thick_film or _NOT_DONE) == report.thick_film

    def counts(films: Mapping[str, FilmCount]) -> tuple[object, ...] | None:
        if (film := films.get(EYEPIECE)) is None:
            return None
        return (film.fields, film.reference_cells, film.stages, film.stages_named)

    now = {name: film.count for name, film in result.films.items()}
    return result.thick_film_reading == report.thick_film and counts(now) == counts(report.films)


def _counts_hold(session: Session, specimen: Specimen, report: Report) -> bool:
    """The tally must follow from the cells, and be the one that was signed."""
    try:
        tallies = tallies_of(specimen)
    except (AttributeError, TypeError):
        return False
    by_todays_rules = report.schema_version >= _FIRST_SCHEMA_OF_TODAYS_RULES
    if by_todays_rules and count_films(session, specimen.id) != tallies:
        return False
    last_verdict = select(func.max(Decision.at)).where(Decision.specimen_id == specimen.id)
    if (session.scalar(last_verdict) or report.signed_at) > report.signed_at:
        return True  # an audit since then has moved the tally, and is in the log
    return {
        film: (tally.fields, tally.reference_cells, tally.stages) for film, tally in tallies.items()
    } == {
        film: (count.fields, count.reference_cells, count.stages)
        for film, count in report.films.items()
        if film != EYEPIECE
    }
