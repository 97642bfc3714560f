"""The kinds of film that the program knows. A new kind is added here."""

from malaria_core.errors import StoreError
from malaria_core.films.kind import FilmKind
from malaria_core.films.thick.kind import THICK
from malaria_core.films.thin.kind import THIN
from malaria_core.records import Prediction

KINDS = {kind.name: kind for kind in (THIN, THICK)}


def film_kind(name: str) -> FilmKind:
    """The kind that a stored field names."""
    if name not in KINDS:
        raise StoreError(f"This version cannot read a {name} film. Update the program.")
    return KINDS[name]


def kind_that_says(prediction: Prediction) -> FilmKind:
    """The kind of film whose model gives such a prediction."""
    labels = prediction.probabilities.keys()
    return next(kind for kind in KINDS.values() if kind.label_names.keys() == labels)


def parasite_verdicts() -> list[str]:
    """The verdicts that confirm a parasite, on any film."""
    return [label for kind in KINDS.values() for label in kind.parasite_labels]
