"""The kinds of film that the program knows. A new kind is added here."""

from malaria_core.errors import StoreError
from malaria_core.films.kind import FilmKind
from malaria_core.films.thin.kind import THIN

KINDS = {kind.name: kind for kind in (THIN,)}


def film_kind(name: str) -> FilmKind:
    """The kind that a stored field names."""
    if name not in KINDS:
        raise StoreError(f"This version cannot read a {name} film. Update the program.")
    return KINDS[name]


def parasite_verdicts() -> list[str]:
    """The verdicts that confirm a parasite, on any film."""
    return [label for kind in KINDS.values() for label in kind.parasite_labels]
