"""Finding all that the store holds of a patient, and listing it before and after an erasure."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import date
from pathlib import Path
from typing import NamedTuple

from sqlalchemy import select, true
from sqlalchemy.orm import Session

from malaria_core.errors import RuleError
from malaria_core.laboratory.events import Action, required, storable
from malaria_core.laboratory.settings import current_settings
from malaria_core.laboratory.specimens.registration import patient_spellings
from malaria_core.laboratory.worklist import IS_ROUTINE
from malaria_core.language import phrase
from malaria_core.store.database import Store
from malaria_core.store.leftovers import digests_in_use
from malaria_core.store.pictures import digest_of
from malaria_core.store.tables import Arrival, Decision, Event, FieldRow, ReportRow, Specimen
from malaria_core.system.identifiers import identifier_key


class SpellingsError(RuleError):
    """An older store holds an identifier in several spellings, which may be several people."""


class Mention(NamedTuple):
    """A patient's identifier in a log's entry, as it was typed."""

    log: str
    entry_id: int
    specimen_id: int
    patient: str


@dataclass(frozen=True)
class Traces:
    """The rows that an erasure changes. False if there are none."""

    specimens: Sequence[Specimen]
    misfiled: Sequence[Specimen]
    """Other patients' specimens that were once filed under this identifier."""
    namesakes: Sequence[Specimen]
    """Specimens under another spelling, which the user says are someone else's."""
    entries: dict[str, list[int]]
    """The ids of the entries to blank, by log."""
    digests: set[str]
    in_studies: Sequence[str]

    @property
    def specimen_ids(self) -> list[int]:
        """Of the patient's own specimens."""
        return [specimen.id for specimen in self.specimens]

    def __bool__(self) -> bool:
        return bool(self.specimens or self.misfiled)


class ListedSpecimen(NamedTuple):
    """Enough of a specimen to know it by."""

    accession: str
    patient: str
    taken_on: date
    """In the laboratory's zone."""

    def __str__(self) -> str:
        patient = repr(self.patient)
        return phrase(f"Specimen {self.accession} of patient {patient}, taken {self.taken_on}")


class Files(NamedTuple):
    """The files that an erasure deletes."""

    pictures: Sequence[Path] = ()
    cuttings: Sequence[Path] = ()
    strays: Sequence[Path] = ()
    unfinished_copies: Sequence[Path] = ()
    older_databases: Sequence[Path] = ()

    def paths(self) -> list[Path]:
        """All of them."""
        return [path for kind in self for path in kind]


@dataclass(frozen=True)
class ErasureList:
    """What an erasure will remove, or has removed."""

    specimens: Sequence[ListedSpecimen] = ()
    misfiled: Sequence[ListedSpecimen] = ()
    namesakes: Sequence[ListedSpecimen] = ()
    reports: int = 0
    log_entries: int = 0
    shared_pictures: int = 0
    files: Files = field(default_factory=Files)
    resumed: bool = False
    """It finishes an earlier erasure that was cut short."""
    has_slides: bool = False
    in_studies: Sequence[str] = ()
    """Patients of studies who have the same code, and may be other people."""

    def removals(self) -> list[str]:
        """A line for each thing that goes."""
        pictures, cuttings, strays, copies, databases = self.files
        counts = (
            (phrase(f"Signed reports: {self.reports:,}"), self.reports),
            (
                phrase(f"Log entries, whose notes and details are blanked: {self.log_entries:,}"),
                self.log_entries,
            ),
            (phrase(f"Pictures: {len(pictures):,}"), pictures),
            (phrase(f"Small pictures cut from those: {len(cuttings):,}"), cuttings),
            (phrase(f"Picture files that belong to no specimen: {len(strays):,}"), strays),
        )
        lines = [
            *map(str, self.specimens),
            *(
                phrase(
                    f"The corrections and reports of specimen {accession} that name this patient"
                )
                for accession, *_ in self.misfiled
            ),
            *(line for line, any_found in counts if any_found),
            *(phrase(f"An unfinished copy of the store: {path}") for path in copies),
            *(phrase(f"The database before an upgrade: {path}") for path in databases),
        ]
        if self.resumed:
            lines.append(phrase("The rest of an earlier erasure, which was cut short"))
        return lines

    def kept(self) -> list[str]:
        """A line for each thing that stays, though it may be the patient's."""
        lines = [
            *(phrase(f"{specimen}, under another spelling") for specimen in self.namesakes),
            *(phrase(f"The slides of {patient}, in a study") for patient in self.in_studies),
        ]
        if self.shared_pictures:
            lines.append(
                phrase(f"Pictures that another specimen holds too: {self.shared_pictures:,}")
            )
        if self.has_slides:
            lines.append(
                phrase(
                    "The study's folder and manifest. Remove this patient from them, or the next "
                    "import brings the slides back"
                )
            )
        return [*lines, phrase("Whatever is in earlier backups, exports and downloads")]


