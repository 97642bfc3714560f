"""Kinds of film, a cell's several sightings, revisions, keys for identifiers, and queries."""

import unicodedata
from collections import defaultdict
from typing import Any

import regex
import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"

_STAGES = ("ring", "trophozoite", "schizont", "gametocyte")
_THICK_FILM_LEFT_OUT = (
    "The thick film was positive, but this report says that no parasites were seen. Amend it."
)
_SECOND_READ_DIFFERS = "A second read differs from the report. A third reader will decide."
_POSSIBLE_MISS = (
    "A blind audit found a possible parasite that this report does not count. "
    "A supervisor must look at it, on the Quality page."
)
_UNANSWERED_READS = sa.text(
    "SELECT reads.id, specimen_id, third, disagreement FROM reads "
    "JOIN specimens ON specimens.id = specimen_id WHERE disagreement IS NOT NULL "
    "AND reads.id IN (SELECT max(id) FROM reads GROUP BY specimen_id, third) AND CASE WHEN third "
    "THEN version = (SELECT max(version) FROM reports WHERE reports.specimen_id = specimens.id) "
    "ELSE reads_due = 2 END ORDER BY reads.id"
)
_SIGNED_WITH_POSSIBLE_MISSES = sa.text(
    "SELECT DISTINCT specimens.id FROM audit_marks JOIN audits ON audits.id = audit_id "
    "JOIN fields ON fields.id = field_id JOIN specimens ON specimens.id = fields.specimen_id "
    "WHERE locked AND NOT void AND NOT closed AND NOT excluded"
)
_NEW_QUERY = sa.text(
    "INSERT INTO report_queries (specimen_id, text, read_id, closed) "
    "VALUES (:specimen, :text, :read, false)"
)
_SET_ALERT = sa.text("UPDATE specimens SET alert = :alert WHERE id = :specimen")


def upgrade() -> None:
    for table, name, kind, default in (
        ("specimens", "accession_key", sa.String(), ""),
        ("specimens", "patient_key", sa.String(), ""),
        ("specimens", "revision", sa.Integer(), "0"),
        ("specimens", "patient_revision", sa.Integer(), "0"),
        ("specimens", "waiting", sa.Integer(), "0"),
        ("specimens", "recount_due", sa.Boolean(), sa.false()),
        ("specimens", "mixed_species", sa.JSON(), "[]"),
        ("specimens", "extra_pages", sa.Integer(), "0"),
        ("fields", "shares_until", sa.Integer(), "0"),
        ("fields", "spare", sa.Boolean(), sa.false()),
        ("fields", "film", sa.String(), "thin"),
        ("arrivals", "film", sa.String(), "thin"),
        ("links", "version", sa.Integer(), "1"),
        ("reads", "version", sa.Integer(), "1"),
        ("reads", "marks", sa.JSON(), "{}"),
    ):
        op.add_column(table, sa.Column(name, kind, nullable=False, server_default=default))
    op.add_column("cells", sa.Column("best_id", sa.Integer(), nullable=True))
    op.execute("ALTER TABLE fields RENAME COLUMN cleared_red_cells TO cleared_cells")
    op.create_index("ix_cells_best_id", "cells", ["best_id"])
    for name in ("accession_key", "patient_key"):
        op.create_index(f"ix_specimens_{name}", "specimens", [name])
    _guard_link_versions()
    _create_assurance_tables()
    _fill_specimens(op.get_bind())
    _fill_read_versions()
    _fill_audit_marks()
    _fill_queries(op.get_bind())


def _reference(table: str, name: str, target: str, *, nullable: bool = False) -> sa.Column:
    key = sa.ForeignKey(f"{target}.id", name=op.f(f"fk_{table}_{name}"))
    return sa.Column(name, sa.Integer(), key, nullable=nullable)


