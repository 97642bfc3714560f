"""Opening the store, and its transactions."""

import sqlite3
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from sqlalchemy import event
from sqlalchemy.exc import DatabaseError, OperationalError
from sqlalchemy.orm import Session

from malaria_core.errors import StoreError
from malaria_core.store import chain, formats
from malaria_core.store.engines import postgresql_engine, sqlite_engine
from malaria_core.store.pictures import Pictures
from malaria_core.store.tables import Row
from malaria_core.system import paths
from malaria_core.system.disk import private_folder

DATABASE_FILE = "malaria.sqlite"


class Store:
    """Files under `home`, and a database: SQLite beside them, or PostgreSQL at `url`."""

    def __init__(self, home: Path, url: str | None = None) -> None:
        self.home = home
        self.url = url
        self.pictures = Pictures(home)
        self.models = home / "models"
        self.before_migrations = home / "before-migrations"
        self.engine = postgresql_engine(url) if url else sqlite_engine(home / DATABASE_FILE)
        self._writer = self.engine.execution_options(writing=True)
        try:
            private_folder(home)
            # Closing a file of an open SQLite database would release this process's locks on it.
            if not url and not (home / DATABASE_FILE).exists():
                (home / DATABASE_FILE).touch(mode=0o600)
            self._bring_up_to_date()
        except (OSError, DatabaseError, sqlite3.Error) as error:
            raise StoreError(
                f"The store in {home} cannot be opened: {getattr(error, 'orig', error)}"
            ) from error

    def _bring_up_to_date(self) -> None:
        known = formats.known_formats()
        with self.engine.connect() as connection:
            if formats.format_of(connection) == known[0]:
                return
        with self._writer.begin() as connection:
            found = formats.format_of(connection)
            if found not in (None, *known):
                raise StoreError(
                    f"The store in {self.home} is from a newer version. Update the program."
                )
            if found in known[1:]:
                copy = private_folder(self.before_migrations) / f"format-{found}.sqlite"
                copy.unlink(missing_ok=True)  # left by a migration that was interrupted
                formats.snapshot(self.engine, copy)
                self.pictures.make_private()
            if found is None and not self.url:
                formats.create_sqlite_tables(connection)
            else:
                formats.migrate(connection)

    def read(self) -> Session:
        """A session that sees the database at one moment, and holds up no writer."""
        return Session(self.engine)

    @contextmanager
    def write(self) -> Iterator[Session]:
        """One writer at a time, so that what a transaction has checked stays true until it ends."""
        added: dict[str, list[int]] = defaultdict(list)

        def note(_: Session, row: Row) -> None:
            added[row.__tablename__].append(row.id)

        try:
            with Session(self._writer, expire_on_commit=False) as session, session.begin():
                event.listen(session, "pending_to_persistent", note)
                session.connection()  # takes the lock now, and not at the first statement
                yield session
                session.flush()
                for log in sorted(added.keys() & set(chain.LOGS)):
                    chain.seal(session.connection(), log, added[log])
        except OperationalError as error:
            raise StoreError(f"Nothing was saved: {error.orig}.") from error

    def close(self) -> None:
        """Drop the open connections. The next use makes new ones."""
        self.engine.dispose()


def open_store() -> Store:
    """The laboratory's own store, where MALARIA_HOME and MALARIA_DATABASE_URL put it."""
    return Store(paths.home(), paths.database_url())
