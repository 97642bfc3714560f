"""The queue of pictures that are analysed in the background."""

import subprocess
import sys
import threading

import pytest

from malaria_core.errors import RuleError
from malaria_core.files import PictureFile
from malaria_core.imaging.picture import Picture
from malaria_core.laboratory.admin.safekeeping import verify_store
from malaria_core.laboratory.specimens import intake, registration
from malaria_core.laboratory.specimens.fields import fields_of, rejections_of, specimen_warnings
from tests.support import entry, seen, sign, specimen_with, tally, void

ANALYST = """
import os
from malaria_core.store.pictures import Pictures
from malaria_core.laboratory.specimens.intake import Analyst
from malaria_core.store.database import open_store
store, keep = open_store(), Pictures.cache
def die_in_the_third_field(pictures, digest, *rest, stored=set()):
    stored.add(digest)
    os._exit(9) if len(stored) == 3 else keep(pictures, digest, *rest)
Pictures.cache = die_in_the_third_field
Analyst(store).run()
"""


def drain(store):
    while intake.analyse_waiting(store):
        pass


def test_a_result_waits_for_its_pictures_and_tells_of_refused_ones(store):
    specimen_id = specimen_with(store, uninfected=500)
    intake.submit(store, "first", seen(store, specimen_id), [PictureFile("bad.jpg", b"no picture")])
    assert entry(store, specimen_id).state == "Being analysed"
    assert entry(store, specimen_id).result.headline.startswith("Provisional")
    with pytest.raises(RuleError, match="every picture is analysed"):
        sign(store, specimen_id)
    drain(store)
    with store.read() as session:
        assert specimen_warnings(session, entry(store, specimen_id).specimen) == [
            "Pictures that were refused, and are not in the count: 1."
        ]
    assert len(list(store.home.glob("pictures/*/*"))) == 1
    assert "refused" in sign(store, specimen_id).warnings[0]


def test_a_stopped_analyst_finishes_what_it_holds_and_leaves_the_rest(store, monkeypatch):
    specimen_id = registration.register(store, "first", "A")
    files = [PictureFile(f"{number}.jpg", b"no picture %d" % number) for number in range(3)]
    intake.submit(store, "first", seen(store, specimen_id), files)
    analyst, has_begun, settle = intake.Analyst(store), threading.Event(), intake._settle

    def settle_once_stopped(*arguments):
        has_begun.set()
        assert analyst.wanted.wait(30)
        return settle(*arguments)

    monkeypatch.setattr(intake, "_BATCH", 1)
    monkeypatch.setattr(intake, "_settle", settle_once_stopped)
    analyst.start()
    assert has_begun.wait(30)
    analyst.stop()
    assert (analyst.is_alive(), entry(store, specimen_id).result.waiting) == (False, 2)


def test_analysis_resumes_after_a_crash_and_stores_each_picture_once(store, film):
    specimen_id = registration.register(store, "first", "A")
    files = [PictureFile(f"{quality}.jpg", film.jpeg(quality)) for quality in range(92, 96)]
    intake.submit(store, "first", seen(store, specimen_id), files)
    assert subprocess.run([sys.executable, "-c", ANALYST], timeout=120).returncode == 9
    assert (tally(store, specimen_id).fields, entry(store, specimen_id).result.waiting) == (2, 2)
    drain(store)
    with store.read() as session:
        assert [row.file for row in fields_of(session, specimen_id)] == [f.name for f in files]
    assert (entry(store, specimen_id).result.waiting, verify_store(store).faults) == (0, [])


def test_a_picture_that_always_crashes_the_analysis_is_set_aside(store, film, monkeypatch):
    checked = Picture.checked
    monkeypatch.setattr(Picture, "checked", lambda data: 1 / 0 if data == b"!" else checked(data))
    specimen_id = registration.register(store, "first", "A")
    files = [PictureFile("crashes", b"!"), PictureFile("good", film.jpeg())]
    intake.submit(store, "first", seen(store, specimen_id), files)
    for _ in range(intake.MOST_ATTEMPTS):
        with pytest.raises(ZeroDivisionError):
            drain(store)
    drain(store)
    with store.read() as session:
        assert [one.file for one in rejections_of(session, specimen_id)] == ["crashes"]
        assert [row.file for row in fields_of(session, specimen_id)] == ["good"]


def test_a_voided_specimen_does_not_block_the_queue(store, film):
    voided, live = (registration.register(store, "first", name) for name in "AB")
    for specimen_id in (voided, live):
        intake.submit(store, "first", seen(store, specimen_id), [PictureFile("a", film.jpeg())])
    void(store, voided, "Broken")
    drain(store)
    assert [tally(store, number).fields for number in (voided, live)] == [0, 1]
    assert verify_store(store).faults == []
