import random
from datetime import timedelta

import pytest

from malaria_core.errors import RuleError
from malaria_core.laboratory.assurance import audits, indicators, second_reads
from malaria_core.laboratory.assurance.second_reads import Reading
from malaria_core.laboratory.models import current_model
from malaria_core.laboratory.settings import change_settings
from malaria_core.laboratory.specimens.fields import cells_of
from malaria_core.laboratory.worklist import State
from malaria_core.store.tables import now
from tests.support import (
    BOSS,
    FIRST,
    SECOND,
    THIRD,
    entry,
    give,
    signed_specimen,
    specimen_with,
    waiting,
)

SINCE = now() - timedelta(days=1)


def due(store, user):
    with store.read() as session:
        return [specimen.id for specimen in second_reads.due_for(session, user)]


@pytest.mark.parametrize(("third_count", "state"), [(6, State.SIGNED), (18, State.QUERIED)])
def test_a_third_reader_decides_a_disagreement(store, third_count, state):
    change_settings(store, BOSS, "test", second_read_share=1)
    specimen_id = signed_specimen(store, uninfected=995, ring=5)
    assert (due(store, FIRST), due(store, SECOND)) == ([], [specimen_id])
    second_reads.submit_read(store, SECOND, specimen_id, Reading(1000, 19, True, "falciparum"))
    assert (due(store, SECOND), due(store, THIRD)) == ([], [specimen_id])
    second_reads.submit_read(
        store, THIRD, specimen_id, Reading(1000, third_count, True, "falciparum")
    )
    assert (due(store, BOSS), entry(store, specimen_id).state) == ([], state)


def test_kappa_between_first_and_second_readers(store):
    change_settings(store, BOSS, "test", second_read_share=1)
    for rings, seen in [(1, 1), (1, 0), (0, 0), (0, 0)]:
        specimen_id = signed_specimen(store, uninfected=500, ring=rings)
        second_reads.submit_read(
            store, SECOND, specimen_id, Reading(500, seen, bool(seen), "falciparum")
        )
    with store.read() as session:
        assert (
            indicators.presence_kappa([read for read, _ in indicators.blind_reads(session, SINCE)])
            == 0.5
        )


def test_a_miss_in_an_audit_is_measured_and_queries_the_report(store):
    specimen_id, rng = signed_specimen(store, uninfected=500), random.Random(0)
    for verdict in ["uninfected"] * 9 + ["ring"]:
        audit = audits.next_audit(store, SECOND, whole_field=False, rng=rng)
        assert audits.next_audit(store, SECOND, whole_field=False).id == audit.id
        audits.audit_cell(store, SECOND, audit.id, verdict)
    with store.read() as session:
        rate, _ = indicators.miss_rates(session, SINCE)
    assert rate == indicators.Rate(1, 10)
    assert rate.interval == pytest.approx((0.0025, 0.445), abs=1e-3)
    assert (entry(store, specimen_id).state, len(waiting(store, specimen_id, BOSS))) == (
        State.QUERIED,
        1,
    )


def test_a_field_audit_counts_the_parasites_that_were_not_flagged(store):
    specimen_with(store, ring=2, uninfected=50)
    audit = audits.next_audit(store, SECOND, whole_field=True)
    with store.read() as session:
        marks = [(cell.x, cell.y) for cell in cells_of(session, audit.field)[:3]]
    audits.audit_field(store, SECOND, audit.id, [*marks, (marks[2][0] + 2, marks[2][1])])
    with store.read() as session:
        assert indicators.miss_rates(session, SINCE)[1] == indicators.Rate(1, 3)


def test_overrides_backlog_and_drift(store):
    rows = waiting(store, specimen_with(store, uninfected=96, ring=3, unsure=1))
    for row, verdict, user in zip(
        rows,
        ["ring", "platelet", "ring", "howell_jolly"],
        [FIRST, FIRST, SECOND, SECOND],
        strict=True,
    ):
        give(store, row, verdict, user)
    with store.read() as session:
        overrides, drift = indicators.overrides(session, SINCE), indicators.drift(session, SINCE)
        assert indicators.backlog(session) == {State.NEEDS_FIELDS: 1}
    assert overrides.groupby("reader")["overridden"].sum().to_dict() == {"first": 1, "second": 0}
    assert drift[["stain", "sharpness", "flagged"]].to_numpy().tolist() == [[0.4, 0.4, 0.04]]


def test_settings_are_a_supervisors_and_reach_the_model(store):
    for user, reason, value, message in [
        (FIRST, "why", 0.2, "supervisor"),
        (BOSS, "", 0.2, "reason"),
        (BOSS, "why", 2, "review_threshold"),
    ]:
        with pytest.raises(RuleError, match=message):
            change_settings(store, user, reason, review_threshold=value)
    change_settings(store, BOSS, "less to review", review_threshold=0.15)
    assert current_model(store).card.thresholds.review == 0.15
