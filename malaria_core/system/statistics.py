"""Intervals and measures of agreement."""

import numpy as np


def exact_interval(hits: int, total: int) -> tuple[float, float]:
    """The Clopper-Pearson two-sided 95% interval of a share."""
    from scipy.special import betaincinv  # slow to import, and most commands need none

    low = betaincinv(hits, total - hits + 1, 0.025) if hits else 0.0
    high = betaincinv(hits + 1, total - hits, 0.975) if hits < total else 1.0
    return float(low), float(high)


def bound_when_none_seen(total: int) -> float:
    """The one-sided 95% upper bound of a share, when none of `total` was a hit."""
    return 1 - 0.05 ** (1 / total)


def kappa(confusion: np.ndarray) -> float | None:
    """Cohen's κ of a square table, or None where chance alone would give full agreement."""
    total = confusion.sum()
    expected = confusion.sum(axis=0) @ confusion.sum(axis=1)
    if expected == total**2:
        return None
    return float((np.trace(confusion) * total - expected) / (total**2 - expected))
