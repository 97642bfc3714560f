"""A laboratory's settings. The latest entry in the event log is the one in force."""

from dataclasses import replace

from pydantic import BaseModel, Field, ValidationError
from sqlalchemy import select
from sqlalchemy.orm import Session

from malaria_core.errors import RuleError
from malaria_core.films.kind import CountingRule, FilmKind
from malaria_core.films.thin.kind import THIN
from malaria_core.laboratory.events import Action, log_event, require_supervisor, required
from malaria_core.store.database import Store
from malaria_core.store.tables import Event, User


class Settings(BaseModel, frozen=True, extra="forbid"):
    laboratory: str = Field(default="", max_length=80)
    severe_share: float = Field(default=0.02, gt=0, le=1)
    """The alert threshold of parasitaemia."""
    knowlesi_alert_per_ul: int = Field(default=20_000, gt=0)
    target_red_cells: int = Field(default=THIN.rule.target, gt=0)
    fewest_red_cells: int = Field(default=THIN.rule.fewest, gt=0)
    fewest_red_cells_when_light: int = Field(default=THIN.rule.fewest_when_light, gt=0)
    assumed_red_cells_per_ul: int = Field(default=THIN.rule.assumed_per_ul, gt=0)
    call_threshold: float | None = Field(default=None, ge=0.1, le=0.99)
    review_threshold: float | None = Field(default=None, gt=0, le=0.99)
    second_read_share: float = Field(default=0.1, ge=0, le=1)
    disagreement_p: float = Field(default=0.1, gt=0, lt=1)
    idle_minutes: int = Field(default=15, ge=1, le=720)
    watched_folder: str = ""

    def rule_of(self, kind: FilmKind) -> CountingRule:
        """A film's counting rule, with this laboratory's numbers."""
        if kind is not THIN:
            return kind.rule
        return replace(
            kind.rule,
            fewest=self.fewest_red_cells,
            fewest_when_light=self.fewest_red_cells_when_light,
            target=self.target_red_cells,
            assumed_per_ul=self.assumed_red_cells_per_ul,
        )


def current_settings(session: Session) -> Settings:
    latest = (
        select(Event.detail)
        .where(Event.action == Action.SETTINGS_CHANGED)
        .order_by(Event.id.desc())
        .limit(1)
    )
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
                Action.SETTINGS_CHANGED,
                reason=required(reason, "a reason"),
                was=was,
                now=after,
            )
