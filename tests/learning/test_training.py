import numpy as np
import pytest

from malaria_core.films.thin.model import Model
from malaria_core.learning.training.calibration import fit_calibration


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


def test_a_short_training_run_gives_a_model_that_loads_and_resumes(data, tmp_path):
    from malaria_core.learning.training.recipe import Recipe, build

    recipe = Recipe(finder_steps=150, classifier_steps=3, without="bbbc041", data_share=0.03)
    first, again = (
        build(data, recipe, tmp_path / name, tmp_path / "work") for name in ("first", "again")
    )
    assert Model(tmp_path / "first").card == first
    assert "bbbc041" not in str([first.sources, first.training["examples"]])
    assert again.training["classifier_loss"] == first.training["classifier_loss"]
    assert again.thresholds.review == pytest.approx(first.thresholds.review)
