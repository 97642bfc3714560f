"""An import that a page starts. It has a process of its own, so that no page waits for it."""

import multiprocessing
from functools import cached_property
from multiprocessing.connection import Connection
from pathlib import Path
from typing import NamedTuple

from malaria_core.errors import MalariaError
from malaria_core.laboratory.events import require_supervisor
from malaria_core.laboratory.settings import read_settings
from malaria_core.laboratory.studies.importing import import_study
from malaria_core.laboratory.studies.plans import Source, make_plan
from malaria_core.language import phrase
from malaria_core.records import Rejection
from malaria_core.store.database import Store
from malaria_core.store.tables import User
from malaria_core.system.parallel import yield_to_parent

_BROKE_OFF = phrase("The import stopped before its end. Start it again, and it goes on from there.")


class Outcome(NamedTuple):
    """How an import ended."""

    problem: str = ""
    """Why it ended early, if it did."""
    refused: int = 0
    first_refusal: Rejection | None = None


class BackgroundImport:
    """It starts at once, and ends with the program at the latest."""

    def __init__(self, store: Store, user: User, source: Source, name: str, reason: str) -> None:
        require_supervisor(user)
        self.name = name
        spawning = multiprocessing.get_context("spawn")
        self._answer, theirs = spawning.Pipe(duplex=False)
        arguments = (theirs, store.home, store.url, user.name, source, name, reason)
        self._process = spawning.Process(target=_run, args=arguments, daemon=True)
        self._process.start()
        theirs.close()

    @property
    def running(self) -> bool:
        """Whether it has not ended yet."""
        return self._process.is_alive()

    @cached_property
    def outcome(self) -> Outcome:
        """For when it has ended."""
        try:
            return self._answer.recv()
        except EOFError:
            return Outcome(problem=_BROKE_OFF)


def _run(
    answer: Connection,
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
        plan = make_plan(source, read_settings(store).zone)
        refused = import_study(store, user, plan, name, reason=reason)
        answer.send(Outcome(refused=len(refused), first_refusal=next(iter(refused), None)))
    except MalariaError as error:
        answer.send(Outcome(problem=str(error)))
