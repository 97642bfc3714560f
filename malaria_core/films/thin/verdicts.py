"""What a person can say of a cell, and what each verdict means for the count."""

from malaria_core.films.thin.labels import STAGES

UNSURE = "unsure"
VERDICT_NAMES = {
    **{stage: stage.capitalize() for stage in STAGES},
    "uninfected": "Uninfected",
    "leukocyte": "White cell",
    "platelet": "Platelet",
    "precipitate": "Precipitate",
    "howell_jolly": "Howell-Jolly body",
    "clump": "Clump",
    "other_organism": "Other organism",
    UNSURE: "Unsure",
}
LABEL_NAMES = VERDICT_NAMES | {"other": "Other"}
_NOT_CELLS = ("platelet", "precipitate", "clump", "other_organism")
MODEL_LABEL_OF = (
    {verdict: verdict for verdict in VERDICT_NAMES if verdict != UNSURE}
    | dict.fromkeys(_NOT_CELLS, "other")
    | {"howell_jolly": "uninfected"}
)
"""The label that a right model would have given, for each verdict that decides a cell."""


def proposed_verdict(label: str) -> str:
    """The verdict that agrees with the model."""
    return "precipitate" if label == "other" else label
