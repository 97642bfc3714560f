"""Verification, backups, exports and erasure."""

import csv
import io
import json
import shutil
import threading
import zipfile
from contextlib import closing

import numpy as np
import pytest
from PIL import Image

from malaria_core.errors import RuleError, StoreError
from malaria_core.files import PictureFile
from malaria_core.laboratory.admin import erasure
from malaria_core.laboratory.admin.study_export import export_study
from malaria_core.laboratory.review import decisions
from malaria_core.laboratory.specimens import registration
from malaria_core.laboratory.specimens.fields import fields_of
from malaria_core.laboratory.specimens.intake import add_fields, submit
from malaria_core.laboratory.worklist import worklist
from malaria_core.store.backups import back_up, restore
from malaria_core.store.database import Store
from malaria_core.store.tables import now
from malaria_core.store.verification import verify
from tests.support import (
    BOSS,
    FIRST,
    all_rows,
    amend,
    call,
    encoded,
    findings,
    give,
    holding,
    malaria,
    sign,
    signed_specimen,
    specimen_with,
    waiting,
)


def tamper(store, *statements):
    """As someone who can switch the triggers off."""
    with store.engine.begin() as connection:
        run = connection.exec_driver_sql
        if store.url:
            run("SET LOCAL session_replication_role = replica")
        else:
            for (name,) in run("SELECT name FROM sqlite_master WHERE type = 'trigger'").all():
                run(f"DROP TRIGGER {name}")
        for statement in statements:
            run(statement)


def digest_of(store, specimen_id):
    with store.read() as session:
        return fields_of(session, specimen_id)[0].digest


TAMPERINGS = {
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
    "verdict is not the logged one": ["UPDATE cells SET verdict = 'uninfected'"],
}


@pytest.mark.parametrize("fault", TAMPERINGS)
def test_verify_names_what_was_tampered_with(store, fault):
    signed_specimen(store, uninfected=500, ring=2)
    assert verify(store).faults == []
    tamper(store, *TAMPERINGS[fault])
    assert fault in verify(store).faults[0]


def test_a_noted_head_shows_a_chain_that_was_cut_short(store):
    registration.register(store, "first", "A")
    early = verify(store).head
    registration.register(store, "first", "B")
    late = verify(store).head
    tamper(store, "DELETE FROM events WHERE id = 2", "DELETE FROM links WHERE id = 2")
    assert verify(store, early).faults == []
    assert verify(store, late).faults == ["The earlier head is no longer in the chain."]


def test_the_verify_command_checks_the_pictures(store):
    changed, missing = (digest_of(store, specimen_with(store, uninfected=9)) for _ in range(2))
    store.pictures.path(changed).write_bytes(b"other")
    store.pictures.path(missing).unlink()
    run = malaria("verify", "--json")
    assert (run.returncode, set(json.loads(run.stdout)["faults"])) == (
        1,
        {f"Picture {changed} was changed.", f"Picture {missing} is missing."},
    )


def test_a_missing_store_is_not_reported_whole(tmp_path):
    assert "There is no store" in malaria("verify").stderr
    assert not (tmp_path / "home").exists()


def test_a_backup_of_a_live_store_restores_whole(store, new_database, tmp_path):
    signed_specimen(store, uninfected=500, ring=2)
    busy, stop = specimen_with(store, uninfected=9, ring=1), threading.Event()
    (cell,) = waiting(store, busy)

    def keep_deciding():
        while not stop.is_set():
            give(store, cell, ("ring", "uninfected")[cell.revision % 2])
            cell.revision += 1

    writer = threading.Thread(target=keep_deciding)
    writer.start()
    run = malaria("backup", tmp_path / "live.zip")
    stop.set()
    writer.join()
    with closing(Store(tmp_path / "again", new_database())) as again:
        assert (run.returncode, restore(tmp_path / "live.zip", again).faults) == (0, [])
        restored = all_rows(again)["decisions"]
        assert len(restored) > 2
        assert restored == all_rows(store)["decisions"][: len(restored)]
        assert verify(store, verify(again).head).faults == []


def test_backup_and_restore_move_a_store_between_engines(store, tmp_path):
    with closing(Store(tmp_path / "old")) as old:
        signed_specimen(old, uninfected=500, ring=2)
        (old.models / "adapted-1").mkdir(parents=True)
        (old.models / "adapted-1" / "card.json").write_text("{}")
        back_up(old, tmp_path / "old.zip")
        assert malaria("restore", tmp_path / "old.zip").returncode == 0
        assert all_rows(store) == all_rows(old)
    assert (store.models / "adapted-1" / "card.json").read_text() == "{}"
    signed_specimen(store, uninfected=500, ring=1)
    assert verify(store).faults == []


