"""What the thin film's model can say of a cell, in the order of its outputs."""

ASEXUAL_STAGES = ("ring", "trophozoite", "schizont")
STAGES = (*ASEXUAL_STAGES, "gametocyte")
LABELS = ("uninfected", *STAGES, "leukocyte", "other")
RED_CELL_LABELS = ("uninfected", *STAGES)
STAGE_COLUMNS = slice(1, 1 + len(STAGES))

# Okabe and Ito's palette, which stays distinct under the common colour blindnesses.
LABEL_COLOURS = {
    "uninfected": "#56B4E9",
    "ring": "#D55E00",
    "trophozoite": "#E69F00",
    "schizont": "#F0E442",
    "gametocyte": "#009E73",
    "leukocyte": "#0072B2",
    "other": "#555555",
}
