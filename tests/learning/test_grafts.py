import cv2
import numpy as np
import pytest

from malaria_core.films.thin.labels import LABELS
from malaria_core.imaging.density import encode, expand
from malaria_core.learning.training.cell_data import KNOWN, STORED_SIZE, Example, grouped
from malaria_core.learning.training.grafting import at_rim, beside, next_door, several
from malaria_core.learning.training.grafts import (
    MIDDLE,
    Graft,
    drained,
    drawn_mature_graft,
    lifted_graft,
    lifted_mature_graft,
)
from malaria_core.learning.training.sampler import Sampler
from malaria_core.learning.training.stages import THIRD_STAGE

RADIUS = 20


def disc(radius, right=0):
    rows, columns = np.indices((STORED_SIZE, STORED_SIZE)) - MIDDLE
    return np.hypot(columns - right, rows) <= radius


def crop_of(density):
    return np.dstack([encode(np.dstack([density] * 3)), disc(RADIUS) * np.uint8(255)])


HEALTHY = crop_of(disc(RADIUS) * 1.0 + disc(RADIUS, right=2 * RADIUS + 2))
INFECTED = crop_of(disc(RADIUS) * 1.0 + 3 * disc(2, right=9))
MATURE = crop_of(disc(RADIUS) * 1.0 + 3 * disc(10))
DOT = Graft(np.dstack([disc(1.5) * 3.0] * 3), None, KNOWN["parasitized"])


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def from_middle(graft):
    peak = np.unravel_index(graft.added[..., 1].argmax(), graft.added.shape[:2])
    return np.subtract(peak, MIDDLE)[::-1]


def test_a_lifted_ring_is_laid_on_its_new_hosts_rim(rng):
    ring = lifted_graft(INFECTED, KNOWN["parasitized"], 2 * RADIUS, rng, to_middle=True)
    distances = [np.linalg.norm(from_middle(at_rim([ring], HEALTHY, rng))) for _ in range(30)]
    assert np.mean(distances) == pytest.approx(RADIUS - 2, abs=1.5)


def test_a_cell_gets_up_to_six_spots_and_they_are_rings(rng):
    grafts = [several([DOT], HEALTHY, rng) for _ in range(40)]
    spots = {cv2.connectedComponents(np.uint8(one.added[..., 1] > 1))[0] - 1 for one in grafts}
    assert max(spots) == 6
    assert all((one.known == KNOWN["ring"]).all() for one in grafts)


def test_a_ring_next_door_lies_on_the_neighbour_and_leaves_the_host_healthy(rng):
    graft = next_door([DOT], HEALTHY, rng)
    assert from_middle(graft)[0] > RADIUS
    assert not graft.added[disc(RADIUS)].any()
    assert (graft.known == KNOWN["uninfected"]).all()


def test_a_ring_beside_a_cell_lies_on_the_glass_and_leaves_the_host_healthy(rng):
    grafts = [beside([DOT], HEALTHY, rng) for _ in range(20)]
    assert all(RADIUS < np.linalg.norm(from_middle(one)) < RADIUS + 9 for one in grafts)
    assert all((one.known == KNOWN["uninfected"]).all() for one in grafts)


def test_the_host_of_a_mature_parasite_may_be_whole_or_gone_and_its_neighbour_stays(rng):
    graft = drawn_mature_graft(rng, 2 * RADIUS)
    hosts = np.array([expand(drained(HEALTHY, graft, rng)[..., 1].copy()) for _ in range(30)])
    left = hosts[:, disc(RADIUS)].mean(axis=1)
    assert (left.min(), left.max()) == pytest.approx((0, 1), abs=0.05)
    assert hosts[:, disc(8, right=38)] == pytest.approx(1, abs=0.02)


def test_only_a_large_parasite_is_lifted_as_a_mature_one():
    assert lifted_mature_graft(INFECTED, KNOWN["mature"]) is None
    body = lifted_mature_graft(MATURE, KNOWN["mature"]).body
    assert np.count_nonzero(body) == pytest.approx(disc(10).sum(), rel=0.25)


def sampler_of(examples, shares):
    return Sampler(grouped(examples), shares, cell_px=40, size=64, grafts=20, seed=0, overlaps=0.3)


def test_every_graft_of_the_recipe_is_drawn_with_a_label(rng):
    examples = [
        Example("iml/healthy", HEALTHY, "uninfected"),
        Example("cells/healthy", HEALTHY, "uninfected"),
        Example("cells/parasite", INFECTED, "parasitized"),
        Example("gambia/parasite", MATURE, "mature"),
    ]
    sampler = sampler_of(examples, THIRD_STAGE.shares)
    assert set(sampler.grafts) == {name for name in THIRD_STAGE.shares if name.startswith("graft/")}
    crops, known = sampler.batch(200, rng)
    assert crops.shape == (200, 64, 64, 4)
    assert known.any(axis=1).all()


def test_emphasis_draws_a_label_more_often_within_its_group(rng):
    examples = [Example("cells/parasite", MATURE, label) for label in ("schizont", "gametocyte")]
    emphasis = {("cells/parasite", "schizont"): 3}
    sampler = Sampler(
        grouped(examples),
        {"cells/parasite": 1},
        cell_px=40,
        size=64,
        grafts=0,
        seed=0,
        emphasis=emphasis,
    )
    known = sampler.batch(300, rng)[1]
    assert known[:, LABELS.index("schizont")].mean() == pytest.approx(0.75, abs=0.07)


def test_an_unmarked_parasite_is_not_taught_as_healthy_where_marks_are_often_missing(rng):
    examples = [Example("chittagong/healthy", crop, "uninfected") for crop in (HEALTHY, MATURE)]
    sampler = sampler_of(examples, {"chittagong/healthy": 1})
    answers = np.eye(len(LABELS))
    sampler.mine(lambda crops: answers[np.where(crops[:, 32, 32, 1] > 150, 1, 0)])
    middles = sampler.batch(60, rng)[0][:, 30:34, 30:34, :3].mean(axis=(1, 2, 3))
    assert np.mean(middles > 170) < 0.1
