import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from malaria_core.errors import ConflictError, RuleError
from malaria_core.films.thick.kind import THICK_RULE
from malaria_core.laboratory.admin.safekeeping import verify_store
from malaria_core.laboratory.specimens import eyepiece, registration
from malaria_core.laboratory.specimens.eyepiece import EyepieceCount, count_of
from malaria_core.store.database import Store
from malaria_core.store.tables import Specimen
from tests.support import (
    BOSS,
    FIRST,
    SECOND,
    amend,
    call,
    correct,
    count_at_eyepiece,
    entry,
    findings,
    seen,
    sign,
    specimen_with,
)


@pytest.fixture
def specimen(store):
    return registration.register(store, FIRST.name, "A", "P")


def press(store, specimen, batch, presses, user=FIRST):
    eyepiece.add_presses(store, user.name, seen(store, specimen), batch, presses)


def presses_of(store, specimen):
    return count_of(entry(store, specimen).specimen).presses


@pytest.mark.parametrize(
    ("presses", "may_stop", "advice"),
    [
        ("", False, "still to read: 100"),
        ("wf" * 99 + "w", False, "still to read: 1."),
        ("f" * 100, True, "You have read 100 fields"),
        ("g" + "f" * 30, False, "still to read: 70"),
        ("ffp" + "w" * 499, False, "Go on to 500"),
        ("ff" + "p" * 99 + "w" * 200, False, "Go on to 500"),
        ("ff" + "p" * 100 + "w" * 199, False, "Go on to 200"),
        ("ff" + "p" * 100 + "w" * 200, True, "Finish this field"),
        ("ffp" + "w" * 500 + "f", True, "Stop. The count is enough"),
        ("w" * 15 + "p" * 100, True, "thin film"),
        (("p" * 50 + "w" * 5 + "f") * 2, True, "thin film"),
        (("p" * 50 + "w" * 6 + "f") * 2, False, "Go on to 200"),
    ],
)
def test_it_says_when_to_stop(presses, may_stop, advice):
    said = EyepieceCount(user="", presses=presses).advice(THICK_RULE, 8000)
    assert said[0] == may_stop
    assert advice in said[1]


@settings(max_examples=15)
@given(st.lists(st.text("pgwfz", min_size=1, max_size=6), min_size=1, max_size=4))
def test_undo_takes_back_the_last_press_however_they_are_sent(tmp_path_factory, batches):
    store = Store(tmp_path_factory.mktemp("count"))
    specimen = registration.register(store, FIRST.name, "A", "P")
    stack = []
    for number, batch in enumerate(batches):
        for _ in range(2):  # an answer was lost, so the browser sends it again
            press(store, specimen, str(number), batch)
        for letter in batch:
            stack = stack[:-1] if letter == "z" else [*stack, letter]
    assert presses_of(store, specimen) == "".join(stack)
    store.close()


def test_a_count_alone_is_signed_with_the_patients_own_white_cells(any_store):
    store = any_store
    specimen = registration.register(store, FIRST.name, "A", "P", white_cells_per_ul=5000)
    count_at_eyepiece(store, specimen, ("p" * 6 + "w" * 10 + "f") * 20 + "gg", ["ring"])
    findings(store, specimen, species="falciparum")
    report = sign(store, specimen)
    assert report.headline == "Plasmodium falciparum: 3,000 parasites per µL"
    assert report.details == [
        "120 asexual parasites against 200 white cells, in 21 fields.",
        "Exact 95% interval 2,372 to 3,781 per µL, at the patient's 5,000 white cells per µL.",
        "Gametocytes: 2, not in the density.",
    ]
    assert (report.thick_film, report.parasites_seen) == ("positive", True)
    assert entry(store, specimen).specimen.reads_due == 0
    assert verify_store(store).faults == []


