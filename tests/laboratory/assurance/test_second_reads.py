"""A blind read counts what was opened and marked, and a disagreement queries the report."""

import pytest

from malaria_core.errors import ConflictError, RuleError
from malaria_core.laboratory.assurance import indicators, rulings, second_reads
from malaria_core.laboratory.assurance.second_reads import Mark, next_read
from malaria_core.laboratory.settings import change_settings
from malaria_core.laboratory.specimens import registration
from malaria_core.laboratory.specimens.repeats import set_excluded
from malaria_core.laboratory.worklist import State, worklist
from malaria_core.store.tables import Specimen
from tests.laboratory.assurance.steps import (
    add_healthy_field,
    audit_cell,
    fields,
    mark,
    read_blind,
    reads,
    rule,
    submit,
)
from tests.support import (
    BOSS,
    FIRST,
    SECOND,
    THIRD,
    add,
    agree_with_model,
    amend,
    cell,
    entry,
    field_of,
    findings,
    give,
    scattered,
    seen,
    sign,
    signed_specimen,
    specimen_with,
    void,
    waiting,
)


@pytest.fixture
def store(store):
    small = {"fewest_red_cells": 50, "fewest_red_cells_when_light": 100, "severe_share": 1}
    change_settings(store, BOSS, "Small films", second_read_share=1, **small)
    return store


def finish(store, specimen_id, species="falciparum", **others):
    agree_with_model(store, specimen_id)
    findings(store, specimen_id, species=species, **others)
    sign(store, specimen_id)


def of_three_fields(store):
    specimen_id = specimen_with(store, ring=2, uninfected=58)
    for seed in (101, 102):
        add_healthy_field(store, specimen_id, 60, seed)
    finish(store, specimen_id)
    return specimen_id


def queried(store, user=BOSS):
    with store.read() as session:
        return [query.id for query, _ in rulings.queried_reports(session, user)]


@pytest.mark.parametrize(("third_count", "state"), [(6, State.SIGNED), (18, State.QUERIED)])
def test_a_disagreement_shows_at_once_and_a_third_reader_decides(store, third_count, state):
    specimen_id = signed_specimen(store, uninfected=195, ring=5)
    specimen_with(store, uninfected=5)
    read_blind(store, SECOND, 19)
    with store.read() as session:
        first = worklist(session)[0]
        assert (first.specimen.id, first.state) == (specimen_id, State.QUERIED)
        assert "count" not in first.specimen.alert
    assert next_read(store, SECOND) is None
    read_blind(store, THIRD, third_count)
    assert (next_read(store, BOSS), entry(store, specimen_id).state) == (None, state)


def test_too_little_reading_cannot_agree(store):
    of_three_fields(store)
    read = next_read(store, SECOND)
    with pytest.raises(RuleError, match="marked no parasite"):
        submit(store, SECOND, read, "falciparum")
    mark(store, SECOND, read, read.fields[1])
    with pytest.raises(RuleError, match=r"every field before .* 1 left"):
        submit(store, SECOND, read, None)
    read = next_read(store, THIRD)
    mark(store, THIRD, read, read.fields[0], asexual=[0, 1], gametocytes=[2])
    with pytest.raises(RuleError, match="needs 100 red cells"):
        submit(store, THIRD, read)
    mark(store, THIRD, read, read.fields[2])
    with pytest.raises(RuleError, match="Enter the species"):
        submit(store, THIRD, read, None)
    submit(store, THIRD, read)
    (done,) = reads(store)
    assert (done.reference_cells, done.parasitized, done.disagreement) == (120, 2, None)
    with pytest.raises(ConflictError, match="no longer waits"):
        submit(store, THIRD, read)


