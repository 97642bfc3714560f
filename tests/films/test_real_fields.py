"""The shipped model on real fields. Retraining may change these counts; nothing else should."""

import pytest

from malaria_core.files import PictureFile
from malaria_core.films.thin.labels import STAGES
from malaria_core.learning.datasets.labelled import marked_fields, single_cells
from malaria_core.learning.evaluation.figures import score_fields
from malaria_core.learning.evaluation.scoring import total
from malaria_core.pipeline import classify

# Hits, misses and false alarms in each source's first few fields of `test`.
PINNED = {
    "iml": (13, 0, 3),
    "bbbc041": (10, 1, 3),
    "nlm": (2, 0, 2),
    "txl": (0, 0, 0),
    "gambia": (44, 0, 3),
    "chittagong": (16, 3, 7),
    "uganda": (0, 0, 0),
}


@pytest.mark.parametrize("source", PINNED)
def test_hits_misses_and_false_alarms(data, model, source):
    fields = [field for field in marked_fields(data, "test") if field.source == source][:8]
    counts = total(scored.counts() for scored in score_fields(fields, model))
    # Processors round a little differently, which can move a cell over the threshold.
    assert (counts.hits, counts.misses, counts.false_alarms) == pytest.approx(PINNED[source], abs=1)
    assert counts.found >= 0.9 * counts.red_marks


def test_single_cells_of_both_kinds(data, model):
    cells = single_cells(data, "test").query("not disputed")[::20]
    predictions = classify([PictureFile("", path) for path in cells["path"]], model)
    assert ([one.label in STAGES for one in predictions] == cells["parasitized"]).mean() >= 0.98
