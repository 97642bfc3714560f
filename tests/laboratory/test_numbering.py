"""A laboratory's own accession numbers, scanned ones, and the register's particulars."""

from concurrent.futures import ThreadPoolExecutor
from datetime import date, datetime

import pytest

from malaria_core.errors import RuleError
from malaria_core.laboratory.admin.erasure import erase_patient
from malaria_core.laboratory.specimens.registration import register
from malaria_core.laboratory.worklist import State
from malaria_core.system.numbering import series_on
from tests.support import (
    BOSS,
    agree_with_model,
    call,
    correct,
    entry,
    findings,
    holding,
    set_settings,
    specimen_with,
)


def accession_given(store, typed="", patient="P1"):
    return entry(store, register(store, "first", typed, patient)).specimen.accession


@pytest.mark.parametrize(
    ("pattern", "seventh"),
    [("MAL-{YY}-####", "MAL-27-0007"), ("#/{mm}/{YYYY}", "7/03/2027"), ("{DD}%d##", "09%d07")],
)
def test_a_pattern_writes_the_date_and_the_number(pattern, seventh):
    assert series_on(date(2027, 3, 9), pattern).written(7) == seventh


@pytest.mark.parametrize("pattern", ["MAL", "#-#", "{year}-#", "{YY-#"])
def test_a_pattern_that_cannot_be_followed_is_not_saved(store, pattern):
    with pytest.raises(RuleError, match="pattern"):
        set_settings(store, numbering=pattern)


def test_numbers_go_on_from_a_typed_one_and_are_never_given_twice(any_store):
    store = any_store
    with pytest.raises(RuleError, match="Give an accession number"):
        accession_given(store)
    set_settings(store, numbering="M_{YYYY}-###")
    year = datetime.now().year
    accession_given(store, f"m_{year - 1}-900")
    accession_given(store, f"MX{year}-900")
    assert accession_given(store) == f"M_{year}-001"
    accession_given(store, f"m_{year}-41")
    assert accession_given(store, patient="GONE") == f"M_{year}-042"
    erase_patient(store, BOSS, "GONE", "Asked for")
    with ThreadPoolExecutor(4) as pool:
        given = pool.map(accession_given, [store] * 4)
    assert sorted(given) == [f"M_{year}-{number:03}" for number in range(43, 47)]


def test_a_scanners_prefix_is_dropped_and_its_wrong_keyboard_is_named(store):
    assert accession_given(store, "]C1270041\r\n") == "270041"
    assert accession_given(store, "Aimée_(b)") == "Aimée_(b)"
    with pytest.raises(RuleError, match="another keyboard"):
        accession_given(store, "éèàà'&")


@pytest.mark.parametrize(
    ("wrong", "message"),
    [
        ({"age_months": -1}, "age"),
        ({"age_months": 12 * 1984}, "age"),
        ({"sex": "F"}, "sex"),
        ({"sex": "male", "pregnant": True}, "male and pregnant"),
        ({"ward": "w" * 61}, "ward"),
    ],
)
def test_impossible_particulars_are_refused(store, wrong, message):
    with pytest.raises(RuleError, match=message):
        register(store, "first", "A", "P1", **wrong)


def test_particulars_are_corrected_and_erased(any_store):
    store = any_store
    given = {"age_months": 301, "sex": "female", "pregnant": True, "ward": "Antenatal-7"}
    specimen_id = register(store, "first", "A", "P1", **given)
    correct(store, specimen_id, ward="Antenatal-8")
    specimen = entry(store, specimen_id).specimen
    assert {name: getattr(specimen, name) for name in given} == given | {"ward": "Antenatal-8"}
    erase_patient(store, BOSS, "P1", "Asked for")
    with store.read() as session:
        erased = session.get(type(specimen), specimen_id)
    assert [getattr(erased, name) for name in given] == [None, None, None, ""]
    assert not holding(store, "Antenatal")


def test_ready_to_sign_means_that_nothing_is_in_the_way_and_urgency_has_a_reason(store):
    specimen_id = specimen_with(store, uninfected=490, ring=20)
    assert "if they were confirmed" in entry(store, specimen_id).urgency
    agree_with_model(store, specimen_id)
    found = entry(store, specimen_id)
    assert found.urgency == "The parasitaemia reaches the laboratory's alert threshold of 2%."
    assert (found.state, len(found.obstacles)) == (State.TO_COMPLETE, 2)
    findings(store, specimen_id, species="vivax")
    call(store, specimen_id)
    assert entry(store, specimen_id).state == State.TO_SIGN
