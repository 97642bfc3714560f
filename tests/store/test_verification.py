"""`verify` finds what was changed behind the program's back, and nothing else."""

import hashlib
import json
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest
from sqlalchemy import Column, MetaData, String

from malaria_core.laboratory.admin.safekeeping import verify_store
from malaria_core.laboratory.specimens import registration
from malaria_core.laboratory.specimens.repeats import set_excluded
from malaria_core.store import chain
from malaria_core.store.database import Store
from malaria_core.store.tables import Arrival, Row
from tests.store.troubles import leave_leftovers, picture_of, tamper
from tests.support import (
    FIRST,
    add,
    all_rows,
    amend,
    cell,
    correct,
    field_of,
    findings,
    malaria,
    sign,
    signed_specimen,
    specimen_with,
    void,
)


@pytest.fixture(scope="module")
def laboratory(tmp_path_factory):
    """1 is signed, with an excluded field; 2 is signed and void; 3 is signed as negative."""
    with closing(Store(tmp_path_factory.mktemp("laboratory"))) as store:
        signed_specimen(store, accession="A", uninfected=500, ring=2)
        amend(store, 1)
        set_excluded(store, FIRST, add(store, 1, field_of([cell(9, 9)])), "Dirty", excluded=True)
        correct(store, 1, patient="P2", red_cells_per_ul=4_000_000)
        sign(store, 1)
        for name in "BC":
            specimen_id = specimen_with(store, accession=name, uninfected=500)
            findings(store, specimen_id, species="vivax")
            sign(store, specimen_id)
        void(store, 2)
        assert verify_store(store).faults == []
    return store.home


@pytest.fixture
def copy(laboratory, tmp_path):
    with closing(Store(shutil.copytree(laboratory, tmp_path / "copy"))) as store:
        yield store


LOG_EDITS = {
    "Entry 1 of decisions was changed": ["UPDATE decisions SET \"user\" = 'other' WHERE id = 1"],
    "has had its text changed": ["UPDATE decisions SET note = 'added later' WHERE id = 2"],
    "Entry 1 of reports is missing": ["DELETE FROM reports"],
    "the one before it was removed": [
        "DELETE FROM events WHERE id = 2",
        "DELETE FROM links WHERE log = 'events' AND entry_id = 2",
    ],
    "no erasure is logged": [
        "UPDATE links SET salt = NULL WHERE log = 'events'",
        "UPDATE events SET reason = '', detail = '{}'",
    ],
    "added outside the chain": [
        'INSERT INTO events (at, "user", action, reason, detail) '
        "SELECT at, 'other', action, reason, detail FROM events"
    ],
    "unknown version": ["UPDATE links SET version = 99"],
    "verdict is not the logged one": ["UPDATE cells SET verdict = 'uninfected'"],
}


@pytest.mark.parametrize("fault", LOG_EDITS)
def test_an_edit_to_a_log_is_found(copy, fault):
    tamper(copy, *LOG_EDITS[fault])
    assert fault in verify_store(copy).faults[0]


ROW_EDITS = [
    ("specimens SET patient = 'P9', patient_key = 'p9' WHERE id = 1", "report in: patient."),
    ("specimens SET patient = 'P9', patient_key = 'p9' WHERE id = 2", "report in: patient."),
    ("specimens SET accession = 'Z', accession_key = 'z' WHERE id = 1", "in: accession number."),
    ("specimens SET patient_key = 'p9' WHERE id = 1", "filed under other identifiers"),
    ("specimens SET taken_at = '2001-01-01 00:00:00' WHERE id = 1", "in: time taken."),
    ("specimens SET signed_at = '2001-01-01 00:00:00' WHERE id = 1", "in: time signed."),
    ("specimens SET species = 'vivax' WHERE id = 1", "in: species."),
    ("specimens SET species = 'ovale' WHERE id = 3", "in: species."),
    ("specimens SET thick_film = 'negative' WHERE id = 1", "in: thick film."),
    ("specimens SET rapid_test = 'positive' WHERE id = 1", "in: rapid test."),
    ("specimens SET red_cells_per_ul = NULL WHERE id = 1", "in: red-cell count."),
    ("specimens SET tally = '{}' WHERE id = 1", "in: counts."),
    ("specimens SET tally = '[1]' WHERE id = 1", "in: counts."),
    ("specimens SET locked = false WHERE id = 1", "signed and locked"),
    ("specimens SET signed_at = NULL WHERE id = 1", "signed and locked"),
    ("specimens SET void = true WHERE id = 1", "whether it is void"),
    ("specimens SET void = false WHERE id = 2", "whether it is void"),
    ("specimens SET erased = true WHERE id = 1", "whether it is erased"),
    ("fields SET excluded = true WHERE id = 1", "field 1 (field.png) of specimen A is included"),
    ("fields SET excluded = false WHERE id = 2", "field 2 (field.png) of specimen A is excluded"),
    ("fields SET specimen_id = 3 WHERE id = 2", "A has lost fields"),
    ("fields SET cleared_cells = 9000 WHERE id = 1", "in: counts."),
    ("cells SET counted = false", "in: counts."),
]


