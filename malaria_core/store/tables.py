"""The tables. A change here needs a migration in migrations/versions."""

from datetime import UTC, datetime
from typing import Any, ClassVar

from sqlalchemy import (
    JSON,
    DateTime,
    Dialect,
    Double,
    ForeignKey,
    Index,
    MetaData,
    TypeDecorator,
    UniqueConstraint,
    false,
    text,
)
from sqlalchemy.orm import DeclarativeBase, Mapped, mapped_column, relationship, validates

from malaria_core.system.identifiers import identifier_key


def now() -> datetime:
    """In UTC, as the store holds every time."""
    return datetime.now(UTC)


class UtcTime(TypeDecorator[datetime]):
    """A time with its zone in the program, and in UTC without one in the database."""

    impl = DateTime
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and value.astimezone(UTC).replace(tzinfo=None)

    def process_result_value(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and value.replace(tzinfo=UTC)


class Row(DeclarativeBase):
    """Every table has an `id`."""

    metadata = MetaData(
        naming_convention={
            "ix": "ix_%(table_name)s_%(column_0_N_name)s",
            "uq": "uq_%(table_name)s_%(column_0_N_name)s",
            "fk": "fk_%(table_name)s_%(column_0_name)s",
            "pk": "pk_%(table_name)s",
        }
    )
    type_annotation_map: ClassVar = {datetime: UtcTime, dict[str, Any]: JSON, list[Any]: JSON}

    id: Mapped[int] = mapped_column(primary_key=True, sort_order=-1)


class User(Row):
    """An account."""

    __tablename__ = "users"

    name: Mapped[str] = mapped_column(unique=True)
    supervisor: Mapped[bool]
    may_sign: Mapped[bool]
    active: Mapped[bool] = mapped_column(default=True)
    password_hash: Mapped[str]
    must_change_password: Mapped[bool] = mapped_column(default=False)
    language: Mapped[str] = mapped_column(default="", server_default="")
    """Of their pages. Empty until they choose one."""


class SignIn(Row):
    """A browser that is signed in."""

    __tablename__ = "sign_ins"

    token_hash: Mapped[str] = mapped_column(unique=True)
    user_id: Mapped[int] = mapped_column(ForeignKey("users.id"))
    last_seen: Mapped[datetime]
    user: Mapped[User] = relationship(lazy="joined")


class Guesses(Row):
    """Failed sign-ins, by the name tried, whether or not anyone has it."""

    __tablename__ = "guesses"

    name_hash: Mapped[str] = mapped_column(unique=True)
    failures: Mapped[int]
    last_at: Mapped[datetime]


class Serial(Row):
    """The last accession number that was given out in a series, so that none is given twice."""

    __tablename__ = "serials"

    series: Mapped[str] = mapped_column(unique=True)
    last: Mapped[int]


class Study(Row):
    """Slides that were imported together. They are kept apart from the patients' specimens."""

    __tablename__ = "studies"

    name: Mapped[str] = mapped_column(unique=True)


class Specimen(Row):
    """One blood sample. Its films are its fields, grouped by their `film`."""

    __tablename__ = "specimens"

    accession: Mapped[str] = mapped_column(unique=True)
    patient: Mapped[str] = mapped_column(index=True)
    age_months: Mapped[int | None]
    sex: Mapped[str | None]
    pregnant: Mapped[bool | None]
    ward: Mapped[str] = mapped_column(default="", server_default="")
    taken_at: Mapped[datetime] = mapped_column(index=True)
    received_at: Mapped[datetime] = mapped_column(default=now)
    red_cells_per_ul: Mapped[int | None]
    white_cells_per_ul: Mapped[int | None]
    species: Mapped[str | None]
    mixed_species: Mapped[list[Any]] = mapped_column(default=list, server_default="[]")
    """Where the species is "mixed", those in the mixture."""
    thick_film: Mapped[str | None]
    """As a person read it, without counting."""
    eyepiece: Mapped[dict[str, Any]] = mapped_column(default=dict, server_default="{}")
    """The thick film's count at the eyepiece, if one was begun."""
    rapid_test: Mapped[str | None]
    signed_at: Mapped[datetime | None]
    """When it was first signed."""
    locked: Mapped[bool] = mapped_column(default=False)
    void: Mapped[bool] = mapped_column(default=False)
    erased: Mapped[bool] = mapped_column(default=False, server_default=false())
    alert: Mapped[str | None]
    """Every reason why its signed report needs another look, so that lists need not ask."""
    reads_due: Mapped[int] = mapped_column(default=0)
    """1 while it waits for a second read, 2 for a third."""
    tally: Mapped[dict[str, Any]] = mapped_column(default=dict)
    """Each film's counts, rewritten with every change, so that lists need not recount."""
    waiting: Mapped[int] = mapped_column(default=0, server_default="0")
    """Its pictures that are not analysed yet."""
    extra_pages: Mapped[int] = mapped_column(default=0, server_default="0")
    """Pages of review that a person asked for, beyond the rule's."""
    recount_due: Mapped[bool] = mapped_column(default=False, server_default=false())
    """It was counted by an older version's rules, and is not signed."""
    revision: Mapped[int] = mapped_column(default=0, server_default="0")
    """The last event that changed its identifiers, its findings or its state."""
    patient_revision: Mapped[int] = mapped_column(default=0, server_default="0")
    """The last event that moved it from one patient to another."""
    accession_key: Mapped[str] = mapped_column(index=True, server_default="")
    patient_key: Mapped[str] = mapped_column(index=True, server_default="")

    study_id: Mapped[int | None] = mapped_column(ForeignKey("studies.id"), index=True)
    """Set for a study's slide. The columns from here on are for such slides only."""
    slide: Mapped[str] = mapped_column(default="", server_default="")
    """The name of its folder."""
    arm: Mapped[str] = mapped_column(default="", server_default="")
    hours: Mapped[float | None] = mapped_column(Double)
    """Since the start of treatment, where the manifest says."""
    undated: Mapped[bool] = mapped_column(default=False, server_default=false())
    """Nobody has said when it was taken, so `taken_at` is when it was imported."""
    imported: Mapped[dict[str, Any]] = mapped_column(
        default=dict, server_default="{}", deferred=True
    )
    """A fingerprint of each file that has been taken in, by its name within the folder."""
    model_tally: Mapped[dict[str, Any]] = mapped_column(default=dict, server_default="{}")
    """As `tally` would be over all its fields, if nobody had given a verdict."""

    @property
    def is_culture(self) -> bool:
        """A study's slide of no patient. It raises no alert, and is signed without a patient."""
        return self.study_id is not None and not self.patient

    @validates("accession", "patient")
    def _keep_key(self, name: str, identifier: str) -> str:
        setattr(self, f"{name}_key", identifier_key(identifier))
        return identifier


class FieldRow(Row):
    """An analysed photograph."""

    __tablename__ = "fields"

    specimen_id: Mapped[int] = mapped_column(ForeignKey("specimens.id"), index=True)
    added_at: Mapped[datetime] = mapped_column(default=now, index=True)
    film: Mapped[str] = mapped_column(server_default="thin")
    file: Mapped[str]
    digest: Mapped[str] = mapped_column(index=True)
    width: Mapped[int]
    height: Mapped[int]
    diameter: Mapped[float]
    stain: Mapped[list[Any]]
    sharpness: Mapped[float]
    simulated: Mapped[bool]
    warnings: Mapped[list[Any]]
    model: Mapped[str]
    cells_found: Mapped[int]
    cells_flagged: Mapped[int]
    excluded: Mapped[bool] = mapped_column(default=False)
    duplicates: Mapped[list[Any]] = mapped_column(default=list)
    """The numbers of the cells that another field shows better."""
    dust: Mapped[list[Any]] = mapped_column(default=list, server_default="[]")
    """The numbers of the cells that stay in place from field to field, and so are none."""
    cleared_cells: Mapped[int] = mapped_column(default=0)
    """Counted reference cells that have no row in `cells`."""
    shares_until: Mapped[int] = mapped_column(default=0, server_default="0")
    """The id of the last field that has shown one of its cells better."""
    spare: Mapped[bool] = mapped_column(default=False, server_default=false())
    """The fields before it hold enough parasites, so it is neither reviewed nor counted."""
    tile: Mapped[dict[str, Any]] = mapped_column(default=dict, server_default="{}")
    """Its place in a scan, if it was cut from one."""


class Arrival(Row):
    """A stored picture that waits to be analysed."""

    __tablename__ = "arrivals"
    __table_args__ = ({"sqlite_autoincrement": True},)  # an id is never used again

    specimen_id: Mapped[int] = mapped_column(ForeignKey("specimens.id"), index=True)
    user: Mapped[str]
    file: Mapped[str]
    digest: Mapped[str]
    film: Mapped[str] = mapped_column(server_default="thin")
    """Empty where it is to be recognised."""
    attempts: Mapped[int] = mapped_column(default=0)


class PackedCells(Row):
    """Every cell of a field, in one record: people look at about one in fifty."""

    __tablename__ = "packed_cells"

    field_id: Mapped[int] = mapped_column(ForeignKey("fields.id"), unique=True)
    arrays: Mapped[bytes]


class CellRow(Row):
    """A sighting of a cell that was flagged, or that a person picked out."""

    __tablename__ = "cells"
    __table_args__ = (
        UniqueConstraint("field_id", "number"),
        # With the empty values in it, SQLite would find one specimen's cells by reading them all.
        Index(None, "best_id", sqlite_where=text("best_id IS NOT NULL")),
    )

    specimen_id: Mapped[int] = mapped_column(ForeignKey("specimens.id"), index=True)
    field_id: Mapped[int] = mapped_column(ForeignKey("fields.id"))
    number: Mapped[int | None]
    """Its place among the field's packed cells; none where the model found no cell."""
    x: Mapped[int]
    y: Mapped[int]
    label: Mapped[str | None]
    p_parasitized: Mapped[float | None]
    flag: Mapped[str | None]
    counted: Mapped[bool]
    queued: Mapped[bool]
    """Whether the result waits for its verdict."""
    verdict: Mapped[str | None]
    seen_singly: Mapped[bool] = mapped_column(default=False)
    revision: Mapped[int] = mapped_column(default=0)
    """How many entries it has in the log."""
    best_id: Mapped[int | None]
    """The same cell in the picture that shows it best, unless that is this one."""
    field: Mapped[FieldRow] = relationship()
    better: Mapped["CellRow | None"] = relationship(
        primaryjoin="foreign(CellRow.best_id) == remote(CellRow.id)", post_update=True
    )

    @property
    def best(self) -> "CellRow":
        """The sighting that stands for the cell: it is counted, and holds the cell's verdict."""
        return self.better or self

    @property
    def revision_shown(self) -> int:
        """It rises whenever the cell's verdict changes, on whichever sighting."""
        return self.revision + (self.better.revision if self.best_id and self.better else 0)


class Decision(Row):
    """The decision log. The database refuses to change or delete an entry."""

    __tablename__ = "decisions"
    __table_args__ = (UniqueConstraint("cell_id", "revision"), Index(None, "specimen_id", "user"))

    at: Mapped[datetime] = mapped_column(default=now, index=True)
    user: Mapped[str]
    specimen_id: Mapped[int] = mapped_column(ForeignKey("specimens.id"))
    cell_id: Mapped[int] = mapped_column(ForeignKey("cells.id"))
    revision: Mapped[int]
    model: Mapped[str]
    model_label: Mapped[str | None]
    p_parasitized: Mapped[float | None]
    verdict: Mapped[str | None]
    note: Mapped[str]
    how: Mapped[str]
    """single, gallery, audit, undo or carried."""
    action: Mapped[str]
    """Shared by the entries of one key press, which are undone together."""
    undoes_id: Mapped[int | None] = mapped_column(ForeignKey("decisions.id"))


class Event(Row):
    """The log of everything but verdicts. Append-only, like the decisions."""

    __tablename__ = "events"

    at: Mapped[datetime] = mapped_column(default=now)
    user: Mapped[str]
    specimen_id: Mapped[int | None] = mapped_column(ForeignKey("specimens.id"), index=True)
    action: Mapped[str] = mapped_column(index=True)
    reason: Mapped[str]
    detail: Mapped[dict[str, Any]]


class ReportRow(Row):
    """One signed version of a report. Append-only."""

    __tablename__ = "reports"
    __table_args__ = (UniqueConstraint("specimen_id", "version"),)

    specimen_id: Mapped[int] = mapped_column(ForeignKey("specimens.id"))
    version: Mapped[int]
    content: Mapped[dict[str, Any]]
    pdf: Mapped[bytes] = mapped_column(deferred=True)


class Link(Row):
    """An entry's place in the hash chain (chain.py). Append-only."""

    __tablename__ = "links"
    __table_args__ = (UniqueConstraint("log", "entry_id"),)

    log: Mapped[str]
    entry_id: Mapped[int]
    salt: Mapped[str | None]
    text_hash: Mapped[str]
    hash: Mapped[str]
    version: Mapped[int] = mapped_column(server_default="1")
    """Which of the entry's columns the hashes cover."""


class Read(Row):
    """A blind second or third read of a signed specimen."""

    __tablename__ = "reads"

    specimen_id: Mapped[int] = mapped_column(ForeignKey("specimens.id"), index=True)
    at: Mapped[datetime] = mapped_column(default=now)
    user: Mapped[str]
    third: Mapped[bool]
    film: Mapped[str] = mapped_column(server_default="thin")
    reference_cells: Mapped[int]
    parasitized: Mapped[int]
    present: Mapped[bool]
    species: Mapped[str | None]
    first_present: Mapped[bool]
    disagreement: Mapped[str | None]
    version: Mapped[int] = mapped_column(server_default="1")
    """Of the report with which it was compared."""
    marks: Mapped[dict[str, Any]] = mapped_column(default=dict, server_default="{}")
    """As in its draft. Empty for a read from before format 0003, whose count was typed."""


class ReadDraft(Row):
    """A blind read that someone has begun."""

    __tablename__ = "read_drafts"
    __table_args__ = (UniqueConstraint("specimen_id", "user"), {"sqlite_autoincrement": True})

    specimen_id: Mapped[int] = mapped_column(ForeignKey("specimens.id"))
    user: Mapped[str]
    marks: Mapped[dict[str, Any]] = mapped_column(default=dict)
    """By the id of each field that was opened: x, y and whether it is a gametocyte."""
    last_field_id: Mapped[int | None] = mapped_column(ForeignKey("fields.id"))


class ReportQuery(Row):
    """A doubt about a signed report as a whole."""

    __tablename__ = "report_queries"

    specimen_id: Mapped[int] = mapped_column(ForeignKey("specimens.id"), index=True)
    text: Mapped[str]
    """In the program's words, never a user's."""
    read_id: Mapped[int | None] = mapped_column(ForeignKey("reads.id"))
    """The read that differs from the report. Without one, any amendment settles the query."""
    closed: Mapped[bool] = mapped_column(default=False)
    read: Mapped[Read | None] = relationship()


class Audit(Row):
    """A blind look at one cell or, without `number`, at a whole field."""

    __tablename__ = "audits"

    user: Mapped[str]
    field_id: Mapped[int] = mapped_column(ForeignKey("fields.id"), index=True)
    number: Mapped[int | None]
    done_at: Mapped[datetime | None]
    verdict: Mapped[str | None]
    decoy: Mapped[bool] = mapped_column(default=False)
    """A flagged cell, mixed in so that the reader cannot assume the model's answer."""
    parasites: Mapped[int] = mapped_column(default=0)
    missed: Mapped[int] = mapped_column(default=0)
    """Those of the auditor's parasites that the model did not flag."""
    field: Mapped[FieldRow] = relationship(lazy="joined")


class AuditMark(Row):
    """A cell in which an auditor saw a parasite, or was unsure. It may be a possible miss."""

    __tablename__ = "audit_marks"

    specimen_id: Mapped[int] = mapped_column(ForeignKey("specimens.id"), index=True)
    audit_id: Mapped[int] = mapped_column(ForeignKey("audits.id"))
    x: Mapped[int]
    y: Mapped[int]
    cell_id: Mapped[int | None] = mapped_column(ForeignKey("cells.id"))
    """None while the cell has no row, which a signed specimen cannot be given."""
    flagged: Mapped[bool]
    """Whether the model sent the cell to a person, from any picture of it."""
    reviewed_as: Mapped[str | None]
    """The reviewer's verdict with which the mark was compared."""
    referred: Mapped[bool] = mapped_column(default=False)
    """The cell went to the supervisor's review queue, where a verdict is also a ruling."""
    ruling: Mapped[str | None]
    """A supervisor's verdict. A parasite upholds the mark, and any other overrules it."""
    closed: Mapped[bool] = mapped_column(default=False)
    audit: Mapped[Audit] = relationship(lazy="joined")
    cell: Mapped[CellRow | None] = relationship()
