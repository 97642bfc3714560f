"""Every reason to doubt a report. Each is a record, and `Specimen.alert` is only their summary."""

from sqlalchemy import select
from sqlalchemy.orm import Session

from malaria_core.laboratory.events import Action, log_event
from malaria_core.laboratory.reports.agreement import Reading, disagreement
from malaria_core.laboratory.reports.report import Report
from malaria_core.laboratory.review import misses
from malaria_core.laboratory.settings import current_settings
from malaria_core.laboratory.specimens.tallies import tallies_of
from malaria_core.language import phrase
from malaria_core.store.tables import AuditMark, Read, ReportQuery, Specimen

_POSSIBLE_MISS = phrase(
    "A blind audit found a possible parasite that this report does not count. "
    "A supervisor must look at it, on the Quality page."
)
_UPHELD_MISS = phrase(
    "A supervisor has confirmed a parasite that this report does not count. Amend it."
)


def film_to_read(specimen: Specimen) -> str | None:
    """Which photographed film a blind reader is given. The choice owes nothing to the result."""
    films = sorted(specimen.tally)
    return films[specimen.id % len(films)] if films else None


def film_reading(specimen: Specimen, report: Report, name: str | None) -> Reading | None:
    """What the latest report says of one film, which is all that a blind reader sees."""
    if name is None or name not in report.films:
        return None
    film = report.films[name]
    # A report does not list the parasites at a picture's edge, but the signed tally does.
    present = bool(film.stages or tallies_of(specimen)[name].stages_outside)
    species = report.species if present else None
    return Reading(name, film.reference_cells, film.parasitized, present, species)


def query_text(read: Read, differs_on: str) -> str:
    """Everyone sees it, so it gives a third reader no hint of what differs."""
    if read.third:
        return phrase(f"The third read differs from the report on {differs_on}.")
    return phrase("A second read differs from the report. A third reader will decide.")


def open_queries(session: Session, specimen_id: int) -> list[ReportQuery]:
    """The oldest first."""
    own = select(ReportQuery).where(ReportQuery.specimen_id == specimen_id, ~ReportQuery.closed)
    return list(session.scalars(own.order_by(ReportQuery.id)))


def settle(session: Session, query: ReportQuery, user: str, outcome: str) -> None:
    """Close a query that a third read or an amendment has answered."""
    query.closed = True
    log_event(
        session, user, Action.QUERY_SETTLED, query.specimen_id, query=query.id, outcome=outcome
    )


def refresh_alert(session: Session, specimen: Specimen) -> None:
    """The only writer of an alert. Every change to a query or a possible miss ends so."""
    texts = [query.text for query in open_queries(session, specimen.id)]
    if specimen.locked:  # on an open specimen, a possible miss is an obstacle instead
        texts += [
            _UPHELD_MISS if mark.ruling else _POSSIBLE_MISS
            for mark in misses.unsettled_misses(session, AuditMark.specimen_id == specimen.id)
        ]
    specimen.alert = " ".join(dict.fromkeys(texts)) or None


def miss_obstacles(session: Session, specimen: Specimen) -> list[str]:
    """What the audits of an open specimen leave to do before it is signed."""
    unsettled = misses.unsettled_misses(session, AuditMark.specimen_id == specimen.id)
    if not unsettled:
        return []
    return [
        phrase(
            f"Possible misses from blind audits: {len(unsettled)}. "
            "A supervisor must rule on each, on the Quality page."
        )
    ]


def after_opening_amendment(session: Session, specimen: Specimen) -> None:
    """An upheld miss joins the count, and any other goes to a supervisor."""
    misses.bring_into_amendment(session, specimen)
    refresh_alert(session, specimen)


def after_signing(session: Session, specimen: Specimen, report: Report) -> None:
    """Close and log what the new version settles. A read that still differs still queries it."""
    misses.close_marks(session, specimen, report.signed_by)
    significance = current_settings(session).disagreement_p
    for query in open_queries(session, specimen.id):
        read = query.read
        if read and (signed := film_reading(specimen, report, read.film)):
            theirs = Reading(
                read.film, read.reference_cells, read.parasitized, read.present, read.species
            )
            if differs_on := disagreement(signed, theirs, significance):
                query.text = query_text(read, differs_on)
                continue
        settle(session, query, report.signed_by, phrase(f"amended in version {report.version}"))
        if read and not read.third:
            specimen.reads_due = 0
    if film_to_read(specimen) is None:
        specimen.reads_due = 0
    refresh_alert(session, specimen)
