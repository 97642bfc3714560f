"""A specimen's life: registered, corrected, given its findings, or voided."""

import secrets
from collections.abc import Collection
from datetime import datetime

from sqlalchemy import select
from sqlalchemy.orm import Session

from malaria_core.errors import RuleError
from malaria_core.laboratory.events import (
    Action,
    require_past,
    require_signer,
    require_supervisor,
    required,
    tidy,
)
from malaria_core.laboratory.specimens.revisions import Seen, as_seen, changeable_as_seen, revise
from malaria_core.store.database import Store
from malaria_core.store.tables import Specimen, User, now
from malaria_core.system.identifiers import identifier_key

SPECIES = ("falciparum", "vivax", "ovale", "malariae", "knowlesi", "mixed", "undetermined")
IN_A_MIXTURE = tuple(name for name in SPECIES if name != "mixed")
TEST_RESULTS = ("not done", "negative", "positive")
_FINDINGS = {"species": SPECIES, "thick_film": TEST_RESULTS, "rapid_test": TEST_RESULTS}
_LONGEST_IDENTIFIER = 60
_RED_CELLS_PER_UL = range(300_000, 10_000_001)
_WHITE_CELLS_PER_UL = range(100, 500_001)


def _with_accession(session: Session, typed: str) -> list[Specimen]:
    """Only a store from before format 0003 can hold more than one."""
    same = select(Specimen).where(Specimen.accession_key == identifier_key(typed))
    return list(session.scalars(same))


def by_accession(session: Session, accession: str) -> Specimen | None:
    """The specimen with this number, however it is typed."""
    typed = tidy(accession, "the accession number")
    found = {specimen.accession: specimen for specimen in _with_accession(session, typed)}
    return found[_the_one_meant(typed, list(found), "specimens")] if found else None


def patient_spellings(session: Session, typed: str, *, besides: int | None = None) -> list[str]:
    """How the store spells a patient's identifier, on any specimen but `besides`.

    Only a store from before format 0003 can hold more than one spelling. They stay apart until
    `join_spellings`.
    """
    same = (Specimen.patient_key == identifier_key(typed)) & (Specimen.patient_key != "")
    spellings = select(Specimen.patient).distinct().where(same, Specimen.id != besides)
    return sorted(session.scalars(spellings))


def _the_one_meant(typed: str, spellings: list[str], what: str) -> str:
    if typed in spellings or not spellings:
        return typed
    if len(spellings) > 1:
        raise RuleError(
            f"{typed} could mean several {what}: {', '.join(spellings)}. Copy one of them exactly."
        )
    return spellings[0]


def register(
    store: Store,
    user: str,
    accession: str,
    patient: str = "",
    taken_at: datetime | None = None,
    red_cells_per_ul: int | None = None,
    white_cells_per_ul: int | None = None,
) -> int:
    """Returns the new specimen's id. Without a time, it was taken now."""
    with store.write() as session:
        specimen = Specimen()
        _describe(session, specimen, accession, patient, taken_at or now())
        _set_cell_counts(specimen, red_cells_per_ul, white_cells_per_ul)
        session.add(specimen)
        session.flush()
        revise(session, specimen, user, Action.REGISTERED)
        return specimen.id


def register_unlabelled(store: Store, user: str) -> int:
    """For pictures that come before their label. It cannot be signed until it has a patient."""
    return register(
        store, user, f"Unlabelled {datetime.now():%Y-%m-%d %H:%M} {secrets.token_hex(2)}"
    )


def correct(
    store: Store,
    user: User,
    seen: Seen,
    reason: str,
    *,
    accession: str,
    patient: str,
    taken_at: datetime | None,
    red_cells_per_ul: int | None,
    white_cells_per_ul: int | None,
) -> None:
    """Change what was given at registration. Naming an unlabelled specimen needs no reason."""
    with store.write() as session:
        specimen = changeable_as_seen(session, seen)
        before = _description(specimen)
        patient_before = specimen.patient_key
        taken_at = taken_at or specimen.taken_at
        _describe(session, specimen, accession, patient, taken_at)
        _set_cell_counts(specimen, red_cells_per_ul, white_cells_per_ul)
        after = _description(specimen)
        changed = [name for name in before if before[name] != after[name]]
        if not changed:
            raise RuleError("Nothing was changed.")
        revise(
            session,
            specimen,
            user.name,
            Action.CORRECTED,
            required(reason, "a reason") if patient_before else tidy(reason, "the reason"),
            was={name: before[name] for name in changed},
            now={name: after[name] for name in changed},
        )
        if patient_before not in ("", specimen.patient_key):
            specimen.patient_revision = specimen.revision


