"""Which model is in use, as the log has it."""

from pathlib import Path

from sqlalchemy import select
from sqlalchemy.orm import Session

from malaria_core.laboratory.events import Action
from malaria_core.store.database import Store
from malaria_core.store.tables import Event
from malaria_core.system.paths import SHIPPED_MODEL


def promotions(session: Session) -> list[str]:
    """The promoted models that still stand. The last is in use."""
    standing: list[str] = []
    changes = select(Event).where(
        Event.action.in_((Action.MODEL_PROMOTED, Action.MODEL_ROLLED_BACK))
    )
    for change in session.scalars(changes.order_by(Event.id)):
        if change.action == Action.MODEL_PROMOTED:
            standing.append(change.detail["name"])
        else:
            standing.pop()
    return standing


def folder_in_use(store: Store, session: Session) -> Path:
    """That of the model which analyses new thin-film fields."""
    standing = promotions(session)
    return store.models / standing[-1] if standing else SHIPPED_MODEL
