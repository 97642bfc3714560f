"""Paper E's vote, and its soft form."""

from collections.abc import Sequence

import numpy as np

_TIE_BREAK = 0.01


def vote(name: str, members: Sequence[np.ndarray]) -> np.ndarray:
    """From each member's probabilities, shape (cells, classes). Their mean breaks a tie."""
    mean = np.mean(members, axis=0)
    if name == "softvote":
        return mean
    ballots = np.eye(mean.shape[1])[np.argmax(members, axis=2)].mean(axis=0)
    return (1 - _TIE_BREAK) * ballots + _TIE_BREAK * mean
