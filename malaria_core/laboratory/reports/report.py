"""A signed report: a record that stands alone and never changes.

Stores hold this format. A change raises SCHEMA_VERSION, and `Report.read` goes on reading the rest.
"""

from datetime import datetime
from typing import Any
from uuid import UUID

from pydantic import BaseModel

from malaria_core.language import phrase

SCHEMA_VERSION = 3


class Call(BaseModel, frozen=True):
    """A telephone call to a clinician."""

    told: str
    by: str
    at: datetime


class FilmCount(BaseModel, frozen=True):
    """What was counted on one film."""

    title: str
    reference_name: str
    """What the parasites were counted against, such as "red cells"."""
    fields: int
    reference_cells: int
    parasitized: int
    gametocytes: int
    stages: dict[str, int]
    share: float | None
    """Parasitized over reference cells; none where these are too few."""
    interval: tuple[float, float] | None
    parasites_per_ul: int | None
    reference_per_ul: int
    reference_per_ul_assumed: bool
    reviewed: int | None = None
    """Cells that a person decided. Schema 1 does not say, nor does a count at the eyepiece."""
    still_allowed_per_ul: int | None = None
    """Where no parasite was seen, the density that this allows. Schema 1 does not say."""
    stages_named: list[str] = []
    """At the eyepiece, the asexual stages that were seen. `stages` counts them together."""

    @property
    def stages_in_words(self) -> str:
        """Such as "ring 12, gametocyte 1"."""
        named = {"parasite": " and ".join(self.stages_named) or phrase("ring or trophozoite")}
        return ", ".join(f"{named.get(stage, stage)} {n}" for stage, n in self.stages.items())


class Conclusion(BaseModel, frozen=True):
    """What is said of a specimen, from all its films and its rapid test."""

    headline: str
    details: list[str]
    parasites_seen: bool
    """On any film, also one that was read at the eyepiece."""
    alerts: list[str]
    """Each of the laboratory's alert thresholds that the result reaches, as a sentence."""
    films: dict[str, FilmCount]
    """By "thin", "thick" or "eyepiece". Empty where nothing was counted."""
    species: str | None
    mixed_species: list[str] = []
    """Where the species is "mixed", those in the mixture. Schema 1 does not say."""
    thick_film: str
    rapid_test: str


class Report(Conclusion, frozen=True):
    """One signed version of a specimen's result."""

    schema_version: int = SCHEMA_VERSION
    id: UUID
    version: int
    amendment_reason: str | None
    laboratory: str
    time_zone: str = ""
    """Such as "Africa/Dakar", where the laboratory has set one. Schemas 1 and 2 do not say."""
    accession: str
    patient: str
    taken_at: datetime
    signed_by: str
    signed_at: datetime
    calls: list[Call]
    comment: str
    warnings: list[str]
    models: list[str]
    simulated: bool

    @classmethod
    def read(cls, stored: dict[str, Any]) -> "Report":
        """A report as any version of the program stored it."""
        return cls.model_validate(stored if "schema_version" in stored else _from_schema_1(stored))


def _from_schema_1(stored: dict[str, Any]) -> dict[str, Any]:
    """Schema 1 has no number, and holds a thin film's count among its other keys."""
    same = ("fields", "parasitized", "gametocytes", "stages", "interval", "parasites_per_ul")
    thin = FilmCount(
        title="Thin film",
        reference_name="red cells",
        reference_cells=stored["red_cells"],
        share=stored["parasitaemia"],
        reference_per_ul=stored["red_cells_per_ul"],
        reference_per_ul_assumed=stored["red_cells_per_ul_assumed"],
        **{name: stored[name] for name in same},
    )
    alerts = (
        [phrase("The result reaches the laboratory's alert threshold.")] if stored["severe"] else []
    )
    return stored | {"schema_version": 1, "films": {"thin": thin}, "alerts": alerts}
