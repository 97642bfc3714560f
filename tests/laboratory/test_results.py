"""What may be said of a specimen: the clinical rules, with their worked examples."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from malaria_core.films.thin.kind import THIN
from malaria_core.laboratory.counts import CellState, count
from malaria_core.laboratory.reports.results import Result
from malaria_core.laboratory.reports.thin_results import ThinResult
from malaria_core.laboratory.settings import Settings
from malaria_core.laboratory.specimens.registration import SPECIES, TEST_RESULTS


def flagged(label, verdict=None, counted=True):
    return CellState(label, verdict, counted, queued=True)


def confirmed(stage, total=1):
    return [flagged(stage, stage)] * total


def result(cleared, cells=(), measured=None, **findings):
    film = ThinResult(THIN, THIN.rule, count(THIN, cells, 1, cleared), measured)
    return Result({"thin": film}, Settings(), **findings)


@pytest.mark.parametrize(("cleared", "has_percentage"), [(498, False), (499, True)])
def test_no_percentage_below_500_red_cells(cleared, has_percentage):
    assert ("%" in result(cleared, confirmed("ring")).headline) == has_percentage


def test_the_provisional_range():
    cells = [flagged("ring")] * 3 + [flagged("gametocyte")] + [flagged("uninfected")] * 120
    undecided = result(4876, cells)
    assert undecided.headline == "Provisional: 0% to 0.08%"
    assert "Other cells to decide: 120" in undecided.details[0]
    assert undecided.conclusion.films["thin"].share is None


def test_none_seen_is_never_negative_and_gives_its_bound():
    clear = result(4999, [flagged("ring", "uninfected")], species="vivax")
    assert clear.headline == "No parasites seen in 5,000 red cells"
    assert "about 3,000 parasites per µL" in clear.details[0]
    assert clear.conclusion.species is None


@pytest.mark.parametrize(
    ("cells", "findings", "headline"),
    [
        (confirmed("ring", 50), {"species": "vivax"}, "Plasmodium vivax: parasitaemia 1.00%"),
        (confirmed("ring", 50), {"species": "mixed", "thick_film": "negative"},
         "Plasmodium, mixed species: parasitaemia 1.00%"),
        (confirmed("ring", 50), {"species": "mixed", "mixed_species": ("vivax", "undetermined")},
         "Plasmodium, mixed species (vivax and an undetermined one): parasitaemia 1.00%"),
        (confirmed("gametocyte"), {}, "Plasmodium: gametocytes only, in 5,000 red cells"),
        (confirmed("gametocyte"), {"thick_film": "positive"},
         "Plasmodium: thick film positive; gametocytes only, in 5,000 red cells"),
        ([], {"species": "falciparum", "thick_film": "positive"},
         "Plasmodium falciparum: thick film positive; none found in 5,000 red cells"),
        ([], {"rapid_test": "positive"},
         "Rapid test positive; no parasites seen in 5,000 red cells"),
    ],
)  # fmt: skip
def test_one_conclusion(cells, findings, headline):
    assert result(5000 - len(cells), cells, **findings).headline == headline


def test_a_parasite_at_the_edge_is_seen_though_not_counted():
    edge = result(5000, [flagged("ring", "ring", counted=False)])
    assert edge.headline == "Plasmodium: parasites seen, outside the 5,000 red cells counted"


@pytest.mark.parametrize(
    ("measured", "density", "basis"),
    [(None, 50_000, "an assumed"), (3_200_000, 32_000, "the patient's")],
)
def test_parasites_per_microlitre(measured, density, basis):
    infected = result(4950, confirmed("ring", 50), measured)
    assert infected.conclusion.films["thin"].parasites_per_ul == density
    assert basis in infected.details[1]


@pytest.mark.parametrize(
    ("cleared", "rings", "shortfall"),
    [(1495, 5, "500"), (600, 0, "1,400"), (990, 10, None), (1995, 5, None)],
)
def test_a_light_infection_states_its_shortfall_from_2000_cells(cleared, rings, shortfall):
    lines = [
        line
        for line in result(cleared, confirmed("ring", rings)).details
        if "2,000 red cells should" in line
    ]
    assert [line.split()[-2] for line in lines] == ([shortfall] if shortfall else [])


@pytest.mark.parametrize(
    ("cleared", "cells", "species", "alerts", "may_alert"),
    [
        (4901, confirmed("ring", 99), "vivax", False, False),
        (4900, confirmed("ring", 100), "vivax", True, True),
        (4900, [flagged("ring")] * 100, None, False, True),
        (98, [flagged("ring")] * 2, None, False, True),
        (4999, confirmed("schizont"), "falciparum", True, True),
        (4999, confirmed("schizont"), "mixed", True, True),
        (4999, confirmed("schizont"), "undetermined", True, True),
        (4999, confirmed("schizont"), None, False, True),
        (4999, confirmed("schizont"), "vivax", False, False),
        (4980, confirmed("ring", 20), "knowlesi", True, True),
        (4981, confirmed("ring", 19), "knowlesi", False, False),
    ],
)
def test_escalation(cleared, cells, species, alerts, may_alert):
    found = result(cleared, cells, species=species)
    assert (bool(found.alerts), found.may_alert) == (alerts, may_alert)


CELLS = st.lists(
    st.builds(
        flagged,
        st.sampled_from(list(THIN.label_names)),
        st.sampled_from([None, *THIN.verdict_names]),
        st.booleans(),
    ),
    max_size=4,
)
TESTS = st.sampled_from(TEST_RESULTS)


@given(st.integers(0, 9000), CELLS, st.sampled_from(SPECIES), TESTS, TESTS)
def test_a_conclusion_never_says_less_than_is_known(cleared, cells, species, thick, rapid):
    found = result(cleared, cells, species=species, thick_film=thick, rapid_test=rapid)
    conclusion = found.conclusion
    verdicts = {one.verdict for one in cells}
    assert conclusion.parasites_seen == (
        thick == "positive" or bool(verdicts & {*THIN.parasite_labels})
    )
    if conclusion.parasites_seen and not found.undecided:
        assert conclusion.headline.startswith("Plasmodium") and species in conclusion.headline
    if conclusion.parasites_seen or found.undecided or rapid == "positive":
        assert not conclusion.headline.startswith("No ")
    text = " ".join([conclusion.headline, *conclusion.details, *conclusion.alerts]).lower()
    assert not any(word in text for word in ("severe", "negative", "add more"))
