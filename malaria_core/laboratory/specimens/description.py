"""What is said of a specimen besides its identifiers, and the checks on each part."""

from datetime import datetime
from typing import Any, TypedDict

from malaria_core.errors import RuleError
from malaria_core.laboratory.events import require_past, tidy
from malaria_core.language import phrase
from malaria_core.store.tables import Specimen

SEXES = (phrase("female"), phrase("male"))
_AGES_IN_MONTHS = range(121 * 12)
_LONGEST_WARD = 60
RED_CELLS_PER_UL = range(300_000, 10_000_001)
WHITE_CELLS_PER_UL = range(100, 500_001)


class Particulars(TypedDict, total=False):
    """What the register and the month's figures say of a patient. Each may be unknown."""

    age_months: int | None
    sex: str | None
    pregnant: bool | None
    ward: str


def description_of(specimen: Specimen) -> dict[str, Any]:
    """All that a correction can change, as the log holds it."""
    taken_at = specimen.taken_at.astimezone().isoformat(timespec="minutes")
    names = (
        "accession", "patient", "red_cells_per_ul", "white_cells_per_ul", "arm", "hours",
        *Particulars.__annotations__,
    )  # fmt: skip
    described = {name: getattr(specimen, name) for name in names}
    return described | {"taken_at": None if specimen.undated else taken_at}


def set_time_taken(specimen: Specimen, taken_at: datetime) -> None:
    """A time without a zone is this machine's."""
    taken_at = taken_at.astimezone()
    if specimen.taken_at and _minute(taken_at) == _minute(specimen.taken_at):
        return  # a form gives back whole minutes
    require_past(taken_at, "The time taken")
    if specimen.signed_at and taken_at > specimen.signed_at:
        raise RuleError("The time taken is after the report was first signed.")
    specimen.taken_at = taken_at
    specimen.undated = False


def _minute(time: datetime) -> float:
    return time.timestamp() // 60


def set_cell_counts(specimen: Specimen, red: int | None, white: int | None) -> None:
    """The patient's own, per µL."""
    if red is not None and red not in RED_CELLS_PER_UL:
        raise RuleError("The red-cell count must be from 0.3 to 10 million per µL.")
    if white is not None and white not in WHITE_CELLS_PER_UL:
        raise RuleError("The white-cell count must be from 0.1 to 500 thousand per µL.")
    specimen.red_cells_per_ul = red
    specimen.white_cells_per_ul = white


def set_particulars(specimen: Specimen, given: Particulars) -> None:
    """Those that are not given stay as they are."""
    for name, value in given.items():
        setattr(specimen, name, value)
    if specimen.age_months is not None and specimen.age_months not in _AGES_IN_MONTHS:
        raise RuleError("The age must be from 0 to 120 years.")
    if specimen.sex not in (None, *SEXES):
        raise RuleError("The sex must be female or male, or be left empty.")
    if specimen.pregnant and specimen.sex == "male":
        raise RuleError("The patient is given as both male and pregnant. Correct one of them.")
    specimen.ward = tidy(specimen.ward or "", "the ward", _LONGEST_WARD)
