"""A laboratory's settings. The latest entry in the event log is the one in force."""

from pydantic import BaseModel, Field, ValidationError
from sqlalchemy import select
from sqlalchemy.orm import Session

from malaria_core.errors import RuleError
from malaria_core.laboratory.counts import FEWEST_RED_CELLS
from malaria_core.laboratory.events import log_event, require_supervisor, required
from malaria_core.store.database import Store
from malaria_core.store.tables import Event, User

_CHANGED = "settings changed"


class Settings(BaseModel, frozen=True, extra="forbid"):
    laboratory: str = Field(default="", max_length=80)
    severe_share: float = Field(default=0.02, gt=0, le=1)
    target_red_cells: int = Field(default=5000, gt=0)
    fewest_red_cells: int = Field(default=FEWEST_RED_CELLS, gt=0)
    assumed_red_cells_per_ul: int = Field(default=5_000_000, gt=0)
    call_threshold: float | None = Field(default=None, ge=0.1, le=0.99)
    review_threshold: float | None = Field(default=None, gt=0, le=0.99)
    second_read_share: float = Field(default=0.1, ge=0, le=1)
    disagreement_p: float = Field(default=0.1, gt=0, lt=1)
    idle_minutes: int = Field(default=15, ge=1, le=720)
    watched_folder: str = ""


def current_settings(session: Session) -> Settings:
    latest = select(Event.detail).where(Event.action == _CHANGED).order_by(Event.id.desc()).limit(1)
    detail = session.scalar(latest)
    return Settings(**detail["now"]) if detail else Settings()


def read_settings(store: Store) -> Settings:
    with store.read() as session:
        return current_settings(session)


def change_settings(store: Store, user: User, reason: str, **changes: object) -> None:
    require_supervisor(user)
    with store.write() as session:
        before = current_settings(session).model_dump()
        try:
            after = Settings.model_validate(before | changes).model_dump()
        except ValidationError as error:
            problem = error.errors()[0]
            raise RuleError(f"{problem['loc'][0]}: {problem['msg']}.") from error
        if was := {name: value for name, value in before.items() if after[name] != value}:
            log_event(
                session,
                user.name,
                _CHANGED,
                reason=required(reason, "a reason"),
                was=was,
                now=after,
            )
