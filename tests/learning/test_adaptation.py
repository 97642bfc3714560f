"""Learning from the laboratory: what is fitted on, what is held out, and what may be promoted."""

import hashlib
import json
import shutil
from functools import partial
from pathlib import Path
from random import Random

import cv2
import numpy as np
import pytest
from scipy.spatial.distance import cdist

from malaria_core.errors import ConflictError, ModelError, RuleError
from malaria_core.files import PictureFile
from malaria_core.films.thin.card import Card
from malaria_core.films.thin.labels import STAGES
from malaria_core.films.thin.model import Model
from malaria_core.inference.runtimes import KERAS
from malaria_core.laboratory import models
from malaria_core.laboratory.assurance import audits
from malaria_core.laboratory.review import picking
from malaria_core.laboratory.settings import change_settings
from malaria_core.laboratory.specimens import registration
from malaria_core.laboratory.specimens.fields import cells_of, fields_of
from malaria_core.laboratory.specimens.intake import add_fields
from malaria_core.learning.adaptation.candidates import score
from malaria_core.learning.adaptation.verdict_data import reviewed, split_specimens
from malaria_core.learning.simulation.film import Scene, simulate
from malaria_core.store.tables import CellRow
from malaria_core.store.verification import verify
from tests.support import (
    BOSS,
    FIRST,
    agree_with_model,
    all_rows,
    encoded,
    give,
    malaria,
    offer,
    signed_specimen,
    specimen_with,
    waiting,
)


def test_no_patient_is_on_both_sides_and_none_fitted_before_is_held_out(store):
    spellings = [f"{letter}-{n}" for letter in "Pp" for n in range(5)]
    patients = {specimen_with(store, one, uninfected=5, ring=3): one.upper() for one in spellings}
    for specimen_id in patients:
        agree_with_model(store, specimen_id)
    specimen_with(store, "unreviewed", ring=3)
    with store.read() as session:
        fitted, held = split_specimens(session, [])
        assert (sorted(fitted + held), len(held)) == (list(patients), 4)
        assert not {patients[n] for n in fitted} & {patients[n] for n in held}
        assert not set(split_specimens(session, held[:1])[1]) & {held[0]}
        with pytest.raises(RuleError, match=r"hold 30\. Patients with any: 5"):
            split_specimens(session, patients)


def test_audited_and_added_cells_are_examples_and_an_added_one_is_a_miss(store, film, model):
    specimen_id = registration.register(store, "first", "A")
    list(add_fields(store, "first", specimen_id, [PictureFile("a", film.jpeg())]))
    flagged = waiting(store, specimen_id)
    for row in flagged:
        give(store, row, row.label if row.label in STAGES else "uninfected")
    glass = np.argwhere(film.instances == 0)
    places = np.array([(truth.y, truth.x) for truth in film.objects])
    y, x = max(glass[::500].tolist(), key=lambda at: np.linalg.norm(places - at, axis=1).min())
    with store.read() as session:
        (field,) = fields_of(session, specimen_id)
    added = picking.pick_out(store, field.id, x, y)
    with store.read() as session:
        give(store, session.get_one(CellRow, added), "ring")
    audit = audits.next_audit(store, FIRST, whole_field=False, rng=Random(0))
    audits.audit_cell(store, FIRST, audit.id, "howell_jolly")
    cells = reviewed(store, field, model.card.cell_px)
    judged = [example for example in cells.examples if example.group.startswith("laboratory")]
    assert (len(judged), len(cells.examples)) == (len(flagged) + 2, field.cells_found + 1)
    assert sum(example.known in STAGES for example in cells.examples) == 7
    counted = score(model, cells)
    assert (counted.not_shown, counted.false_alarms) == (1, 0)


def test_an_auditors_parasite_on_a_signed_specimen_is_not_learnt_as_healthy(store, model):
    specimen_id = signed_specimen(store, uninfected=500)
    audit = audits.next_audit(store, BOSS, whole_field=True)
    with store.read() as session:
        (field,) = fields_of(session, specimen_id)
        suspect = cells_of(session, field)[7]
    audits.audit_field(store, BOSS, audit.id, [(suspect.x, suspect.y)])
    assert len(reviewed(store, field, model.card.cell_px).examples) == 499


def test_a_cell_in_two_pictures_is_one_example(store, film, model):
    specimen_id = registration.register(store, "first", "A")
    pictures = [encoded(film.pixels), encoded(cv2.GaussianBlur(film.pixels, (0, 0), 1))]
    list(add_fields(store, "first", specimen_id, [PictureFile("a", one) for one in pictures]))
    for row in waiting(store, specimen_id):
        give(store, row, row.label if row.label in STAGES else "uninfected")
    with store.read() as session:
        fields = fields_of(session, specimen_id)
        with pytest.raises(RuleError, match="specimens hold 6"):
            split_specimens(session, [])
    examples = [
        one for field in fields for one in reviewed(store, field, model.card.cell_px).examples
    ]
    assert (len(fields), sum(example.known in STAGES for example in examples)) == (2, 6)


@pytest.mark.parametrize("worse", [{"not_shown": 2, "not_called": 0}, {"not_called": 3}])
def test_a_candidate_that_misses_more_cannot_be_promoted(store, model, worse):
    name = offer(store, model, false_alarms=0, **worse)
    with pytest.raises(RuleError, match="misses more parasites"):
        models.promote(store, BOSS, name, "Fewer false alarms")
    assert models.current_model(store).card.identity == model.card.identity


