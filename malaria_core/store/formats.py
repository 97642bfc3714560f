"""The store's format versions, and copying a database whatever its version or its engine."""

import sqlite3
from contextlib import closing
from functools import cache
from pathlib import Path
from typing import Any

from alembic import command
from alembic.config import Config
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import Connection, Engine, MetaData, create_engine, func, insert, select

from malaria_core.store.engines import sqlite_engine

_ROWS_AT_ONCE = 500


def _migrations(connection: Connection | None = None) -> Config:
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", "malaria_core.store:migrations")
    return config


@cache
def known_formats() -> tuple[str, ...]:
    """The formats that this program can open, the newest first."""
    steps = ScriptDirectory.from_config(_migrations()).walk_revisions()
    return tuple(step.revision for step in steps)


def format_of(connection: Connection) -> str | None:
    """None for an empty database."""
    return MigrationContext.configure(connection).get_current_revision()


def migrate(connection: Connection, to: str = "head") -> None:
    """Bring a database to a later format, within the connection's transaction."""
    command.upgrade(_migrations(connection), to)


def create_sqlite_tables(connection: Connection) -> None:
    """What `migrate` makes of an empty SQLite database. The migrations run once in a process."""
    for statement in _empty_sqlite_dump():
        connection.exec_driver_sql(statement)


@cache
def _empty_sqlite_dump() -> list[str]:
    engine = create_engine("sqlite://")
    with engine.begin() as connection:
        migrate(connection)
        driver: Any = connection.connection.driver_connection
        statements = list(driver.iterdump())
    engine.dispose()
    return statements[1:-1]  # without its own BEGIN and COMMIT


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
    theirs = MetaData()
    theirs.reflect(source)
    ours = MetaData()
    ours.reflect(target, only=lambda name, _: name in theirs.tables and name != "alembic_version")
    for table in ours.sorted_tables:
        origin = theirs.tables[table.name]
        in_order = select(origin).order_by(origin.c.id).execution_options(yield_per=_ROWS_AT_ONCE)
        for rows in source.execute(in_order).mappings().partitions():
            target.execute(insert(table), [dict(row) for row in rows])
        if target.dialect.name == "postgresql":
            sequence = func.pg_get_serial_sequence(table.name, "id")
            target.execute(select(func.setval(sequence, func.max(table.c.id))))
