"""The logs' hash chain, erasure, and the queue of pictures that wait for analysis."""

import hashlib
import json
import secrets
from datetime import UTC, datetime
from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"

# The chain as this format defines it. The program's own may have moved on since.
_KEPT = {
    "decisions": (
        "id", "at", "user", "specimen_id", "cell_id", "revision", "model", "model_label",
        "p_parasitized", "verdict", "how", "action", "undoes_id",
    ),
    "events": ("id", "at", "user", "specimen_id", "action"),
    "reports": ("id", "specimen_id", "version"),
}  # fmt: skip
_TEXT = {"decisions": ("note",), "events": ("reason", "detail"), "reports": ("content", "pdf")}
_TYPES: dict[str, Any] = {
    "at": sa.DateTime(),
    "detail": sa.JSON(),
    "content": sa.JSON(),
    "pdf": sa.LargeBinary(),
}
_ROWS_AT_ONCE = 500
_BLANK = {
    "decisions": "NEW.note = ''",
    "events": "NEW.reason = '' AND CAST(NEW.detail AS TEXT) = '{}'",
    "reports": "CAST(NEW.content AS TEXT) = '{}' AND length(NEW.pdf) = 0",
}
_ALSO_UNIQUE = {
    "decisions": ("cell_id", "revision"),
    "events": ("id",),
    "reports": ("specimen_id", "version"),
    "links": ("log", "entry_id"),
}


def upgrade() -> None:
    op.add_column(
        "specimens", sa.Column("erased", sa.Boolean(), nullable=False, server_default=sa.false())
    )
    links = op.create_table(
        "links",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("log", sa.String(), nullable=False),
        sa.Column("entry_id", sa.Integer(), nullable=False),
        sa.Column("salt", sa.String(), nullable=True),
        sa.Column("text_hash", sa.String(), nullable=False),
        sa.Column("hash", sa.String(), nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_links"),
        sa.UniqueConstraint("log", "entry_id", name="uq_links_log_entry_id"),
    )
    op.create_table(
        "arrivals",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("specimen_id", sa.Integer(), nullable=False),
        sa.Column("user", sa.String(), nullable=False),
        sa.Column("file", sa.String(), nullable=False),
        sa.Column("digest", sa.String(), nullable=False),
        sa.Column("attempts", sa.Integer(), nullable=False),
        sa.ForeignKeyConstraint(["specimen_id"], ["specimens.id"], name="fk_arrivals_specimen_id"),
        sa.PrimaryKeyConstraint("id", name="pk_arrivals"),
        sqlite_autoincrement=True,
    )
    op.create_index("ix_arrivals_specimen_id", "arrivals", ["specimen_id"])
    connection = op.get_bind()
    _chain_entries(connection, links)
    if connection.dialect.name == "sqlite":
        _guard_sqlite()
    else:
        _guard_postgresql()


def _sha256(*values: Any) -> str:
    def as_text(value: datetime | bytes) -> str:
        return value.hex() if isinstance(value, bytes) else value.replace(tzinfo=UTC).isoformat()

    return hashlib.sha256(json.dumps(values, default=as_text, sort_keys=True).encode()).hexdigest()


def _chain_entries(connection: sa.Connection, links: sa.Table) -> None:
    """Give each entry that the logs hold already its link."""
    previous = ""
    for log, kept in _KEPT.items():
        table = sa.table(log, *(sa.column(name, _TYPES.get(name)) for name in kept + _TEXT[log]))
        in_order = sa.select(table).order_by(table.c.id).limit(_ROWS_AT_ONCE)
        last_id = 0
        while entries := connection.execute(in_order.where(table.c.id > last_id)).all():
            rows = []
            for entry in entries:
                salt = secrets.token_hex(16)
                text_hash = _sha256(salt, *entry[len(kept) :])
                previous = _sha256(previous, log, *entry[: len(kept)], text_hash)
                link = {"salt": salt, "text_hash": text_hash, "hash": previous}
                rows.append({"log": log, "entry_id": entry.id, **link})
            connection.execute(links.insert(), rows)
            last_id = entries[-1].id


def _allowed_updates(same: str) -> dict[str, str]:
    """The one change that each table allows: erasure."""

    def unchanged(columns: tuple[str, ...]) -> str:
        return " AND ".join(f'NEW."{name}" {same} OLD."{name}"' for name in columns)

    unsalted = (
        "EXISTS (SELECT 1 FROM links WHERE log = '{}' AND entry_id = OLD.id AND salt IS NULL)"
    )
    return {
        log: f"{unchanged(_KEPT[log])} AND {blank} AND {unsalted.format(log)}"
        for log, blank in _BLANK.items()
    } | {
        "links": f"{unchanged(('id', 'log', 'entry_id', 'text_hash', 'hash'))} AND NEW.salt IS NULL"
    }


def _guard_sqlite() -> None:
    for table, allowed in _allowed_updates("IS").items():
        # INSERT OR REPLACE deletes a row without firing the trigger on DELETE.
        clash = " AND ".join(f"{name} = NEW.{name}" for name in _ALSO_UNIQUE[table])
        replaces = f"EXISTS (SELECT 1 FROM {table} WHERE id = NEW.id OR ({clash}))"
        for change, refused in (
            ("update", f"NOT ({allowed})"),
            ("delete", "1"),
            ("insert", replaces),
        ):
            op.execute(f"DROP TRIGGER IF EXISTS {table}_no_{change}")
            op.execute(
                f"CREATE TRIGGER {table}_no_{change} BEFORE {change} ON {table} WHEN {refused} "
                f"BEGIN SELECT RAISE(ABORT, '{table} is append-only'); END"
            )


def _guard_postgresql() -> None:
    for table, allowed in _allowed_updates("IS NOT DISTINCT FROM").items():
        op.execute(
            f"CREATE FUNCTION guard_{table}() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN "
            f"IF TG_OP = 'UPDATE' THEN IF {allowed} THEN RETURN NEW; END IF; END IF; "
            f"RAISE integrity_constraint_violation USING MESSAGE = '{table} is append-only'; END $$"
        )
        for name, change, each in (
            ("rows", "UPDATE OR DELETE", "ROW"),
            ("all", "TRUNCATE", "STATEMENT"),
        ):
            op.execute(
                f"CREATE TRIGGER {table}_keep_{name} BEFORE {change} ON {table} "
                f"FOR EACH {each} EXECUTE FUNCTION guard_{table}()"
            )
