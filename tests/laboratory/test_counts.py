"""The clinical rules, with their worked examples."""

from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binomtest

from malaria_core.films.thin.labels import LABELS, STAGES
from malaria_core.films.thin.verdicts import VERDICT_NAMES
from malaria_core.laboratory.assurance.second_reads import Reading, disagreement
from malaria_core.laboratory.counts import ModelCount, Tally, count
from malaria_core.laboratory.reports.results import Result
from malaria_core.laboratory.settings import Settings
from malaria_core.system.statistics import exact_interval, kappa
from tests.support import cell


def flagged(label, verdict=None, counted=True):
    return SimpleNamespace(label=label, verdict=verdict, counted=counted, queued=True)


def result(cleared, cells=(), **others):
    return Result(count(1, cleared, cells), Settings(), **others)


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
    }


@pytest.mark.parametrize(("total", "given_"), [(499, False), (500, True)])
def test_no_percentage_below_500_red_cells(total, given_):
    assert (ModelCount().add([cell(0, 0)] * total).summary()["interval"] is not None) == given_
    assert ("%" in result(total - 1, [flagged("ring", "ring")]).headline) == given_


def test_the_provisional_range():
    undecided = result(
        4876, [flagged("ring")] * 3 + [flagged("gametocyte")] + [flagged("uninfected")] * 120
    )
    assert undecided.headline == "Provisional: 0% to 0.08%"
    assert "Other cells to decide: 120" in undecided.details[0]
    assert undecided.parasitaemia is None


def test_none_seen_is_never_negative_and_gives_its_bound():
    clear = result(4999, [flagged("ring", "uninfected")])
    assert clear.headline == "No parasites seen in 5,000 red cells"
    assert "about 3,000 parasites per µL" in clear.details[0]


def test_gametocytes_are_reported_apart():
    only = result(4999, [flagged("gametocyte", "gametocyte")])
    assert (only.headline, only.parasitaemia) == ("Gametocytes only, in 5,000 red cells", 0)


def test_a_parasite_at_the_edge_is_seen_though_not_counted():
    edge = result(5000, [flagged("ring", "ring", counted=False)])
    assert edge.headline == "Parasites seen, outside the 5,000 red cells counted"


@pytest.mark.parametrize(
    ("measured", "density", "basis"),
    [(None, 50_000, "an assumed"), (3_200_000, 32_000, "the patient's")],
)
def test_parasites_per_microlitre(measured, density, basis):
    infected = result(4950, [flagged("ring", "ring")] * 50, measured_red_cells_per_ul=measured)
    assert (infected.headline, infected.parasites_per_ul) == ("Parasitaemia 1.00%", density)
    assert basis in infected.details[1]


@pytest.mark.parametrize(
    ("cleared", "cells", "species", "severe", "may_be"),
    [
        (4901, [flagged("ring", "ring")] * 99, "vivax", False, False),
        (4900, [flagged("ring", "ring")] * 100, "vivax", True, True),
        (4900, [flagged("ring")] * 100, None, False, True),
        (98, [flagged("ring")] * 2, None, False, True),
        (4999, [flagged("schizont", "schizont")], "falciparum", True, True),
        (4999, [flagged("schizont", "schizont")], "vivax", False, False),
    ],
)
def test_escalation(cleared, cells, species, severe, may_be):
    found = result(cleared, cells, species=species)
    assert (found.severe, found.may_be_severe) == (severe, may_be)


CELLS = st.lists(
    st.builds(
        flagged, st.sampled_from(LABELS), st.sampled_from([None, *VERDICT_NAMES]), st.booleans()
    )
)


@given(st.integers(0, 9000), CELLS)
def test_a_tally_is_consistent(cleared, cells):
    tally = count(1, cleared, cells)
    low, high = tally.share_range
    assert 0 <= low <= high <= 1
    assert cleared <= tally.red_cells <= cleared + sum(one.counted for one in cells)
    assert tally.undecided == sum(one.verdict in (None, "unsure") for one in cells)
    assert tally == count(1, cleared, cells[::-1]) == Tally(**vars(tally))
    if any(one.verdict in (None, "unsure", *STAGES) for one in cells):
        assert not Result(tally, Settings()).headline.startswith("No ")


@given(st.integers(1, 9000), st.floats(0, 1))
def test_the_interval_is_clopper_pearsons(total, share):
    hits = round(share * total)
    assert exact_interval(hits, total) == pytest.approx(
        binomtest(hits, total).proportion_ci(), abs=1e-8
    )


def test_kappa():
    assert kappa(np.array([[20, 5], [10, 15]])) == pytest.approx(0.4)
    assert kappa(np.array([[7, 0], [0, 0]])) is None


@pytest.mark.parametrize(
    ("second", "differs"),
    [
        (Reading(5000, 60, True, "vivax"), None),
        (Reading(5000, 70, True, "vivax"), "count"),
        (Reading(5000, 50, True, "ovale"), "species"),
        (Reading(5000, 0, False, None), "presence"),
    ],
)
def test_when_two_readers_disagree(second, differs):
    assert disagreement(Reading(5000, 50, True, "vivax"), second, 0.1) == differs
