"""Opening the store, and its transactions."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from alembic import command
from alembic.config import Config
from alembic.util import CommandError
from sqlalchemy import URL, Connection, create_engine, event
from sqlalchemy.exc import DatabaseError, OperationalError
from sqlalchemy.orm import Session

from malaria_core.errors import StoreError
from malaria_core.store.pictures import Pictures

DATABASE_FILE = "malaria.sqlite"


class Store:
    def __init__(self, home: Path) -> None:
        self.home, self.pictures = home, Pictures(home)
        self.engine = create_engine(
            URL.create("sqlite", database=str(home / DATABASE_FILE)),
            connect_args={"timeout": 30},
            max_overflow=-1,
        )
        event.listen(self.engine, "connect", _configure)
        event.listen(self.engine, "begin", _begin)
        self._writer = self.engine.execution_options(writing=True)
        try:
            home.mkdir(mode=0o700, parents=True, exist_ok=True)
            (home / DATABASE_FILE).touch(mode=0o600)
            with self._writer.begin() as connection:
                command.upgrade(migrations(connection), "head")
        except CommandError as error:
            raise StoreError(
                f"The store in {home} is from a newer version. Update the program."
            ) from error
        except (OSError, DatabaseError) as error:
            raise StoreError(
                f"The store in {home} cannot be opened: {getattr(error, 'orig', error)}"
            ) from error

    def read(self) -> Session:
        return Session(self.engine)

    @contextmanager
    def write(self) -> Iterator[Session]:
        """One writer at a time, so that what a transaction has checked stays true until it ends."""
        try:
            with Session(self._writer, expire_on_commit=False) as session, session.begin():
                yield session
        except OperationalError as error:
            raise StoreError(f"Nothing was saved: {error.orig}.") from error

    def close(self) -> None:
        self.engine.dispose()


def migrations(connection: Connection) -> Config:
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", "malaria_core.store:migrations")
    return config


def _configure(connection: Any, _: Any) -> None:
    connection.isolation_level = None  # _begin opens transactions, in place of the driver
    connection.executescript(
        "PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL; PRAGMA foreign_keys=ON"
    )


def _begin(connection: Connection) -> None:
    writing = connection.get_execution_options().get("writing")
    connection.exec_driver_sql("BEGIN IMMEDIATE" if writing else "BEGIN")
