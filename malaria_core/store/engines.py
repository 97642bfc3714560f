"""Connecting to SQLite or PostgreSQL, so that both behave alike: one writer, snapshots to read."""

import time
from pathlib import Path
from typing import Any

from sqlalchemy import URL, Connection, Engine, String, create_engine, event, make_url
from sqlalchemy.exc import ArgumentError

from malaria_core.errors import StoreError
from malaria_core.language import phrase
from malaria_core.store.tables import Row

_WRITERS_LOCK = 0x6D616C61
_PATIENCE_SECONDS = 60
_LONG_READ = phrase("a long read is under way")


def sqlite_engine(file: Path) -> Engine:
    """An engine for a SQLite file, whose commits are on the disk when they return."""
    engine = create_engine(
        URL.create("sqlite", database=str(file)),
        connect_args={"timeout": _PATIENCE_SECONDS},
        max_overflow=-1,
    )
    event.listen(engine, "connect", _configure_sqlite)
    event.listen(engine, "begin", _begin_sqlite)
    return engine


def postgresql_engine(address: str) -> Engine:
    """An engine for a postgresql:// address."""
    try:
        url = make_url(address)
    except (ArgumentError, ValueError):
        url = None
    if url is None or url.get_backend_name() not in ("postgresql", "postgres"):
        raise StoreError("MALARIA_DATABASE_URL must be like postgresql://user:password@host/name.")
    try:
        engine = create_engine(
            url.set(drivername="postgresql+psycopg"),
            connect_args={"connect_timeout": 10},
            max_overflow=-1,
            pool_pre_ping=True,
        )
    except ImportError as error:
        raise StoreError("PostgreSQL needs the postgresql extra to be installed.") from error
    event.listen(engine, "begin", _begin_postgresql)
    return engine


def compact(engine: Engine) -> None:
    """Rewrite the database's files, so that nothing erased lingers in their free space."""
    rewrite = _compact_sqlite if engine.dialect.name == "sqlite" else _compact_postgresql
    connection = engine.raw_connection()
    driver = connection.driver_connection
    connection.detach()
    try:
        rewrite(driver)
    except (engine.dialect.loaded_dbapi.Error, TimeoutError) as error:
        raise StoreError(
            f"Erased text may linger in the database's files ({error}). Run the same erasure "
            "again, or restart the dashboard, to clear it."
        ) from error
    finally:
        connection.close()


def _compact_sqlite(driver: Any) -> None:
    driver.execute("VACUUM")
    if driver.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]:
        raise TimeoutError(_LONG_READ)


def _compact_postgresql(driver: Any) -> None:
    """The planner's statistics quote values from each column, so they are made anew too."""
    driver.autocommit = True
    tables = ", ".join(Row.metadata.tables)
    driver.execute(f"ANALYZE {tables}")
    for table in Row.metadata.sorted_tables:
        # ANALYZE leaves the statistics of an empty table. Restating a column's type drops them.
        if not driver.execute(f"SELECT 1 FROM {table.name} LIMIT 1").fetchone():
            for column in table.columns:
                if isinstance(column.type, String):
                    driver.execute(f'ALTER TABLE {table.name} ALTER "{column.name}" TYPE varchar')
    _outwait_transactions(driver)
    driver.execute(f"VACUUM FULL {tables}, pg_statistic")


def _outwait_transactions(driver: Any) -> None:
    """VACUUM keeps the old rows that a transaction which is still open can see.

    It also keeps those that are newer than any open write, in whichever database of the server.
    """
    (start,) = driver.execute("SELECT clock_timestamp()").fetchone()
    older = (
        "SELECT 1 FROM pg_stat_activity WHERE xact_start < %s AND (backend_xid IS NOT NULL "
        "OR datname = current_database() AND backend_type = 'client backend')"
    )
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while driver.execute(older, [start]).fetchone():
        if time.monotonic() > deadline:
            raise TimeoutError(_LONG_READ)
        time.sleep(0.05)


def _configure_sqlite(connection: Any, _: Any) -> None:
    connection.isolation_level = None  # _begin_sqlite opens transactions, in place of the driver
    connection.executescript(
        "PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL; PRAGMA fullfsync=ON; "
        "PRAGMA foreign_keys=ON"
    )


def _begin_sqlite(connection: Connection) -> None:
    writing = connection.get_execution_options().get("writing")
    connection.exec_driver_sql("BEGIN IMMEDIATE" if writing else "BEGIN")


def _begin_postgresql(connection: Connection) -> None:
    connection.exec_driver_sql(
        f"SELECT pg_advisory_xact_lock({_WRITERS_LOCK})"
        if connection.get_execution_options().get("writing")
        else "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ"
    )
