"""Erasure removes all that it lists, lists all that it removes, and can always be finished."""

import shutil
import threading
from contextlib import closing
from pathlib import Path

import psycopg
import pytest

from malaria_core.errors import ConflictError, RuleError, StoreError
from malaria_core.files import PictureFile
from malaria_core.laboratory.admin import erasure, safekeeping
from malaria_core.laboratory.admin.safekeeping import verify_store
from malaria_core.laboratory.specimens import registration
from malaria_core.laboratory.specimens.intake import submit
from malaria_core.laboratory.worklist import worklist
from malaria_core.store import engines
from malaria_core.store.database import Store
from tests.store.troubles import leave_leftovers, name_everywhere, picture_of, respell, tamper
from tests.support import (
    BOSS,
    FIRST,
    add,
    all_rows,
    amend,
    cell,
    correct,
    field_of,
    holding,
    malaria,
    seen,
    sign,
    signed_specimen,
    specimen_with,
)


def erase(patient, *options, typed="y\n"):
    return malaria("erase", patient, "--reason", "Asked for", *options, typed=typed)


def postgresql_files_holding(store, *texts):
    """The tables, indexes and catalogues of this database whose files hold one of the texts."""
    with store.engine.connect() as connection:
        connection.exec_driver_sql("CHECKPOINT")
        files = connection.exec_driver_sql(
            "SELECT relname, pg_read_binary_file(pg_relation_filepath(oid)) FROM pg_class "
            "WHERE NOT relisshared AND pg_relation_filepath(oid) IS NOT NULL"
        )
        return {name for name, content in files if any(text.encode() in content for text in texts)}


def test_erasure_leaves_no_trace_of_the_patient_and_the_chain_whole(any_store, film, tmp_path):
    store = any_store
    name_everywhere(store, film)
    kept = signed_specimen(store, uninfected=500, ring=1)
    misfiled = specimen_with(store, "Zebedee-1", uninfected=500)
    sign(store, misfiled)
    amend(store, misfiled, "Wrong patient")
    correct(store, misfiled, reason="Was not Zebedee's", accession="M", patient="P2")
    unread = registration.register(store, "first", "U", "Zebedee-1")
    queued = [PictureFile(f"Zebedee-{number}.jpg", b"Zebedee") for number in (2, 3)]
    submit(store, "first", seen(store, unread), queued)
    head = verify_store(store).head
    verdicts = len(all_rows(store)["decisions"])
    leave_leftovers(store, b"Zebedee")
    assert holding(store, "Zebedee")
    if store.url:
        with store.engine.begin() as connection:
            connection.exec_driver_sql("ANALYZE specimens, fields, arrivals, decisions, events")
        assert postgresql_files_holding(store, "Zebedee") >= {"pg_statistic", "specimens"}

    run = erase("ZEBEDEE-1")
    listed, removed = run.stderr.split("Removed:\n")
    *lines, total = removed.splitlines()
    assert (run.returncode, total) == (0, "Specimens erased: 2.")
    assert listed.split("Not removed:")[0].splitlines()[1:] == lines
    for line in ("Zebedee's slide", "specimen M", "reports: 2", "Pictures: 3", "no specimen: 5"):
        assert line in removed

    assert holding(store, "Zebedee") == holding(store, "zebedee") == []
    assert not store.url or postgresql_files_holding(store, "Zebedee", "zebedee") == set()
    after = verify_store(store, head)
    assert (after.faults, after.pictures, len(all_rows(store)["decisions"])) == ([], 2, verdicts)
    assert len(list(store.home.glob("pictures/*/*"))) == 2
    with store.read() as session:
        assert {entry.specimen.id for entry in worklist(session)} == {kept, misfiled}
    assert sign(store, misfiled).version == 2
    assert safekeeping.make_backup(store, BOSS, tmp_path / "after.zip").faults == []
    assert b"zebedee" not in (tmp_path / "after.zip").read_bytes().lower()


def test_nothing_is_erased_without_a_yes_or_past_the_list(store):
    specimen_with(store, "Z", "A-1", uninfected=9)
    before = all_rows(store)
    run = erase("Z", typed="n\n")
    assert (run.returncode, "Specimen A-1 of patient 'Z'" in run.stderr) == (1, True)
    assert all_rows(store) == before
    listed = erasure.list_erasure(store, BOSS, "Z")
    registration.register(store, "first", "A-2", "Z")
    with pytest.raises(ConflictError):
        erasure.erase_patient(store, BOSS, "Z", "Asked for", seen=listed)
    assert holding(store, "A-1")


def test_a_picture_that_another_patient_has_too_stays_and_is_named(store):
    field = field_of([cell(9, 9)])
    for patient in "YZ":
        add(store, registration.register(store, "first", patient, patient), field)
    assert "another specimen holds too: 1" in erase("Z").stderr
    assert picture_of(store, 1).exists()


