"""The thin film, as the rest of the program knows it."""

from malaria_core.films.kind import CountingRule, FilmKind
from malaria_core.films.thin.labels import ASEXUAL_STAGES, LABEL_COLOURS, RED_CELL_LABELS, STAGES
from malaria_core.films.thin.verdicts import (
    LABEL_NAMES,
    MODEL_LABEL_OF,
    VERDICT_KEYS,
    VERDICT_NAMES,
)
from malaria_core.language import phrase
from malaria_core.system.paths import SHIPPED_MODEL

LIGHT_SHARE = 0.01
"""Under this parasitaemia, a count needs more red cells."""
THIN = FilmKind(
    name="thin",
    title=phrase("Thin film"),
    label_names=LABEL_NAMES,
    label_colours=LABEL_COLOURS,
    parasite_labels=STAGES,
    verdict_names=VERDICT_NAMES,
    verdict_keys=VERDICT_KEYS,
    label_of_verdict=MODEL_LABEL_OF,
    rule=CountingRule(
        reference_name=phrase("red cells"),
        reference_labels=RED_CELL_LABELS,
        parasitized_labels=ASEXUAL_STAGES,
        parasites_inside=True,
        fewest=500,
        fewest_when_light=2000,
        target=5000,
        assumed_per_ul=5_000_000,
        urgent_labels=("schizont",),
    ),
    shipped_folder=SHIPPED_MODEL,
)
