"""A reviewer's verdicts, and their undoing. All of a review's state is in the store."""

import uuid
from collections.abc import Sequence
from typing import NamedTuple

from sqlalchemy.orm import Session

from malaria_core.errors import ConflictError, RuleError
from malaria_core.films.kind import UNSURE
from malaria_core.films.registry import film_kind, parasite_verdicts
from malaria_core.laboratory.events import Action, log_event
from malaria_core.laboratory.review.queue import has_single_confirmation
from malaria_core.laboratory.specimens.revisions import changeable
from malaria_core.laboratory.specimens.tallies import recount, tallies_of
from malaria_core.laboratory.specimens.verdict_log import (
    How,
    carry_verdict,
    latest_verdict,
    record,
    sightings_of,
    standing_entries,
)
from malaria_core.store.database import Store
from malaria_core.store.tables import CellRow, Decision, User


class Verdict(NamedTuple):
    """Bound to a cell as the reviewer saw it, so that nobody's verdict is replaced unseen."""

    cell_id: int
    revision: int
    """The cell's `revision_shown`."""
    verdict: str

    @classmethod
    def on(cls, cell: CellRow, verdict: str) -> "Verdict":
        """For the cell as it was read."""
        return cls(cell.id, cell.revision_shown, verdict)


def decide(
    store: Store,
    user: User,
    specimen_id: int,
    verdicts: Sequence[Verdict],
    *,
    singly: bool,
    note: str = "",
) -> list[Verdict]:
    """Log all of the verdicts or, if one cannot stand, none.

    A specimen's first parasite must be confirmed singly. Until then, a page's parasites are held
    back and returned, and the rest of the page is logged.
    """
    action = uuid.uuid4().hex
    how = How.SINGLE if singly else How.GALLERY
    with store.write() as session:
        specimen = changeable(session, specimen_id)
        may_confirm = singly or has_single_confirmation(session, specimen_id)
        held = (
            [] if may_confirm else [one for one in verdicts if one.verdict in parasite_verdicts()]
        )
        for given in verdicts:
            cell = session.get(CellRow, given.cell_id)
            if cell is None or cell.specimen_id != specimen_id:
                raise RuleError("That cell is not in this specimen.")
            if cell.field.excluded:
                raise ConflictError(f"Cell {cell.id} is in an excluded field. Nothing was saved.")
            if cell.revision_shown != given.revision:
                _refuse_unless_repeated(session, cell, user, given)
            elif cell.best.verdict == UNSURE and not user.supervisor:
                raise RuleError("This cell is waiting for a supervisor.")
            elif given not in held:
                record(session, cell, user.name, given.verdict, how, note, action)
                if cell.better:
                    carry_verdict(session, cell)
        recount(session, specimen)
    return held


def _refuse_unless_repeated(session: Session, cell: CellRow, user: User, given: Verdict) -> None:
    """A double click sends one verdict twice, which is no conflict."""
    latest = latest_verdict(session, sightings_of(session, cell))
    if latest is None or cell.best.verdict is None:
        raise ConflictError(f"Cell {cell.id} has just changed. Nothing was saved, so look again.")
    if (latest.user, latest.verdict) != (user.name, given.verdict):
        what = film_kind(cell.field.film).verdict_names[cell.best.verdict].lower()
        raise ConflictError(
            f"{latest.user} has just marked cell {cell.id} as {what}. Nothing was saved."
        )


def undoable(session: Session, specimen_id: int, user: User) -> list[Decision]:
    """The entries of this user's last action that still stands. They share one `action`."""
    own = standing_entries(specimen_id).where(Decision.user == user.name, Decision.how != How.AUDIT)
    last = session.scalar(own.limit(1))
    return list(session.scalars(own.where(Decision.action == last.action))) if last else []


def undo(store: Store, user: User, specimen_id: int, action: str) -> None:
    """Take back, by new entries, the action that `undoable` gave when the page was drawn."""
    with store.write() as session:
        specimen = changeable(session, specimen_id)
        entries = undoable(session, specimen_id, user)
        if not entries:
            raise RuleError("You have no verdict here to undo.")
        if entries[0].action != action:
            raise ConflictError("That is no longer your last verdict. Nothing was undone.")
        undoing = uuid.uuid4().hex
        for entry in entries:
            cell = session.get_one(CellRow, entry.cell_id)
            latest = latest_verdict(session, sightings_of(session, cell))
            if latest and latest.action != action:
                raise ConflictError(
                    f"{latest.user} has since decided cell {cell.id}. Nothing was undone."
                )
            before = (Decision.cell_id == cell.id) & (Decision.id < entry.id)
            earlier = session.scalar(standing_entries(specimen_id).where(before).limit(1))
            verdict = earlier.verdict if earlier else None
            record(session, cell, user.name, verdict, How.UNDO, action=undoing, undoes=entry.id)
            carry_verdict(session, cell)
        recount(session, specimen)


def ask_for_more(store: Store, user: User, specimen_id: int, passed_over: int) -> None:
    """Add the next page by rank to the review. `passed_over` is how many were left on screen."""

    def left() -> int:
        return sum(tally.passed_over for tally in tallies_of(specimen).values())

    with store.write() as session:
        specimen = changeable(session, specimen_id)
        if left() != passed_over or not passed_over:
            raise ConflictError("The cells to review have just changed. Look again.")
        while left() == passed_over:  # parasites may have taken the review past this page already
            specimen.extra_pages += 1
            recount(session, specimen)
        log_event(session, user.name, Action.MORE_REVIEW, specimen_id)
