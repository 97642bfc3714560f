"""Phrases that every page, command and report words alike."""

from collections.abc import Sequence
from decimal import Decimal

from malaria_core.language import phrase

RESEARCH_USE = phrase("For research use. It supports a decision and does not make a diagnosis.")
TRANSLATED_BY_MODEL = phrase(
    "A language model made this translation, and no translator has checked it. If in doubt, the "
    "English text counts."
)


def percent(share: float) -> str:
    """Two decimals, or two figures where those would round a parasite away."""
    if 0 <= share < 0.001:
        return f"{Decimal(f'{100 * share:.2g}'):f}%"
    return f"{100 * share:.2f}%"


def percent_range(low: float, high: float) -> str:
    """One figure where both ends would read alike."""
    return " to ".join(dict.fromkeys(map(percent, (low, high))))


def density_range(low: float, high: float) -> str:
    """Whole numbers, and one where both ends would read alike."""
    return " to ".join(dict.fromkeys(f"{end:,.0f}" for end in (low, high)))


def counted(number: int, noun: str) -> str:
    """Such as "1 field" or "1,250 white cells"."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def organism(species: str | None, mixed_species: Sequence[str] = ()) -> str:
    """Plasmodium, with as much of its species as is known."""
    if species is None:
        return phrase("Plasmodium")
    if species == "undetermined":
        return phrase("Plasmodium, species undetermined")
    if species != "mixed":
        return phrase(f"Plasmodium {species}")
    named = [
        phrase("an undetermined one") if name == "undetermined" else name for name in mixed_species
    ]
    mixed = phrase("Plasmodium, mixed species")
    return f"{mixed} ({' and '.join(named)})" if named else mixed
