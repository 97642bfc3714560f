"""The archive is a store that format 0002's program made, of five specimens with no flagged cell.

An audit wrote "unsure" on a cell of each. The fourth is open, and the others were signed before it.
The first also has a third read that differs, the second a second read, and the third a positive
thick film. The fifth had a third read too, but has been amended since.
"""

import shutil
from contextlib import closing
from pathlib import Path

import pytest

from malaria_core.errors import RuleError
from malaria_core.laboratory.assurance import rulings
from malaria_core.laboratory.worklist import State
from malaria_core.store.database import Store
from malaria_core.store.tables import User
from tests.laboratory.assurance.steps import possible_misses, read_blind, rule
from tests.support import BOSS, amend, entry, findings, sign, tally

CAUSES = ("third read differs", "second read differs", "thick film", "audit")


@pytest.fixture
def store(tmp_path):
    shutil.unpack_archive(Path(__file__).with_name("queried_0002.zip"), tmp_path)
    with closing(Store(tmp_path)) as opened:
        yield opened


def causes(store, specimen_id):
    alert = entry(store, specimen_id).specimen.alert or ""
    return [cause for cause in CAUSES if cause in alert]


def test_every_cause_is_found_again(store):
    assert [causes(store, specimen_id) for specimen_id in range(1, 6)] == [
        ["third read differs", "audit"],
        ["second read differs", "audit"],
        ["thick film", "audit"],
        [],
        [],
    ]
    assert entry(store, 4).state == State.WITH_SUPERVISOR
    assert len(possible_misses(store)) == 4


def test_an_overruled_unsure_does_not_stand_in_the_way_of_an_amendment(store):
    rule(store, "platelet")
    assert causes(store, 1) == ["third read differs"]
    amend(store, 1)
    assert tally(store, 1).undecided == 0
    sign(store, 1)
    assert causes(store, 1) == ["third read differs"]


def test_a_third_read_that_was_due_is_still_given(store):
    read_blind(store, User(name="fifth"), 0)
    assert causes(store, 2) == ["audit"]


def test_the_amendment_that_a_thick_film_asks_for_must_deal_with_the_audit_too(store):
    amend(store, 3)
    with pytest.raises(RuleError, match="A supervisor must rule"):
        sign(store, 3)
    rulings.rule_on_miss(store, BOSS, possible_misses(store)[2], "ring", "A ring")
    findings(store, 3, species="ovale")
    assert sign(store, 3).films["thin"].parasitized == 1
    assert entry(store, 3).state == State.SIGNED