def _create_for_specimens(table: str, *parts: sa.schema.SchemaItem, **options: Any) -> None:
    op.create_table(
        table,
        sa.Column("id", sa.Integer(), nullable=False),
        _reference(table, "specimen_id", "specimens"),
        *parts,
        sa.PrimaryKeyConstraint("id", name=op.f(f"pk_{table}")),
        **options,
    )


def _create_assurance_tables() -> None:
    _create_for_specimens(
        "read_drafts",
        sa.Column("user", sa.String(), nullable=False),
        sa.Column("marks", sa.JSON(), nullable=False),
        _reference("read_drafts", "last_field_id", "fields", nullable=True),
        sa.UniqueConstraint("specimen_id", "user", name=op.f("uq_read_drafts_specimen_id_user")),
        sqlite_autoincrement=True,
    )
    _create_for_specimens(
        "report_queries",
        sa.Column("text", sa.String(), nullable=False),
        _reference("report_queries", "read_id", "reads", nullable=True),
        sa.Column("closed", sa.Boolean(), nullable=False),
    )
    _create_for_specimens(
        "audit_marks",
        _reference("audit_marks", "audit_id", "audits"),
        sa.Column("x", sa.Integer(), nullable=False),
        sa.Column("y", sa.Integer(), nullable=False),
        _reference("audit_marks", "cell_id", "cells", nullable=True),
        sa.Column("flagged", sa.Boolean(), nullable=False),
        sa.Column("reviewed_as", sa.String(), nullable=True),
        sa.Column("referred", sa.Boolean(), nullable=False),
        sa.Column("ruling", sa.String(), nullable=True),
        sa.Column("closed", sa.Boolean(), nullable=False),
    )
    for table in ("report_queries", "audit_marks"):
        op.create_index(f"ix_{table}_specimen_id", table, ["specimen_id"])


def _guard_link_versions() -> None:
    trigger = "CREATE TRIGGER links_keep_version BEFORE UPDATE OF version ON links"
    if op.get_bind().dialect.name == "sqlite":
        op.execute(f"{trigger} BEGIN SELECT RAISE(ABORT, 'links is append-only'); END")
    else:
        op.execute(
            "CREATE FUNCTION refuse_link_version() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN "
            "RAISE integrity_constraint_violation USING MESSAGE = 'links is append-only'; END $$"
        )
        op.execute(f"{trigger} FOR EACH STATEMENT EXECUTE FUNCTION refuse_link_version()")


def _key(text: str) -> str:
    """`identifier_key`, as it was when this format was made."""
    visible = regex.sub(r"(?V1)[\p{Default_Ignorable_Code_Point}\p{Cc}--\s]", "", text)
    folded = unicodedata.normalize("NFKC", unicodedata.normalize("NFKD", visible).casefold())
    return " ".join(regex.sub(r"\p{Dash}", "-", folded).split())


def _fill_specimens(connection: sa.Connection) -> None:
    """Identifiers stay as they were typed, so no two specimens or patients are merged."""
    specimens = sa.table(
        "specimens",
        sa.column("tally", sa.JSON()),
        *(sa.column(name, sa.Boolean()) for name in ("locked", "void", "recount_due")),
        *map(sa.column, ("id", "accession", "patient", "waiting", "patient_revision")),
        *map(sa.column, ("accession_key", "patient_key")),
    )
    called = _called_parasites(connection)
    moved = _moves_to_another_patient(connection)
    for old in connection.execute(sa.select(specimens)).all():
        thin = dict(old.tally, called=called[old.id])
        waiting = thin.pop("waiting", 0)
        thin["reference_cells"] = thin.pop("red_cells", 0)
        connection.execute(
            sa.update(specimens)
            .where(specimens.c.id == old.id)
            .values(
                accession_key=_key(old.accession),
                patient_key=_key(old.patient),
                patient_revision=moved.get(old.id, 0),
                tally={"thin": thin} if thin.get("fields") else {},
                waiting=waiting,
                recount_due=not (old.locked or old.void),
            )
        )
    op.execute("UPDATE specimens SET revision = patient_revision")


