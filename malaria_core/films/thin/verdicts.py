"""What a person can say of a thin film's cell, and what each verdict means for the count."""

from malaria_core.films.kind import UNSURE
from malaria_core.films.thin.labels import STAGES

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
VERDICT_KEYS = dict(zip(VERDICT_NAMES, "1234UWPDHKOS", strict=True))
LABEL_NAMES = {
    **{label: VERDICT_NAMES[label] for label in (*STAGES, "uninfected", "leukocyte")},
    "other": "Other",
}
MODEL_LABEL_OF = {
    **{label: label for label in (*STAGES, "uninfected", "leukocyte")},
    **dict.fromkeys(("precipitate", "platelet", "clump", "other_organism"), "other"),
    "howell_jolly": "uninfected",
}
"""The label that a right model would have given, for each verdict that decides a cell."""
