"""Blind second reads of signed specimens, and a third read where two readers disagree."""

from dataclasses import dataclass

from scipy.stats import fisher_exact
from sqlalchemy import exists, select
from sqlalchemy.orm import Session

from malaria_core.errors import RuleError
from malaria_core.laboratory.events import log_event, require_supervisor
from malaria_core.laboratory.reports.report import Report
from malaria_core.laboratory.reports.stored import reports_of
from malaria_core.laboratory.settings import current_settings
from malaria_core.laboratory.specimens.registration import SPECIES
from malaria_core.laboratory.specimens.revisions import get_specimen
from malaria_core.store.database import Store
from malaria_core.store.tables import Decision, Event, Read, Specimen, User


@dataclass(frozen=True)
class Reading:
    red_cells: int
    parasitized: int
    present: bool
    """Whether any parasite was seen, gametocytes included."""
    species: str | None


def disagreement(first: Reading, second: Reading, significance: float) -> str | None:
    """What two readings differ on: presence, species or count."""
    if first.present != second.present:
        return "presence"
    if first.present and first.species != second.species:
        return "species"
    table = [
        [reading.parasitized, reading.red_cells - reading.parasitized]
        for reading in (first, second)
    ]
    return "count" if fisher_exact(table).pvalue < significance else None


def request_second_read(store: Store, user: User, specimen_id: int) -> None:
    require_supervisor(user)
    with store.write() as session:
        specimen = get_specimen(session, specimen_id)
        if not specimen.locked or specimen.reads_due:
            raise RuleError(
                "Only a signed specimen that is not waiting for a read can be sent for one."
            )
        specimen.reads_due = 1
        log_event(session, user.name, "second read requested", specimen_id)


def due_for(session: Session, user: User) -> list[Specimen]:
    """Specimens that wait for a read and that this user has had no hand in."""
    involved = (
        exists().where(Decision.specimen_id == Specimen.id, Decision.user == user.name),
        exists().where(Read.specimen_id == Specimen.id, Read.user == user.name),
        exists().where(
            Event.specimen_id == Specimen.id,
            Event.user == user.name,
            Event.action == "report signed",
        ),
    )
    waiting = select(Specimen).where(
        Specimen.reads_due > 0, Specimen.locked, *(~done for done in involved)
    )
    return list(session.scalars(waiting.order_by(Specimen.reads_due.desc(), Specimen.id)))


def submit_read(store: Store, user: User, specimen_id: int, reading: Reading) -> None:
    if not 0 <= reading.parasitized <= reading.red_cells or not reading.red_cells:
        raise RuleError("Give the red cells examined, and no more parasitized cells than that.")
    if reading.parasitized and not reading.present:
        raise RuleError("Parasitized cells were counted, so parasites are present.")
    if reading.present and reading.species not in SPECIES:
        raise RuleError("Enter the species, or undetermined.")
    with store.write() as session:
        specimen = get_specimen(session, specimen_id)
        if specimen not in due_for(session, user):
            raise RuleError("This specimen is not waiting for your read.")
        report = Report.read(reports_of(session, specimen_id)[0].content)
        first = Reading(
            report.films["thin"].reference_cells,
            report.films["thin"].parasitized,
            report.parasites_seen,
            report.species,
        )
        differs, third = (
            disagreement(first, reading, current_settings(session).disagreement_p),
            specimen.reads_due == 2,
        )
        session.add(
            Read(
                specimen_id=specimen_id,
                user=user.name,
                third=third,
                first_present=first.present,
                disagreement=differs,
                **vars(reading),
            )
        )
        specimen.reads_due = 2 if differs and not third else 0
        if differs and third:
            specimen.alert = f"The third read differs from the report on {differs}."
        log_event(session, user.name, "third read" if third else "second read", specimen_id)
