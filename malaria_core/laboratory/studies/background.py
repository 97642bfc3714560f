"""An import that a page starts. It has a process of its own, so that no page waits for it."""

import multiprocessing
from multiprocessing.connection import Connection
from pathlib import Path

from malaria_core.errors import MalariaError
from malaria_core.laboratory.events import require_supervisor
from malaria_core.laboratory.settings import read_settings
from malaria_core.laboratory.studies.importing import import_study
from malaria_core.laboratory.studies.plans import Source, make_plan
from malaria_core.language import phrase
from malaria_core.store.database import Store
from malaria_core.store.tables import User
from malaria_core.system.parallel import yield_to_parent

_BROKE_OFF = phrase("The import stopped before its end. Start it again, and it goes on from there.")


class BackgroundImport:
    """It starts at once, and ends with the program at the latest."""

    def __init__(self, store: Store, user: User, source: Source, name: str, reason: str) -> None:
        require_supervisor(user)
        self.name = name
        spawning = multiprocessing.get_context("spawn")
        self._outcome, theirs = spawning.Pipe(duplex=False)
        arguments = (theirs, store.home, store.url, user.name, source, name, reason)
        self._process = spawning.Process(target=_run, args=arguments, daemon=True)
        self._process.start()
        theirs.close()
        self._problem: str | None = None

    @property
    def running(self) -> bool:
        """Whether it has not ended yet."""
        return self._process.is_alive()

    @property
    def problem(self) -> str:
        """Why it has ended early, if it has."""
        if self._problem is None and not self.running:
            try:
                self._problem = self._outcome.recv()
            except EOFError:
                self._problem = _BROKE_OFF
        return self._problem or ""


def _run(
    outcome: Connection,
    home: Path,
    url: str | None,
    user: str,
    source: Source,
    name: str,
    reason: str,
) -> None:
    yield_to_parent()
    try:
        store = Store(home, url)
        import_study(store, user, make_plan(source, read_settings(store).zone), name, reason=reason)
        outcome.send("")
    except MalariaError as error:
        outcome.send(str(error))
