"""A laboratory's settings. The latest entry in the event log is the one in force."""

import math
import os
from dataclasses import replace
from datetime import date, datetime, time
from functools import cache
from pathlib import Path
from zoneinfo import ZoneInfo, available_timezones

from pydantic import BaseModel, Field, ValidationError
from sqlalchemy import ColumnElement, select
from sqlalchemy.orm import InstrumentedAttribute, Session

from malaria_core.errors import ConflictError, RuleError
from malaria_core.films.kind import CountingRule, FilmKind
from malaria_core.films.thick.kind import THICK, THICK_RULE
from malaria_core.films.thick.rule import ThickRule
from malaria_core.films.thin.card import Card, Thresholds
from malaria_core.films.thin.kind import LIGHT_SHARE, THIN
from malaria_core.laboratory.events import Action, log_event, require_supervisor, required, tidy
from malaria_core.laboratory.promotions import folder_in_use
from malaria_core.language import phrase
from malaria_core.store.database import Store
from malaria_core.store.tables import Event, User
from malaria_core.system.numbering import check_pattern

PERCENTAGES = ("severe_share", "second_read_share")
"""Stored as shares, but shown and typed as percentages."""
_BOUND_WORDS = {
    "exclusiveMinimum": phrase("more than {bound:g}"),
    "minimum": phrase("at least {bound:g}"),
    "exclusiveMaximum": phrase("less than {bound:g}"),
    "maximum": phrase("at most {bound:g}"),
}


class Settings(BaseModel, frozen=True, extra="forbid"):
    """Stores hold these names. Their bounds never narrow, or an older store would not open."""

    laboratory: str = Field(
        default="", max_length=80, title=phrase("Laboratory's name, for reports")
    )
    time_zone: str = Field(default="", title=phrase("Time zone"))
    severe_share: float = Field(
        default=0.02, gt=0, le=1, title=phrase("Alert threshold, % parasitaemia")
    )
    knowlesi_alert_per_ul: int = Field(
        default=20_000, gt=0, title=phrase("Alert threshold for P. knowlesi, per µL")
    )
    target_red_cells: int = Field(
        default=THIN.rule.target, gt=0, title=phrase("Red cells to count")
    )
    fewest_red_cells: int = Field(
        default=THIN.rule.fewest, gt=0, title=phrase("Fewest red cells for a percentage")
    )
    fewest_red_cells_when_light: int = Field(
        default=THIN.rule.fewest_when_light,
        gt=0,
        title=phrase(f"Fewest red cells under {LIGHT_SHARE:.0%}"),
    )
    assumed_red_cells_per_ul: int = Field(
        default=THIN.rule.assumed_per_ul, gt=0, title=phrase("Assumed red cells per µL")
    )
    target_white_cells: int = Field(
        default=THICK_RULE.target, ge=100, title=phrase("White cells to examine without a parasite")
    )
    fewest_white_cells: int = Field(
        default=THICK_RULE.fewest, gt=0, title=phrase("Fewest white cells for a result")
    )
    fewest_white_cells_when_light: int = Field(
        default=THICK_RULE.fewest_when_light,
        gt=0,
        title=phrase(f"White cells to count under {THICK_RULE.enough_parasites} parasites"),
    )
    assumed_white_cells_per_ul: int = Field(
        default=THICK_RULE.assumed_per_ul, gt=0, title=phrase("Assumed white cells per µL")
    )
    thin_film_from_per_ul: int = Field(
        default=THICK_RULE.heavy_per_ul, gt=0, title=phrase("Count on the thin film from, per µL")
    )
    call_threshold: float | None = Field(
        default=None, ge=0.1, le=0.99, title=phrase("Call a parasite from")
    )
    review_threshold: float | None = Field(default=None, gt=0, le=0.99, title=phrase("Review from"))
    second_read_share: float = Field(
        default=0.1, ge=0, le=1, title=phrase("Specimens read twice, %")
    )
    disagreement_p: float = Field(default=0.1, gt=0, lt=1, title=phrase("Counts disagree below p"))
    idle_minutes: int = Field(default=15, ge=1, le=720, title=phrase("Sign out after idle minutes"))
    watched_folder: str = Field(default="", title=phrase("Watched folder"))
    phone_capture: bool = Field(
        default=False, title=phrase("Phones on the local network may send pictures")
    )
    numbering: str = Field(default="", max_length=40, title=phrase("Pattern of accession numbers"))

    @property
    def zone(self) -> ZoneInfo | None:
        """The laboratory's, as `astimezone` takes it: None is this machine's."""
        return ZoneInfo(self.time_zone) if self.time_zone else None

    def on_days(
        self, at: InstrumentedAttribute[datetime], first: date | None, last: date | None
    ) -> list[ColumnElement[bool]]:
        """Conditions for a time from one of the laboratory's days to another. None is no limit."""
        since = [at >= datetime.combine(first, time.min, self.zone)] if first else []
        until = [at <= datetime.combine(last, time.max, self.zone)] if last else []
        return since + until

    @property
    def thick_rule(self) -> ThickRule:
        """For photographs and for the eyepiece."""
        return replace(
            THICK_RULE,
            fewest=self.fewest_white_cells,
            fewest_when_light=self.fewest_white_cells_when_light,
            target=self.target_white_cells,
            assumed_per_ul=self.assumed_white_cells_per_ul,
            heavy_per_ul=self.thin_film_from_per_ul,
        )

    def rule_of(self, kind: FilmKind) -> CountingRule:
        """A film's counting rule, with this laboratory's numbers."""
        if kind is THICK:
            return self.thick_rule
        return replace(
            kind.rule,
            fewest=self.fewest_red_cells,
            fewest_when_light=self.fewest_red_cells_when_light,
            target=self.target_red_cells,
            assumed_per_ul=self.assumed_red_cells_per_ul,
        )


