"""Which model a laboratory uses: its own candidates, promoted or rolled back, all in the log."""

from functools import lru_cache
from pathlib import Path
from typing import TypeVar, cast

from pydantic import BaseModel
from sqlalchemy import select
from sqlalchemy.orm import Session

from malaria_core.errors import ConflictError, RuleError
from malaria_core.films.analysers import ANALYSERS, AnyModel
from malaria_core.films.recognising import Models
from malaria_core.films.thin.model import Model
from malaria_core.laboratory.events import Action, log_event, require_supervisor, required
from malaria_core.laboratory.promotions import promotions
from malaria_core.laboratory.settings import Settings, current_settings
from malaria_core.language import phrase
from malaria_core.store.database import Store
from malaria_core.store.tables import Event, FieldRow, User

Either = TypeVar("Either", bound=AnyModel)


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
    film: str = "thin"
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
                phrase("Model"): role,
                phrase("Parasites not shown"): score.not_shown,
                phrase("Parasites not called"): score.not_called,
                phrase("False alarms"): score.false_alarms,
                phrase("Needless reviews"): score.needless,
            }
            for role, score in (
                (phrase("In use then"), self.current),
                (phrase("Candidate"), self.candidate),
            )
        ]

    def summary(self) -> str:
        """What it was fitted on and compared on."""
        return phrase(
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
def _loaded(folder: Path, film: str) -> AnyModel:
    return ANALYSERS[film].load_model(folder)


def _in_use(store: Store, session: Session, film: str) -> AnyModel:
    standing = promotions(session, film)
    return (
        _loaded(store.models / standing[-1], film) if standing else ANALYSERS[film].shipped_model()
    )


def under_settings(model: Either, settings: Settings) -> Either:
    """A model with the laboratory's thresholds, where it has set any. Those are the thin film's."""
    if isinstance(model, Model):
        limits = {"call": settings.call_threshold, "review": settings.review_threshold}
        return cast(Either, model.with_thresholds(**limits))
    return model


def current_models(store: Store, *, own_thresholds: bool = False) -> Models:
    """Those that analyse new fields: with the laboratory's thresholds, or with their own."""
    with store.read() as session:
        settings = Settings() if own_thresholds else current_settings(session)
        in_use = [_in_use(store, session, film) for film in ANALYSERS]
    return Models.of(*(under_settings(model, settings) for model in in_use))


def current_model(store: Store, *, own_thresholds: bool = False) -> Model:
    """The thin film's."""
    return current_models(store, own_thresholds=own_thresholds).thin


def folder_of(store: Store, field: FieldRow) -> Path | None:
    """Where the weights that analysed a field are, unless an update has replaced them."""
    name = field.model.partition("/")[0]
    shipped = ANALYSERS[field.film].shipped_model()
    if name == shipped.card.weights_identity:
        return shipped.folder
    return store.models / name if (store.models / name).is_dir() else None


def obstacle(store: Store, session: Session, candidate: Candidate) -> str | None:
    """Why a candidate cannot be promoted."""
    if candidate.name in promotions(session, candidate.film)[-1:]:
        return phrase("It is in use.")
    if candidate.misses_more:
        return phrase("It misses more parasites than the model in use, so it cannot be promoted.")
    current = under_settings(_in_use(store, session, candidate.film), current_settings(session))
    if candidate.current.identity != current.card.identity:
        return phrase(
            "It was compared with a model or thresholds that are no longer in use. Adapt again."
        )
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
        loaded = ANALYSERS[candidate.film].load_model(store.models / name)
        loaded = under_settings(loaded, current_settings(session))
        if loaded.card.identity != candidate.candidate.identity:
            raise RuleError("The candidate's files have changed since it was compared.")
        reason = required(reason, "a reason")
        log_event(
            session, user.name, Action.MODEL_PROMOTED, reason=reason, name=name, film=candidate.film
        )


def roll_back(
    store: Store, user: User, reason: str, *, seen: str | None = None, film: str = "thin"
) -> None:
    """Return to the model before the last promotion. `seen` is the one that a page showed."""
    require_supervisor(user)
    with store.write() as session:
        standing = promotions(session, film)
        if not standing:
            raise RuleError("The shipped model is in use, so there is nothing to roll back.")
        if seen not in (None, standing[-1]):
            raise ConflictError(f"The model in use is now {standing[-1]}. Nothing was rolled back.")
        reason = required(reason, "a reason")
        log_event(
            session,
            user.name,
            Action.MODEL_ROLLED_BACK,
            reason=reason,
            name=standing[-1],
            film=film,
        )