def _namesakes_in_studies(session: Session, patient: str) -> list[str]:
    """The identifiers of the studies' patients who have this code."""
    ending = Specimen.patient_key.endswith(f"/{storable(identifier_key(patient))}", autoescape=True)
    return sorted(session.scalars(select(Specimen.patient).distinct().where(ending, ~IS_ROUTINE)))


def traces_of(session: Session, patient: str, spellings: Collection[str] | None) -> Traces:
    """`spellings` are those of the stored ones that mean this person. One needs no choosing."""
    key = required(storable(identifier_key(patient)), "the patient's identifier")
    alike = session.scalars(
        select(Specimen).where(Specimen.patient_key == key).order_by(Specimen.id)
    ).all()
    chosen = _chosen_spellings(
        patient_spellings(session, patient), spellings, _listed(session, alike)
    )
    specimens = [specimen for specimen in alike if specimen.patient in chosen]
    namesakes = [specimen for specimen in alike if specimen.patient not in chosen]
    ids = [specimen.id for specimen in specimens]
    mentions = [
        mention
        for mention in _mentions(session)
        if identifier_key(mention.patient) == key
        and mention.specimen_id not in ids
        and (mention.patient in chosen or not _belongs_to(mention, namesakes))
    ]
    entries = {
        log.__tablename__: [
            *session.scalars(select(log.id).where(log.specimen_id.in_(ids))),
            *{mention.entry_id for mention in mentions if mention.log == log.__tablename__},
        ]
        for log in (Decision, Event, ReportRow)
    }
    digests = {
        digest
        for table in (FieldRow, Arrival)
        for digest in session.scalars(select(table.digest).where(table.specimen_id.in_(ids)))
    }
    misfiled_ids = sorted({mention.specimen_id for mention in mentions})
    misfiled = [session.get_one(Specimen, specimen_id) for specimen_id in misfiled_ids]
    return Traces(
        specimens, misfiled, namesakes, entries, digests, _namesakes_in_studies(session, patient)
    )


def _chosen_spellings(
    stored: Sequence[str], chosen: Collection[str] | None, alike: Sequence[ListedSpecimen]
) -> Collection[str]:
    if chosen is None and len(stored) > 1:
        found = "; ".join(map(str, alike))
        raise SpellingsError(
            f"This identifier is stored in {len(stored)} spellings, which may be different "
            f"people: {found}."
        )
    if chosen is None:
        return stored
    if stored and not (chosen and set(chosen) <= set(stored)):
        raise RuleError(f"Choose among these spellings: {', '.join(map(repr, stored))}.")
    return chosen


def _belongs_to(mention: Mention, specimens: Sequence[Specimen]) -> bool:
    return any(one.patient == mention.patient or one.id == mention.specimen_id for one in specimens)


def _mentions(session: Session) -> Iterator[Mention]:
    corrections = Event.action == Action.CORRECTED
    for log, patient, entries in (
        (Event, Event.detail["was", "patient"].as_string(), corrections),
        (Event, Event.detail["now", "patient"].as_string(), corrections),
        (ReportRow, ReportRow.content["patient"].as_string(), true()),
    ):
        naming = select(log.id, log.specimen_id, patient).where(entries, patient != "")
        yield from (Mention(log.__tablename__, *row) for row in session.execute(naming))


def _listed(session: Session, specimens: Sequence[Specimen]) -> list[ListedSpecimen]:
    zone = current_settings(session).zone
    return [
        ListedSpecimen(one.accession, one.patient, one.taken_at.astimezone(zone).date())
        for one in specimens
    ]


def list_traces(session: Session, traces: Traces, *, resumed: bool) -> ErasureList:
    """The list, without its files."""
    others_pictures = digests_in_use(session, without_specimens=traces.specimen_ids)
    return ErasureList(
        specimens=_listed(session, traces.specimens),
        misfiled=_listed(session, traces.misfiled),
        namesakes=_listed(session, traces.namesakes),
        reports=len(traces.entries["reports"]),
        log_entries=len(traces.entries["decisions"]) + len(traces.entries["events"]),
        shared_pictures=len(traces.digests.intersection(others_pictures)),
        resumed=resumed,
        has_slides=any(specimen.study_id for specimen in traces.specimens),
        in_studies=traces.in_studies,
    )


def files_to_remove(
    store: Store,
    unnamed: Sequence[Path],
    copies: Sequence[Path],
    own_digests: Collection[str] = (),
    *,
    erasing: bool,
) -> Files:
    """Sort the picture files that no row names. Only an erasure takes the older databases."""
    own = [path for path in unnamed if digest_of(path) in own_digests]
    return Files(
        pictures=[path for path in own if path.name in own_digests],
        cuttings=[path for path in own if path.name not in own_digests],
        strays=[path for path in unnamed if digest_of(path) not in own_digests],
        unfinished_copies=copies,
        older_databases=sorted(store.before_migrations.glob("*")) if erasing else [],
    )
