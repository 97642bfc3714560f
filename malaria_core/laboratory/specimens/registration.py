"""A specimen's life: registered, corrected, given its findings, or voided."""

import secrets
from collections.abc import Collection
from datetime import datetime
from typing import Any, Unpack

from sqlalchemy import select
from sqlalchemy.orm import Session

from malaria_core.errors import RuleError
from malaria_core.laboratory.events import (
    Action,
    require_signer,
    require_supervisor,
    required,
    tidy,
)
from malaria_core.laboratory.settings import read_settings
from malaria_core.laboratory.specimens.accessions import as_scanned, take_accession
from malaria_core.laboratory.specimens.description import (
    Particulars,
    description_of,
    set_cell_counts,
    set_particulars,
    set_time_taken,
)
from malaria_core.laboratory.specimens.revisions import Seen, as_seen, changeable_as_seen, revise
from malaria_core.language import phrase
from malaria_core.store.database import Store
from malaria_core.store.tables import Specimen, Study, User, now
from malaria_core.system.identifiers import identifier_key

SPECIES = (
    "falciparum",
    "vivax",
    "ovale",
    "malariae",
    "knowlesi",
    phrase("mixed"),
    phrase("undetermined"),
)
IN_A_MIXTURE = tuple(name for name in SPECIES if name != "mixed")
TEST_RESULTS = (phrase("not done"), phrase("negative"), phrase("positive"))
_FINDINGS = {"species": SPECIES, "thick_film": TEST_RESULTS, "rapid_test": TEST_RESULTS}
LONGEST_IDENTIFIER = 60


def _with_accession(session: Session, typed: str) -> list[Specimen]:
    """Only a store from before format 0003 can hold more than one."""
    same = select(Specimen).where(Specimen.accession_key == identifier_key(typed))
    return list(session.scalars(same))


def by_accession(session: Session, accession: str) -> Specimen | None:
    """The specimen with this number, however it is typed."""
    typed = tidy(as_scanned(accession), "the accession number")
    found = {specimen.accession: specimen for specimen in _with_accession(session, typed)}
    return found[_the_one_meant(typed, list(found), phrase("specimens"))] if found else None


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


def within_study(study: str, name: str) -> str:
    """A slide's accession number, or a patient's identifier.

    Many studies have a patient 1, and none of them may be taken for the laboratory's patient 1.
    """
    return name and f"{study}/{name}"


def register(
    store: Store,
    user: str,
    accession: str,
    patient: str = "",
    taken_at: datetime | None = None,
    red_cells_per_ul: int | None = None,
    white_cells_per_ul: int | None = None,
    **particulars: Unpack[Particulars],
) -> int:
    """Returns the new specimen's id.

    Without a time, it was taken now. Without a number, it gets the laboratory's next one.
    """
    with store.write() as session:
        specimen = Specimen()
        accession = accession.strip() or take_accession(session) or ""
        _identify(session, specimen, accession, patient)
        set_time_taken(specimen, taken_at or now())
        set_cell_counts(specimen, red_cells_per_ul, white_cells_per_ul)
        set_particulars(specimen, particulars)
        session.add(specimen)
        session.flush()
        revise(session, specimen, user, Action.REGISTERED)
        return specimen.id


def register_unlabelled(store: Store, user: str) -> int:
    """For pictures that come before their label. It cannot be signed until it has a patient."""
    time = now().astimezone(read_settings(store).zone)
    return register(store, user, f"Unlabelled {time:%Y-%m-%d %H:%M} {secrets.token_hex(2)}")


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
    **particulars: Unpack[Particulars],
) -> None:
    """Change what was given at registration. Naming an unlabelled specimen needs no reason."""
    with store.write() as session:
        specimen = changeable_as_seen(session, seen)
        before = description_of(specimen)
        _identify(session, specimen, accession, patient)
        set_time_taken(specimen, taken_at or specimen.taken_at)
        set_cell_counts(specimen, red_cells_per_ul, white_cells_per_ul)
        set_particulars(specimen, particulars)
        if description_of(specimen) == before:
            raise RuleError("Nothing was changed.")
        if before["patient"]:
            reason = required(reason, "a reason")
        log_correction(session, specimen, user.name, tidy(reason, "the reason"), before)


def log_correction(
    session: Session, specimen: Specimen, user: str, reason: str, before: dict[str, Any]
) -> None:
    """Log how the specimen's description differs from the one `before`."""
    after = description_of(specimen)
    changed = [name for name in before if before[name] != after[name]]
    revise(
        session,
        specimen,
        user,
        Action.CORRECTED,
        reason,
        was={name: before[name] for name in changed},
        now={name: after[name] for name in changed},
    )
    if identifier_key(before["patient"]) not in ("", specimen.patient_key):
        specimen.patient_revision = specimen.revision


def _identify(session: Session, specimen: Specimen, accession: str, patient: str) -> None:
    if accession != specimen.accession:
        accession = tidy(as_scanned(accession), "the accession number", LONGEST_IDENTIFIER)
        if not identifier_key(accession):
            raise RuleError("Give an accession number.")
        if set(_with_accession(session, accession)) - {specimen}:
            raise RuleError("Another specimen has this accession number.")
    if patient != specimen.patient:
        patient = tidy(as_scanned(patient), "the patient identifier", LONGEST_IDENTIFIER)
        if specimen.study_id:
            study = session.get_one(Study, specimen.study_id).name
            if not identifier_key(patient).startswith(identifier_key(f"{study}/")):
                patient = within_study(study, patient)
        file_under(session, specimen, patient)
    specimen.accession = accession


def file_under(session: Session, specimen: Specimen, patient: str) -> None:
    """One patient has one spelling, which is the first that was used."""
    in_use = patient_spellings(session, patient, besides=specimen.id)
    specimen.patient = identifier_key(patient) and _the_one_meant(
        patient, in_use, phrase("patients")
    )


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
            before = description_of(specimen)
            specimen.patient = patient
            log_correction(session, specimen, user.name, reason, before)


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
        write_voiding(session, user, as_seen(session, seen), reason)


def write_voiding(session: Session, user: User, specimen: Specimen, reason: str) -> None:
    """The same, within a transaction."""
    if specimen.void:
        raise RuleError("This specimen is void.")
    if specimen.signed_at:
        require_signer(user)
    specimen.void = True
    specimen.locked = False
    specimen.reads_due = 0
    specimen.alert = None
    revise(session, specimen, user.name, Action.VOIDED, required(reason, "a reason"))
