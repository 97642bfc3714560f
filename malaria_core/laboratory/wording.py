"""Phrases that every page, command and report words alike."""

RESEARCH_USE = "For research use. It supports a decision and does not make a diagnosis."


def percent(share: float) -> str:
    """Two decimals, or two figures where those would round a parasite away."""
    return f"{100 * share:.2g}%" if 0 <= share < 0.001 else f"{100 * share:.2f}%"


def percent_range(low: float, high: float) -> str:
    """One figure where both ends would read alike."""
    return " to ".join(dict.fromkeys(map(percent, (low, high))))


def organism(species: str | None) -> str:
    """Plasmodium, with as much of its species as is known."""
    if species is None:
        return "Plasmodium"
    phrases = {
        "mixed": "Plasmodium, mixed species",
        "undetermined": "Plasmodium, species undetermined",
    }
    return phrases.get(species, f"Plasmodium {species}")
