"""Connecting to SQLite or PostgreSQL, so that both behave alike: one writer, snapshots to read."""

import sqlite3
from pathlib import Path
from typing import Any

from sqlalchemy import URL, Connection, Engine, create_engine, event, make_url
from sqlalchemy.exc import ArgumentError

from malaria_core.errors import StoreError

_WRITERS_LOCK = 0x6D616C61


def sqlite_engine(file: Path) -> Engine:
    engine = create_engine(
        URL.create("sqlite", database=str(file)), connect_args={"timeout": 60}, max_overflow=-1
    )
    event.listen(engine, "connect", _configure_sqlite)
    event.listen(engine, "begin", _begin_sqlite)
    return engine


def postgresql_engine(address: str) -> Engine:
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
    sqlite = engine.dialect.name == "sqlite"
    connection = engine.raw_connection()
    driver: Any = connection.driver_connection
    connection.detach()
    try:
        if sqlite:
            driver.execute("VACUUM")
            if driver.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]:
                raise sqlite3.OperationalError("a long read is under way")
        else:
            driver.autocommit = True
            driver.execute(
                "VACUUM FULL specimens, fields, arrivals, decisions, events, reports, links"
            )
    except engine.dialect.loaded_dbapi.Error as error:
        raise StoreError(
            f"Erased text may linger in the database's files ({error}). Start the dashboard again "
            "to clear it."
        ) from error
    finally:
        connection.close()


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
