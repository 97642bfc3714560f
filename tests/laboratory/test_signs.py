"""What is measured on confirmed parasites, to help a person to name the species."""

from dataclasses import replace

import pytest

from malaria_core.laboratory.review import queue
from malaria_core.laboratory.review.signs import species_signs
from malaria_core.laboratory.specimens import registration
from tests.support import SQUARE, add, agree_with_model, cell, field_of, give, scattered


def signs_of(store, stages, half_width=9):
    """Healthy cells are 18 px wide."""
    specimen_id = registration.register(store, "first", "A")
    places = scattered(40, 0)
    infected = [
        replace(cell(*place, stage), outline=SQUARE // 9 * half_width + place)
        for stage, place in zip(stages, places, strict=False)
    ]
    add(store, specimen_id, field_of(infected + [cell(*place) for place in places[len(stages) :]]))
    agree_with_model(store, specimen_id)
    with store.read() as session:
        return species_signs(session, queue.decided_cells(session, specimen_id))


def test_enlarged_hosts_and_older_forms_point_away_from_falciparum(store):
    size, rings, stages = signs_of(store, ["gametocyte", "ring", *["trophozoite"] * 4], 12)
    assert size.measured == "1.33 times the width of healthy ones (median of 6)"
    assert "vivax" in size.suggests
    assert (rings.measured, rings.suggests[:11]) == ("1 of 5 asexual parasites", "Older forms")
    assert stages.measured == "ring 1, trophozoite 4, gametocyte 1"


def test_only_rings_in_cells_of_normal_size_suggest_falciparum(store):
    size, rings, _ = signs_of(store, ["ring"] * 5)
    assert size.measured.startswith("1.00 times")
    assert all("suggest P. falciparum" in sign.suggests for sign in (size, rings))


@pytest.mark.parametrize(("rings", "signs"), [(0, 0), (4, 3)])
def test_a_few_parasites_suggest_no_species(store, rings, signs):
    found = signs_of(store, ["ring"] * rings, 12)
    assert len(found) == signs
    assert not any("P. " in sign.suggests for sign in found)


def test_a_singly_confirmed_parasite_stays_so_when_its_stage_is_put_right(store):
    signs_of(store, ["ring"])
    with store.read() as session:
        (row,) = queue.decided_cells(session, 1)
    give(store, row, "trophozoite", singly=False)
    with store.read() as session:
        assert queue.has_single_confirmation(session, 1)
