"""`malaria study`, on simulated pictures."""

import json
import shutil
import threading

import numpy as np
import pytest
import tifffile
from scipy.spatial import KDTree
from sqlalchemy import delete

from malaria_core.errors import MalariaError
from malaria_core.files import PictureFile
from malaria_core.laboratory.admin.safekeeping import verify_store
from malaria_core.laboratory.specimens.intake import submit
from malaria_core.laboratory.specimens.registration import register
from malaria_core.laboratory.studies import importing
from malaria_core.laboratory.studies.plans import Source, make_plan
from malaria_core.learning.simulation.film import Scene, simulate
from malaria_core.learning.simulation.sweep import Hand, save_video, sweep
from malaria_core.pipeline import LOCAL, Engine
from malaria_core.store.tables import Arrival
from tests.support import all_rows, malaria, seen

MANIFEST = "slide;patient;arm;hours\ns2;P1;A;0\ns10;P1;A;24\n"


@pytest.fixture(autouse=True)
def usual_priority(monkeypatch):
    """The command runs within the tests' process, whose priority could not be raised again."""
    monkeypatch.setattr("os.nice", lambda _: 0, raising=False)


@pytest.fixture(scope="module")
def pictures():
    scene = Scene(640, 480, 54, objects={"ring": 2}, dirt=0)
    return [simulate(scene, seed).jpeg() for seed in range(3)]


@pytest.fixture
def folder(tmp_path, pictures):
    """Slide s2 shows one place twice."""
    files = {
        "s2/a.jpg": pictures[0],
        "s2/b.jpg": pictures[0] + b"again",
        "s10/a.jpg": pictures[1],
        "s10/b.jpg": pictures[2],
        "manifest.csv": MANIFEST.encode(),
    }
    for name, content in files.items():
        (tmp_path / "trial" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "trial" / name).write_bytes(content)
    return tmp_path / "trial"


def summaries(done):
    return {one["slide"]: one["summary"] for one in json.loads(done.stdout)["slides"]}


def files_in(store):
    return [row.file for row in all_rows(store)["fields"]]


def test_each_slide_is_counted_as_analyze_counts_it_and_stored_only_on_request(folder, tmp_path):
    (folder / "s10" / "broken.jpg").write_bytes(b"no picture")
    expected = {
        name: json.loads(malaria("analyze", folder / name, "--json").stdout)["summary"]
        for name in ("s2", "s10")
    }
    done = malaria("study", folder, "--json", "--table", tmp_path / "slides.csv")
    assert (done.returncode, list(summaries(done).items())) == (1, list(expected.items()))
    assert "broken.jpg" in done.stderr
    assert not (tmp_path / "home").exists()
    assert "s10,P1,A,24.0,,Not reviewed,2," in (tmp_path / "slides.csv").read_text()
    assert "--overwrite" in malaria("study", folder, "--table", tmp_path / "slides.csv").stderr
    assert summaries(malaria("study", folder, "--json", "--store")) == expected
    again = malaria("study", "--name=TRIAL", "--json", "--coco", tmp_path / "coco.json")
    assert summaries(again) == expected
    assert json.loads(again.stdout)["slides"][1]["rejected"][0]["file"] == "s10/broken.jpg"
    images = json.loads((tmp_path / "coco.json").read_text())["images"]
    assert [(folder / one["file_name"]).is_file() for one in images] == [True] * 4
    once_more = malaria("study", folder, "--json", "--store")
    assert (once_more.returncode, once_more.stdout) == (1, again.stdout)


def test_a_slide_may_be_a_video_or_a_scan_whose_outlines_are_in_its_own_pixels(tmp_path):
    film = simulate(Scene(6200, 1300, 36, coverage=0.12, objects={"ring": 9}), seed=1)
    for slide in ("scan", "video"):
        (tmp_path / "trial" / slide).mkdir(parents=True)
    tifffile.imwrite(tmp_path / "trial" / "scan" / "a.tif", film.pixels, tile=(256, 256))
    frames = sweep(film.pixels, [(0, 0), (900, 0)], (960, 720), Hand())
    save_video(tmp_path / "trial" / "video" / "a.mp4", frames, Hand().rate)
    expected = summaries(malaria("study", tmp_path / "trial", "--json"))
    done = malaria("study", tmp_path / "trial", "--json", "--store", "--coco", tmp_path / "c.json")
    assert (done.returncode, summaries(done)) == (0, expected)
    coco = json.loads((tmp_path / "c.json").read_text())
    scan, *frames = coco["images"]
    assert (scan["file_name"], scan["width"], len(frames)) == ("scan/a.tif", 6200, 2)
    boxes = np.array([one["bbox"] for one in coco["annotations"] if one["image_id"] == scan["id"]])
    drawn = KDTree([(one.x, one.y) for one in film.objects])
    distances, nearest = drawn.query(boxes[:, :2] + boxes[:, 2:] / 2)
    assert (
        len(set(nearest[distances < 12]))
        > 0.95 * len(boxes)
        >= 0.95 * expected["scan"]["red_cells"]
    )


