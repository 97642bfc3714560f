"""What the demo's store holds: sample specimens in every state."""

from dataclasses import dataclass
from enum import Enum, auto

from malaria_core.laboratory.specimens.description import Particulars
from malaria_core.ui.views.demo.slides import TOUR_PATIENT


class Reaches(Enum):
    """How far the script takes a specimen."""

    ANALYSED = auto()
    UNSURE = auto()
    REVIEWED = auto()
    SIGNED = auto()
    AMENDING = auto()
    VOID = auto()


class SecondRead(Enum):
    """What becomes of a signed specimen's blind reads."""

    AGREES = auto()
    DIFFERS = auto()
    """On the species. It then waits for a third reader."""
    DIFFERS_TWICE = auto()


@dataclass(frozen=True)
class Sample:
    """One simulated specimen."""

    patient: str
    hours_ago: float
    parasites: dict[str, int]
    """In each field."""
    reaches: Reaches
    fields: int = 2
    second_read: SecondRead | None = None
    dismisses_one: bool = False
    """The reviewer dismisses a parasite, which an audit then finds."""
    thick: bool = False
    """Its pictures are of a thick film."""
    presses: str = ""
    """Of a count at the eyepiece."""


PATIENTS: dict[str, Particulars] = {
    TOUR_PATIENT: {"age_months": 12 * 7, "sex": "female", "ward": "Children"},
    "SIM-A": {"age_months": 12 * 34, "sex": "male", "ward": "Medicine"},
    "SIM-B": {"age_months": 12 * 26, "sex": "female", "pregnant": True, "ward": "Maternity"},
    "SIM-C": {"age_months": 12 * 45, "sex": "male", "ward": "Outpatients"},
    "SIM-G": {"age_months": 30, "sex": "male", "ward": "Children"},
    "SIM-H": {"age_months": 12 * 4, "sex": "female", "ward": "Children"},
}
SAMPLES = (
    # The tour's history comes first, so that it is there when a visitor gets to the trend.
    Sample(TOUR_PATIENT, 72, {"ring": 16}, Reaches.SIGNED, second_read=SecondRead.AGREES),
    Sample(TOUR_PATIENT, 48, {"ring": 8}, Reaches.SIGNED, second_read=SecondRead.AGREES),
    Sample(TOUR_PATIENT, 24, {"ring": 3}, Reaches.SIGNED, second_read=SecondRead.AGREES),
    Sample(
        "SIM-A",
        51,
        {"ring": 5},
        Reaches.SIGNED,
        second_read=SecondRead.DIFFERS_TWICE,
        dismisses_one=True,
    ),
    Sample("SIM-B", 49, {}, Reaches.SIGNED, second_read=SecondRead.AGREES),
    Sample(
        "SIM-A", 27, {"ring": 1, "gametocyte": 1}, Reaches.SIGNED, second_read=SecondRead.DIFFERS
    ),
    Sample("SIM-C", 26, {"trophozoite": 2}, Reaches.AMENDING),
    Sample("SIM-D", 5, {}, Reaches.VOID, fields=0),
    Sample("SIM-A", 3, {"gametocyte": 1}, Reaches.REVIEWED),
    Sample("SIM-E", 2, {"ring": 1}, Reaches.UNSURE),
    Sample("SIM-F", 0.2, {}, Reaches.ANALYSED, fields=0),
    Sample(
        "SIM-G",
        0.7,
        {"ring": 9, "trophozoite": 2, "schizont": 1, "gametocyte": 1},
        Reaches.ANALYSED,
        fields=3,
    ),
    Sample("SIM-H", 50, {}, Reaches.SIGNED, fields=0, presses=("pppppww" * 6 + "f") * 17),
    Sample("SIM-H", 25, {"ring": 3}, Reaches.SIGNED, fields=3, thick=True),
    Sample("SIM-H", 1, {}, Reaches.SIGNED, fields=0, presses=("w" * 12 + "f") * 100),
    Sample("SIM-J", 0.5, {"ring": 9, "trophozoite": 1}, Reaches.ANALYSED, thick=True),
    Sample("SIM-K", 0.1, {}, Reaches.ANALYSED, fields=0, presses="wwpwwwpwfwwwwpwwwf"),
    Sample("SIM-L", 1.5, {}, Reaches.REVIEWED),
)