@cache
def time_zones() -> list[str]:
    """The names from which a laboratory chooses its own."""
    places = ("Africa", "America", "Asia", "Atlantic", "Australia", "Europe", "Indian", "Pacific")
    return ["UTC", *sorted(name for name in available_timezones() if name.split("/")[0] in places)]


def title_of(name: str) -> str:
    """What a setting is called on the page, and in a refusal."""
    return str(Settings.model_fields[name].title)


def _latest_change(session: Session) -> Event | None:
    changes = select(Event).where(Event.action == Action.SETTINGS_CHANGED)
    return session.scalar(changes.order_by(Event.id.desc()).limit(1))


def current_settings(session: Session) -> Settings:
    """Those in force."""
    latest = _latest_change(session)
    return Settings(**latest.detail["now"]) if latest else Settings()


def read_settings(store: Store) -> Settings:
    """Those in force, for a caller that has no session."""
    with store.read() as session:
        return current_settings(session)


def settings_revision(session: Session) -> int:
    """It rises with every change."""
    latest = _latest_change(session)
    return latest.id if latest else 0


def proposed_settings(
    store: Store, session: Session, revision: int | None, **changes: object
) -> Settings:
    """The settings as a change would leave them. It is refused if it is stale or not valid.

    `revision` is that of the form on which the change was made, if there was one.
    """
    latest = _latest_change(session)
    if latest and revision not in (None, latest.id):
        raise ConflictError(
            f"Nothing was saved, because {latest.user} has changed the settings since you saw "
            "them. The page now shows theirs. Make your change again."
        )
    before = current_settings(session)
    try:
        after = Settings.model_validate(before.model_dump() | changes)
    except ValidationError as error:
        names = dict.fromkeys(str(problem["loc"][0]) for problem in error.errors())
        raise RuleError(" ".join(map(_requirement, names))) from error
    # Only what changes is checked, so that an older value cannot bar every other change.
    changed = _changed(before, after)
    if {"call_threshold", "review_threshold"} & changed:
        _check_thresholds(after, Card.read(folder_in_use(store, session)).thresholds)
    if "watched_folder" in changed and after.watched_folder:
        _check_folder(after.watched_folder)
    if "numbering" in changed and after.numbering:
        check_pattern(after.numbering)
    if "time_zone" in changed and after.time_zone not in ("", *time_zones()):
        raise RuleError(f"There is no time zone named {after.time_zone}.")
    return after


def change_settings(
    store: Store, user: User, reason: str, *, revision: int | None = None, **changes: object
) -> None:
    """Save and log a change to some settings, or refuse it whole."""
    require_supervisor(user)
    if isinstance(name := changes.get("laboratory"), str):
        changes["laboratory"] = tidy(name, "the laboratory's name")
    with store.write() as session:
        before = current_settings(session)
        after = proposed_settings(store, session, revision, **changes)
        changed = _changed(before, after)
        if not changed:
            raise RuleError("Nothing was saved, because no setting was changed.")
        log_event(
            session,
            user.name,
            Action.SETTINGS_CHANGED,
            reason=required(reason, "a reason for the change"),
            was=before.model_dump(include=changed),
            now=after.model_dump(),
        )


def _changed(before: Settings, after: Settings) -> set[str]:
    """A share that went to a percentage and back differs in its last digit, and is no change."""

    def is_same(old: object, new: object) -> bool:
        if isinstance(old, float) and isinstance(new, float):
            return math.isclose(old, new)
        return old == new

    return {name for name, old in before if not is_same(old, getattr(after, name))}


def _requirement(name: str) -> str:
    """What a setting must be, in the units of its box."""
    if name not in Settings.model_fields:
        return phrase(f"There is no setting named {name}.")
    described = Settings.model_json_schema()["properties"][name]
    schema = described.get("anyOf", [described])[0]
    title = title_of(name)
    if longest := schema.get("maxLength"):
        return phrase(f'"{title}" must be plain text of at most {longest} characters.')
    if schema["type"] == "string":
        return phrase(f'"{title}" must be plain text.')
    if schema["type"] == "boolean":
        return phrase(f'"{title}" must be yes or no.')
    scale = 100 if name in PERCENTAGES else 1
    bounds = " and ".join(
        words.format(bound=scale * schema[bound])
        for bound, words in _BOUND_WORDS.items()
        if bound in schema
    )
    if schema["type"] == "integer":
        return phrase(f'"{title}" must be a whole number, {bounds}.')
    return phrase(f'"{title}" must be a number, {bounds}.')


def _check_thresholds(settings: Settings, own: Thresholds) -> None:
    def written(chosen: float | None, models_own: float) -> str:
        return f"{chosen:g}" if chosen else phrase(f"the model's own, {models_own:.4g}")

    review, call = settings.review_threshold, settings.call_threshold
    if (review or own.review) > (call or own.call):
        raise RuleError(
            f'"{title_of("review_threshold")}" ({written(review, own.review)}) cannot be above '
            f'"{title_of("call_threshold")}" ({written(call, own.call)}), because every cell that '
            "is called a parasite is reviewed."
        )


def _check_folder(folder: str) -> None:
    # Path.is_dir would raise for a name that is too long, or a folder that may not be entered.
    if not (Path(folder).is_absolute() and os.path.isdir(folder)):  # noqa: PTH112
        raise RuleError(
            "The watched folder cannot be found. Give the full path of a folder on the machine "
            "that runs this program."
        )
