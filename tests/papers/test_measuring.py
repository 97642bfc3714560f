"""Making a comparison: from runs, from saved predictions, and for the shipped model alone."""

import numpy as np
import pandas as pd
import pytest

from malaria_core.errors import DataError
from malaria_core.papers.comparison import protocol
from malaria_core.papers.comparison.predictions import (
    Predictions,
    Scorer,
    Training,
    read_predictions,
    with_predictions,
)
from malaria_core.papers.comparison.results import read_comparison, write_comparison
from malaria_core.papers.comparison.schema import Protocol
from malaria_core.papers.registry import VOTERS, Settings
from tests.support import malaria

CELLS = 60


@pytest.fixture(scope="module")
def few(data, tmp_path_factory):
    """Labelled data with 60 cells in each split, and six test fields."""
    folder = tmp_path_factory.mktemp("few")
    for name in ("cells", "fields"):
        (folder / name).symlink_to(data / name)
    cells = pd.read_csv(data / "cells.csv").query("disputed == 0")
    cells.groupby("split").sample(CELLS, random_state=0).to_csv(folder / "cells.csv")
    fields = pd.read_csv(data / "fields.csv").query("split == 'test' and source in ('iml', 'txl')")
    fields = fields.groupby("source").head(3)
    fields.to_csv(folder / "fields.csv")
    objects = pd.read_csv(data / "objects.csv")
    objects[objects["file"].isin(fields["file"])].to_csv(folder / "objects.csv")
    return folder


def test_an_interrupted_measurement_resumes_and_gives_rows(few, tmp_path):
    from malaria_core.papers.comparison.runs import Runs

    small = Protocol(size=32, epochs=1, batch=16)
    names = ("lenet5", "randomforest")

    def stop_at_the_forest(message):
        if "randomforest" in message:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        list(map(Runs(few, small, tmp_path, stop_at_the_forest).in_full, names))
    messages = []
    runs = Runs(few, small, tmp_path, messages.append)
    fitted = {name: runs.in_full(name) for name in names}
    assert messages == ["Measuring randomforest."]
    scorer = Scorer(runs.predictions(fitted), few, small.review_from)
    rows = scorer.rows({name: run.costs for name, run in fitted.items()})
    assert [row.errors for row in rows] == [run.errors for run in fitted.values()]
    assert [(np.sum(row.confusion), row.train_cells) for row in rows] == [(CELLS, CELLS)] * 2
    assert [row.parameters for row in rows] == [61_326, None]
    assert all(row.megabytes > 0 for row in rows)


@pytest.fixture
def saved(few, tmp_path, monkeypatch):
    """Predictions of the four voters. All are right, but VGG16 is sure and wrong on 10 cells."""
    monkeypatch.setattr(protocol, "IN_FULL", VOTERS)
    listed = pd.read_csv(few / "cells.csv").query("split == 'test'")
    cells = pd.DataFrame({"file": listed["file"], "parasitized": listed["label"] == "parasitized"})
    field = protocol.listed_name(protocol.compared_fields(few)[0].path, few)
    in_fields = pd.DataFrame({"file": field, "parasitized": [True, False, False]})
    for table in (cells, in_fields):
        table["parasitized"] = table["parasitized"].astype(int)
        for voter in VOTERS:
            table[voter] = 0.4 + 0.2 * table["parasitized"]
    cells.loc[cells.index[:10], "vgg16"] = 1.0 - cells["parasitized"][:10]
    training = Training(settings=Settings(size=64, epochs=7), train_cells=500, history=[])
    Predictions(cells[::-1], in_fields, dict.fromkeys(VOTERS, training)).write(tmp_path)
    return tmp_path


def test_rows_and_votes_follow_from_saved_predictions(saved, few):
    before = read_comparison()
    after = with_predictions(before, read_predictions(saved), few, "an abacus")
    full = {row.name: row for row in after.models if row.group == protocol.FULL_GROUP}
    errors = {name: row.errors for name, row in full.items()}
    assert errors == dict.fromkeys(full, 0) | {"vgg16": 10, "softvote": 10}
    assert full["majorityvote"].parameters == sum(full[voter].parameters for voter in VOTERS)
    assert full["vgg19"].fields.called == 1 / after.data.field_parasites
    assert "500 NIH cells at 64 px, the networks for 7 epochs" in after.method
    assert "on an abacus" in after.method
    assert all(row in after.rows for row in (before.shipped, *before.frozen))


def test_predictions_with_a_gap_or_of_other_cells_are_refused(saved, few):
    cells = pd.read_csv(saved / "cells.csv")
    cells[1:].to_csv(saved / "cells.csv")
    with pytest.raises(DataError, match="not those of the test cells"):
        with_predictions(read_comparison(), read_predictions(saved), few, "")
    for damaged in (cells.assign(vgg19=np.nan), cells.drop(columns="vgg21")):
        damaged.to_csv(saved / "cells.csv")
        with pytest.raises(DataError, match="every model's predictions"):
            read_predictions(saved)


def test_the_shipped_models_rows_alone_are_measured_again(few, model, tmp_path, monkeypatch):
    monkeypatch.setenv("MALARIA_DATA", str(few))
    before = read_comparison().model_copy(deep=True)
    before.shipped.identity = "earlier"
    write_comparison(before, tmp_path)
    command = ("compare", "--measure-shipped", "--folder", tmp_path)
    assert "other test cells" in malaria(*command).stderr

    before.data.detection["test"] = {"any": CELLS}
    before.data.field_parasites = protocol.parasites_marked(protocol.compared_fields(few))
    write_comparison(before, tmp_path)
    assert malaria(*command).returncode == 0
    after = read_comparison(tmp_path)
    assert (after.shipped.identity, np.sum(after.shipped.confusion)) == (model.card.identity, CELLS)
    assert (after.shipped.accuracy > 0.95, after.shipped.fields.shown > 0.6) == (True, True)
    assert 0 < np.sum(after.stages.models[0].confusion[1:]) <= before.data.field_parasites
    assert (after.rows[1:], after.stages.models[1:]) == (before.rows[1:], before.stages.models[1:])