def _description(specimen: Specimen) -> dict[str, object]:
    return {
        "accession": specimen.accession,
        "patient": specimen.patient,
        "taken_at": specimen.taken_at.astimezone().isoformat(timespec="minutes"),
        "red_cells_per_ul": specimen.red_cells_per_ul,
        "white_cells_per_ul": specimen.white_cells_per_ul,
    }


def _describe(
    session: Session,
    specimen: Specimen,
    accession: str,
    patient: str,
    taken_at: datetime,
) -> None:
    accession = tidy(accession, "the accession number", _LONGEST_IDENTIFIER)
    patient = tidy(patient, "the patient identifier", _LONGEST_IDENTIFIER)
    if not identifier_key(accession):
        raise RuleError("Give an accession number.")
    if accession != specimen.accession and set(_with_accession(session, accession)) - {specimen}:
        raise RuleError("Another specimen has this accession number.")
    require_past(taken_at, "The time taken")
    if specimen.signed_at and taken_at.astimezone() > specimen.signed_at:
        raise RuleError("The time taken is after the report was first signed.")
    if patient != specimen.patient:
        # One patient has one spelling, which is the first that was used.
        in_use = patient_spellings(session, patient, besides=specimen.id)
        specimen.patient = identifier_key(patient) and _the_one_meant(patient, in_use, "patients")
    specimen.accession = accession
    specimen.taken_at = taken_at.astimezone()


def _set_cell_counts(specimen: Specimen, red: int | None, white: int | None) -> None:
    if red is not None and red not in _RED_CELLS_PER_UL:
        raise RuleError("The red-cell count must be from 0.3 to 10 million per µL.")
    if white is not None and white not in _WHITE_CELLS_PER_UL:
        raise RuleError("The white-cell count must be from 0.1 to 500 thousand per µL.")
    specimen.red_cells_per_ul = red
    specimen.white_cells_per_ul = white


def join_spellings(store: Store, user: User, patient: str, reason: str) -> None:
    """File every other spelling of this identifier under it. Signed reports stay as they are."""
    require_supervisor(user)
    reason = required(reason, "a reason")
    with store.write() as session:
        spellings = patient_spellings(session, patient)
        if patient not in spellings or len(spellings) < 2:
            raise RuleError("This patient's identifier has no other spelling.")
        others = select(Specimen).where(
            Specimen.patient.in_(spellings), Specimen.patient != patient
        )
        for specimen in session.scalars(others).all():
            was = {"patient": specimen.patient}
            specimen.patient = patient
            revise(
                session,
                specimen,
                user.name,
                Action.CORRECTED,
                reason,
                was=was,
                now={"patient": patient},
            )


def record_findings(store: Store, user: User, seen: Seen, **findings: str | None) -> None:
    """Any of `species`, `thick_film` and `rapid_test`, as a person read them."""
    with store.write() as session:
        specimen = changeable_as_seen(session, seen)
        for name, value in findings.items():
            if value not in (None, *_FINDINGS[name]):
                raise RuleError(f"Choose one of: {', '.join(_FINDINGS[name])}.")
            setattr(specimen, name, value)
        if specimen.species != "mixed":
            specimen.mixed_species = []
        revise(session, specimen, user.name, Action.FINDINGS, now=findings)


def name_mixture(store: Store, user: User, seen: Seen, species: Collection[str]) -> None:
    """Say which species a mixed infection holds. One of them may be undetermined."""
    if not set(species) <= set(IN_A_MIXTURE):
        raise RuleError(f"Choose from: {', '.join(IN_A_MIXTURE)}.")
    with store.write() as session:
        specimen = changeable_as_seen(session, seen)
        if specimen.species != "mixed":
            raise RuleError("The species of this specimen is not mixed.")
        specimen.mixed_species = [name for name in IN_A_MIXTURE if name in species]
        revise(
            session,
            specimen,
            user.name,
            Action.FINDINGS,
            now={"mixed_species": specimen.mixed_species},
        )


def void(store: Store, user: User, seen: Seen, reason: str) -> None:
    """Withdraw a specimen for good. Once it has a report, only someone who may sign can."""
    with store.write() as session:
        specimen = as_seen(session, seen)
        if specimen.void:
            raise RuleError("This specimen is void.")
        if specimen.signed_at:
            require_signer(user)
        specimen.void = True
        specimen.locked = False
        specimen.reads_due = 0
        specimen.alert = None
        revise(session, specimen, user.name, Action.VOIDED, required(reason, "a reason"))
