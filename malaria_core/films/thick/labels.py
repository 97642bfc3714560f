"""What the thick film's model can say of an object, and what a person can."""

from malaria_core.films.kind import UNSURE
from malaria_core.language import phrase

LABELS = ("other", "parasite", "leukocyte")
"""In the order of the network's outputs."""
OTHER, PARASITE, LEUKOCYTE = range(len(LABELS))
LABEL_NAMES = {
    "parasite": phrase("Parasite"),
    "leukocyte": phrase("White cell"),
    "other": phrase("Other"),
}

PARASITE_VERDICTS = ("parasite", "schizont", "gametocyte")
"""The first is a ring or a trophozoite. Only a person tells the other two from it."""
LABEL_COLOURS = {
    "parasite": "#D55E00",
    "schizont": "#F0E442",
    "gametocyte": "#009E73",
    "leukocyte": "#0072B2",
    "other": "#555555",
}
VERDICT_NAMES = {
    "parasite": phrase("Parasite"),
    "schizont": phrase("Schizont"),
    "gametocyte": phrase("Gametocyte"),
    "no_parasite": phrase("No parasite"),
    "leukocyte": phrase("White cell"),
    "platelet": phrase("Platelet"),
    "precipitate": phrase("Precipitate"),
    "smudge": phrase("Smudged nucleus"),
    "other_organism": phrase("Other organism"),
    UNSURE: phrase("Unsure"),
}
VERDICT_KEYS = dict(zip(VERDICT_NAMES, "134UWPDKOS", strict=True))
"""As on the thin film, wherever the two have the same verdict."""
LABEL_OF_VERDICT = {
    **{verdict: verdict for verdict in (*PARASITE_VERDICTS, "leukocyte")},
    **dict.fromkeys(
        ("no_parasite", "platelet", "precipitate", "smudge", "other_organism"), "other"
    ),
}
