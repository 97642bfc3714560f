"""A specimen's life: registered, corrected, counted, locked or voided."""

from dataclasses import asdict
from datetime import datetime

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from malaria_core.errors import RuleError
from malaria_core.laboratory.counts import count
from malaria_core.laboratory.events import log_event, require_past, required, tidy
from malaria_core.store.database import Store
from malaria_core.store.tables import Arrival, CellRow, FieldRow, Specimen, User, now

SPECIES = ("falciparum", "vivax", "ovale", "malariae", "knowlesi", "mixed", "undetermined")
TEST_RESULTS = ("not done", "negative", "positive")
CORRECTED = "specimen corrected"
_LONGEST_IDENTIFIER = 60


def get_specimen(session: Session, specimen_id: int) -> Specimen:
    specimen = session.get(Specimen, specimen_id)
    if specimen is None or specimen.erased:
        raise RuleError("There is no such specimen.")
    return specimen


def changeable(session: Session, specimen_id: int) -> Specimen:
    specimen = get_specimen(session, specimen_id)
    if specimen.void:
        raise RuleError("This specimen is void.")
    if specimen.locked:
        raise RuleError("This specimen's report is signed. Open an amendment to change it.")
    return specimen


def by_accession(session: Session, accession: str) -> Specimen | None:
    wanted = tidy(accession, "the accession number")
    return session.scalar(
        select(Specimen).where(func.lower(Specimen.accession) == func.lower(wanted))
    )


def register(
    store: Store,
    user: str,
    accession: str,
    patient: str = "",
    taken_at: datetime | None = None,
    red_cells_per_ul: int | None = None,
) -> int:
    with store.write() as session:
        specimen = Specimen()
        _describe(session, specimen, accession, patient, taken_at or now(), red_cells_per_ul)
        session.add(specimen)
        session.flush()
        log_event(session, user, "specimen registered", specimen.id)
        return specimen.id


def correct(
    store: Store,
    user: User,
    specimen_id: int,
    reason: str,
    *,
    accession: str,
    patient: str,
    taken_at: datetime,
    red_cells_per_ul: int | None,
) -> None:
    with store.write() as session:
        specimen = changeable(session, specimen_id)
        before = _description(specimen)
        _describe(session, specimen, accession, patient, taken_at, red_cells_per_ul)
        after = _description(specimen)
        if changed := [name for name in before if before[name] != after[name]]:
            was, became = ({name: values[name] for name in changed} for values in (before, after))
            log_event(
                session,
                user.name,
                CORRECTED,
                specimen_id,
                required(reason, "a reason"),
                was=was,
                now=became,
            )


def _description(specimen: Specimen) -> dict[str, object]:
    return {
        "accession": specimen.accession,
        "patient": specimen.patient,
        "taken_at": specimen.taken_at.astimezone().isoformat(timespec="minutes"),
        "red_cells_per_ul": specimen.red_cells_per_ul,
    }


def _describe(
    session: Session,
    specimen: Specimen,
    accession: str,
    patient: str,
    taken_at: datetime,
    red_cells_per_ul: int | None,
) -> None:
    accession = required(accession, "an accession number", _LONGEST_IDENTIFIER)
    if by_accession(session, accession) not in (None, specimen):
        raise RuleError("Another specimen has this accession number.")
    require_past(taken_at, "The time taken")
    if red_cells_per_ul is not None and not 300_000 <= red_cells_per_ul <= 10_000_000:
        raise RuleError("The red-cell count must be from 0.3 to 10 million per µL.")
    specimen.accession = accession
    specimen.patient = tidy(patient, "the patient identifier", _LONGEST_IDENTIFIER)
    specimen.taken_at, specimen.red_cells_per_ul = taken_at.astimezone(), red_cells_per_ul


def record_findings(store: Store, user: User, specimen_id: int, **findings: str | None) -> None:
    """Any of `species`, `thick_film` and `rapid_test`, as a person read them."""
    choices = {"species": SPECIES, "thick_film": TEST_RESULTS, "rapid_test": TEST_RESULTS}
    with store.write() as session:
        specimen = changeable(session, specimen_id)
        for name, value in findings.items():
            if value not in (None, *choices[name]):
                raise RuleError(f"Choose one of: {', '.join(choices[name])}.")
            setattr(specimen, name, value)
        log_event(session, user.name, "findings entered", specimen_id, now=findings)


def void(store: Store, user: User, specimen_id: int, reason: str) -> None:
    with store.write() as session:
        specimen = changeable(session, specimen_id)
        specimen.void, specimen.reads_due, specimen.alert = True, 0, None
        log_event(session, user.name, "specimen voided", specimen_id, required(reason, "a reason"))


def recount(session: Session, specimen: Specimen) -> None:
    """Bring the specimen's tally up to date. Every change to its fields or verdicts ends so."""
    included = (FieldRow.specimen_id == specimen.id) & ~FieldRow.excluded
    pictures, cleared = session.execute(
        select(func.count(FieldRow.digest.distinct()), func.sum(FieldRow.cleared_red_cells)).where(
            included
        )
    ).one()
    waiting = select(func.count(Arrival.id)).where(Arrival.specimen_id == specimen.id)
    cells = session.execute(
        select(CellRow.label, CellRow.verdict, CellRow.counted, CellRow.queued)
        .join(FieldRow)
        .where(included)
    )
    specimen.tally = asdict(count(pictures, cleared or 0, cells)) | {
        "waiting": session.scalar(waiting)
    }
