"""What is put before the reviewer next. It stays until it is answered, whatever fields arrive."""

from dataclasses import dataclass, replace
from enum import Enum, auto

import streamlit as st
from sqlalchemy.orm import Session

from malaria_core.laboratory.ranking import PAGE_SIZE
from malaria_core.laboratory.review import queue
from malaria_core.store.tables import CellRow
from malaria_core.ui import context

_HELD = "held_turn"


class View(Enum):
    """How a turn's cells are shown."""

    FIRST_PARASITE = auto()
    SINGLE = auto()
    """The second cell, if there is one, appears as soon as the first is answered."""
    GALLERY = auto()


@dataclass(frozen=True)
class Turn:
    """The cells on screen."""

    view: View
    cells: list[CellRow]
    more_alike: int = 0
    """How many more cells with a gallery's label wait behind it."""


def is_one_by_one() -> bool:
    """Whether the person has chosen single cells over the gallery."""
    return st.query_params.get("view") == "single"


def current_turn(session: Session, specimen_id: int) -> Turn | None:
    """What is left of the last turn, or else the next. None if no cell waits for this user."""
    user = context.user()
    waiting = queue.waiting_cells(session, specimen_id, user)
    occasion = (specimen_id, user.name, is_one_by_one(), context.refusals())
    turn = _still_unanswered(session, occasion) or _next_turn(session, specimen_id, waiting)
    if turn is None:
        release_turn()
        return None
    behind = [row for row in waiting if row not in turn.cells]
    if turn.view is View.SINGLE:
        turn = replace(turn, cells=[*turn.cells, *behind][:2])
    elif turn.view is View.GALLERY:
        turn = replace(turn, more_alike=len(_like(turn.cells[0], behind)))
    st.session_state[_HELD] = (occasion, turn.view, {row.id: _state(row) for row in turn.cells})
    return turn


def release_turn() -> None:
    """Have the next turn chosen afresh."""
    st.session_state.pop(_HELD, None)


def _state(row: CellRow) -> tuple[int, str | None, bool]:
    """A label changes when later fields show that the object is dust."""
    return row.revision_shown, row.label, row.field.excluded


def _still_unanswered(session: Session, occasion: tuple) -> Turn | None:
    held_on, view, states = st.session_state.get(_HELD, (None, None, {}))
    if held_on != occasion:
        return None
    rows = (session.get_one(CellRow, cell_id) for cell_id in states)
    cells = [row for row in rows if _state(row) == states[row.id]]
    return Turn(view, cells) if cells else None


def _next_turn(session: Session, specimen_id: int, waiting: list[CellRow]) -> Turn | None:
    if first := queue.needing_single_view(session, specimen_id, waiting):
        return Turn(View.FIRST_PARASITE, [first])
    if not waiting:
        return None
    if is_one_by_one() or waiting[0].verdict:
        return Turn(View.SINGLE, waiting[:1])
    return Turn(View.GALLERY, _like(waiting[0], waiting)[:PAGE_SIZE])


def _like(first: CellRow, cells: list[CellRow]) -> list[CellRow]:
    """The undecided ones that share its film and label."""
    return [
        row
        for row in cells
        if (row.field.film, row.label) == (first.field.film, first.label) and row.verdict is None
    ]
