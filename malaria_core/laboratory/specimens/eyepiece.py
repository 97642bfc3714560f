"""A thick film that a person counts at the eyepiece, press by press."""

from collections.abc import Collection
from enum import StrEnum
from typing import Any

from pydantic import BaseModel
from sqlalchemy.orm import Session

from malaria_core.errors import ConflictError, RuleError
from malaria_core.films.thick.rule import FIELDS_TO_CLEAR, ThickRule
from malaria_core.films.thin.labels import ASEXUAL_STAGES
from malaria_core.laboratory.counts import Tally
from malaria_core.laboratory.events import Action, log_event, required
from malaria_core.laboratory.specimens.revisions import (
    Seen,
    changeable_as_seen,
    of_same_patient,
    revise,
)
from malaria_core.language import phrase
from malaria_core.store.database import Store
from malaria_core.store.tables import Specimen, User

EYEPIECE = "eyepiece"
"""The name of this count among a result's films."""
MOST_PRESSES = 20_000
_BATCHES_REMEMBERED = 50


class Press(StrEnum):
    """A key of the counter. Stores hold these letters."""

    PARASITE = "p"
    GAMETOCYTE = "g"
    WHITE_CELL = "w"
    NEXT_FIELD = "f"
    UNDO = "z"


class EyepieceCount(BaseModel, frozen=True):
    """As a specimen's row holds it."""

    user: str
    """Who is counting, or counted last."""
    presses: str = ""
    """Those that stand, in order."""
    finished: bool = False
    stages: list[str] = []
    """The asexual stages that were seen. They are named, and not counted apart."""
    batches: list[str] = []
    """The latest that were taken, so that one which is sent again counts once."""

    @property
    def parasites(self) -> int:
        """The asexual ones."""
        return self.presses.count(Press.PARASITE)

    @property
    def white_cells(self) -> int:
        """As counted."""
        return self.presses.count(Press.WHITE_CELL)

    @property
    def fields(self) -> int:
        """Those that were left by "next field", and the last if anything was counted in it."""
        in_progress = self.presses[-1:] not in ("", Press.NEXT_FIELD)
        return self.presses.count(Press.NEXT_FIELD) + in_progress

    @property
    def tally(self) -> Tally:
        """In the terms of a photographed film."""
        counts = {"parasite": self.parasites, "gametocyte": self.presses.count(Press.GAMETOCYTE)}
        return Tally(self.fields, self.white_cells, {name: n for name, n in counts.items() if n})

    def is_too_heavy(self, rule: ThickRule, white_cells_per_ul: int) -> bool:
        """Whether the parasites should be counted on the thin film instead."""
        crowded = rule.is_too_crowded(self.parasites, self.fields)
        return crowded or rule.is_too_heavy(self.parasites, self.white_cells, white_cells_per_ul)

    def advice(self, rule: ThickRule, white_cells_per_ul: int) -> tuple[bool, str]:
        """Whether the count can stop, and what to tell the person."""
        if self.is_too_heavy(rule, white_cells_per_ul):
            return True, phrase(
                "There are too many parasites for a thick film. Count on the thin film."
            )
        if not self.parasites:
            left = FIELDS_TO_CLEAR - self.presses.count(Press.NEXT_FIELD)
            if left > 0:
                return False, phrase(
                    f"Go on. Without an asexual parasite, fields still to read: {left}."
                )
            return True, phrase(f"Stop. You have read {FIELDS_TO_CLEAR} fields.")
        wanted = rule.cells_wanted(self.parasites)
        if self.white_cells < wanted:
            return False, phrase(f"Go on to {wanted} white cells.")
        if self.presses.endswith(Press.NEXT_FIELD):
            return True, phrase("Stop. The count is enough.")
        return True, phrase("Finish this field, then stop.")


def count_of(specimen: Specimen) -> EyepieceCount | None:
    """None until someone presses a key."""
    return EyepieceCount.model_validate(specimen.eyepiece) if specimen.eyepiece else None


def add_presses(store: Store, user: str, seen: Seen, batch: str, presses: str) -> None:
    """Count some presses. `batch` names them, so they may be sent again until they are answered."""
    if not set(presses) <= set(Press):
        raise RuleError("That is no key of the counter.")
    with store.write() as session:
        specimen = of_same_patient(session, seen)
        count = count_of(specimen)
        if count and batch in count.batches:
            return
        if count is None:
            count = EyepieceCount(user=user)
            log_event(session, user, Action.COUNT_BEGUN, specimen.id)
        elif count.finished:
            raise ConflictError("This count is finished.")
        elif count.user != user:
            raise ConflictError(f"{count.user} is counting this film.")
        standing = count.presses
        for press in presses:
            standing = standing[:-1] if press == Press.UNDO else standing + press
        if len(standing) > MOST_PRESSES:
            raise RuleError(f"A count holds at most {MOST_PRESSES:,} presses. Finish it.")
        batches = [*count.batches, batch][-_BATCHES_REMEMBERED:]
        _keep(specimen, count, presses=standing, batches=batches)


def finish(store: Store, user: User, seen: Seen, presses: int, stages: Collection[str]) -> None:
    """Make the count part of the result. `presses` is how many stood on the person's screen."""
    with store.write() as session:
        specimen, count = _open_count(session, seen)
        if count.finished or len(count.presses) != presses:
            raise ConflictError("The count has just changed, so it was not finished. Look again.")
        if count.user != user.name:
            raise ConflictError(f"{count.user} is counting this film.")
        named = [stage for stage in ASEXUAL_STAGES if stage in stages]
        if not presses:
            raise RuleError("Nothing is counted yet.")
        if count.parasites and not named:
            raise RuleError("Tick the stages that you saw.")
        if named and not count.parasites:
            raise RuleError("You ticked a stage, but counted no parasite.")
        _keep(specimen, count, finished=True, stages=named)
        revise(session, specimen, user.name, Action.COUNT_FINISHED, **_totals(count), stages=named)


def resume(store: Store, user: User, seen: Seen) -> None:
    """Go on with a finished count, or take over someone else's."""
    with store.write() as session:
        specimen, count = _open_count(session, seen)
        _keep(specimen, count, finished=False, user=user.name)
        revise(session, specimen, user.name, Action.COUNT_RESUMED, **_totals(count))


def discard(store: Store, user: User, seen: Seen, reason: str) -> None:
    """Drop the count. The log keeps its totals."""
    with store.write() as session:
        specimen, count = _open_count(session, seen)
        reason = required(reason, "a reason")
        specimen.eyepiece = {}
        revise(session, specimen, user.name, Action.COUNT_DISCARDED, reason, **_totals(count))


def _open_count(session: Session, seen: Seen) -> tuple[Specimen, EyepieceCount]:
    specimen = changeable_as_seen(session, seen)
    count = count_of(specimen)
    if count is None:
        raise RuleError("Nothing is counted yet.")
    return specimen, count


def _keep(specimen: Specimen, count: EyepieceCount, **changes: object) -> None:
    specimen.eyepiece = count.model_dump() | changes


def _totals(count: EyepieceCount) -> dict[str, Any]:
    return {"fields": count.fields, "white_cells": count.white_cells, **count.tally.stages}
