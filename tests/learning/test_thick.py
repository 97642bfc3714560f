from dataclasses import replace

import numpy as np
import pytest

from malaria_core.errors import RuleError
from malaria_core.files import PictureFile
from malaria_core.laboratory import models
from malaria_core.laboratory.specimens import registration
from malaria_core.laboratory.specimens.fields import fields_of
from malaria_core.laboratory.specimens.intake import add_fields
from malaria_core.learning.adaptation import candidates, fine_tuning
from malaria_core.learning.datasets.thick import ThickField, claim
from malaria_core.learning.evaluation.thick_figures import counts_of
from malaria_core.learning.simulation.thick_film import ThickScene, simulate_thick
from malaria_core.records import Rejection
from tests.support import BOSS, FIRST, field_of, give, spot, waiting


def test_a_box_is_claimed_once_and_by_the_nearest():
    boxes = np.array([(0, 0, 10, 10), (6, 0, 16, 10)], float)
    places = np.array([(9, 5), (12, 5), (7, 5), (30, 5)])
    assert claim(places, boxes).tolist() == [1, -1, 0, -1]


def test_hits_misses_and_flags_of_a_field():
    boxes = np.array([(x - 10, 40, x + 10, 60) for x in (50, 100, 150, 200)], float)
    marked = ThickField(None, "", np.array(["parasite"] * 3 + ["leukocyte"]), boxes)
    said = [
        (50, "parasite"),
        (52, "parasite"),
        (100, "unsure"),
        (200, "leukocyte"),
        (300, "unsure"),
    ]
    field = replace(field_of([spot(x, 50, kind) for x, kind in said]), film="thick")
    one = counts_of(marked, field, "parasite")
    assert (one.hits, one.misses, one.false_alarms, one.shown, one.needless) == (1, 2, 1, 2, 2)
    assert counts_of(marked, field, "leukocyte").hits == 1
    for unread in (Rejection("", ""), replace(field, film="thin")):
        assert counts_of(marked, unread, "parasite").misses == 3


def test_the_simulator_repeats_itself_and_marks_its_pictures():
    scene = ThickScene(300, 240, objects={"leukocyte": 2, "ring": 3})
    film = simulate_thick(scene, 1)
    assert film.jpeg() == simulate_thick(scene, 1).jpeg() != simulate_thick(scene, 2).jpeg()
    assert b"Simulated blood film" in film.jpeg()
    assert [film.instances[one.y, one.x] for one in film.objects if one.parasites] == [3, 4, 5]


def test_a_thick_films_model_is_adapted_promoted_and_rolled_back_apart(store, monkeypatch):
    def specimen_of(seed):
        scene = ThickScene(640, 480, 36, {"leukocyte": 5, "ring": 20, "other": 20})
        specimen = registration.register(store, FIRST.name, str(seed), f"P{seed}")
        file = PictureFile("a.jpg", simulate_thick(scene, seed).jpeg())
        list(add_fields(store, FIRST.name, specimen, [file]))
        return specimen

    for specimen in map(specimen_of, (1, 2)):
        for row in waiting(store, specimen):
            give(store, row, "parasite" if row.label == "parasite" else "no_parasite")
    quick = fine_tuning.Tuning(steps=2, rate=1e-9, films=2)
    monkeypatch.setattr(fine_tuning, "Tuning", lambda **_: quick)
    before = models.current_models(store)
    candidate = candidates.adapt(store, BOSS.name, film="thick")
    assert (candidate.film, candidate.held_out_specimens) == ("thick", 1)
    assert candidate.fitted_parasites >= 10
    models.promote(store, BOSS, candidate.name, "Better")
    later = specimen_of(3)
    with store.read() as session:
        (field,) = fields_of(session, later)
    assert field.model == candidate.candidate.identity != before.thick.card.identity
    assert models.current_models(store).thin.card.identity == before.thin.card.identity
    with pytest.raises(RuleError, match="nothing to roll back"):
        models.roll_back(store, BOSS, "Not this one")
    models.roll_back(store, BOSS, "Worse", film="thick")
    assert models.current_models(store).thick is before.thick
