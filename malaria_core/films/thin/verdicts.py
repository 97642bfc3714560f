"""What a person can say of a thin film's cell, and what each verdict means for the count."""

from malaria_core.films.kind import UNSURE
from malaria_core.films.thin.labels import STAGES
from malaria_core.language import phrase

VERDICT_NAMES = {
    "ring": phrase("Ring"),
    "trophozoite": phrase("Trophozoite"),
    "schizont": phrase("Schizont"),
    "gametocyte": phrase("Gametocyte"),
    "uninfected": phrase("Uninfected"),
    "leukocyte": phrase("White cell"),
    "platelet": phrase("Platelet"),
    "precipitate": phrase("Precipitate"),
    "howell_jolly": phrase("Howell-Jolly body"),
    "clump": phrase("Clump"),
    "other_organism": phrase("Other organism"),
    UNSURE: phrase("Unsure"),
}
VERDICT_KEYS = dict(zip(VERDICT_NAMES, "1234UWPDHKOS", strict=True))
LABEL_NAMES = {
    **{label: VERDICT_NAMES[label] for label in (*STAGES, "uninfected", "leukocyte")},
    "other": phrase("Other"),
}
MODEL_LABEL_OF = {
    **{label: label for label in (*STAGES, "uninfected", "leukocyte")},
    **dict.fromkeys(("precipitate", "platelet", "clump", "other_organism"), "other"),
    "howell_jolly": "uninfected",
}
"""The label that a right model would have given, for each verdict that decides a cell."""
