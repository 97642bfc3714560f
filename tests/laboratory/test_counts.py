"""Counting, and its statistics, against worked examples."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binomtest

from malaria_core.films.thin.kind import THIN
from malaria_core.films.thin.labels import LABELS
from malaria_core.laboratory.counts import CellState, ModelCount, Tally, count
from malaria_core.system.statistics import exact_interval, kappa
from tests.support import cell


def test_the_models_summary():
    kinds = {
        "uninfected": 4938,
        "unsure": 41,
        "ring": 31,
        "gametocyte": 2,
        "leukocyte": 3,
        "other": 9,
    }
    cells = [cell(0, 0, kind) for kind, total in kinds.items() for _ in range(total)]
    left_out = [cell(0, 0, "ring", edge=True), cell(0, 0, "ring", duplicate=True)]
    assert ModelCount().add(cells + left_out).summary() == {
        "provisional": True,
        "red_cells": 5012,
        "parasitized": 31,
        "gametocytes": 2,
        "to_review": 74,
        "parasitaemia": pytest.approx(0.00619, abs=1e-5),
        "interval": pytest.approx([0.00421, 0.00877], abs=1e-5),
        "thick": None,
    }


@pytest.mark.parametrize(("total", "given_"), [(499, False), (500, True)])
def test_no_percentage_below_500_red_cells(total, given_):
    assert (ModelCount().add([cell(0, 0)] * total).summary()["interval"] is not None) == given_


def test_only_a_parasite_makes_bare_glass_a_cell():
    def with_click(verdict):
        return count(THIN, [CellState(None, verdict, counted=True, queued=False)], 1, 600)

    assert with_click("uninfected") == Tally(1, 600, reviewed=1)
    assert with_click(None) == Tally(1, 600)
    assert with_click("ring") == Tally(1, 601, {"ring": 1}, reviewed=1)


CELLS = st.lists(
    st.builds(
        CellState,
        st.sampled_from(LABELS),
        st.sampled_from([None, *THIN.verdict_names]),
        st.booleans(),
        st.just(True),
    )
)


@given(st.integers(0, 9000), CELLS)
def test_a_tally_is_consistent(cleared, cells):
    tally = count(THIN, cells, 1, cleared)
    assert sum(tally.stages.values()) + sum(tally.called.values()) <= tally.reference_cells
    assert cleared <= tally.reference_cells <= cleared + sum(one.counted for one in cells)
    assert tally.undecided == sum(one.verdict in (None, "unsure") for one in cells)
    assert tally == count(THIN, cells[::-1], 1, cleared)


@given(st.integers(1, 9000), st.floats(0, 1))
def test_the_interval_is_clopper_pearsons(total, share):
    hits = round(share * total)
    assert exact_interval(hits, total) == pytest.approx(
        binomtest(hits, total).proportion_ci(), abs=1e-8
    )


def test_kappa():
    assert kappa(np.array([[20, 5], [10, 15]])) == pytest.approx(0.4)
    assert kappa(np.array([[7, 0], [0, 0]])) is None
