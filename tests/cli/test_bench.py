"""`malaria bench` gives the figures that it names. What they come to is no matter for a test."""

import json
import math

import cv2
import pytest
import typer

from malaria_core.cli import app
from malaria_core.cli.bench import analysis, growth, samples
from malaria_core.learning.simulation.film import Scene
from tests.support import malaria

SMALL = Scene(400, 320, 40)


@pytest.fixture
def small_samples(tmp_path, monkeypatch):
    small = [samples._simulated(name, SMALL, 1, tmp_path) for name in ("fields", "photos")]
    monkeypatch.setattr(samples, "samples", lambda scratch: small)
    return small


def bench(part):
    run = malaria("bench", f"--only={part}", "--json")
    assert run.returncode == 0, run.stderr
    timings = json.loads(run.stdout)["timings"]
    assert all(0 < timing["value"] < math.inf and timing["unit"] for timing in timings)
    return {timing["name"]: timing["value"] for timing in timings}


def test_each_ratio_is_that_of_its_two_times(small_samples, monkeypatch):
    monkeypatch.setattr(analysis, "WORKERS", 3)
    threads = cv2.getNumThreads()
    figures = bench("speed")
    assert len(figures) == 20
    for name in ("fields", "photos"):
        ratio = figures[f"{name}: the recipe"] / figures[f"{name}: ours"]
        assert figures[f"{name}: faster than the recipe"] == pytest.approx(ratio)
        for cores in (2, 3):
            gain = figures[f"{name}: ours, on 1 core"] / figures[f"{name}: ours, on {cores} cores"]
            assert figures[f"{name}: {cores} cores against 1"] == pytest.approx(gain)
    assert cv2.getNumThreads() == threads  # or the next recipe would be slowed


def test_the_recipe_classifies_about_every_cell_with_paper_bs_network(film, tmp_path):
    from malaria_core.cli.bench.recipe import run_recipe, shuaibu_cnn

    (tmp_path / "field.jpg").write_bytes(film.jpeg())
    cnn = shuaibu_cnn()
    assert (cnn.input_shape, cnn.count_params()) == ((None, 128, 128, 3), 859_330)
    assert run_recipe(tmp_path / "field.jpg", 64, cnn) == pytest.approx(len(film.objects), rel=0.25)


def test_the_command_is_timed_with_its_memory(small_samples, monkeypatch):
    monkeypatch.setattr(analysis, "COMMAND_PHOTOS", (2,))
    monkeypatch.setattr(analysis, "REPEATS", 1)
    figures = bench("command")
    assert len(figures) == 3
    assert 30 < figures["2 photos: peak memory"] < 5000


def test_every_command_that_is_timed_exists_with_its_options(small_samples, monkeypatch):
    """Running them all takes minutes, so each is only parsed."""

    def parse(name, home, command, *arguments):
        group = typer.main.get_command(app)
        group.commands[command].make_context(command, [str(one) for one in arguments])
        if command == "backup":
            arguments[0].touch()  # for restore to find
        return analysis.Timing(name, 1, "s")

    monkeypatch.setattr(growth, "timed", parse)
    monkeypatch.setattr(growth, "fill_store", lambda *given, **options: None)
    names = bench("growth")
    assert {"analyze: 20 fields", "analyze: 200 fields", "verify: 60 specimens"} < set(names)


def test_real_pictures_are_timed_where_there_are_some(data, tmp_path):
    fields, photos = samples.samples(tmp_path)
    assert (fields.name, len(fields.paths), photos.name) == ("iml fields", 24, "phone photos")
    assert all(path.is_relative_to(data) for path in fields.paths + photos.paths)
