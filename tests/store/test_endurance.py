"""The short forms of tests/endurance.py."""

import os

import pytest

from malaria_core.store.database import Store

if os.name != "posix":
    pytest.skip("needs fork and file-size limits", allow_module_level=True)

from tests import endurance

WHOLE = {"lost": 0, "saved though refused": 0, "miscounted": 0, "faults": 0}.items()


def test_kills_lose_no_decision(any_store):
    figures = endurance.kills(any_store, 10)
    assert figures["acknowledged"] >= 8
    assert figures.items() >= WHOLE


def test_ten_reviewers_lose_no_decision(any_store):
    figures = endurance.reviewers(any_store, 10, 16)
    assert (figures["acknowledged"] > 30, figures["refused"]) == (True, 0)
    assert figures.items() >= WHOLE


def test_a_full_disk_refuses_decisions_and_loses_none(tmp_path):
    figures = endurance.full_disk(Store(tmp_path))
    assert min(figures["acknowledged"], figures["refused"]) > 5
    assert figures.items() >= WHOLE
