"""Finding all that the store holds of a patient, and listing it before and after an erasure."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from sqlalchemy import select, true
from sqlalchemy.orm import Session

from malaria_core.errors import RuleError
from malaria_core.laboratory.events import Action, required, storable
from malaria_core.laboratory.specimens.registration import patient_spellings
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
    taken_at: datetime

    def __str__(self) -> str:
        taken = f"{self.taken_at.astimezone():%Y-%m-%d}"
        return f"{self.accession} of patient {self.patient!r}, taken {taken}"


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

    def removals(self) -> list[str]:
        """A line for each thing that goes."""
        counts = (
            ("Signed reports", self.reports),
            ("Log entries, whose notes and details are blanked", self.log_entries),
            ("Pictures", len(self.files.pictures)),
            ("Small pictures cut from those", len(self.files.cuttings)),
            ("Picture files that belong to no specimen", len(self.files.strays)),
        )
        return [
            *(f"Specimen {specimen}" for specimen in self.specimens),
            *(
                f"The corrections and reports of specimen {other.accession} that name this patient"
                for other in self.misfiled
            ),
            *(f"{what}: {number:,}" for what, number in counts if number),
            *(f"An unfinished copy of the store: {path}" for path in self.files.unfinished_copies),
            *(f"The database before an upgrade: {path}" for path in self.files.older_databases),
            *(["The rest of an earlier erasure, which was cut short"] if self.resumed else []),
        ]

    def kept(self) -> list[str]:
        """A line for each thing that stays, though it may be the patient's."""
        lines = [f"Specimen {specimen}, under another spelling" for specimen in self.namesakes]
        if self.shared_pictures:
            lines.append(f"Pictures that another specimen holds too: {self.shared_pictures:,}")
        return [*lines, "Whatever is in earlier backups, exports and downloads"]


def traces_of(session: Session, patient: str, spellings: Collection[str] | None) -> Traces:
    """`spellings` are those of the stored ones that mean this person. One needs no choosing."""
    key = required(storable(identifier_key(patient)), "the patient's identifier")
    alike = session.scalars(
        select(Specimen).where(Specimen.patient_key == key).order_by(Specimen.id)
    ).all()
    chosen = _chosen_spellings(patient_spellings(session, patient), spellings, alike)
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
    return Traces(specimens, misfiled, namesakes, entries, digests)


def _chosen_spellings(
    stored: Sequence[str], chosen: Collection[str] | None, alike: Sequence[Specimen]
) -> Collection[str]:
    if chosen is None and len(stored) > 1:
        found = "; ".join(map(str, _listed(alike)))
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


def _listed(specimens: Sequence[Specimen]) -> list[ListedSpecimen]:
    return [ListedSpecimen(one.accession, one.patient, one.taken_at) for one in specimens]


def list_traces(session: Session, traces: Traces, *, resumed: bool) -> ErasureList:
    """The list, without its files."""
    others_pictures = digests_in_use(session, without_specimens=traces.specimen_ids)
    return ErasureList(
        specimens=_listed(traces.specimens),
        misfiled=_listed(traces.misfiled),
        namesakes=_listed(traces.namesakes),
        reports=len(traces.entries["reports"]),
        log_entries=len(traces.entries["decisions"]) + len(traces.entries["events"]),
        shared_pictures=len(traces.digests.intersection(others_pictures)),
        resumed=resumed,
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
