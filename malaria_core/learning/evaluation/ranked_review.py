"""What a faultless reader sees who reviews by rank, as the dashboard asks."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from malaria_core.films.thin.kind import THIN
from malaria_core.laboratory.ranking import cells_to_show, suspicion
from malaria_core.learning.evaluation.scoring import Counts, Figure, Scored, share, total


def ranked_review(specimen: Sequence[Scored]) -> Counts:
    """The fields' counts, with `shown` and `needless` of the cells that the reader reaches."""
    flagged = [
        (cell.prediction, bool(is_parasite))
        for field in specimen
        for cell, is_parasite in zip(field.cells, field.is_parasite, strict=True)
        if cell.prediction.review
    ]
    flagged.sort(key=lambda one: suspicion(one[0]), reverse=True)
    called = [is_parasite for prediction, is_parasite in flagged if prediction.called]
    others = [is_parasite for prediction, is_parasite in flagged if not prediction.called]
    counts = total(field.counts() for field in specimen)
    seen = called + others[: cells_to_show(THIN.rule, counts.red_cells, others)]
    return replace(counts, shown=sum(seen), needless=len(seen) - sum(seen))


def rank_figures(scored: Sequence[Scored], sources: Iterable[str]) -> dict[str, Figure]:
    """Each source is taken as one specimen, and the counts are pooled."""
    pooled = total(
        ranked_review([field for field in scored if field.marked.source == source])
        for source in sources
    )
    return {
        "Parasites shown by rank: all": share(pooled.shown, pooled.parasites),
        "Needless reviews by rank: all": share(pooled.needless, pooled.red_cells),
    }