@pytest.mark.parametrize("stopped_at", ["remove", "compact"])
@pytest.mark.parametrize("finish", [lambda _: erase("Zebedee"), safekeeping.recover])
def test_an_erasure_that_was_cut_short_is_finished(store, monkeypatch, stopped_at, finish):
    specimen_id = registration.register(store, "first", "A", "Zebedee")
    submit(store, "first", seen(store, specimen_id), [PictureFile("a.jpg", b"Zebedee")])
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(erasure, stopped_at, lambda _: 1 / 0)
        erasure.erase_patient(store, BOSS, "Zebedee", "Asked for")
    assert "An erasure is not finished" in verify_store(store).faults[-1]
    finish(store)
    assert verify_store(store).faults == holding(store, "Zebedee") == []
    assert "No specimen" in erase("Zebedee").stderr


@pytest.mark.parametrize("new_database", ["postgresql"], indirect=True)
def test_a_write_that_is_open_in_another_database_keeps_no_erased_text(any_store, new_database):
    specimen_with(any_store, "Zebedee-1", uninfected=5)
    with any_store.engine.begin() as connection:
        connection.exec_driver_sql("ANALYZE specimens")
    with psycopg.connect(new_database()) as other:
        other.execute("CREATE TABLE unrelated (number int)")
        ending = threading.Timer(2, other.commit)
        ending.start()
        erasure.erase_patient(any_store, BOSS, "Zebedee-1", "Asked for")
        ending.join()
    assert postgresql_files_holding(any_store, "Zebedee", "zebedee") == set()


def test_an_erasure_that_a_long_read_holds_up_says_so(any_store, monkeypatch):
    registration.register(any_store, "first", "A", "Zebedee")
    monkeypatch.setattr(engines, "_PATIENCE_SECONDS", 0)
    with closing(Store(any_store.home, any_store.url)) as impatient, any_store.read() as session:
        worklist(session)
        with pytest.raises(StoreError, match="long read"):
            erasure.erase_patient(impatient, BOSS, "Zebedee", "Asked for")
    monkeypatch.undo()
    assert erasure.erase_patient(any_store, BOSS, "Zebedee", "Asked for").resumed
    assert verify_store(any_store).faults == []


def test_an_older_version_s_unfinished_erasure_is_finished(tmp_path):
    shutil.unpack_archive(Path(__file__).parent / "released" / "0002.zip", tmp_path)
    with closing(Store(tmp_path)) as store:
        safekeeping.recover(store)
        assert list(store.before_migrations.iterdir())
        picture = picture_of(store, 2)
        tamper(store, "UPDATE specimens SET erased = true WHERE id = 2")
        safekeeping.recover(store)
        assert (picture.exists(), list(store.before_migrations.iterdir())) == (False, [])


def test_an_identifier_is_erased_as_it_was_typed_long_ago(store):
    misfiled = specimen_with(store, "zébédée\u200b-1", uninfected=500)
    sign(store, misfiled)
    amend(store, misfiled)
    correct(store, misfiled, patient="P2")
    specimen_with(store, "ZÉBÉDÉE-1", uninfected=9)
    erasure.erase_patient(store, BOSS, "Ze\u0301be\u0301de\u0301e\u20131", "Asked for")
    assert holding(store, "zébédée") == holding(store, "ZÉBÉDÉE") == []


@pytest.mark.parametrize(
    ("option", "left"), [("--every-spelling", []), ("--exact-spelling", ["p-100"])]
)
def test_several_spellings_are_neither_missed_nor_merged(store, option, left):
    specimen_with(store, "P-100", "UPPER", uninfected=9)
    sign(store, respell(store, specimen_with(store, "P-100", "LOWER", uninfected=500), "p-100"))
    refused = erase("P-100", "--yes")
    assert refused.returncode == 2
    assert all(text in refused.stderr for text in ("UPPER", "LOWER", "'p-100'", option))
    run = erase("P-100", option)
    assert ("LOWER" in run.stderr.split("Not removed:")[1].split("Removed:")[0]) == bool(left)
    rows = all_rows(store)
    assert [row.patient for row in rows["specimens"] if not row.erased] == left
    assert [row.content["patient"] for row in rows["reports"] if row.content] == left
    assert verify_store(store).faults == []


def test_pictures_beside_an_empty_database_are_no_leftovers(store):
    """As when MALARIA_DATABASE_URL is forgotten, and a new SQLite file opens in its place."""
    files = leave_leftovers(store)
    assert "Check MALARIA_DATABASE_URL" in malaria("erase", "--leftovers", "--yes").stderr
    assert all(file.exists() for file in files)


@pytest.mark.parametrize(
    ("user", "patient", "reason", "refusal"),
    [
        (FIRST, "Z1", "Asked for", "Only a supervisor"),
        (BOSS, "Z2", "Asked for", "No specimen"),
        (BOSS, " \u200b", "Asked for", "Give the patient"),
        (BOSS, "Z1", "", "Give a reason"),
        (BOSS, "Z1", "Asked for by z\u200b1's family", "leave the identifier out"),
    ],
)
def test_erasure_is_refused(store, user, patient, reason, refusal):
    registration.register(store, "first", "A", "Z1")
    registration.register(store, "first", "Unlabelled")
    before = all_rows(store)
    with pytest.raises(RuleError, match=refusal):
        erasure.erase_patient(store, user, patient, reason)
    assert all_rows(store) == before
