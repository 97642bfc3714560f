import numpy as np
import pytest

from malaria_core.papers.cells import DETECTION_CLASSES, CellSet


@pytest.fixture(scope="session")
def cells():
    """Class 1 has a dark blue spot. There are 20 patients."""
    rng = np.random.default_rng(0)
    labels = np.arange(200) % 2
    pictures = rng.normal(180, 8, (200, 40, 40, 3)).astype(np.uint8)
    pictures[labels == 1, 10:30, 10:30, :2] = 30
    return CellSet(list(pictures), labels, np.arange(200) // 10, DETECTION_CLASSES)