def test_nothing_is_replaced_and_no_damaged_backup_is_restored(store, tmp_path):
    picture = store.pictures.path(digest_of(store, specimen_with(store, uninfected=9)))
    back_up(store, tmp_path / "good.zip")
    with pytest.raises(StoreError, match="exists already"):
        back_up(store, tmp_path / "good.zip")
    with pytest.raises(StoreError, match="is in use"):
        restore(tmp_path / "good.zip", store)
    (tmp_path / "cut.zip").write_bytes((tmp_path / "good.zip").read_bytes()[:-50])
    picture.unlink()
    assert back_up(store, tmp_path / "holed.zip") == [picture.name]
    with closing(Store(tmp_path / "new")) as new:
        for name, cause in (("cut.zip", "is cut off"), ("holed.zip", "is missing")):
            with pytest.raises(StoreError, match=cause):
                restore(tmp_path / name, new)
        assert not any(all_rows(new).values())
        assert restore(tmp_path / "holed.zip", new, despite_faults=True).faults
        assert len(all_rows(new)["fields"]) == 1


@pytest.fixture
def named(store, film):
    """A specimen with "Zebedee" in every place where a name can be."""
    exif = Image.Exif()
    exif[0x013B], exif[0x0112] = "Zebedee", 3
    picture = encoded(np.rot90(film.pixels, 2), "JPEG", exif=exif, comment="Zebedee", quality=92)
    specimen_id = specimen_with(store, "Zebedee-1", "Zebedee's slide", uninfected=500)
    files = [PictureFile("Zebedee.jpg", picture), PictureFile("Zebedee.txt", b"")]
    list(add_fields(store, "first", specimen_id, files))
    verdicts = [decisions.Verdict(row.id, 0, "ring") for row in waiting(store, specimen_id)]
    decisions.decide(store, FIRST, specimen_id, verdicts, singly=True, note="Zebedee has a fever")
    findings(store, specimen_id, species="vivax")
    call(store, specimen_id, "Zebedee's doctor")
    sign(store, specimen_id, comment="For Zebedee")
    return specimen_id


def test_an_export_is_deidentified_unless_asked(store, named, film, tmp_path):
    export_study(store, BOSS, tmp_path / "named.zip", identified=True)
    assert (tmp_path / "named.zip").read_bytes().count(b"Zebedee") == 4
    assert malaria("export", tmp_path / "study.zip").returncode == 0
    content = (tmp_path / "study.zip").read_bytes()
    assert b"Zebedee" not in content
    assert f"{now():%Y-%m}".encode() not in content
    with zipfile.ZipFile(tmp_path / "study.zip") as archive:
        (row,) = csv.DictReader(io.StringIO(archive.read("specimens.csv").decode("utf-8-sig")))
        picture = Image.open(archive.open(f"{row['specimen']}/002.jpeg"))
        cells = archive.read(f"{row['specimen']}/002.csv").decode()
    assert (row["day"], row["species"]) == ("0", "vivax")
    assert cells.count(",ring\r\n") >= int(row["parasitized"]) >= 6
    assert not picture.getexif()
    assert np.abs(np.asarray(picture, int) - film.pixels).mean() < 4


def test_erasure_leaves_no_trace_of_the_patient_and_the_chain_whole(store, named):
    kept = signed_specimen(store, uninfected=500, ring=1)
    misfiled = specimen_with(store, "Zebedee-1", uninfected=500)
    sign(store, misfiled)
    amend(store, misfiled, "Wrong patient")
    details = {"accession": "M", "patient": "P2", "taken_at": now(), "red_cells_per_ul": None}
    registration.correct(store, FIRST, misfiled, "Was not Zebedee's", **details)
    unread = registration.register(store, "first", "U", "Zebedee-1")
    submit(store, "first", unread, [PictureFile("Zebedee-2.jpg", b"Zebedee")])
    before, verdicts = verify(store), len(all_rows(store)["decisions"])
    assert holding(store, "Zebedee")
    assert malaria("erase", "Zebedee-1", "--reason", "Asked for", "--yes").returncode == 0
    assert holding(store, "Zebedee") == []
    after = verify(store, before.head)
    assert (after.faults, after.pictures, len(all_rows(store)["decisions"])) == ([], 2, verdicts)
    assert len(list(store.home.glob("pictures/*/*"))) == 2
    assert len(list(store.home.glob("cache/*/*"))) == 1
    with store.read() as session:
        assert {entry.specimen.id for entry in worklist(session)} == {kept, misfiled}
    assert sign(store, misfiled).version == 2


def test_an_erasure_that_a_crash_cut_short_is_finished(store, monkeypatch):
    picture = store.pictures.path(digest_of(store, specimen_with(store, "Z", uninfected=9)))
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(shutil, "rmtree", lambda *_, **__: 1 / 0)
        erasure.erase_patient(store, BOSS, "Z", "Asked for")
    assert picture.exists()
    erasure.finish_erasures(store)
    assert not picture.exists()


@pytest.mark.parametrize(
    ("user", "patient", "reason", "refusal"),
    [
        (FIRST, "Z1", "Asked for", "Only a supervisor"),
        (BOSS, "Z2", "Asked for", "No specimen"),
        (BOSS, " ", "Asked for", "Give the patient"),
        (BOSS, "Z1", "Asked for by z1's family", "leave the identifier out"),
    ],
)
def test_erasure_is_refused(store, user, patient, reason, refusal):
    specimen_with(store, "Z1", uninfected=9)
    with pytest.raises(RuleError, match=refusal):
        erasure.erase_patient(store, user, patient, reason)
    assert holding(store, "Z1")