def test_an_unplugged_drive_stops_the_import_and_refuses_no_picture(folder, store):
    plan = make_plan(Source(folder))
    away = folder.rename(folder.with_name("away"))
    with pytest.raises(MalariaError, match="has gone"):
        importing.import_study(store, "boss", plan, "trial")
    away.rename(folder)
    assert malaria("study", folder, "--store").returncode == 0
    assert "picture rejected" not in [row.action for row in all_rows(store)["events"]]


def test_faults_are_named_before_anything_is_stored(folder, store):
    before = all_rows(store)
    (folder / "manifest.csv").write_text(MANIFEST.replace("24", "later").replace("s2", "s3"))
    done = malaria("study", folder, "--store")
    assert (done.returncode, all_rows(store)) == (2, before)
    assert [line[:6] for line in done.stderr.splitlines()] == [
        "Row 2:",
        "Row 3:",
        "The su",
        "Error:",
    ]
    (folder / "manifest.csv").unlink()
    shutil.copytree(folder / "s2", folder / "s10" / "day 0")
    shutil.copytree(folder / "s2", folder / "s10" / "day 1")
    assert "may be different slides" in malaria("study", folder, "--store").stderr


def test_an_import_that_broke_off_goes_on_and_stores_nothing_twice(folder, any_store, monkeypatch):
    store = any_store
    monkeypatch.setattr(importing, "_PICTURES_AT_ONCE", 1)
    analysed = []

    def until_the_last(data, name, *others):
        if name == "s10/b.jpg" and len(analysed) < 4:
            analysed.append(name)
            raise MalariaError("The work broke off.")
        analysed.append(name)
        return LOCAL.analyse_field(data, name, *others)

    engine = Engine(until_the_last, 1)
    with pytest.raises(MalariaError, match="broke off"):
        importing.import_study(store, "boss", make_plan(Source(folder)), "trial", engine=engine)
    moved = folder.rename(folder.with_name("moved"))
    importing.import_study(store, "boss", make_plan(Source(moved)), "trial", engine=engine)
    assert analysed.count("s2/a.jpg") == analysed.count("s2/b.jpg") == 1
    assert files_in(store) == ["s2/a.jpg", "s2/b.jpg", "s10/a.jpg", "s10/b.jpg"]
    assert verify_store(store).faults == []


def test_a_stored_slide_changes_only_with_a_reason_and_never_takes_other_pictures(folder, store):
    (folder / "manifest.csv").write_text("slide,patient\ns2,P1\ns10,\n")
    assert malaria("study", folder, "--store").returncode == 0
    (folder / "manifest.csv").write_text(MANIFEST)
    assert malaria("study", folder, "--store").returncode == 0  # it only fills in
    (folder / "manifest.csv").write_text(MANIFEST.replace("s10;P1", "s10;P2"))
    assert "Row 3: The manifest differs" in malaria("study", folder, "--store").stderr
    assert malaria("study", folder, "--store", "--correct=A slip").returncode == 0
    described = [(row.patient, row.hours) for row in all_rows(store)["specimens"]]
    assert described == [("trial/P1", 0), ("trial/P2", 24)]
    shutil.copy(folder / "s10" / "b.jpg", folder / "s2" / "a.jpg")
    assert "with other pictures" in malaria("study", folder, "--store").stderr
    assert len(files_in(store)) == 4


def test_a_study_waits_for_a_patients_pictures_and_never_joins_their_queue(folder, store, pictures):
    patient = register(store, "first", "A", "P")
    submit(store, "first", seen(store, patient), [PictureFile("p.jpg", pictures[0])])
    queues = []

    def noting_the_queue(*arguments):
        queues.append(all_rows(store)["arrivals"])
        return LOCAL.analyse_field(*arguments)

    def finish_the_patients():
        with store.write() as session:
            session.execute(delete(Arrival))

    threading.Timer(0.7, finish_the_patients).start()
    importing.import_study(
        store, "boss", make_plan(Source(folder)), "T", engine=Engine(noting_the_queue, 1)
    )
    assert queues == [[]] * 4
