"""Which model a laboratory uses: its own candidates, promoted or rolled back, all in the log."""

from functools import lru_cache
from pathlib import Path

from pydantic import BaseModel
from sqlalchemy import select
from sqlalchemy.orm import Session

from malaria_core.errors import RuleError
from malaria_core.films.thin.model import Model, shipped_model
from malaria_core.laboratory.events import log_event, require_supervisor, required
from malaria_core.laboratory.settings import Settings, current_settings
from malaria_core.store.database import Store
from malaria_core.store.tables import Event, User

ADAPTED, PROMOTED, ROLLED_BACK = "model adapted", "model promoted", "model rolled back"


class Score(BaseModel, frozen=True):
    """A model on the held-out specimens, against people's verdicts."""

    identity: str
    not_shown: int
    not_called: int
    false_alarms: int
    needless: int


class Candidate(BaseModel, frozen=True):
    name: str
    fitted_parasites: int
    held_out_specimens: int
    held_out_cells: int
    held_out_parasites: int
    current: Score
    candidate: Score

    @property
    def misses_more(self) -> bool:
        new, old = self.candidate, self.current
        return new.not_shown > old.not_shown or new.not_called > old.not_called

    def rows(self) -> list[dict[str, object]]:
        return [
            {
                "Model": role,
                "Parasites not shown": score.not_shown,
                "Parasites not called": score.not_called,
                "False alarms": score.false_alarms,
                "Needless reviews": score.needless,
            }
            for role, score in (("In use then", self.current), ("Candidate", self.candidate))
        ]

    def summary(self) -> str:
        return (
            f"Fitted on {self.fitted_parasites} confirmed parasites. Compared on "
            f"{self.held_out_specimens} other specimens, with {self.held_out_parasites} parasites "
            f"in {self.held_out_cells:,} cells."
        )


def promotions(session: Session) -> list[str]:
    """The promoted models that still stand. The last is in use."""
    standing: list[str] = []
    changes = select(Event).where(Event.action.in_((PROMOTED, ROLLED_BACK))).order_by(Event.id)
    for change in session.scalars(changes):
        standing = (
            [*standing, change.detail["name"]] if change.action == PROMOTED else standing[:-1]
        )
    return standing


def candidates(session: Session) -> list[Candidate]:
    """The newest first."""
    made = select(Event.detail).where(Event.action == ADAPTED).order_by(Event.id.desc())
    return [Candidate(**detail) for detail in session.scalars(made)]


@lru_cache(maxsize=4)
def _loaded(folder: Path) -> Model:
    return Model(folder)


def _in_use(store: Store, session: Session) -> Model:
    standing = promotions(session)
    return _loaded(store.models / standing[-1]) if standing else shipped_model()


def under_settings(model: Model, settings: Settings) -> Model:
    return model.with_thresholds(call=settings.call_threshold, review=settings.review_threshold)


def current_model(store: Store, *, own_thresholds: bool = False) -> Model:
    """The one that analyses new fields: with the laboratory's thresholds, or with its own."""
    with store.read() as session:
        model = _in_use(store, session)
        return model if own_thresholds else under_settings(model, current_settings(session))


def folder_of(store: Store, identity: str) -> Path | None:
    """Where the weights that made a stored result are, unless an update has replaced them."""
    name, shipped = identity.partition("/")[0], shipped_model()
    if name == shipped.card.weights_identity:
        return shipped.folder
    return store.models / name if (store.models / name).is_dir() else None


def obstacle(store: Store, session: Session, candidate: Candidate) -> str | None:
    """Why a candidate cannot be promoted."""
    if candidate.name in promotions(session)[-1:]:
        return "It is in use."
    if candidate.misses_more:
        return "It misses more parasites than the model in use, so it cannot be promoted."
    current = under_settings(_in_use(store, session), current_settings(session))
    if candidate.current.identity != current.card.identity:
        return "It was compared with a model or thresholds that are no longer in use. Adapt again."
    return None


def promote(store: Store, user: User, name: str, reason: str) -> None:
    require_supervisor(user)
    with store.write() as session:
        candidate = next((one for one in candidates(session) if one.name == name), None)
        if candidate is None:
            raise RuleError(f"There is no candidate named {name}.")
        if refusal := obstacle(store, session, candidate):
            raise RuleError(refusal)
        loaded = under_settings(Model(store.models / name), current_settings(session))
        if loaded.card.identity != candidate.candidate.identity:
            raise RuleError("The candidate's files have changed since it was compared.")
        log_event(session, user.name, PROMOTED, reason=required(reason, "a reason"), name=name)


def roll_back(store: Store, user: User, reason: str) -> None:
    """Return to the model that was in use before the last promotion."""
    require_supervisor(user)
    with store.write() as session:
        standing = promotions(session)
        if not standing:
            raise RuleError("The shipped model is in use, so there is nothing to roll back.")
        reason = required(reason, "a reason")
        log_event(session, user.name, ROLLED_BACK, reason=reason, name=standing[-1])
