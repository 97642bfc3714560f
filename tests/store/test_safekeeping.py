"""Backups, restores and exports."""

import csv
import errno
import io
import os
import signal
import subprocess
import sys
import threading
import zipfile
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from malaria_core.errors import StoreError
from malaria_core.files import PictureFile
from malaria_core.laboratory.admin import safekeeping
from malaria_core.laboratory.admin.safekeeping import make_backup, restore_backup, verify_store
from malaria_core.laboratory.admin.study_export import export_study
from malaria_core.laboratory.events import Action
from malaria_core.laboratory.settings import change_settings
from malaria_core.laboratory.specimens import intake, registration
from malaria_core.store import formats
from malaria_core.store.database import Store
from malaria_core.store.tables import now
from tests.store.troubles import name_everywhere, picture_of
from tests.support import (
    BOSS,
    all_rows,
    entry,
    give,
    malaria,
    seen,
    signed_specimen,
    specimen_with,
    waiting,
)


def logged(store, action):
    return [event for event in all_rows(store)["events"] if event.action == action]


def test_a_backup_of_a_live_store_restores_whole(any_store, new_database, tmp_path):
    signed_specimen(any_store, uninfected=500, ring=2)
    (cell,) = waiting(any_store, specimen_with(any_store, uninfected=9, ring=1))
    give(any_store, cell, "ring")
    stop = threading.Event()

    def keep_deciding():
        while not stop.wait(0.01):
            cell.revision += 1
            give(any_store, cell, ("ring", "uninfected")[cell.revision % 2])

    writer = threading.Thread(target=keep_deciding)
    writer.start()
    try:
        run = malaria("backup", tmp_path / "live.zip")
    finally:
        stop.set()
        writer.join()
    assert (run.returncode, "same disk" in run.stderr) == (0, True)
    (event,) = logged(any_store, Action.BACKUP_MADE)
    assert (event.user, event.detail["file"]) == ("command line", str(tmp_path / "live.zip"))
    with closing(Store(tmp_path / "again", new_database())) as again:
        restored = restore_backup(again, BOSS, tmp_path / "live.zip")
        verdicts = all_rows(again)["decisions"]
        assert len(verdicts) > 2
        assert verdicts == all_rows(any_store)["decisions"][: len(verdicts)]
        assert verify_store(again).faults == verify_store(any_store, restored.head).faults == []


def test_backup_and_restore_move_a_store_between_engines(any_store, tmp_path):
    with closing(Store(tmp_path / "old")) as old:
        signed_specimen(old, uninfected=500, ring=2)
        (old.models / "adapted-1").mkdir(parents=True)
        (old.models / "adapted-1" / "card.json").write_text("{}")
        before = all_rows(old)
        make_backup(old, BOSS, tmp_path / "old.zip")
    assert malaria("restore", tmp_path / "old.zip").returncode == 0
    after = all_rows(any_store)
    assert after["events"].pop().action == Action.STORE_RESTORED
    after["links"].pop()
    assert after == before
    assert (any_store.models / "adapted-1" / "card.json").read_text() == "{}"
    signed_specimen(any_store, uninfected=500, ring=1)
    assert verify_store(any_store).faults == []


def test_nothing_is_replaced_and_no_cut_backup_is_restored(store, tmp_path):
    specimen_with(store, uninfected=9)
    make_backup(store, BOSS, tmp_path / "good.zip")
    with pytest.raises(StoreError, match="exists already"):
        make_backup(store, BOSS, tmp_path / "good.zip")
    with pytest.raises(StoreError, match="is in use"):
        restore_backup(store, BOSS, tmp_path / "good.zip")
    (tmp_path / "cut.zip").write_bytes((tmp_path / "good.zip").read_bytes()[:-50])
    with closing(Store(tmp_path / "new")) as new, pytest.raises(StoreError, match="is cut off"):
        restore_backup(new, BOSS, tmp_path / "cut.zip")


@pytest.mark.parametrize("damage", ["was changed", "is missing"])
def test_a_damaged_picture_is_named_by_backup_restore_and_export(store, tmp_path, damage):
    picture = picture_of(store, specimen_with(store, accession="A", uninfected=9))
    picture.unlink()
    if damage == "was changed":
        picture.write_bytes(b"other")
    fault = f"{damage}. It is field 1 (field.png) of specimen A."
    run = malaria("backup", tmp_path / "holed.zip")
    assert (run.returncode, fault in run.stderr, "--despite-faults" in run.stderr) == (
        1,
        True,
        True,
    )
    with closing(Store(tmp_path / "new")) as new:
        with pytest.raises(StoreError, match=r"of specimen A.*--despite-faults"):
            restore_backup(new, BOSS, tmp_path / "holed.zip")
        assert not any(all_rows(new).values())
        (found,) = restore_backup(new, BOSS, tmp_path / "holed.zip", despite_faults=True).faults
        assert (found.endswith(fault), len(all_rows(new)["fields"])) == (True, 1)

    with pytest.raises(StoreError, match=f"of specimen A {damage}"):
        export_study(store, BOSS, tmp_path / "study.zip")
    assert logged(store, Action.EXPORTED) == list(tmp_path.glob("study.zip*")) == []


