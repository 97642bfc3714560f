"""Whether two readings of a film agree."""

from dataclasses import dataclass

from malaria_core.films.registry import film_kind
from malaria_core.language import phrase


@dataclass(frozen=True)
class Reading:
    """What one person made of a film."""

    film: str
    reference_cells: int
    parasitized: int
    present: bool
    """Whether any parasite was seen, gametocytes included."""
    species: str | None


def disagreement(first: Reading, second: Reading, significance: float) -> str | None:
    """What two readings differ on: presence, species or count."""
    if first.present != second.present:
        return phrase("presence")
    if first.present and first.species != second.species:
        return phrase("species")
    from scipy.stats import fisher_exact  # it takes half a second to load

    inside = film_kind(first.film).rule.parasites_inside
    table = [
        [reading.parasitized, reading.reference_cells - inside * reading.parasitized]
        for reading in (first, second)
    ]
    return phrase("count") if fisher_exact(table).pvalue < significance else None