@pytest.mark.parametrize(
    ("presses", "headline", "bound"),
    [
        ("f" * 100, "No malaria parasites seen in 100 fields", 19),
        (("w" * 8 + "f") * 100, "No malaria parasites seen in 100 fields", 30),
        ("f" * 40, "No parasites seen in 40 fields", 48),
    ],
)
def test_a_clear_count_says_what_it_still_allows(store, specimen, presses, headline, bound):
    count_at_eyepiece(store, specimen, presses)
    report = sign(store, specimen)
    assert (report.headline, report.thick_film) == (headline, "no parasites seen")
    assert f"up to about {bound} parasites per µL" in report.details[0]
    assert ("60 short" in report.details[-1]) == (len(presses) == 40)


def test_a_few_clear_fields_cannot_be_signed(store, specimen):
    count_at_eyepiece(store, specimen, "f" * 10)
    with pytest.raises(RuleError, match="under 200 white cells"):
        sign(store, specimen)


def test_gametocytes_alone_are_never_a_clear_result(store, specimen):
    count_at_eyepiece(store, specimen, "g" + "f" * 100)
    assert (
        entry(store, specimen).conclusion.headline == "Plasmodium: gametocytes only, in 100 fields"
    )


def test_an_unfinished_count_bars_the_signature_of_a_clear_thin_film(store):
    specimen = specimen_with(store, uninfected=600)
    press(store, specimen, "a", "wwp")
    assert entry(store, specimen).state == "Being counted"
    with pytest.raises(RuleError, match="Finish the count"):
        sign(store, specimen)
    eyepiece.discard(store, FIRST, seen(store, specimen), "Another slide")
    assert sign(store, specimen).headline == "No parasites seen in 600 red cells"


def test_a_schizont_or_a_high_density_calls_for_the_telephone(store):
    for number, (presses, stages) in enumerate(
        [("p" + "w" * 500, ["schizont"]), ("p" * 125 + "w" * 10, ["ring"])]
    ):
        specimen = registration.register(store, FIRST.name, str(number), "P")
        count_at_eyepiece(store, specimen, presses, stages)
        findings(store, specimen, species="falciparum")
        with pytest.raises(RuleError, match="Telephone"):
            sign(store, specimen)
        call(store, specimen)
        assert sign(store, specimen).alerts
    assert "Count them on the thin film" in entry(store, specimen).report.details[-1]


def test_finishing_needs_the_stages_and_the_count_that_was_on_screen(store, specimen):
    press(store, specimen, "a", "pw")
    with pytest.raises(RuleError, match="Tick the stages"):
        eyepiece.finish(store, FIRST, seen(store, specimen), 2, [])
    with pytest.raises(ConflictError, match="just changed"):
        eyepiece.finish(store, FIRST, seen(store, specimen), 1, ["ring"])
    eyepiece.finish(store, FIRST, seen(store, specimen), 2, ["ring"])
    with pytest.raises(ConflictError, match="finished"):
        press(store, specimen, "b", "p")


def test_presses_never_reach_another_patient_another_counter_or_a_signed_report(store, specimen):
    before = seen(store, specimen)
    press(store, specimen, "a", "f")
    with pytest.raises(ConflictError, match="first is counting"):
        press(store, specimen, "b", "p", SECOND)
    correct(store, specimen, patient="someone else")
    with pytest.raises(ConflictError, match="has changed"):
        eyepiece.add_presses(store, FIRST.name, before, "c", "p")
    eyepiece.resume(store, BOSS, seen(store, specimen))
    press(store, specimen, "d", "f" * 99, BOSS)
    eyepiece.finish(store, BOSS, seen(store, specimen), 100, [])
    sign(store, specimen)
    with pytest.raises(RuleError, match="signed"):
        eyepiece.resume(store, BOSS, seen(store, specimen))
    amend(store, specimen)
    eyepiece.resume(store, FIRST, seen(store, specimen))
    assert presses_of(store, specimen) == "f" * 100


def test_verify_sees_a_count_that_was_changed_after_signing(store, specimen):
    count_at_eyepiece(store, specimen, "f" * 100)
    sign(store, specimen)
    with store.write() as session:
        row = session.get(Specimen, specimen)
        row.eyepiece = row.eyepiece | {"presses": "f" * 120}
    assert verify_store(store).faults == [
        "Specimen A differs from its signed report in: thick film."
    ]
