"""Thick films' overlaps and dust, in the library and in the store alike."""

from dataclasses import replace

import numpy as np
import pytest

from malaria_core.laboratory.counts import ModelCount
from malaria_core.laboratory.overlap import as_one_specimen
from malaria_core.laboratory.specimens import registration
from malaria_core.laboratory.specimens.fields import specimen_warnings
from tests.support import FIRST, add, entry, field_of, give, spot, waiting

SIDE = 900
DUST = [(111, 222, "parasite"), (640, 305, "parasite"), (333, 777, "leukocyte")]


def scatter(seed, side=SIDE, **kinds):
    rng = np.random.default_rng(seed)
    return [(*rng.integers(20, side - 20, 2), kind) for kind, n in kinds.items() for _ in range(n)]


def photo(objects, left=0, lens=()):
    seen = [(x - left, y, kind) for x, y, kind in objects if 0 <= x - left < SIDE and y < SIDE]
    field = field_of([spot(*one) for one in (*seen, *lens)])
    return replace(field, film="thick", width=SIDE, height=SIDE)


@pytest.fixture(params=["library", "store"])
def counted(request, store):
    """Gives the parasites and the white cells of some fields."""

    def in_library(fields):
        count = ModelCount()
        for field in as_one_specimen(fields):
            count.add(field.cells)
        return tuple(count.summary()["thick"][name] for name in ("parasites", "white_cells"))

    def in_store(fields):
        specimen = registration.register(store, FIRST.name, "A", "P")
        for field in fields:
            add(store, specimen, field)
        tally = entry(store, specimen).result.films["thick"].tally
        return tally.called.get("parasite", 0), tally.reference_cells

    return in_library if request.param == "library" else in_store


def test_dust_is_neither_a_parasite_nor_a_white_cell(counted):
    slides = [scatter(seed, parasite=1, leukocyte=5, other=30) for seed in range(5)]
    assert counted([photo(slide, lens=DUST) for slide in slides]) == (5, 25)


@pytest.mark.parametrize("step", [0, 2, 3])
def test_a_parasite_photographed_again_and_again_is_no_dust(counted, step):
    slide = scatter(0, parasite=3, leukocyte=5, other=30)
    assert counted([photo(slide, step * number) for number in range(6)]) == (3, 5)


def test_a_place_with_too_few_objects_to_match_is_no_dust_either(counted):
    slide = scatter(0, parasite=1, leukocyte=1, other=2)
    assert counted([photo(slide) for _ in range(4)])[0] > 0


def test_overlapping_photographs_count_once(counted):
    slide = scatter(1, 2 * SIDE, parasite=30, leukocyte=30, other=240)
    in_view = [kind for x, y, kind in slide if x < 800 + SIDE and y < SIDE]
    fields = [photo(slide, left) for left in (0, 400, 800)]
    assert counted(fields) == (in_view.count("parasite"), in_view.count("leukocyte"))


def test_a_dirty_lens_does_not_make_one_place_of_different_fields(counted):
    lens = scatter(99, other=60)
    slides = [scatter(seed, parasite=2, leukocyte=6, other=4) for seed in range(12)]
    assert counted([photo(slide, lens=lens) for slide in slides]) == (24, 72)


def test_a_confirmed_parasite_that_turns_out_to_stay_in_place_is_warned_of(store):
    specimen = registration.register(store, FIRST.name, "A", "P")
    for seed in range(4):
        add(store, specimen, photo(scatter(seed, leukocyte=5, other=30), lens=DUST[:1]))
        if seed == 0:
            give(store, waiting(store, specimen)[0], "parasite")
    assert waiting(store, specimen) == []
    with store.read() as session:
        (warning,) = specimen_warnings(session, entry(store, specimen).specimen)
    assert warning.endswith("may be dust on the lens: 1.")
