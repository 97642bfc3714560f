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
