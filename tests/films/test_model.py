import shutil

import numpy as np
import pytest

from malaria_core.errors import ModelError
from malaria_core.films.thin.cutting import cut_field
from malaria_core.films.thin.labels import LABELS, STAGES
from malaria_core.films.thin.model import Model
from malaria_core.films.thin.triage import triage
from malaria_core.imaging.picture import Picture
from malaria_core.inference.runtimes import KERAS, LITERT
from malaria_core.learning.simulation.film import Scene, simulate
from malaria_core.learning.training.cell_data import STORED_SIZE, centred
from malaria_core.learning.training.grafting import as_it_is, at_rim
from malaria_core.learning.training.grafts import (
    drained,
    drawn_mature_graft,
    drawn_ring,
    drawn_speck,
    whole_cell,
    with_graft,
)
from malaria_core.records import Flag
from malaria_core.system.paths import SHIPPED_MODEL
from tests.support import analyse_field


@pytest.mark.parametrize(
    ("probabilities", "novelty", "label", "flag"),
    [
        ([0.99, 0.01, 0, 0, 0, 0, 0], 1, "uninfected", None),
        ([0.8, 0.1, 0.1, 0, 0, 0, 0], 1, "uninfected", Flag.UNSURE),
        ([0.4, 0.1, 0.3, 0.1, 0.1, 0, 0], 1, "trophozoite", Flag.PARASITE),
        ([0.15, 0.45, 0, 0, 0, 0.1, 0.3], 1, "other", Flag.UNSURE),
        ([0, 0, 0, 0, 0, 1, 0], 9, "leukocyte", Flag.UNFAMILIAR),
    ],
)
def test_triage(model, probabilities, novelty, label, flag):
    limits = model.card.thresholds.model_copy(update={"call": 0.5, "review": 0.1, "novelty": 3})
    (prediction,) = triage(
        np.array([probabilities], float), np.array([novelty]), np.zeros(1), limits
    )
    assert (prediction.label, prediction.flag) == (label, flag)


def test_the_two_runtimes_agree(film):
    lite, full = (
        analyse_field(film.jpeg(), "", Model(SHIPPED_MODEL, runtime)).cells
        for runtime in (LITERT, KERAS)
    )
    for one, other in zip(lite, full, strict=True):
        assert one.box == pytest.approx(other.box, abs=4)
        assert (one.prediction.label, one.prediction.flag) == (
            other.prediction.label,
            other.prediction.flag,
        )
        assert one.prediction.probabilities == pytest.approx(
            other.prediction.probabilities, abs=0.05
        )


def test_weights_that_do_not_match_their_card_are_refused(tmp_path):
    folder = shutil.copytree(SHIPPED_MODEL, tmp_path / "model")
    shutil.copy(folder / "screen.tflite", folder / "classifier.tflite")
    with pytest.raises(ModelError, match="does not match its card"):
        Model(folder, LITERT)


def test_other_thresholds_give_another_identity(model):
    assert model.with_thresholds(call=None, review=None).card.identity == model.card.identity
    assert model.with_thresholds(call=0.9, review=None).card.identity != model.card.identity


@pytest.fixture(scope="module")
def labels_with(film, model):
    """The model's labels for 60 healthy cells, each with a graft on it."""
    cell_px, size = model.card.cell_px, model.card.input_size
    crops = cut_field(Picture.read(film.jpeg()), model.finder, cell_px, STORED_SIZE).crops
    stain = (1, 1, 1)
    healthy = crops[[not one.review for one in model.classify(centred(crops, size), stain)]]

    def labels(draw, lay):
        rng = np.random.default_rng(12_345)
        stock = [draw(rng, cell_px) for _ in range(60)]
        hosts = [whole_cell(healthy, rng) for _ in stock]
        grafts = [lay(stock, host, rng) for host in hosts]
        cells = [
            with_graft(drained(host, graft, rng), graft, rng)
            for host, graft in zip(hosts, grafts, strict=True)
        ]
        predictions = model.classify(centred(np.array(cells), size), stain)
        return np.array([one.label for one in predictions]), np.array([g.known for g in grafts])

    return labels


def test_mature_falciparum_is_called_and_its_schizonts_are_named(labels_with):
    labels, known = labels_with(drawn_mature_graft, as_it_is)
    assert np.isin(labels, ["ring", "trophozoite", "schizont"]).mean() >= 0.95
    assert np.mean(labels[known[:, LABELS.index("schizont")]] == "schizont") >= 0.9


def test_fine_rings_at_the_rim_are_called_and_specks_there_are_not(labels_with):
    assert np.isin(labels_with(drawn_ring, at_rim)[0], STAGES).mean() >= 0.5
    assert np.isin(labels_with(drawn_speck, at_rim)[0], STAGES).mean() <= 0.1


def test_gradcams_peak_lies_on_the_parasite(model):
    from malaria_core.films.gradcam import GradCam

    gradcam, card, misses, from_middle = GradCam(SHIPPED_MODEL), model.card, [], []
    for seed in range(6):
        film = simulate(Scene(800, 800, 64, objects={"ring": 14}, dirt=0), seed)
        found = cut_field(
            Picture.read(film.jpeg()), model.finder, card.cell_px, card.input_size
        ).found
        single = [truth for truth in film.objects if len(truth.parasites) == 1]
        rings = np.array([truth.parasites[0] for truth in single])
        hosts = np.array([(truth.x, truth.y) for truth in single])
        cells = np.linalg.norm(hosts[:, None] - found.centres, axis=2).argmin(axis=1)
        maps = gradcam.field_maps(
            film.jpeg(), found.appearance, found.centres[cells], found.outlines[cells]
        )
        for heat, ring, centre in zip(
            maps[:, LABELS.index("ring")], rings, found.centres[cells], strict=True
        ):
            peak = (np.array(np.unravel_index(heat.argmax(), heat.shape))[::-1] + 0.5) / len(
                heat
            ) - 0.5
            misses.append(
                np.linalg.norm(peak * card.input_size / card.cell_px - (ring - centre) / 64)
            )
            from_middle.append(np.linalg.norm(ring - centre) / 64)
    # Only rings well off the middle count, so that a map which always points there fails.
    # The largest ring's radius is 0.2 diameters.
    off_centre = np.array(misses)[np.array(from_middle) > 0.27]
    assert len(off_centre) >= 15
    assert np.mean(off_centre < 0.22) >= 0.85
