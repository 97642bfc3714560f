"""Training the papers' models, and the data that they are trained on."""

import json
import shutil
import threading
from dataclasses import replace
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import numpy as np
import pytest

from malaria_core.errors import DataError, ModelError
from malaria_core.learning.datasets.labelled import marked_fields, single_cells
from malaria_core.learning.datasets.publishers import patient_of
from malaria_core.papers import sources
from malaria_core.papers.cells import split
from malaria_core.papers.registry import Settings
from malaria_core.papers.votes import vote
from tests.saved_forms import zipped
from tests.support import encoded, malaria

QUICK = Settings(size=32, epochs=2, rate=2e-3, batch=16, augment=False)


def test_no_patient_is_on_two_sides_of_a_split(cells):
    parts = vars(split(cells, 3)).values()
    assert [len(set(part.groups)) for part in parts] == [14, 3, 3]
    assert len({group for part in parts for group in part.groups}) == 20
    by_cell = split(cells, 3, by_group=False)
    assert set(by_cell.train.groups) & set(by_cell.test.groups)
    with pytest.raises(DataError, match="three patients"):
        split(cells.take(np.arange(20)), 0)


def test_a_majority_outvotes_one_sure_member_but_a_soft_vote_does_not():
    members = [np.array([[1 - p, p]]) for p in (0.6, 0.6, 0.6, 0.0)]
    assert vote("majorityvote", members).argmax() == 1
    assert vote("softvote", members)[0] == pytest.approx([0.55, 0.45])
    tied = [np.array([[1 - p, p]]) for p in (0.9, 0.9, 0.4, 0.4)]
    assert vote("majorityvote", tied).argmax() == 1


def test_a_vote_of_a_network_a_forest_and_an_svm_learns_and_reads_back(
    cells, tmp_path, monkeypatch
):
    from malaria_core.papers import learners, saving

    voters = ("lenet5", "randomforest", "cnnsvm")  # paper E's own four take minutes to fit
    monkeypatch.setattr(learners, "VOTERS", voters)
    parts = split(cells, 0)
    model = learners.learn("majorityvote", parts.train, parts.val, QUICK, tmp_path)
    assert tuple(member.name for member in model.members) == voters
    # Spots of every faintness, so that the members disagree on some.
    healthy, infected = cells.pictures[:2]
    faint = [(healthy * (1 - s) + infected * s).astype(np.uint8) for s in np.linspace(0, 1, 30)]
    pictures = [*parts.test.pictures, *faint]
    members = np.array([member.probabilities(pictures) for member in model.members])
    ballots = members.argmax(axis=2)
    assert (ballots[:, : len(parts.test)] == parts.test.labels).all()
    assert ballots.std(axis=0).any()
    voted = model.probabilities(pictures)
    assert (voted.argmax(axis=1) == (ballots.sum(axis=0) >= 2)).all()
    soft = replace(model, name="softvote").probabilities(pictures)
    np.testing.assert_allclose(soft, members.mean(axis=0))

    saving.save(model, tmp_path / "saved")
    again = saving.load(tmp_path / "saved").probabilities(pictures)
    np.testing.assert_allclose(again, voted, atol=1e-4)
    for changed in ("randomforest/estimator.skops", "lenet5/network.keras"):
        file = tmp_path / "saved" / changed
        file.write_bytes(file.read_bytes() + b" ")
        with pytest.raises(ModelError, match="does not match"):
            saving.load(file.parent)
    with pytest.raises(ModelError, match="holds no model"):
        saving.load(tmp_path)


@pytest.mark.parametrize(
    ("name", "then"), [("lenet5", [0.25775, 0.6997]), ("randomforest", [0, 1])]
)
def test_a_model_saved_by_version_0_2_says_what_it_said_then(name, then, cells, tmp_path):
    from malaria_core.papers.saving import load

    shutil.unpack_archive(Path(__file__).with_name("released.zip"), tmp_path)
    now = load(tmp_path / name).probabilities(cells.pictures[:2])
    assert now[:, 1] == pytest.approx(then, abs=1e-4)


def linear_network(*shape):
    import keras

    keras.utils.set_random_seed(0)
    layers = [keras.layers.Rescaling(1 / 255), keras.layers.Flatten(), keras.layers.Dense(2)]
    return keras.Sequential([keras.Input(shape), *layers], name="network")


def stop_at_step(network, last):
    """Ctrl+C, in the middle of a round. Returns the list that counts the steps taken."""
    taken = []
    take = network.train_on_batch

    def take_or_stop(*batch, **options):
        if len(taken) == last:
            raise KeyboardInterrupt
        taken.append(batch)
        return take(*batch, **options)

    network.train_on_batch = take_or_stop
    return taken


def in_epochs(network, cells, folder):
    from malaria_core.papers.epochs import Labelled, fit_epochs

    some = Labelled(np.array(cells.pictures[:16]), cells.labels[:16])
    settings = replace(QUICK, epochs=3, batch=4, augment=True, schedule="cosine")
    return fit_epochs(network, some, some, settings, folder)


def in_rounds(network, cells, folder):
    from malaria_core.learning.training.fitting import fit, optimiser

    def batch(rng):
        return cells.pictures[rng.integers(200)][None].astype(np.float32), rng.random((1, 2))

    network.compile(optimiser(12, 1e-3), "mse")
    return fit(network, batch, steps=12, seed=0, checkpoints=folder)


