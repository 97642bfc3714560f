"""Repeated splits: their spread, Friedman's test and Nemenyi's (Demšar, JMLR 7, 2006)."""

import statistics

import numpy as np
from scipy import stats

from malaria_core.papers.comparison.schema import RankTests, Spread

SIGNIFICANCE = 0.05


def spread(values: list[float]) -> Spread:
    """The mode is of the values rounded to a whole percent; of a tie, the lowest."""
    return Spread(
        worst=min(values),
        best=max(values),
        mean=statistics.fmean(values),
        deviation=statistics.stdev(values),
        median=statistics.median(values),
        mode=min(statistics.multimode(round(value, 2) for value in values)),
    )


def rank_tests(scores: dict[str, list[float]]) -> RankTests:
    """From each model's score on each split. Rank 1 is the highest score."""
    table = np.array(list(scores.values()))
    models, splits = table.shape
    ranks = stats.rankdata(-table, axis=0).mean(axis=1)
    friedman = stats.friedmanchisquare(*table)
    unit = np.sqrt(models * (models + 1) / (12 * splits))
    ranges = stats.studentized_range(models, np.inf)
    return RankTests(
        mean_ranks=dict(zip(scores, ranks.tolist(), strict=True)),
        friedman_statistic=float(friedman.statistic),
        friedman_p=float(friedman.pvalue),
        critical_difference=float(ranges.isf(SIGNIFICANCE) * unit),
        nemenyi_p=ranges.sf(abs(ranks[:, None] - ranks) / unit).tolist(),
    )
