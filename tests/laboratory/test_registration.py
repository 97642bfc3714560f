"""Identifiers, corrections, and actions on a specimen that has changed since it was seen."""

from datetime import timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from malaria_core.errors import ConflictError, RuleError
from malaria_core.files import PictureFile
from malaria_core.laboratory.events import Action, events_of
from malaria_core.laboratory.reports import calls, signing
from malaria_core.laboratory.specimens import intake, registration
from malaria_core.laboratory.worklist import patient_history, worklist
from malaria_core.store.tables import now
from malaria_core.system.identifiers import identifier_key
from tests.support import (
    FIRST,
    SECOND,
    all_rows,
    amend,
    call,
    correct,
    entry,
    findings,
    seen,
    sign,
    signed_specimen,
    specimen_with,
    void,
)

SPELLINGS = ["é-001", "E\u0301-001", "É-\u200b001", " É–001 ", "É-００1", "\ufeffÉ-001"]


def test_one_accession_number_however_it_is_typed(store):
    specimen_id = registration.register(store, "first", "É-001")
    for spelling in SPELLINGS:
        with pytest.raises(RuleError, match="Another specimen"):
            registration.register(store, "first", spelling)
        with store.read() as session:
            assert registration.by_accession(session, spelling).id == specimen_id
            assert [one.specimen.id for one in worklist(session, spelling)] == [specimen_id]
    assert registration.register(store, "first", "E-001") != specimen_id
    with pytest.raises(RuleError, match="Give an accession"):
        registration.register(store, "first", "\u200b")


def test_one_patient_however_they_are_typed(store):
    for number, spelling in enumerate(["É-001", *SPELLINGS]):
        registration.register(store, "first", str(number), spelling)
    with store.read() as session:
        assert len(patient_history(session, "É-001")) == 1 + len(SPELLINGS)
    assert entry(store, registration.register(store, "first", "x", "\u200b")).specimen.patient == ""


@given(st.text("aAéÉe\u0301\u200b -–ßẞİıΣςﬁ1１"))
def test_a_key_ignores_case_and_is_its_own_key(text):
    key = identifier_key(text)
    assert key == identifier_key(key) == identifier_key(text.lower())


def test_corrections_need_a_reason_and_are_logged(store):
    specimen_id = registration.register(store, FIRST.name, " a-1 ", "P1")
    with pytest.raises(RuleError, match="a reason"):
        correct(store, specimen_id, reason=" ", patient="P2")
    with pytest.raises(RuleError, match="Nothing was changed"):
        correct(store, specimen_id)
    correct(store, specimen_id, reason="typo", patient="P2")
    with store.read() as session:
        (event,) = events_of(session, specimen_id, Action.CORRECTED)
    assert event.reason == "typo"
    assert event.detail == {"was": {"patient": "P1"}, "now": {"patient": "P2"}}
    void(store, specimen_id)
    with pytest.raises(RuleError, match="void"):
        findings(store, specimen_id, species="vivax")


def stale_actions(store, shown):
    specimen = shown.specimen
    as_drawn = {"accession": specimen.accession, "patient": specimen.patient, "taken_at": None}
    return [
        lambda: signing.sign(store, FIRST, shown.seen, shown.conclusion),
        lambda: signing.open_amendment(store, FIRST, shown.seen, "why"),
        lambda: registration.correct(
            store,
            FIRST,
            shown.seen,
            "why",
            red_cells_per_ul=4_000_000,
            white_cells_per_ul=None,
            **as_drawn,
        ),
        lambda: registration.record_findings(store, FIRST, shown.seen, species="vivax"),
        lambda: registration.void(store, FIRST, shown.seen, "why"),
        lambda: calls.record_call(store, FIRST, shown.seen, "the ward"),
    ]


@pytest.mark.parametrize(
    "change",
    [
        lambda store, number: correct(store, number, SECOND, patient="P2"),
        lambda store, number: correct(store, number, SECOND, accession="B"),
        lambda store, number: findings(store, number, SECOND, rapid_test="negative"),
    ],
)
def test_no_action_lands_on_a_specimen_that_a_colleague_has_changed(store, change):
    specimen_id = specimen_with(store, uninfected=500)
    shown = entry(store, specimen_id)
    change(store, specimen_id)
    before = all_rows(store)
    for action in stale_actions(store, shown):
        with pytest.raises(ConflictError, match="by second"):
            action()
    assert all_rows(store) == before


def test_pictures_are_refused_only_when_the_patient_has_changed(store):
    specimen_id = registration.register_unlabelled(store, "first")
    at_start, files = seen(store, specimen_id), [PictureFile("a.jpg", b"a picture")]
    correct(store, specimen_id, reason="", patient="P1")
    findings(store, specimen_id, rapid_test="positive")
    intake.submit(store, "first", at_start, files)
    correct(store, specimen_id, patient="P2")
    with pytest.raises(ConflictError):
        intake.submit(store, "first", at_start, files)
    assert entry(store, specimen_id).result.waiting == 1


def test_neither_a_call_nor_a_signature_predates_the_specimen(store):
    specimen_id = specimen_with(store, uninfected=500)
    with pytest.raises(RuleError, match="before the specimen was taken"):
        call(store, specimen_id, at=now() - timedelta(hours=1))
    correct(store, specimen_id, taken_at=now() + timedelta(minutes=5))
    with pytest.raises(RuleError, match="time taken"):
        sign(store, specimen_id)
    signed = signed_specimen(store, uninfected=500)
    amend(store, signed)
    with pytest.raises(RuleError, match="after the report"):
        correct(store, signed, taken_at=now() + timedelta(minutes=5))


@pytest.mark.parametrize("amending", [False, True])
def test_only_a_signer_voids_a_signed_report(store, amending):
    specimen_id = signed_specimen(store, uninfected=500)
    if amending:
        amend(store, specimen_id)
    with pytest.raises(RuleError, match="may not"):
        void(store, specimen_id, user=SECOND)
    void(store, specimen_id)
    assert entry(store, specimen_id).state == "Void"
