"""Audits find the model's misses and people's, and a supervisor rules on each."""

import random

import pytest

from malaria_core.errors import ConflictError, RuleError
from malaria_core.laboratory.admin.erasure import erase_patient
from malaria_core.laboratory.assurance import audits, rulings
from malaria_core.laboratory.assurance.indicators import MissRates, Rate
from malaria_core.laboratory.events import Action, events_of
from malaria_core.laboratory.settings import change_settings
from malaria_core.laboratory.specimens import registration
from malaria_core.laboratory.specimens.repeats import set_excluded
from malaria_core.laboratory.worklist import State
from malaria_core.store.tables import CellRow
from tests.laboratory.assurance.steps import (
    add_healthy_field,
    audit_cell,
    audit_field,
    drawn,
    fields,
    places,
    possible_misses,
    rates,
    rule,
)
from tests.support import (
    BOSS,
    FIRST,
    SECOND,
    THIRD,
    add,
    all_rows,
    amend,
    cell,
    entry,
    field_of,
    findings,
    give,
    holding,
    scattered,
    sign,
    specimen_with,
    tally,
    void,
    waiting,
)

NONE = Rate(0, 0)
CLEARED = 10  # the number of a cell that the model cleared


@pytest.fixture
def store(store):
    change_settings(store, BOSS, "Small films", fewest_red_cells=50, severe_share=1)
    return store


def dismissed(store):
    """An open specimen whose cell 0 is a ring that the reviewer took for a platelet."""
    specimen_id = specimen_with(store, ring=1, uninfected=60)
    give(store, waiting(store, specimen_id)[0], "platelet")
    findings(store, specimen_id, species="falciparum")
    return specimen_id


def signed_as_clear(store):
    specimen_id = dismissed(store)
    sign(store, specimen_id)
    return specimen_id


def frozen(store, specimen_id):
    rows = all_rows(store)
    counts = [rows[table] for table in ("cells", "decisions", "fields", "reports")]
    return counts, entry(store, specimen_id).specimen.tally


def logged(store, specimen_id, action):
    with store.read() as session:
        return events_of(session, specimen_id, action)


def test_random_audits_measure_the_cleared_cells_and_a_reload_does_not_draw_again(store):
    specimen_with(store, uninfected=60)
    rng = random.Random(0)
    for verdict in ["uninfected"] * 9 + ["ring"]:
        audit = audits.next_audit(store, SECOND, whole_field=False, rng=rng)
        assert audits.next_audit(store, SECOND, whole_field=False).id == audit.id
        audits.audit_cell(store, SECOND, audit.id, verdict)
    assert rates(store).cleared_cells == Rate(1, 10)
    assert Rate(1, 10).interval == pytest.approx((0.0025, 0.445), abs=1e-3)


@pytest.mark.parametrize(
    ("number", "found"),
    [(CLEARED, MissRates(Rate(1, 1), NONE, NONE)), (0, MissRates(NONE, NONE, Rate(1, 1)))],
    ids=["the model cleared it", "the reviewer dismissed it"],
)
def test_a_miss_queries_a_signed_report_and_is_overruled_without_changing_it(store, number, found):
    specimen_id = signed_as_clear(store)
    before = frozen(store, specimen_id)
    audit_cell(store, specimen_id, number)
    assert (entry(store, specimen_id).state, rates(store)) == (State.QUERIED, found)
    assert frozen(store, specimen_id) == before
    rule(store, "precipitate", "It lies above the cell")
    assert (entry(store, specimen_id).state, possible_misses(store)) == (State.SIGNED, [])
    assert frozen(store, specimen_id) == before
    assert [rate.hits for rate in vars(rates(store)).values()] == [0, 0, 0]
    (event,) = logged(store, specimen_id, Action.MISS_OVERRULED)
    assert (event.user, event.reason) == ("boss", "It lies above the cell")


@pytest.mark.parametrize("is_signed", [True, False])
def test_a_field_audit_keeps_the_models_misses_and_peoples_apart(store, is_signed):
    specimen_id = specimen_with(store, ring=2, uninfected=60)
    for row, verdict in zip(waiting(store, specimen_id), ["ring", "platelet"], strict=True):
        give(store, row, verdict)
    if is_signed:
        findings(store, specimen_id, species="vivax")
        sign(store, specimen_id)
    (field,) = fields(store, specimen_id)
    confirmed, rejected, (x, y) = places(store, field)[:3]
    on_bare_glass = [(1, 1), (3, 2)]
    audit_field(store, field, [confirmed, rejected, (x, y), (x + 2, y), *on_bare_glass])
    assert rates(store) == MissRates(NONE, by_model=Rate(2, 4), by_people=Rate(1, 2))
    assert len(possible_misses(store)) == 3
    for _ in range(3):
        rule(store, "precipitate")
    assert rates(store) == MissRates(NONE, by_model=Rate(0, 1), by_people=Rate(0, 1))


