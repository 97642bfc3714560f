import numpy as np
import pandas as pd
import pytest

from malaria_core.films.thin.model import Model
from malaria_core.inference.runtimes import load_network
from malaria_core.learning.training.calibration import fit_calibration
from malaria_core.learning.training.cell_data import gather
from malaria_core.system.paths import SHIPPED_MODEL
from tests.imaging.other_pictures import portrait
from tests.support import encoded


def test_calibration_recovers_a_known_temperature_and_offset():
    rng = np.random.default_rng(0)
    logits = np.full((20_000, 7), -99.0)
    logits[:, 0], logits[:, 1] = 0, rng.normal(0, 5, 20_000)
    fitted = fit_calibration(logits, rng.random(20_000) < 1 / (1 + np.exp(1 - logits[:, 1] / 2)))
    assert (fitted.temperature, fitted.parasite_offset) == pytest.approx((2, -1), abs=0.1)


def test_an_unstaged_parasite_is_learnt_through_the_sum_of_the_stages():
    from malaria_core.learning.training.cell_data import KNOWN
    from malaria_core.learning.training.fit_classifier import SMOOTHING, partial_label_loss

    logits = np.log([[0.2, 0.1, 0.3, 0.1, 0.1, 0.1, 0.1]]).astype(np.float32)
    loss = partial_label_loss(KNOWN["parasitized"][None].astype(np.float32), logits)
    assert float(loss[0]) == pytest.approx(-np.log(0.6) - SMOOTHING * logits.mean(), rel=1e-5)


def test_a_training_cell_that_would_be_refused_is_left_out(model, film, tmp_path):
    ring = film.objects[0]
    pictures = [film.pixels[ring.y - 42 : ring.y + 42, ring.x - 42 : ring.x + 42], portrait(1)]
    paths = [tmp_path / f"{number}.png" for number in range(2)]
    for path, pixels in zip(paths, pictures, strict=True):
        path.write_bytes(encoded(pixels))
    singles = pd.DataFrame({"path": paths, "parasitized": True, "disputed": False})
    groups = gather([], singles, model.finder, cell_px=44, films=0, seed=0)
    assert {name: len(group.crops) for name, group in groups.items()} == {"cells/parasite": 1}


@pytest.fixture
def eagerly():
    """For two steps, building a graph takes far longer than running without one."""
    import tensorflow as tf

    tf.config.run_functions_eagerly(True)
    yield
    tf.config.run_functions_eagerly(False)


@pytest.mark.usefixtures("eagerly")
def test_a_short_run_of_two_stages_gives_a_model_and_resumes(data, tmp_path, monkeypatch):
    import keras

    from malaria_core.learning.training import architectures, recipe

    # A finder that starts from the shipped weights finds cells after one step.
    finder = architectures.finder()
    finder.set_weights(load_network(SHIPPED_MODEL / "finder.keras").get_weights())
    monkeypatch.setattr(architectures, "finder", lambda: finder)
    short = recipe.Recipe(
        finder_steps=1, classifier_steps=2, later_stages=1, without="bbbc041", data_share=0.02
    )
    card = recipe.build(data, short, tmp_path / "model", tmp_path / "work")
    assert Model(tmp_path / "model").card == card
    assert "bbbc041" not in str([card.sources, card.training["examples"]])
    assert {"gambia", "uganda"} <= card.sources.keys()
    assert len(card.training["classifier_loss"]) == 2

    monkeypatch.setattr(keras.Model, "train_on_batch", lambda *_, **__: pytest.fail("not resumed"))
    monkeypatch.setattr(recipe, "export", lambda *_: None)  # the files are there, and it is slow
    again = recipe.build(data, short, tmp_path / "again", tmp_path / "work")
    assert again.training["classifier_loss"] == card.training["classifier_loss"]
    assert again.thresholds.review == pytest.approx(card.thresholds.review)


@pytest.mark.usefixtures("eagerly")
def test_a_short_run_gives_a_thick_films_model_without_a_source(data, tmp_path):
    from malaria_core.films.thick.model import Model as ThickModel
    from malaria_core.learning.training.thick import recipe

    short = recipe.Recipe(recogniser_steps=1, classifier_steps=1, without="lacuna", data_share=0.02)
    card = recipe.build(data, short, tmp_path / "model", tmp_path / "work")
    assert ThickModel(tmp_path / "model").card == card
    assert "lacuna" not in str([card.sources, card.training["examples"]])
    assert {"rwanda/parasite", "patches/parasite", "drawn/other"} <= card.training[
        "examples"
    ].keys()
    assert card.thresholds.review <= card.thresholds.call
