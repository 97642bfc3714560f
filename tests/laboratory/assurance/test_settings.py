"""A change of settings is saved whole or refused in plain words, and its preview is true."""

import pytest

from malaria_core.errors import ConflictError, RuleError
from malaria_core.files import PictureFile
from malaria_core.laboratory import models
from malaria_core.laboratory.assurance.workload import Workload, workload
from malaria_core.laboratory.counts import ModelCount
from malaria_core.laboratory.events import Action, log_event
from malaria_core.laboratory.settings import (
    Settings,
    change_settings,
    read_settings,
    settings_revision,
)
from malaria_core.laboratory.specimens.intake import add_fields
from malaria_core.laboratory.specimens.registration import register
from malaria_core.learning.simulation.film import Scene, simulate
from tests.support import BOSS, FIRST, analyse_field, encoded, offer


def test_a_threshold_reaches_the_model_and_can_be_emptied(store, model):
    change_settings(store, BOSS, "Less to review", review_threshold=0.15)
    assert models.current_model(store).card.thresholds.review == 0.15
    change_settings(store, BOSS, "Back", review_threshold=None)
    assert models.current_model(store).card.identity == model.card.identity


def test_refusals_say_why_and_save_nothing(store, tmp_path):
    change_settings(store, BOSS, "Ours", severe_share=0.07)
    before = read_settings(store)
    for changes, refusal in [
        ({"severe_share": 100 * 0.07 / 100}, "no setting was changed"),
        ({"severe_share": 1.5}, '"Alert threshold, .*more than 0 and at most 100'),
        ({"severe_share": float("nan")}, "must be a number"),
        ({"idle_minutes": "2.5", "laboratory": "x" * 81}, "80 characters.* a whole number"),
        ({"review_threshold": 0.6, "call_threshold": 0.5}, r"\(0.6\) cannot be above .*\(0.5\)"),
        ({"review_threshold": 0.98}, "cannot be above .*the model's own"),
        ({"watched_folder": str(tmp_path / "absent")}, "cannot be found"),
        ({"watched_folder": "."}, "full path"),
        ({"watched_folder": "/" + "x" * 5000}, "cannot be found"),
    ]:
        with pytest.raises(RuleError, match=refusal):
            change_settings(store, BOSS, "Why", **changes)
    with pytest.raises(RuleError, match="supervisor"):
        change_settings(store, FIRST, "Why", idle_minutes=5)
    with pytest.raises(RuleError, match="reason"):
        change_settings(store, BOSS, " ", idle_minutes=5)
    assert read_settings(store) == before


def test_a_form_from_before_a_colleagues_change_is_refused(store):
    with store.read() as session:
        drawn = settings_revision(session)
    change_settings(store, BOSS, "First", revision=drawn, idle_minutes=5)
    with pytest.raises(ConflictError, match="boss has changed the settings"):
        change_settings(store, BOSS, "Second", revision=drawn, idle_minutes=30)
    assert read_settings(store).idle_minutes == 5


def test_the_models_own_threshold_is_that_of_the_model_in_use(store, model):
    models.promote(store, BOSS, offer(store, model), "Better")
    promoted = models.current_model(store).card.thresholds.call
    assert promoted != model.card.thresholds.call
    with pytest.raises(RuleError, match=f"the model's own, {promoted:.4g}"):
        change_settings(store, BOSS, "Why", review_threshold=promoted + 0.001)
    change_settings(store, BOSS, "Why", review_threshold=promoted)


def test_a_store_that_holds_values_which_are_now_refused_still_works(store):
    older = {"review_threshold": 0.9, "call_threshold": 0.2, "watched_folder": "gone"}
    with store.write() as session:
        log_event(session, "boss", Action.SETTINGS_CHANGED, was={}, now=older)
    change_settings(store, BOSS, "Named", laboratory="Bench 2")
    assert read_settings(store) == Settings(laboratory="Bench 2", **older)
    assert models.current_model(store).card.thresholds.review == 0.2


def test_the_preview_is_what_analysing_again_gives(store, model):
    assert workload(store, call=None, review=None) == Workload(0, 0, 0, 0)
    film = simulate(Scene(900, 700, 44, objects={"ring": 4, "other": 12}, dirt=0.3), seed=3)
    picture = encoded(film.pixels)
    copies = [PictureFile("a.png", picture), PictureFile("b.png", picture + b"\0")]
    list(add_fields(store, FIRST.name, register(store, FIRST.name, "A"), copies))
    totals = set()
    for call, review in [(None, None), (None, 0.0001), (0.1, 0.001), (0.99, 0.99)]:
        field = analyse_field(picture, "", model.with_thresholds(call=call, review=review))
        truth = ModelCount().add(field.cells).summary()
        called = truth["parasitized"] + truth["gametocytes"]
        preview = workload(store, call=call, review=review)
        assert preview == Workload(2, truth["red_cells"], truth["to_review"], called)
        totals.add(preview.to_review)
    assert len(totals) > 2