@pytest.mark.parametrize(("verdict", "misses"), [("ring", 0), ("platelet", 1)])
def test_a_mark_is_compared_with_the_verdict_on_another_picture_of_the_cell(store, verdict, misses):
    specimen_id = registration.register(store, FIRST.name, "TWICE", "P1")
    (x, y), *others = scattered(80, 1)
    healthy = [cell(*place) for place in others]
    add(store, specimen_id, field_of([cell(x, y, "ring"), *healthy]))
    add(store, specimen_id, field_of([cell(x, y), *healthy], sharpness=0.2))
    give(store, waiting(store, specimen_id)[0], verdict)
    findings(store, specimen_id, species="vivax")
    sign(store, specimen_id)
    audit_field(store, fields(store, specimen_id)[1], [(int(x), int(y))])
    assert len(possible_misses(store)) == misses
    assert rates(store) == MissRates(NONE, by_model=Rate(0, 1), by_people=Rate(misses, 1))


@pytest.mark.parametrize("number", [0, CLEARED])
def test_an_upheld_miss_is_counted_by_the_amendment_and_cannot_be_dropped(store, number):
    specimen_id = signed_as_clear(store)
    before = frozen(store, specimen_id)
    audit_cell(store, specimen_id, number)
    audit_cell(store, specimen_id, number, user=THIRD)
    rule(store, "trophozoite")
    assert "Amend it" in entry(store, specimen_id).specimen.alert
    assert frozen(store, specimen_id) == before
    amend(store, specimen_id)
    assert tally(store, specimen_id).stages == {"trophozoite": 1}

    def change_to(verdict):
        with store.read() as session:
            give(store, session.query(CellRow).filter_by(number=number).one(), verdict)

    change_to("uninfected")
    with pytest.raises(RuleError, match="A supervisor must rule"):
        sign(store, specimen_id)
    change_to("ring")
    assert sign(store, specimen_id).parasites_seen
    assert (entry(store, specimen_id).state, possible_misses(store)) == (State.SIGNED, [])


def test_an_amendment_takes_a_miss_without_a_ruling_to_a_supervisor(store):
    specimen_id = signed_as_clear(store)
    audit_cell(store, specimen_id, CLEARED)
    amend(store, specimen_id, "The rapid test was mistyped")
    with pytest.raises(RuleError, match="A supervisor must rule"):
        sign(store, specimen_id)
    (row,) = waiting(store, specimen_id, BOSS)
    give(store, row, "uninfected", BOSS)
    sign(store, specimen_id)
    (event,) = logged(store, specimen_id, Action.QUERY_SETTLED)
    assert event.detail["outcome"] == "signed as uninfected"
    assert rates(store).cleared_cells == Rate(0, 1)


def test_on_an_open_specimen_a_dismissed_parasite_waits_for_a_supervisor(store):
    specimen_id = dismissed(store)
    audit_cell(store, specimen_id, 0)
    assert entry(store, specimen_id).state == State.WITH_SUPERVISOR
    (row,) = waiting(store, specimen_id, BOSS)
    with pytest.raises(RuleError, match="waiting for a supervisor"):
        give(store, row, "platelet")
    with pytest.raises(RuleError, match="A supervisor must rule"):
        sign(store, specimen_id)
    give(store, row, "ring", BOSS)
    assert (possible_misses(store), rates(store).by_people) == ([], Rate(1, 1))
    with store.read() as session:
        give(store, session.get(CellRow, row.id), "platelet")
    with pytest.raises(RuleError, match="A supervisor must rule"):
        sign(store, specimen_id)
    rule(store, "platelet")
    assert not sign(store, specimen_id).parasites_seen


@pytest.mark.parametrize(("verdict", "misses"), [("ring", 0), ("platelet", 1)])
def test_an_auditor_who_comes_before_the_reviewer_is_heard_too(store, verdict, misses):
    specimen_id = specimen_with(store, ring=1, uninfected=60)
    audit_cell(store, specimen_id, 0)
    assert (possible_misses(store), entry(store, specimen_id).state) == ([], State.TO_REVIEW)
    give(store, waiting(store, specimen_id)[0], verdict)
    assert (len(possible_misses(store)), rates(store).by_people) == (misses, Rate(misses, 1))
    if misses:
        rule(store, "ring")
    findings(store, specimen_id, species="vivax")
    assert sign(store, specimen_id).parasites_seen
    assert rates(store).by_people == Rate(misses, 1)