@pytest.mark.parametrize("fit", [in_epochs, in_rounds])
def test_an_interrupted_run_resumes_to_the_same_result(fit, cells, tmp_path, monkeypatch):
    monkeypatch.setattr("malaria_core.learning.training.fitting.ROUND_STEPS", 4)
    whole, cut, resumed = (linear_network(40, 40, 3) for _ in range(3))
    history = fit(whole, cells, tmp_path / "whole")
    stop_at_step(cut, 10)
    with pytest.raises(KeyboardInterrupt):
        fit(cut, cells, tmp_path / "cut")
    taken = stop_at_step(resumed, None)
    assert fit(resumed, cells, tmp_path / "cut") == history
    assert (len(taken), len(history)) == (4, 3)
    np.testing.assert_array_equal(resumed.get_weights()[0], whole.get_weights()[0])


def test_a_plateau_lowers_the_rate_and_then_stops_the_run_at_its_best_epoch(tmp_path):
    from malaria_core.papers.epochs import Labelled, fit_epochs

    inputs = 255 * np.eye(2, dtype=np.float32)
    labels = np.arange(2)
    network = linear_network(2)
    settings = replace(QUICK, epochs=30, rate=0.1, schedule="plateau")
    history = fit_epochs(
        network, Labelled(inputs, labels), Labelled(inputs, 1 - labels), settings, tmp_path
    )
    assert len(history) == 1 + settings.patience
    assert network.evaluate(inputs, 1 - labels)[0] == pytest.approx(
        history[0]["val_loss"], abs=1e-3
    )
    steps = np.diff([epoch["val_loss"] for epoch in history])
    assert steps[3] < 0.2 * steps[2]


def test_the_command_trains_on_a_folder_of_classes(cells, tmp_path):
    for number, (picture, label) in enumerate(zip(cells.pictures, cells.labels, strict=True)):
        folder = tmp_path / "own" / ("Uninfected", "Parasitized")[label]
        folder.mkdir(parents=True, exist_ok=True)
        (folder / f"C{number // 10}P1thinF_cell_{number}.png").write_bytes(encoded(picture))
    assert len(set(sources.folder_cells(tmp_path / "own").groups)) == 20
    options = ["--folder", tmp_path / "own", "--out", tmp_path, "--work", tmp_path, "--json"]
    run = malaria("train", "--arch=shuaibu", "--size=32", "--batch=8", *options)
    result = json.loads(run.stdout)
    assert (result["classes"], result["accuracy"]) == (["Uninfected", "Parasitized"], 1)
    assert "Epoch 5/5" in run.stderr
    assert "no model named" in malaria("train", "--arch=vgg99").stderr


@pytest.fixture
def mirror(tmp_path, film, monkeypatch):
    """The two publishers' archives, as they lay them out, holding simulated pictures."""
    served, cell = tmp_path / "served", encoded(film.pixels[:50, :50])
    served.mkdir()
    nih = {
        f"cell_images/{label}/C{patient}P{patient}thinF_IMG_cell_1.png": cell
        for label in ("Parasitized", "Uninfected")
        for patient in range(40)
    }
    (served / "cell_images.zip").write_bytes(zipped(nih | {"cell_images/Uninfected/Thumbs.db": ""}))
    marks = [
        {
            "category": truth.label.replace("uninfected", "red blood cell"),
            "bounding_box": {
                "minimum": {"r": truth.y - 32, "c": truth.x - 32},
                "maximum": {"r": truth.y + 32, "c": truth.x + 32},
            },
        }
        for truth in film.objects
    ]
    listing = json.dumps([{"image": {"pathname": "/images/a.jpg"}, "objects": marks}])
    fields = {"images/a.jpg": film.jpeg(), "training.json": "[]", "test.json": listing}
    (served / "malaria.zip").write_bytes(zipped({f"malaria/{n}": c for n, c in fields.items()}))
    monkeypatch.setenv("MALARIA_DATA", str(tmp_path / "data"))
    handler = partial(SimpleHTTPRequestHandler, directory=served)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def test_fetched_sets_are_read_in_their_publishers_layouts(mirror, tmp_path, film):
    assert malaria("data", "fetch", "--mirror", mirror).returncode == 0
    data = tmp_path / "data"
    tables = [single_cells(data, name) for name in ("train", "val", "test")]
    assert [sum(map(len, tables)), sum(table["patient"].nunique() for table in tables)] == [80, 40]
    assert all(table["parasitized"].mean() == 0.5 for table in tables)
    (field,) = marked_fields(data, "test")
    assert field.centres.tolist() == [[truth.x, truth.y] for truth in film.objects]
    figures = json.loads(malaria("evaluate", "--json").stdout)["figures"]
    assert figures["Parasite F1: bbbc041"]["value"] == 1
    staged = sources.stage_cells(data, "test").counts()
    assert (staged["ring"], staged["schizont"]) == (3, 1)


def test_a_download_that_breaks_leaves_nothing_behind(mirror, tmp_path):
    archive = tmp_path / "served" / "cell_images.zip"
    archive.write_bytes(archive.read_bytes()[:-200])
    run = malaria("data", "fetch", "nih", "--mirror", mirror)
    assert (run.returncode, list((tmp_path / "data").iterdir())) == (2, [])
    assert "could not be fetched" in run.stderr


def test_an_nih_files_name_gives_its_patient(data):
    cells = single_cells(data, "train")
    assert [patient_of(path.name) for path in cells["path"]] == list(cells["patient"])


def test_stage_data_are_grouped_by_runs_with_a_gap(data):
    fields = [field for field in marked_fields(data, "train") if field.source == "iml"][:25]
    runs = dict(sources.runs_of(fields))
    in_order = [runs.get(path) for path in sorted(field.path for field in fields)]
    assert in_order == [None, *["run 0"] * 9, None, *["run 1"] * 9, None, *["run 2"] * 4]