def test_a_picture_that_is_refused_during_a_backup_is_no_fault(store, tmp_path, monkeypatch):
    specimen_id = registration.register(store, "first", "A")
    intake.submit(store, "first", seen(store, specimen_id), [PictureFile("a.jpg", b"no picture")])
    snapshot = formats.snapshot

    def snapshot_then_refuse(*arguments):
        snapshot(*arguments)
        intake.analyse_waiting(store)

    monkeypatch.setattr(formats, "snapshot", snapshot_then_refuse)
    assert make_backup(store, BOSS, tmp_path / "a.zip").faults == []
    with closing(Store(tmp_path / "new")) as new:
        assert restore_backup(new, BOSS, tmp_path / "a.zip").faults == []


@pytest.mark.parametrize("command", ["backup", "export"])
def test_a_missing_folder_is_not_made(store, tmp_path, command):
    run = malaria(command, tmp_path / "media" / "usb" / "x.zip")
    assert (run.returncode, "There is no folder" in run.stderr) == (2, True)
    assert not (tmp_path / "media").exists()
    assert all_rows(store)["events"] == []


def test_a_store_on_a_missing_drive_is_refused(tmp_path, monkeypatch):
    """On Windows not even the root of such a path exists."""

    def no_drive(*_, **__):
        raise FileNotFoundError(errno.ENOENT, "No such drive")

    with monkeypatch.context() as patch, pytest.raises(StoreError, match="No such drive"):
        patch.setattr(Path, "is_dir", lambda _: False)
        patch.setattr(Path, "mkdir", no_drive)
        Store(tmp_path / "store")


STOPPED_BACKUP = """
import os, sys, zipfile
from malaria_core.cli import main
stop = int(sys.argv.pop())
zipfile.ZipFile.write = lambda *_: os.kill(os.getpid(), stop)
main()
"""


@pytest.mark.skipif(os.name != "posix", reason="needs signals")
def test_a_stopped_backup_leaves_nothing_and_a_killed_one_nothing_for_long(store, tmp_path):
    specimen_with(store, uninfected=9)
    (usb := tmp_path / "usb").mkdir()

    def back_up_until(stop):
        command = [sys.executable, "-c", STOPPED_BACKUP, "backup", usb / "x.zip", str(stop.value)]
        assert subprocess.run(command).returncode != 0

    back_up_until(signal.SIGTERM)
    assert list(usb.iterdir()) == verify_store(store).faults == []
    back_up_until(signal.SIGKILL)
    (left,) = usb.iterdir()
    assert left.match("x.zip.*.unfinished")
    assert list(store.home.rglob(".*")) == []
    assert str(left) in verify_store(store).faults[0]
    safekeeping.recover(store)
    assert list(usb.iterdir()) == verify_store(store).faults == []
    assert len(list(store.home.rglob("*.sqlite"))) == 1
    assert logged(store, Action.BACKUP_MADE) == []


def specimens_in(file):
    with zipfile.ZipFile(file) as archive:
        return list(csv.DictReader(io.StringIO(archive.read("specimens.csv").decode("utf-8-sig"))))


def test_an_export_is_deidentified_unless_asked(store, film, tmp_path):
    name_everywhere(store, film)
    export_study(store, BOSS, tmp_path / "named.zip", identified=True)
    assert (tmp_path / "named.zip").read_bytes().count(b"Zebedee") == 4
    assert malaria("export", tmp_path / "study.zip").returncode == 0
    content = (tmp_path / "study.zip").read_bytes()
    assert b"Zebedee" not in content
    assert f"{now():%Y-%m}".encode() not in content
    (row,) = specimens_in(tmp_path / "study.zip")
    with zipfile.ZipFile(tmp_path / "study.zip") as archive:
        picture = Image.open(archive.open(f"{row['specimen']}/002.jpeg"))
        cells = archive.read(f"{row['specimen']}/002.csv").decode()
    assert (row["day"], row["species"]) == ("0", "vivax")
    assert cells.count(",ring,thin\r\n") >= int(row["parasitized"]) >= 6
    assert not picture.getexif()
    assert np.abs(np.asarray(picture, int) - film.pixels).mean() < 4
    assert [event.detail["identified"] for event in logged(store, Action.EXPORTED)] == [True, False]


def test_a_signed_specimen_is_exported_as_it_was_signed(store, tmp_path):
    specimen_id = signed_specimen(store, uninfected=500, ring=2)
    change_settings(store, BOSS, "A stricter rule", fewest_red_cells=1000)
    shown = entry(store, specimen_id)
    assert shown.result.headline != shown.report.headline
    export_study(store, BOSS, tmp_path / "study.zip")
    (row,) = specimens_in(tmp_path / "study.zip")
    assert (row["result"], row["red_cells"]) == (shown.report.headline, "502")
