"""Kinds of film, a cell's several sightings, revisions, and keys for identifiers."""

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


def upgrade() -> None:
    for table, name, kind, default in (
        ("specimens", "accession_key", sa.String(), ""),
        ("specimens", "patient_key", sa.String(), ""),
        ("specimens", "revision", sa.Integer(), "0"),
        ("specimens", "patient_revision", sa.Integer(), "0"),
        ("specimens", "waiting", sa.Integer(), "0"),
        ("specimens", "recount_due", sa.Boolean(), sa.false()),
        ("fields", "film", sa.String(), "thin"),
        ("arrivals", "film", sa.String(), "thin"),
        ("links", "version", sa.Integer(), "1"),
    ):
        op.add_column(table, sa.Column(name, kind, nullable=False, server_default=default))
    op.add_column("cells", sa.Column("best_id", sa.Integer(), nullable=True))
    op.execute("ALTER TABLE fields RENAME COLUMN cleared_red_cells TO cleared_cells")
    op.create_index("ix_cells_best_id", "cells", ["best_id"])
    for name in ("accession_key", "patient_key"):
        op.create_index(f"ix_specimens_{name}", "specimens", [name])
    _guard_link_versions()
    _fill_specimens(op.get_bind())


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
        *map(sa.column, ("id", "accession", "patient", "alert", "waiting", "patient_revision")),
        *map(sa.column, ("accession_key", "patient_key")),
    )
    called = _called_parasites(connection)
    moved = _moves_to_another_patient(connection)
    misleading = _reports_without_their_thick_film(connection)
    for old in connection.execute(sa.select(specimens)).all():
        thin = dict(old.tally, called=called[old.id])
        waiting = thin.pop("waiting", 0)
        thin["reference_cells"] = thin.pop("red_cells", 0)
        queried = old.id in misleading and not old.void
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
                alert=_THICK_FILM_LEFT_OUT if queried else old.alert,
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


def _reports_without_their_thick_film(connection: sa.Connection) -> set[int]:
    reports = sa.text("SELECT specimen_id, content FROM reports ORDER BY version")
    latest: dict[int, Any] = dict(connection.execute(reports.columns(content=sa.JSON())).all())
    return {
        specimen_id
        for specimen_id, report in latest.items()
        if report.get("thick_film") == "positive" and not report["parasites_seen"]
    }
