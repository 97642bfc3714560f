"""Review by rank: the order of a film's cells, and how far down it a person has to look.

A fixed threshold flags ten times as many cells in one laboratory as in another. The order within a
specimen carries over far better.
"""

from collections.abc import Sequence

from malaria_core.films.kind import CountingRule
from malaria_core.records import Prediction

PAGE_SIZE = 24
_FIRST_PAGES = 2
"""For each `target` of reference cells."""


def suspicion(prediction: Prediction) -> tuple[bool, float]:
    """Sorts a film's flagged cells, the most suspicious highest."""
    return prediction.called, prediction.p_parasitized


def cells_to_show(
    rule: CountingRule, reference_cells: int, found: Sequence[bool], extra_pages: int = 0
) -> int:
    """How many of the flagged cells that the model does not call are reviewed.

    `found` says, for each of them by rank, whether a person has confirmed a parasite in it. After a
    first look, the review goes on for as long as its last page held one.
    """
    pages = max(1, round(_FIRST_PAGES * reference_cells / rule.target)) + extra_pages
    while any(found[(pages - 1) * PAGE_SIZE : pages * PAGE_SIZE]):
        pages += 1
    return min(pages * PAGE_SIZE, len(found))
