"""A signed report: a record that stands alone and never changes."""

from datetime import datetime
from uuid import UUID

from pydantic import BaseModel


class Call(BaseModel, frozen=True):
    told: str
    by: str
    at: datetime


class Report(BaseModel, frozen=True):
    id: UUID
    version: int
    amendment_reason: str | None
    laboratory: str
    accession: str
    patient: str
    taken_at: datetime
    signed_by: str
    signed_at: datetime
    headline: str
    details: list[str]
    parasites_seen: bool
    severe: bool
    fields: int
    red_cells: int
    parasitized: int
    gametocytes: int
    stages: dict[str, int]
    parasitaemia: float | None
    interval: tuple[float, float] | None
    parasites_per_ul: int | None
    red_cells_per_ul: int
    red_cells_per_ul_assumed: bool
    species: str | None
    thick_film: str
    rapid_test: str
    calls: list[Call]
    comment: str
    warnings: list[str]
    models: list[str]
    simulated: bool