def test_a_read_resumes_where_it_was_and_another_tab_cannot_wipe_it(store):
    of_three_fields(store)
    read = next_read(store, SECOND)
    mark(store, SECOND, read, read.fields[2], gametocytes=[4])
    urgent = signed_specimen(store, uninfected=60)
    with store.write() as session:
        session.get(Specimen, urgent).reads_due = 2
    again = next_read(store, SECOND)
    assert (again.draft_id, again.shown.id) == (read.draft_id, read.fields[2].id)
    assert [[one.gametocyte for one in marks] for marks in again.marks.values()] == [[True], []]
    with pytest.raises(ConflictError, match="another tab"):
        second_reads.mark_field(store, SECOND, read.draft_id, again.shown.id, [Mark(5, 5)])
    with pytest.raises(ConflictError, match="not part of this read"):
        second_reads.open_field(store, SECOND, read.draft_id, fields(store, urgent)[0].id)
    with pytest.raises(ConflictError):
        second_reads.open_field(store, THIRD, read.draft_id, again.shown.id)


@pytest.mark.parametrize("opened", [[0], [0, 1]], ids=["the blurred copy alone", "both"])
def test_a_cell_that_two_fields_show_is_counted_once(store, opened):
    specimen_id = registration.register(store, FIRST.name, "TWICE", "P1")
    cells = [cell(*place, edge=n >= 120) for n, place in enumerate(scattered(130, 1))]
    add(store, specimen_id, field_of(cells, sharpness=0.2))
    add(store, specimen_id, field_of(cells))
    finish(store, specimen_id)
    read = next_read(store, SECOND)
    for index in opened:
        mark(store, SECOND, read, read.fields[index], asexual=[0, 1, 125])
    submit(store, SECOND, read)
    assert [(one.reference_cells, one.parasitized) for one in reads(store)] == [(120, 2)]


@pytest.mark.parametrize("hand", ["species", "verdict", "exclusion", "signature", "declined"])
def test_nobody_who_had_a_hand_in_the_result_is_offered_it(store, hand):
    specimen_id = specimen_with(store, ring=2, uninfected=60)
    spare = add_healthy_field(store, specimen_id, 20, seed=7)
    if hand == "species":
        findings(store, specimen_id, BOSS, species="vivax")
    elif hand == "verdict":
        give(store, waiting(store, specimen_id)[0], "ring", BOSS)
    elif hand == "exclusion":
        set_excluded(store, BOSS, spare, "Dirty", excluded=True)
    agree_with_model(store, specimen_id)
    findings(store, specimen_id, species="vivax")
    sign(store, specimen_id, BOSS if hand == "signature" else FIRST)
    audit_cell(store, specimen_id, 10, "uninfected")
    if hand == "declined":
        second_reads.decline_read(store, BOSS, next_read(store, BOSS).draft_id)
    assert [next_read(store, user) is not None for user in (FIRST, BOSS, SECOND)] == [0, 0, 1]


def test_a_supervisor_who_may_be_the_third_reader_is_not_shown_the_second_read(store):
    def shown():
        with store.read() as session:
            (miss,) = rulings.possible_misses(session, BOSS)
        return len(reads(store, BOSS)), len(queried(store)), not miss.is_anonymous

    audit_cell(store, signed_specimen(store, ring=1, uninfected=60), 10)
    read_blind(store, SECOND, 0)
    assert shown() == (0, 0, False)
    read_blind(store, BOSS, 0)
    assert shown() == (2, 1, True)


@pytest.mark.parametrize(("marked", "differs"), [(0, None), (1, "presence")])
def test_a_read_is_compared_with_the_thin_film_and_not_the_thick(store, marked, differs):
    finish(store, specimen_with(store, uninfected=60), thick_film="positive")
    read_blind(store, SECOND, marked)
    assert [(one.first_present, one.disagreement) for one in reads(store)] == [(False, differs)]


def test_a_parasite_at_the_edge_is_present_for_both_readers(store):
    specimen_id = registration.register(store, FIRST.name, "EDGE", "P1")
    first, *others = scattered(61, 1)
    add(
        store, specimen_id, field_of([cell(*first, "ring", edge=True), *(cell(*p) for p in others)])
    )
    finish(store, specimen_id)
    read_blind(store, SECOND, 1)
    assert [(one.parasitized, one.disagreement) for one in reads(store)] == [(0, None)]


