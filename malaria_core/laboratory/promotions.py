"""Which model is in use, as the log has it."""

from pathlib import Path

from sqlalchemy import select
from sqlalchemy.orm import Session

from malaria_core.films.registry import film_kind
from malaria_core.laboratory.events import Action
from malaria_core.store.database import Store
from malaria_core.store.tables import Event


def promotions(session: Session, film: str = "thin") -> list[str]:
    """A film's promoted models that still stand. The last is in use."""
    standing: list[str] = []
    changes = select(Event).where(
        Event.action.in_((Action.MODEL_PROMOTED, Action.MODEL_ROLLED_BACK))
    )
    for change in session.scalars(changes.order_by(Event.id)):
        if change.detail.get("film", "thin") != film:
            continue
        if change.action == Action.MODEL_PROMOTED:
            standing.append(change.detail["name"])
        else:
            standing.pop()
    return standing


def folder_in_use(store: Store, session: Session, film: str = "thin") -> Path:
    """That of the model which analyses new fields of a film."""
    standing = promotions(session, film)
    return store.models / standing[-1] if standing else film_kind(film).shipped_folder
