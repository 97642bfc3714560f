"""Files from a browser or a watched folder go to the specimen that was shown, or are named."""

import io
import zipfile

import numpy as np
import pytest
from sqlalchemy import select

from malaria_core.errors import ConflictError
from malaria_core.files import PictureFile
from malaria_core.laboratory.specimens import registration, uploads, watching
from malaria_core.laboratory.specimens.watching import SpecimenWatch
from malaria_core.store.tables import Arrival, Specimen
from tests.support import correct, encoded, seen

PICTURE = encoded(np.zeros((8, 8, 3), np.uint8))


def arrivals(store):
    with store.read() as session:
        return [
            (one.specimen_id, one.file) for one in session.scalars(select(Arrival).order_by("id"))
        ]


def archive(*paths):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as zipped:
        for path in paths:
            zipped.writestr(path, PICTURE if path.endswith(".png") else b"text")
    return PictureFile("all.zip", content.getvalue())


@pytest.fixture
def two(store):
    return [registration.register(store, "first", name, f"patient {name}") for name in "AB"]


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "camera").mkdir()
    return tmp_path / "camera"


@pytest.mark.parametrize(
    "paths",
    [
        ["study/a/1.jpg", "study/b/1.jpg"],
        ["study/a.zip", "study/b.ZIP"],
        ["study/a/IMG1", "study/b/IMG1"],
    ],
)
def test_a_folder_of_several_slides_is_refused_by_its_paths(paths):
    with pytest.raises(uploads.SubfoldersError, match="2 subfolders"):
        uploads.check_layout(paths)
    uploads.check_layout([paths[0], "study/notes/read.txt", "study/.thumbnails/1.jpg"])


def test_an_archive_of_several_slides_needs_a_persons_word(store):
    study = archive("a/1.png", "b/1.png", "b/notes.txt")
    with pytest.raises(uploads.SubfoldersError, match=r"\(a, b\)"):
        uploads.receive(store, "first", None, study)
    assert uploads.receive(store, "first", None, PictureFile("x/notes.txt", b"")).seen is None
    with store.read() as session:
        assert session.scalar(select(Specimen)) is None
    receipt = uploads.receive(store, "first", None, study, one_specimen=True)
    assert [one.file for one in receipt.skipped] == ["all.zip/b/notes.txt"]
    assert [owner for owner, _ in arrivals(store)] == [receipt.seen.specimen_id] * 2


def test_a_batch_survives_a_first_label_but_not_a_change_of_patient(store):
    file = PictureFile("1.png", PICTURE)
    batch = uploads.receive(store, "first", None, file).seen
    correct(store, batch.specimen_id, patient="P1")
    uploads.receive(store, "first", batch, file)
    correct(store, batch.specimen_id, patient="P2")
    with pytest.raises(ConflictError):
        uploads.receive(store, "first", batch, file)
    assert len(arrivals(store)) == 2


def test_a_watch_takes_what_came_while_it_was_shown_and_names_the_rest(
    store, two, folder, monkeypatch
):
    monkeypatch.setattr(watching, "_WRITING_SECONDS", 0)
    monkeypatch.setattr(watching, "_REDRAW_SECONDS", -1)
    watch = SpecimenWatch(store, "first", seen(store, two[0]), folder)
    (folder / "just before.png").write_bytes(PICTURE)
    watch.pause()
    (folder / "next slide.png").write_bytes(PICTURE)
    for step in (watch.pause, watch.collect, watch.collect):
        step()
    assert arrivals(store) == [(two[0], "just before.png")]
    assert not watch.resume()
    (problem,) = SpecimenWatch(store, "first", seen(store, two[1]), folder, watch).problems
    assert "were not taken: next slide.png." in problem


def test_two_watches_never_file_one_picture_under_two_patients(store, two, folder):
    watches = [SpecimenWatch(store, "first", seen(store, one), folder) for one in two]
    (folder / "1.png").write_bytes(PICTURE)
    for watch in watches * 2:
        watch.collect()
    assert arrivals(store) == [(two[1], "1.png")]
    correct(store, two[1], patient="another")
    (folder / "2.png").write_bytes(PICTURE)
    for watch in watches * 2:
        watch.collect()
    assert len(arrivals(store)) == 1
    assert "2.png was not taken" in watches[1].problems[0]
