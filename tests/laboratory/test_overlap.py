import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from malaria_core.files import PictureFile
from malaria_core.laboratory.overlap import SeenCells, as_one_specimen
from malaria_core.laboratory.specimens import registration
from malaria_core.laboratory.specimens.fields import fields_of, specimen_warnings
from malaria_core.laboratory.specimens.repeats import set_excluded
from malaria_core.learning.simulation.film import Scene, simulate
from malaria_core.pipeline import analyse
from tests.support import FIRST, add, cell, encoded, field_of, scattered, tally, waiting


def cells_at(places):
    return tuple(cell(x, y) for x, y in places)


@given(st.integers(0, 999), st.floats(0, 2 * np.pi), st.floats(0.5, 3), st.integers(0, 300))
def test_an_overlap_is_found_under_any_turn_zoom_and_shift(seed, turn, zoom, start):
    film = scattered(300, seed)
    first, second = film[film[:, 0] < 480], film[film[:, 0] > start]
    moved = (second @ [1, 1j]) * zoom * np.exp(1j * turn) + 4000 + 4000j
    seen = SeenCells()
    seen.add("a", cells_at(first), 20)
    repeats = seen.add("b", cells_at(zip(moved.real, moved.imag, strict=True)), 20 * zoom)
    assert repeats.counted == set(np.flatnonzero(second[:, 0] < 480))


def test_unrelated_fields_share_nothing():
    seen = SeenCells()
    assert not any(
        seen.add(str(seed), cells_at(scattered(200, seed)), 28).counted for seed in range(60)
    )


def test_two_overlapping_photographs_count_as_the_whole_film(model):
    pixels = simulate(Scene(1300, 700, 56), 4).pixels

    def counted(*parts):
        files = [
            PictureFile("", encoded(np.ascontiguousarray(part), "JPEG", quality=90))
            for part in parts
        ]
        return sum(
            one.counted for field in as_one_specimen(analyse(files, model)) for one in field.cells
        )

    assert counted(pixels[:, :850], np.rot90(pixels[:, 450:]), pixels[:, :850]) == pytest.approx(
        counted(pixels), abs=2
    )


def test_excluding_a_field_gives_its_cells_back_to_the_repeat(store):
    specimen_id = registration.register(store, FIRST.name, "A", "P")
    places = scattered(100, 0)
    for shift in (0, 7):
        add(
            store,
            specimen_id,
            field_of([cell(*places[0] + shift, "ring"), *cells_at(places[1:] + shift)]),
        )
    (before,) = waiting(store, specimen_id)
    assert tally(store, specimen_id).reference_cells == 100
    set_excluded(store, FIRST, before.field_id, "out of focus", excluded=True)
    (after,) = waiting(store, specimen_id)
    assert after.field_id != before.field_id
    assert (after.counted, tally(store, specimen_id).red_cells) == (True, 100)


def test_one_picture_under_two_patients_warns_until_it_is_put_right(store):
    field = field_of(cells_at(scattered(30, 0)))
    first, second = (
        registration.register(store, FIRST.name, name, f"patient {name}") for name in "AB"
    )
    for specimen_id in (first, second):
        add(store, specimen_id, field)

    def warnings():
        with store.read() as session:
            return specimen_warnings(session, registration.get_specimen(session, first))

    assert "another patient, in specimen B" in warnings()[0]
    with store.read() as session:
        wrong = fields_of(session, second)[0].id
    set_excluded(store, FIRST, wrong, "wrong patient", excluded=True)
    assert warnings() == []
