"""The thick film, as the rest of the program knows it."""

from malaria_core.films.kind import FilmKind
from malaria_core.films.thick import labels
from malaria_core.films.thick.rule import ThickRule
from malaria_core.language import phrase
from malaria_core.system.paths import SHIPPED_THICK_MODEL

THICK_RULE = ThickRule(
    reference_name=phrase("white cells"),
    reference_labels=("leukocyte",),
    parasitized_labels=("parasite", "schizont"),
    parasites_inside=False,
    fewest=200,
    fewest_when_light=500,
    target=1250,
    assumed_per_ul=8000,
    enough_parasites=100,
)
THICK = FilmKind(
    name="thick",
    title=phrase("Thick film"),
    label_names=labels.LABEL_NAMES,
    label_colours=labels.LABEL_COLOURS,
    parasite_labels=labels.PARASITE_VERDICTS,
    verdict_names=labels.VERDICT_NAMES,
    verdict_keys=labels.VERDICT_KEYS,
    label_of_verdict=labels.LABEL_OF_VERDICT,
    rule=THICK_RULE,
    shipped_folder=SHIPPED_THICK_MODEL,
    is_sparse=True,
)