def test_an_auditors_doubt_counts_once_a_supervisor_has_ruled(store):
    specimen_id = signed_as_clear(store)
    audit_cell(store, specimen_id, 0, "unsure")
    assert possible_misses(store) == []
    audit_cell(store, specimen_id, CLEARED, "unsure")
    assert rates(store).cleared_cells == NONE
    rule(store, "ring")
    assert rates(store).cleared_cells == Rate(1, 1)


def test_a_ruling_needs_a_supervisor_a_verdict_a_reason_and_a_fresh_page(store):
    specimen_id = signed_as_clear(store)
    audit_cell(store, specimen_id, 0)
    (seen,) = possible_misses(store)
    for user, verdict, reason, refusal in [
        (FIRST, "platelet", "Why", "supervisor"),
        (BOSS, None, "Why", "Choose"),
        (BOSS, "unsure", "Why", "Choose"),
        (BOSS, "platelet", " ", "reason"),
    ]:
        with pytest.raises(RuleError, match=refusal):
            rulings.rule_on_miss(store, user, seen, verdict, reason)
    rule(store, "ring")
    with pytest.raises(ConflictError):
        rulings.rule_on_miss(store, BOSS, seen, "platelet", "From the other tab")
    rule(store, "platelet", "A second opinion")
    assert entry(store, specimen_id).state == State.SIGNED


@pytest.mark.parametrize("how", ["excluded", "voided", "erased"])
def test_an_audit_of_a_withdrawn_field_is_refused_and_replaced(store, how):
    specimen_id = specimen_with(store, patient="LEAVES", uninfected=60)
    (field,) = fields(store, specimen_id)
    audit_cell(store, specimen_id, CLEARED)
    of_cell, of_field = drawn(store, field, 3), drawn(store, field)
    if how == "excluded":
        set_excluded(store, FIRST, field.id, "Wrong slide", excluded=True)
    elif how == "voided":
        void(store, specimen_id)
    else:
        erase_patient(store, BOSS, "LEAVES", "Asked for")
    with pytest.raises(ConflictError, match="withdrawn"):
        audits.audit_cell(store, SECOND, of_cell, "ring")
    with pytest.raises(ConflictError, match="withdrawn"):
        audits.audit_field(store, SECOND, of_field, [(30, 30)])
    assert possible_misses(store) == []
    other = specimen_with(store, uninfected=60)
    for whole_field in (True, False):
        assert audits.next_audit(store, SECOND, whole_field=whole_field).field.specimen_id == other


def test_excluding_the_field_of_a_miss_is_logged_and_does_not_lose_it(store):
    specimen_id = signed_as_clear(store)
    audit_cell(store, specimen_id, CLEARED)
    amend(store, specimen_id)
    (field,) = fields(store, specimen_id)
    add_healthy_field(store, specimen_id, 60, seed=9)
    set_excluded(store, FIRST, field.id, "Wrong slide", excluded=True)
    sign(store, specimen_id)
    (event,) = logged(store, specimen_id, Action.QUERY_SETTLED)
    assert event.detail["outcome"] == "its field is excluded"
    amend(store, specimen_id)
    set_excluded(store, FIRST, field.id, "The right slide after all", excluded=False)
    assert len(possible_misses(store)) == 1


def test_an_audit_is_answered_once_by_its_owner_and_within_the_picture(store):
    (field,) = fields(store, specimen_with(store, uninfected=60))
    of_cell, of_field = drawn(store, field, 3), drawn(store, field)
    with pytest.raises(RuleError, match="not yours"):
        audits.audit_cell(store, THIRD, of_cell, "ring")
    with pytest.raises(RuleError, match="outside"):
        audits.audit_field(store, SECOND, of_field, [(field.width, 5)])
    for _ in range(2):
        audits.audit_cell(store, SECOND, of_cell, "uninfected")
    with pytest.raises(ConflictError, match="first answer stands"):
        audits.audit_cell(store, SECOND, of_cell, "ring")
    assert rates(store) == MissRates(Rate(0, 1), NONE, NONE)


def test_erasure_removes_the_reason_for_a_ruling(any_store):
    specimen_id = specimen_with(any_store, patient="LEAVES", uninfected=60)
    audit_cell(any_store, specimen_id, CLEARED)
    rule(any_store, "ring", "Mrs Private has a fever")
    erase_patient(any_store, BOSS, "LEAVES", "Asked for")
    assert holding(any_store, "Mrs Private") == []
