"""Phrases that every page, command and report words alike."""

RESEARCH_USE = "For research use. It supports a decision and does not make a diagnosis."


def percent(share: float) -> str:
    """Two decimals, or two figures where those would round a parasite away."""
    return f"{100 * share:.2g}%" if 0 <= share < 0.001 else f"{100 * share:.2f}%"