def test_a_report_without_photographs_is_not_read(store):
    specimen_id = signed_specimen(store, uninfected=60)
    amend(store, specimen_id)
    set_excluded(store, FIRST, fields(store, specimen_id)[0].id, "Wrong slide", excluded=True)
    finish(store, specimen_id, thick_film="positive")
    assert (next_read(store, SECOND), entry(store, specimen_id).specimen.reads_due) == (None, 0)
    with pytest.raises(RuleError, match="no photographs"):
        second_reads.request_second_read(store, BOSS, specimen_id)


def test_a_read_is_bound_to_the_version_that_was_on_screen(store):
    specimen_id = of_three_fields(store)
    read = next_read(store, SECOND)
    for field in read.fields:
        mark(store, SECOND, read, field, asexual=[0])
    amend(store, specimen_id)
    with pytest.raises(ConflictError, match="no longer waits"):
        submit(store, SECOND, read)
    set_excluded(store, FIRST, read.fields[2].id, "Dirty", excluded=True)
    sign(store, specimen_id)
    with pytest.raises(ConflictError, match="marks are kept"):
        submit(store, SECOND, read)
    submit(store, SECOND, next_read(store, SECOND))
    assert [(one.version, one.reference_cells, one.parasitized) for one in reads(store)] == [
        (2, 120, 2)
    ]


@pytest.mark.parametrize("readers", [[SECOND], [SECOND, THIRD]], ids=["second", "third"])
def test_an_amendment_settles_a_disagreement_only_by_agreeing(store, readers):
    specimen_id = signed_specimen(store, ring=2, uninfected=60)
    for reader in readers:
        read_blind(store, reader, 2, "vivax")
    amend(store, specimen_id, "The rapid test was mistyped")
    sign(store, specimen_id)
    assert entry(store, specimen_id).state == State.QUERIED
    amend(store, specimen_id, "The readers are right")
    finish(store, specimen_id, "vivax")
    assert (entry(store, specimen_id).state, next_read(store, BOSS)) == (State.SIGNED, None)


def test_settling_one_cause_does_not_hide_another(store):
    specimen_id = signed_specimen(store, ring=2, uninfected=60)
    for number in (10, 11):
        audit_cell(store, specimen_id, number)
    read_blind(store, SECOND, 2, "vivax")

    def causes():
        alert = entry(store, specimen_id).specimen.alert or ""
        return [cause for cause in ("audit", "second read") if cause in alert]

    rule(store, "platelet")
    assert causes() == ["audit", "second read"]
    (query,) = queried(store)
    shown = seen(store, specimen_id)
    with pytest.raises(RuleError, match="supervisor"):
        rulings.overrule_query(store, FIRST, shown, query, "Mine is right")
    with pytest.raises(RuleError, match="reason"):
        rulings.overrule_query(store, BOSS, shown, query, "")
    rulings.overrule_query(store, BOSS, shown, query, "PCR confirms the report")
    with pytest.raises(ConflictError):
        rulings.overrule_query(store, BOSS, shown, query, "From the other tab")
    assert (causes(), next_read(store, THIRD)) == (["audit"], None)
    rule(store, "platelet")
    assert causes() == []


def test_voiding_ends_a_read_and_its_query(store):
    specimen_id = signed_specimen(store, ring=1, uninfected=60)
    read_blind(store, SECOND, 0)
    read = next_read(store, THIRD)
    void(store, specimen_id)
    with pytest.raises(ConflictError, match="no longer waits"):
        submit(store, THIRD, read, None)
    assert (next_read(store, THIRD), queried(store)) == (None, [])


def test_kappa_between_first_and_second_readers(store):
    for rings, marked in [(1, 1), (1, 0), (0, 0), (0, 0)]:
        signed_specimen(store, uninfected=60, ring=rings)
        read_blind(store, SECOND, marked)
    assert indicators.presence_kappa(reads(store)) == 0.5
