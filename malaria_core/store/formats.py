"""The store's format versions, and copying a database whatever its version or its engine."""

import sqlite3
from contextlib import closing
from pathlib import Path
from typing import Any

from alembic import command
from alembic.config import Config
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import Connection, Engine, MetaData, func, insert, select

from malaria_core.store.engines import sqlite_engine

_ROWS_AT_ONCE = 500


def _migrations(connection: Connection | None = None) -> Config:
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", "malaria_core.store:migrations")
    return config


def known_formats() -> list[str]:
    """The newest first."""
    return [step.revision for step in ScriptDirectory.from_config(_migrations()).walk_revisions()]


def format_of(connection: Connection) -> str | None:
    return MigrationContext.configure(connection).get_current_revision()


def migrate(connection: Connection, to: str = "head") -> None:
    command.upgrade(_migrations(connection), to)


def snapshot(engine: Engine, file: Path) -> None:
    """The database at one moment, as a new SQLite file, while others go on writing."""
    file.touch(mode=0o600)
    with engine.connect() as source:
        if engine.dialect.name == "sqlite":
            driver: Any = source.connection.driver_connection
            with closing(sqlite3.connect(file)) as target:
                driver.backup(target)
            return
        copy = sqlite_engine(file)
        with copy.begin() as connection:
            migrate(connection, str(format_of(source)))
            copy_rows(source, connection)
        copy.dispose()


def copy_rows(source: Connection, target: Connection) -> None:
    """Into empty tables of the same format."""
    theirs, ours = MetaData(), MetaData()
    theirs.reflect(source)
    ours.reflect(target, only=lambda name, _: name in theirs.tables and name != "alembic_version")
    for table in ours.sorted_tables:
        origin = theirs.tables[table.name]
        in_order = select(origin).order_by(origin.c.id).execution_options(yield_per=_ROWS_AT_ONCE)
        for rows in source.execute(in_order).mappings().partitions():
            target.execute(insert(table), [dict(row) for row in rows])
        if target.dialect.name == "postgresql":
            sequence = func.pg_get_serial_sequence(table.name, "id")
            target.execute(select(func.setval(sequence, func.max(table.c.id))))