@pytest.mark.parametrize(("edit", "fault"), ROW_EDITS)
def test_an_edit_to_a_signed_specimen_is_found(copy, edit, fault):
    tamper(copy, f"UPDATE {edit}")
    assert fault in verify_store(copy).faults[0]


def test_another_spelling_of_a_signed_identifier_is_no_fault(copy):
    tamper(copy, "UPDATE specimens SET patient = 'p2' WHERE id = 1")
    assert verify_store(copy).faults == []


@pytest.mark.parametrize("version", ["0001", "0002"])
def test_a_released_store_verifies_and_shows_an_edit(version, tmp_path):
    shutil.unpack_archive(Path(__file__).parent / "released" / f"{version}.zip", tmp_path)
    with closing(Store(tmp_path)) as store:
        # The pictures of the first of these stores are not named by their real digests.
        faults = verify_store(store).faults
        assert [fault for fault in faults if not fault.startswith("Picture 0000")] == []
        tamper(store, "UPDATE specimens SET species = 'vivax', tally = '{}'")
        assert "signed report in: species, counts." in verify_store(store).faults[0]


def test_a_noted_head_shows_a_chain_that_was_cut_short(any_store):
    registration.register(any_store, "first", "A")
    early = verify_store(any_store).head
    registration.register(any_store, "first", "B")
    late = verify_store(any_store).head
    tamper(any_store, "DELETE FROM events WHERE id = 2", "DELETE FROM links WHERE id = 2")
    assert verify_store(any_store, early).faults == []
    assert verify_store(any_store, late).faults == ["The earlier head is no longer in the chain."]


def test_the_newest_version_of_the_chain_covers_every_column():
    for log, columns in chain.VERSIONS[max(chain.VERSIONS)].items():
        assert {*columns.kept, *columns.blanks} == set(Row.metadata.tables[log].columns.keys())


def test_old_entries_verify_after_a_log_gains_a_column(store, monkeypatch):
    registration.register(store, "first", "A")
    head = verify_store(store).head
    tamper(store, "ALTER TABLE events ADD COLUMN bench VARCHAR DEFAULT 'left'")
    tables = {log: Row.metadata.tables[log].to_metadata(MetaData()) for log in chain.LOGS}
    tables["events"].append_column(Column("bench", String))
    monkeypatch.setattr(chain, "_TABLES", tables)
    old = max(chain.VERSIONS)
    events = chain.VERSIONS[old]["events"]
    with_bench = {"events": events._replace(kept=(*events.kept, "bench"))}
    monkeypatch.setitem(chain.VERSIONS, old + 1, chain.VERSIONS[old] | with_bench)

    registration.register(store, "first", "B")
    assert [link.version for link in all_rows(store)["links"]] == [old, old + 1]
    assert verify_store(store, head).faults == []
    tamper(store, "UPDATE events SET bench = 'right'")
    (fault,) = verify_store(store).faults
    assert fault.startswith("Entry 2 of events was changed")


def test_a_damaged_picture_is_named_by_its_specimen_and_field(store):
    specimen_id = specimen_with(store, accession="A", uninfected=9)
    add(store, specimen_id, field_of([cell(9, 9)]))
    changed, missing = (picture_of(store, specimen_id, number) for number in (1, 2))
    changed.write_bytes(b"other")
    missing.unlink()
    run = malaria("verify", "--json")
    assert run.returncode == 1
    assert set(json.loads(run.stdout)["faults"]) == {
        f"Picture {changed.name} was changed. It is field 1 (field.png) of specimen A.",
        f"Picture {missing.name} is missing. It is field 2 (field.png) of specimen A.",
    }


def test_leftovers_are_faults_until_they_are_removed(store):
    specimen_with(store, uninfected=9)
    files = leave_leftovers(store)
    strays, copies = verify_store(store).faults
    assert "belong to no specimen: 5" in strays
    assert ".scratch-x1" in copies
    assert malaria("erase", "--leftovers", "--yes").returncode == 0
    assert [file for file in files if file.exists()] == []
    assert verify_store(store).faults == []


def test_a_picture_on_its_way_in_is_no_leftover(any_store, monkeypatch):
    specimen_id = registration.register(any_store, "first", "A")
    digest = hashlib.sha256(b"picture").hexdigest()
    searched = threading.Event()
    search = any_store.pictures.strays

    def search_and_tell(*arguments, **options):
        found = search(*arguments, **options)
        searched.set()
        return found

    monkeypatch.setattr(any_store.pictures, "strays", search_and_tell)
    with ThreadPoolExecutor() as pool:
        with any_store.write() as session:
            session.add(Arrival(specimen_id=specimen_id, user="first", file="a", digest=digest))
            any_store.pictures.keep(digest, b"picture")
            checked = pool.submit(verify_store, any_store)
            assert searched.wait(60)
        assert checked.result().faults == []


def test_a_missing_store_is_not_reported_whole(tmp_path):
    assert "There is no store" in malaria("verify").stderr
    assert not (tmp_path / "home").exists()
