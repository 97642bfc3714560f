"""One cell, however often it is photographed: in the library, and in the store."""

from itertools import permutations

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from malaria_core import ModelCount, analyse, as_one_specimen, find_pictures
from malaria_core.errors import ConflictError
from malaria_core.files import PictureFile
from malaria_core.imaging.decode import decode
from malaria_core.laboratory.admin.safekeeping import verify_store
from malaria_core.laboratory.counts import Tally
from malaria_core.laboratory.reports import signing
from malaria_core.laboratory.review import decisions
from malaria_core.laboratory.review.picking import pick_out
from malaria_core.laboratory.specimens import registration
from malaria_core.laboratory.specimens.fields import specimen_warnings
from malaria_core.laboratory.specimens.repeats import set_excluded
from malaria_core.learning.simulation.film import Scene, simulate
from malaria_core.records import Appearance, Field
from tests.support import (
    FIRST,
    SECOND,
    add,
    cell,
    cell_row,
    encoded,
    entry,
    field_of,
    give,
    scattered,
    tally,
    undo,
    waiting,
)

PLACES = scattered(100, 0)
BARE_GLASS = (4, 4)


def picture(rings=(), *, shift=0, sharpness=0.4, edges=()):
    """The same hundred cells, of which the model calls these."""
    cells = [
        cell(*place + shift, "ring" if number in rings else "uninfected", edge=number in edges)
        for number, place in enumerate(PLACES)
    ]
    return field_of(cells, sharpness=sharpness)


def summary(fields):
    count = ModelCount()
    for field in as_one_specimen(fields):
        count.add(field.cells)
    return count.summary()


def stored(store, *fields):
    specimen_id = registration.register_unlabelled(store, FIRST.name)
    return specimen_id, [add(store, specimen_id, field) for field in fields]


def click(store, field_id, place, verdict, user=FIRST):
    give(store, cell_row(store, pick_out(store, field_id, *map(int, place))), verdict, user)


@given(
    st.integers(0, 999),
    st.floats(0, 2 * np.pi),
    st.floats(0.5, 3),
    st.integers(0, 300),
    st.booleans(),
)
@settings(max_examples=25)
def test_an_overlap_is_found_under_any_turn_zoom_shift_and_mirror(seed, turn, zoom, start, mirror):
    film = scattered(300, seed)
    first, second = film[film[:, 0] < 480], film[film[:, 0] > start]
    moved = (second @ [1, -1j if mirror else 1j]) * zoom * np.exp(1j * turn) + 4000 + 4000j
    cells = tuple(cell(place.real, place.imag) for place in moved)
    again = Field("b", f"{seed % 2}", 9000, 9000, Appearance(20 * zoom, (1, 1, 1)), cells, 0.4)
    _, marked = as_one_specimen([field_of([cell(*place) for place in first], "0a"), again])
    assert [one.duplicate for one in marked.cells] == (second[:, 0] < 480).tolist()


def test_unrelated_fields_share_nothing():
    fields = [field_of([cell(*place) for place in scattered(200, seed)]) for seed in range(40)]
    assert summary(fields)["red_cells"] == 40 * 200


def test_overlapping_and_mirrored_photographs_count_as_the_whole_film(model):
    pixels = simulate(Scene(1300, 700, 56), 4).pixels
    parts = [pixels, pixels[:, :850], np.rot90(pixels[:, 450:]), pixels[:, 849::-1]]
    files = [
        PictureFile("", encoded(np.ascontiguousarray(part), "JPEG", quality=90)) for part in parts
    ]
    whole, *pieces = analyse(files, model)
    expected = summary([whole])["red_cells"]
    assert summary([*pieces, pieces[0]])["red_cells"] == pytest.approx(expected, abs=2)


def test_a_blurred_photograph_takes_no_parasite_from_the_sharp_one(data, model):
    photo = sorted((data / "fields" / "chittagong").iterdir())[16].read_bytes()
    soft = encoded(cv2.GaussianBlur(decode(photo).pixels, (0, 0), 4), "JPEG", quality=90)
    sharp, blurred = analyse([PictureFile("", photo), PictureFile("", soft)], model)
    alone, both = summary([sharp]), summary([blurred, sharp])
    assert summary([blurred])["parasitized"] < alone["parasitized"] <= both["parasitized"]
    assert both["red_cells"] == pytest.approx(alone["red_cells"], abs=3)
    assert both == summary([sharp, blurred])


def test_two_real_fields_that_only_look_alike_are_not_matched(data, model):
    files = find_pictures(data / "fields" / "chula" / name for name in ("041.jpg", "323.jpg"))
    fields = list(as_one_specimen(analyse(files, model)))
    assert not any(one.duplicate for field in fields for one in field.cells)


def test_a_focus_stack_counts_each_ring_once_in_any_order(store):
    stack = [picture([1, 2], sharpness=0.2), picture([2, 3], shift=5, edges=[7]), picture(shift=9)]
    for order in permutations(stack):
        counted = summary(order)
        assert (counted["red_cells"], counted["parasitized"], counted["to_review"]) == (100, 3, 3)
        specimen_id, _ = stored(store, *order)
        assert tally(store, specimen_id) == Tally(3, 100, called={"ring": 3}, undecided=3)
        assert sorted(row.field.sharpness for row in waiting(store, specimen_id)) == [0.2, 0.4, 0.4]


