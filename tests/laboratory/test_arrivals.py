"""The queue of pictures that are analysed in the background."""

import subprocess
import sys

import pytest

from malaria_core import pipeline
from malaria_core.errors import RuleError
from malaria_core.files import PictureFile
from malaria_core.laboratory.reports.signing import specimen_warnings
from malaria_core.laboratory.specimens import arrivals, registration
from malaria_core.laboratory.specimens.fields import fields_of, rejections_of
from malaria_core.store.verification import verify
from tests.support import FIRST, entry, eventually, sign, specimen_with

ANALYST = """
from malaria_core.laboratory.arrivals import Analyst
from malaria_core.store.database import open_store
Analyst(open_store()).run()
"""


def drain(store):
    while arrivals.analyse_waiting(store):
        pass


def test_a_result_waits_for_its_pictures_and_tells_of_refused_ones(store):
    specimen_id = specimen_with(store, uninfected=500)
    arrivals.submit(store, "first", specimen_id, [PictureFile("bad.jpg", b"no picture")])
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


def test_analysis_resumes_after_a_crash_and_stores_each_picture_once(store, film):
    specimen_id = registration.register(store, "first", "A")
    files = [PictureFile(f"{quality}.jpg", film.jpeg(quality)) for quality in range(80, 96)]
    arrivals.submit(store, "first", specimen_id, files)
    with subprocess.Popen([sys.executable, "-c", ANALYST]) as process:
        eventually(lambda: entry(store, specimen_id).result.tally.fields)
        process.kill()
    assert entry(store, specimen_id).result.tally.waiting
    drain(store)
    with store.read() as session:
        assert [row.file for row in fields_of(session, specimen_id)] == [f.name for f in files]
    assert (entry(store, specimen_id).result.tally.waiting, verify(store).faults) == (0, [])


def test_a_picture_that_always_crashes_the_analysis_is_set_aside(store, film, monkeypatch):
    cut_field = pipeline.cut_field
    monkeypatch.setattr(
        pipeline, "cut_field", lambda data, *rest: 1 / 0 if data == b"!" else cut_field(data, *rest)
    )
    specimen_id = registration.register(store, "first", "A")
    files = [PictureFile("crashes", b"!"), PictureFile("good", film.jpeg())]
    arrivals.submit(store, "first", specimen_id, files)
    for _ in range(arrivals.MOST_ATTEMPTS):
        with pytest.raises(ZeroDivisionError):
            drain(store)
    drain(store)
    with store.read() as session:
        assert [one.file for one in rejections_of(session, specimen_id)] == ["crashes"]
        assert [row.file for row in fields_of(session, specimen_id)] == ["good"]


def test_a_voided_specimen_does_not_block_the_queue(store, film):
    void, live = (registration.register(store, "first", name) for name in "AB")
    for specimen_id in (void, live):
        arrivals.submit(store, "first", specimen_id, [PictureFile("a", film.jpeg())])
    registration.void(store, FIRST, void, "Broken")
    drain(store)
    assert [entry(store, number).result.tally.fields for number in (void, live)] == [0, 1]
    assert verify(store).faults == []