def _called_parasites(connection: sa.Connection) -> dict[int, dict[str, int]]:
    """The tally held their number, and now holds one for each stage."""
    undecided = sa.text(
        "SELECT cells.specimen_id, label, count(*) FROM cells JOIN fields ON fields.id = field_id "
        "WHERE counted AND NOT excluded AND (verdict = 'unsure' OR (verdict IS NULL AND queued)) "
        "GROUP BY cells.specimen_id, label"
    )
    called: dict[int, dict[str, int]] = defaultdict(dict)
    for specimen_id, label, total in connection.execute(undecided):
        if label in _STAGES:
            called[specimen_id][label] = total
    return called


def _moves_to_another_patient(connection: sa.Connection) -> dict[int, int]:
    """The last such event of each specimen. A call before it was about someone else."""
    corrections = sa.text(
        "SELECT specimen_id, id, detail FROM events WHERE action = 'specimen corrected' ORDER BY id"
    ).columns(detail=sa.JSON())
    return {
        specimen_id: event_id
        for specimen_id, event_id, detail in connection.execute(corrections)
        if (was := detail.get("was", {}).get("patient"))
        and _key(was) != _key(detail["now"]["patient"])
    }


def _fill_read_versions() -> None:
    op.execute(
        "UPDATE reads SET version = (SELECT count(*) FROM events WHERE action = 'report signed' "
        "AND events.specimen_id = reads.specimen_id AND events.at <= reads.at)"
    )


def _fill_audit_marks() -> None:
    """An audit's possible miss was only the verdict "unsure", also on a signed specimen."""
    op.execute(
        "INSERT INTO audit_marks "
        "(specimen_id, audit_id, x, y, cell_id, flagged, referred, ruling, closed) "
        "SELECT cells.specimen_id, max(audits.id), x, y, cells.id, false, true, "
        "nullif(cells.verdict, 'unsure'), coalesce(cells.verdict, 'unsure') != 'unsure' "
        "FROM decisions JOIN cells ON cells.id = cell_id "
        "JOIN audits ON audits.field_id = cells.field_id AND audits.user = decisions.user "
        "AND audits.done_at <= decisions.at "
        "AND (audits.number IS NULL OR audits.number = cells.number) "
        "WHERE how = 'audit' GROUP BY cells.id ORDER BY cells.id"
    )


def _fill_queries(connection: sa.Connection) -> None:
    """The alert held only the latest cause, so each cause is found again."""
    in_force = set(connection.scalars(sa.text("SELECT id FROM specimens WHERE NOT void")))
    queries: list[tuple[int, str, int | None]] = [
        (specimen_id, _THICK_FILM_LEFT_OUT, None)
        for specimen_id in sorted(_reports_without_their_thick_film(connection))
    ]
    for read in connection.execute(_UNANSWERED_READS):
        third = f"The third read differs from the report on {read.disagreement}."
        queries.append((read.specimen_id, third if read.third else _SECOND_READ_DIFFERS, read.id))
    alerts = defaultdict(list)
    for specimen_id, text, read_id in queries:
        if specimen_id in in_force:
            alerts[specimen_id].append(text)
            connection.execute(_NEW_QUERY, {"specimen": specimen_id, "text": text, "read": read_id})
    for specimen_id in connection.scalars(_SIGNED_WITH_POSSIBLE_MISSES).all():
        alerts[specimen_id].append(_POSSIBLE_MISS)
    op.execute("UPDATE specimens SET alert = NULL")
    for specimen_id, texts in alerts.items():
        connection.execute(_SET_ALERT, {"specimen": specimen_id, "alert": " ".join(texts)})


def _reports_without_their_thick_film(connection: sa.Connection) -> set[int]:
    reports = sa.text("SELECT specimen_id, content FROM reports ORDER BY version")
    latest: dict[int, Any] = dict(connection.execute(reports.columns(content=sa.JSON())).all())
    return {
        specimen_id
        for specimen_id, report in latest.items()
        if report.get("thick_film") == "positive" and not report["parasites_seen"]
    }
