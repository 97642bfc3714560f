"""How near a film's pictures have come to the number of cells that its count needs."""

from typing import NamedTuple, Self

from malaria_core.laboratory.reports.film_results import FilmResult
from malaria_core.language import phrase


class Progress(NamedTuple):
    """For someone who is still taking pictures, and so has reviewed nothing yet."""

    share: float
    """From 0 to 1, at which there are enough."""
    text: str

    @classmethod
    def of(cls, film: FilmResult) -> Self:
        """A few calls may all be dismissed, so only a heavy infection's lower the target."""
        rule, cells = film.rule, film.tally.reference_cells
        possible = film.parasitized + film.called
        parasites = possible if possible >= rule.enough_parasites else film.parasitized
        share, wanted = rule.progress(parasites, cells), rule.cells_wanted(parasites)
        if share == 1 and cells < wanted:
            return cls(share, phrase(f"{film.examined}, enough for so many parasites"))
        return cls(share, phrase(f"{cells:,} of {wanted:,} {rule.reference_name}"))
