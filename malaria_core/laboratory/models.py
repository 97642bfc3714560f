"""Which model a laboratory uses: its own candidates, promoted or rolled back, all in the log."""

from functools import lru_cache
from pathlib import Path

from pydantic import BaseModel
from sqlalchemy import select
from sqlalchemy.orm import Session

from malaria_core.errors import ConflictError, RuleError
from malaria_core.films.thin.model import Model, shipped_model
from malaria_core.laboratory.events import Action, log_event, require_supervisor, required
from malaria_core.laboratory.promotions import promotions
from malaria_core.laboratory.settings import Settings, current_settings
from malaria_core.store.database import Store
from malaria_core.store.tables import Event, User


class Score(BaseModel, frozen=True):
    """A model on the held-out specimens, against people's verdicts."""

    identity: str
    not_shown: int = 0
    not_called: int = 0
    false_alarms: int = 0
    needless: int = 0

    def __add__(self, other: "Score") -> "Score":
        return Score(
            identity=self.identity,
            not_shown=self.not_shown + other.not_shown,
            not_called=self.not_called + other.not_called,
            false_alarms=self.false_alarms + other.false_alarms,
            needless=self.needless + other.needless,
        )


class Candidate(BaseModel, frozen=True):
    """An adapted model, and how it compared with the model in use. The log holds these."""

    name: str
    fitted_parasites: int
    held_out_specimens: int
    held_out_cells: int
    held_out_parasites: int
    current: Score
    candidate: Score

    @property
    def misses_more(self) -> bool:
        """Whether it shows or calls fewer of the held-out parasites."""
        return (
            self.candidate.not_shown > self.current.not_shown
            or self.candidate.not_called > self.current.not_called
        )

    def rows(self) -> list[dict[str, object]]:
        """The comparison as a table."""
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
        """What it was fitted on and compared on."""
        return (
            f"Fitted on {self.fitted_parasites} confirmed parasites. Compared on "
            f"{self.held_out_specimens} other specimens, with {self.held_out_parasites} parasites "
            f"in {self.held_out_cells:,} cells."
        )


def candidates(session: Session) -> list[Candidate]:
    """The newest first."""
    made = (
        select(Event.detail).where(Event.action == Action.MODEL_ADAPTED).order_by(Event.id.desc())
    )
    return [Candidate(**detail) for detail in session.scalars(made)]


@lru_cache(maxsize=4)
def _loaded(folder: Path) -> Model:
    return Model(folder)


def _in_use(store: Store, session: Session) -> Model:
    standing = promotions(session)
    return _loaded(store.models / standing[-1]) if standing else shipped_model()


def under_settings(model: Model, settings: Settings) -> Model:
    """A model with the laboratory's thresholds, where it has set any."""
    return model.with_thresholds(call=settings.call_threshold, review=settings.review_threshold)


def current_model(store: Store, *, own_thresholds: bool = False) -> Model:
    """The one that analyses new fields: with the laboratory's thresholds, or with its own."""
    with store.read() as session:
        model = _in_use(store, session)
        return model if own_thresholds else under_settings(model, current_settings(session))


def folder_of(store: Store, identity: str) -> Path | None:
    """Where the weights that made a stored result are, unless an update has replaced them."""
    name = identity.partition("/")[0]
    shipped = shipped_model()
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
    """Put a candidate into use for new fields, unless it has an `obstacle`."""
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
        reason = required(reason, "a reason")
        log_event(session, user.name, Action.MODEL_PROMOTED, reason=reason, name=name)


def roll_back(store: Store, user: User, reason: str, *, seen: str | None = None) -> None:
    """Return to the model before the last promotion. `seen` is the one that a page showed."""
    require_supervisor(user)
    with store.write() as session:
        standing = promotions(session)
        if not standing:
            raise RuleError("The shipped model is in use, so there is nothing to roll back.")
        if seen not in (None, standing[-1]):
            raise ConflictError(f"The model in use is now {standing[-1]}. Nothing was rolled back.")
        reason = required(reason, "a reason")
        log_event(session, user.name, Action.MODEL_ROLLED_BACK, reason=reason, name=standing[-1])