def test_promotion_and_rollback_are_logged_and_old_results_keep_their_model(store, model, film):
    specimen_id = registration.register(store, "first", "A")

    def analysed_by():
        list(add_fields(store, "first", specimen_id, [PictureFile("a", film.jpeg())]))
        with store.read() as session:
            return [models.folder_of(store, row) for row in fields_of(session, specimen_id)]

    name = offer(store, model)
    analysed_by()
    for user, reason, refusal in ((FIRST, "Better", "supervisor"), (BOSS, " ", "a reason")):
        with pytest.raises(RuleError, match=refusal):
            models.promote(store, user, name, reason)
    models.promote(store, BOSS, name, "Better")
    analysed_by()
    with pytest.raises(ConflictError, match=f"now {name}"):
        models.roll_back(store, BOSS, "From a stale page", seen="adapted-earlier")
    assert malaria("adapt", "--roll-back", "--reason", "Worse").returncode == 0
    assert analysed_by() == [model.folder, store.models / name, model.folder]
    logged = [(e.user, e.action, e.reason) for e in all_rows(store)["events"] if e.reason]
    assert logged == [
        ("boss", "model promoted", "Better"),
        ("command line", "model rolled back", "Worse"),
    ]
    with pytest.raises(RuleError, match="nothing to roll back"):
        models.roll_back(store, BOSS, "Again")


def test_a_candidate_with_changed_weights_or_a_stale_comparison_is_refused(store, model):
    name = offer(store, model)
    (store.models / name / "classifier.tflite").write_bytes(b"other")
    with pytest.raises(ModelError, match="does not match its card"):
        models.promote(store, BOSS, name, "Better")
    change_settings(store, BOSS, "Trial", call_threshold=0.2)
    with pytest.raises(RuleError, match="Adapt again"):
        models.promote(store, BOSS, name, "Better")


def test_a_network_that_holds_code_is_not_loaded_even_if_its_card_matches(model, tmp_path):
    import keras

    folder = shutil.copytree(model.folder / "without-iml", tmp_path / "model")
    pixels = keras.Input((4,))
    keras.Model(pixels, keras.layers.Lambda(lambda x: 2 * x)(pixels)).save(folder / "finder.keras")
    card = Model(folder).card
    digest = hashlib.sha256((folder / "finder.keras").read_bytes()).hexdigest()
    card.model_copy(update={"sha256": card.sha256 | {"finder.keras": digest}}).write(folder)
    with pytest.raises(ModelError, match="not a plain network"):
        Model(folder, KERAS)


def test_a_model_adapted_by_version_0_2_keeps_its_identity(tmp_path):
    """Stored fields and the log name a model by it, so a change to the card must not move it."""
    shutil.copy(Path(__file__).with_name("released_adapted_card.json"), tmp_path / "card.json")
    assert Card.read(tmp_path).identity == "adapted-189a418c/2be27467"


def with_green_rings(store, seed):
    """In this laboratory's stain a ring is a green spot, which the model has never seen."""
    film = simulate(Scene(600, 500, 50, objects={}, dirt=0), seed)
    infected = [(t.x, t.y) for t in film.objects if min(t.x, t.y) > 50 and max(t.x, t.y) < 450][:6]
    for place in infected:
        cv2.circle(film.pixels, place, 9, (40, 200, 40), -1)
    specimen_id = registration.register(store, "first", f"film {seed}", f"P{seed}")
    list(add_fields(store, "first", specimen_id, [PictureFile("a.jpg", film.jpeg())]))
    with store.read() as session:
        (field,) = fields_of(session, specimen_id)
    return field, infected


def review_green_rings(store, field, infected):
    for place in infected:
        picked = picking.pick_out(store, field.id, *place)
        with store.read() as session:
            row = session.get_one(CellRow, picked)
        give(store, row, "ring")
    for row in waiting(store, field.specimen_id):
        give(store, row, "uninfected")


def test_a_candidate_earns_its_promotion_and_then_finds_the_rings_of_a_new_patient(
    store, model, monkeypatch
):
    from malaria_core.learning.adaptation import fine_tuning

    monkeypatch.setattr(fine_tuning, "Tuning", partial(fine_tuning.Tuning, films=2))
    assert "Adapting needs" in malaria("adapt").stderr
    for seed in range(4):
        review_green_rings(store, *with_green_rings(store, seed))
    candidate = models.Candidate(**json.loads(malaria("adapt", "--steps=40", "--json").stdout))
    assert (candidate.fitted_parasites, candidate.held_out_parasites) == (18, 6)
    assert (candidate.current.not_called > 3, candidate.candidate.not_called) == (True, 0)
    assert models.current_model(store).card.identity == model.card.identity

    assert malaria("adapt", "--promote", candidate.name, "--reason=Finds rings").returncode == 0
    field, infected = with_green_rings(store, seed=4)
    with store.read() as session:
        cells = cells_of(session, field)
    called = [(cell.x, cell.y) for cell in cells if cell.prediction.label in STAGES]
    assert field.model == candidate.candidate.identity
    assert len(called) == len(infected)
    assert cdist(infected, called).min(axis=1).max() < 15
    assert len(models.current_model(store).card.training["specimens"]) == 3
    assert verify(store).faults == []
    assert [path for path in store.home.rglob("*") if path.stat().st_mode & 0o077] == []
