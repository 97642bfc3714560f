"""What the thick film's model can say of an object, and what a person can."""

from malaria_core.films.kind import UNSURE

LABELS = ("other", "parasite", "leukocyte")
"""In the order of the network's outputs."""
OTHER, PARASITE, LEUKOCYTE = range(len(LABELS))
LABEL_NAMES = {"parasite": "Parasite", "leukocyte": "White cell", "other": "Other"}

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
    "parasite": "Parasite",
    "schizont": "Schizont",
    "gametocyte": "Gametocyte",
    "no_parasite": "No parasite",
    "leukocyte": "White cell",
    "platelet": "Platelet",
    "precipitate": "Precipitate",
    "smudge": "Smudged nucleus",
    "other_organism": "Other organism",
    UNSURE: "Unsure",
}
VERDICT_KEYS = dict(zip(VERDICT_NAMES, "134UWPDKOS", strict=True))
"""As on the thin film, wherever the two have the same verdict."""
LABEL_OF_VERDICT = {
    **{verdict: verdict for verdict in (*PARASITE_VERDICTS, "leukocyte")},
    **dict.fromkeys(
        ("no_parasite", "platelet", "precipitate", "smudge", "other_organism"), "other"
    ),
}
