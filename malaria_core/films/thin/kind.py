"""The thin film, as the rest of the program knows it.

Its analysis is imported on first use: that takes half a second, and most commands need none.
"""

from typing import TYPE_CHECKING

from malaria_core.films.kind import CountingRule, FilmKind
from malaria_core.films.thin.labels import LABEL_COLOURS, RED_CELL_LABELS, STAGES
from malaria_core.films.thin.verdicts import (
    LABEL_NAMES,
    MODEL_LABEL_OF,
    VERDICT_KEYS,
    VERDICT_NAMES,
)
from malaria_core.records import Field

if TYPE_CHECKING:
    from malaria_core.films.thin.model import Model


def _load_model() -> "Model":
    from malaria_core.films.thin.model import shipped_model

    return shipped_model()


def _analyse_field(data: bytes, name: str, model: "Model") -> Field:
    from malaria_core.films.thin.analyser import analyse_field

    return analyse_field(data, name, model)


THIN = FilmKind(
    name="thin",
    title="Thin film",
    label_names=LABEL_NAMES,
    label_colours=LABEL_COLOURS,
    parasite_labels=STAGES,
    verdict_names=VERDICT_NAMES,
    verdict_keys=VERDICT_KEYS,
    label_of_verdict=MODEL_LABEL_OF,
    rule=CountingRule(
        reference_name="red cells",
        reference_labels=RED_CELL_LABELS,
        parasitized_labels=("ring", "trophozoite", "schizont"),
        fewest=500,
        fewest_when_light=2000,
        light_share=0.01,
        target=5000,
        assumed_per_ul=5_000_000,
        urgent_labels=("schizont",),
    ),
    load_model=_load_model,
    analyse_field=_analyse_field,
)
