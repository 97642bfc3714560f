"""English texts that reach a page, but that no line of the source marks."""

from malaria_core.language.matching import phrase

JOINS = (
    phrase("{first}; {second}"),
    phrase("{first}: {second}"),
    phrase("{first}, {second}"),
    phrase("{first} and {second}"),
    phrase("{first} to {second}"),
    phrase("{first} ({second})"),
    phrase("{name} {count:,}"),
    phrase("{count:,} {name}"),
)
"""The ways in which the core puts its texts and numbers together."""
STORED_WORDS = (
    phrase("positive"),
    phrase("negative"),
    phrase("not done"),
    phrase("falciparum"),
    phrase("vivax"),
    phrase("ovale"),
    phrase("malariae"),
    phrase("knowlesi"),
    phrase("mixed"),
    phrase("undetermined"),
    phrase("thick"),
    phrase("thin"),
    phrase("howell-jolly body"),
)
OF_OLDER_VERSIONS = (
    phrase("This still allows up to about {bound:,} parasites per µL (one-sided 95%), {basis}."),
    phrase("Parasites in cells at an edge or seen twice, and so not counted: {cells}."),
    phrase("Add more fields."),
    phrase("{wanted:,} white cells should be examined. This count is {missing:,} short."),
    phrase("{wanted:,} fields should be examined. This count is {missing:,} short."),
    phrase("A blind audit found a possible parasite that the model had cleared."),
    phrase("The cells are under 28 px wide: small rings may be missed."),
    phrase("No separate red cells are seen: this is a thick film, or no smear."),
    phrase("Photograph a thin film, where the red cells lie side by side."),
    phrase("This does not look like a blood smear. Photograph a stained thin film, in focus."),
    phrase("The file is not a JPEG, PNG, TIFF, BMP, WebP or HEIC picture. Save it as one."),
)
"""Stores still hold them. A stored text whose wording changes leaves its old wording here."""
IN_THE_COMPARISON = (
    phrase("parasitized"),
    phrase("none"),
    phrase("accuracy"),
    phrase("stage accuracy"),
    phrase("Without augmentation"),
    phrase("Without the preprocessing"),
    phrase("Split by cell, not by patient"),
    phrase("{model}, frozen"),
    phrase("{cells:,} NIH cells"),
    phrase("{cores} cores, {machine}"),
    phrase(
        "The {models} models of the main group were trained from scratch on {cells:,} NIH cells at "
        "{size} px, the networks for {epochs} epochs, with one seed, on one {device}, through "
        "{library} on {backend}."
    ),
    phrase(
        "Their rows are computed from their saved predictions, and the votes from those of their "
        "members."
    ),
)
"""Those that the measured comparison holds."""