def test_a_duplicate_is_always_the_later_sighting():
    first, second = as_one_specimen([picture(sharpness=0.2, edges=[7]), picture([1], shift=5)])
    assert not any(one.duplicate for one in first.cells)
    assert [number for number, one in enumerate(second.cells) if one.counted] == [7]
    assert first.cells[1].prediction.label == "ring"


def test_two_cells_that_a_blur_runs_together_stay_two():
    others = [cell(*place) for place in PLACES + 100]
    fields = [
        field_of([*others, cell(30, 30), cell(48, 30)]),
        field_of([*others, cell(39, 30)], sharpness=0.2),
        field_of([*others, cell(28, 30), cell(47, 30)]),
    ]
    assert {summary(order)["red_cells"] for order in permutations(fields)} == {102}


@pytest.mark.parametrize("clicked", [0, 1])
@pytest.mark.parametrize("excluded", [0, 1])
def test_a_verdict_on_any_sighting_is_the_cells(store, clicked, excluded):
    specimen_id, fields = stored(store, picture(), picture(sharpness=0.2))
    click(store, fields[clicked], PLACES[5], "ring")
    assert tally(store, specimen_id) == Tally(2, 100, {"ring": 1})
    set_excluded(store, FIRST, fields[excluded], "a repeat", excluded=True)
    assert tally(store, specimen_id) == Tally(1, 100, {"ring": 1})
    undo(store, specimen_id)
    assert tally(store, specimen_id) == Tally(1, 100)
    assert verify_store(store).faults == []


@pytest.mark.parametrize("clicked", [[0], [1], [0, 1]])
def test_a_parasite_added_on_bare_glass_counts_once(store, clicked):
    specimen_id, fields = stored(store, picture(), picture(shift=3, sharpness=0.2))
    for number in clicked:
        click(store, fields[number], np.add(BARE_GLASS, 3 * number), "ring")
    assert tally(store, specimen_id) == Tally(2, 101, {"ring": 1})
    set_excluded(store, FIRST, fields[1 - clicked[0]], "a repeat", excluded=True)
    assert tally(store, specimen_id) == Tally(1, 101, {"ring": 1})


def test_a_parasite_confirmed_at_an_edge_counts_once_a_picture_shows_it_whole(store):
    specimen_id, _ = stored(store, picture([7], edges=[7]))
    give(store, waiting(store, specimen_id)[0], "ring")
    assert tally(store, specimen_id) == Tally(1, 99, stages_outside={"ring": 1})
    add(store, specimen_id, picture(shift=5))
    assert tally(store, specimen_id) == Tally(2, 100, {"ring": 1})


@pytest.mark.parametrize(("first_sharpness", "asked_again"), [(0.39, 0), (0.2, 1)])
def test_a_dismissed_call_returns_only_with_a_clearly_sharper_picture(
    store, first_sharpness, asked_again
):
    specimen_id, _ = stored(store, picture([1], sharpness=first_sharpness))
    give(store, waiting(store, specimen_id)[0], "uninfected")
    add(store, specimen_id, picture([1], shift=5))
    assert len(waiting(store, specimen_id)) == asked_again


def test_a_verdict_survives_a_better_picture_that_arrives_while_it_is_given(store):
    specimen_id, _ = stored(store, picture([1, 2], sharpness=0.2))
    mine, contested = (decisions.Verdict.on(row, "ring") for row in waiting(store, specimen_id))
    add(store, specimen_id, picture([1, 2]))
    decisions.decide(store, FIRST, specimen_id, [mine], singly=True)
    give(store, waiting(store, specimen_id)[0], "platelet", SECOND)
    with pytest.raises(ConflictError, match="second has just marked"):
        decisions.decide(store, FIRST, specimen_id, [contested], singly=True)
    assert tally(store, specimen_id) == Tally(2, 99, {"ring": 1})


def test_one_picture_under_two_patients_warns_until_it_is_put_right(store):
    field = picture()
    first, second = (
        registration.register(store, "first", name, f"patient {name}") for name in "AB"
    )
    add(store, first, field)
    wrong = add(store, second, field)

    def warnings():
        with store.read() as session:
            return specimen_warnings(session, entry(store, first).specimen)

    assert "another patient, in specimen B" in warnings()[0]
    set_excluded(store, FIRST, wrong, "wrong patient", excluded=True)
    assert warnings() == []


def test_a_report_shows_a_missed_parasite_in_the_picture_where_it_was_found(store, monkeypatch):
    monkeypatch.setattr(signing, "cell_picture", lambda store, field, x, y: field.id)
    specimen_id, (sharp, other) = stored(store, picture(), picture(sharpness=0.2))
    click(store, other, PLACES[5], "ring")
    for shown in (other, sharp):
        with store.read() as session:
            assert signing.parasite_portraits(store, session, specimen_id) == [("ring", shown)]
        set_excluded(store, FIRST, other, "why", excluded=shown == other)
