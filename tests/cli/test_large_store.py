"""The store on which the benchmarks run."""

import pytest

from malaria_core.cli.bench import large_store
from malaria_core.laboratory.admin.safekeeping import verify_store
from malaria_core.laboratory.worklist import worklist
from tests.support import BOSS


@pytest.fixture(autouse=True)
def one_field(monkeypatch):
    monkeypatch.setattr(large_store, "_FIELDS", 1)


def test_with_pictures_it_passes_verification(store):
    large_store.fill_store(store, BOSS, 4, with_pictures=True)
    checked = verify_store(store)
    assert (checked.faults, checked.pictures) == ([], 3)


def test_without_pictures_its_copies_are_signed_and_one_specimen_waits(store):
    waiting, _ = large_store.fill_store(store, BOSS, 4)
    with store.read() as session:
        first, *signed = worklist(session)
    assert (first.specimen.id, first.state) == (waiting, "To review")
    assert [entry.conclusion.species for entry in signed] == ["vivax"] * 3
