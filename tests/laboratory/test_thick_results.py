import csv
import io
import json
import random

import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binom

from malaria_core.errors import RuleError
from malaria_core.films.thick.kind import THICK_RULE
from malaria_core.laboratory.admin.safekeeping import verify_store
from malaria_core.laboratory.assurance import audits, indicators, second_reads
from malaria_core.laboratory.counts import ModelCount
from malaria_core.laboratory.reports.files.downloads import signed_versions
from malaria_core.laboratory.reports.thick_results import found_share
from malaria_core.laboratory.review.picking import pick_out
from malaria_core.laboratory.specimens.fields import cells_of, fields_of
from malaria_core.store.tables import Read
from tests.support import (
    SECOND,
    THIRD,
    add,
    agree_with_model,
    cell_row,
    entry,
    findings,
    give,
    set_settings,
    sign,
    specimen_with,
    thick_field,
    thick_specimen,
    waiting,
)


def signed(store, specimen, species="falciparum"):
    agree_with_model(store, specimen)
    findings(store, specimen, species=species)
    return sign(store, specimen)


@given(st.integers(1, 3000), st.integers(1, 1500))
def test_the_interval_of_the_ratio_is_exact(parasites, white_cells):
    low, high = (end / (1 + end) for end in THICK_RULE.interval(parasites, white_cells))
    both = parasites + white_cells
    assert binom.sf(parasites - 1, both, low) == pytest.approx(0.025)
    assert binom.cdf(parasites, both, high) == pytest.approx(0.025)


def test_the_models_count_keeps_the_two_films_apart():
    assert ModelCount().summary()["thick"] is None
    field = thick_field(0, parasite=30, leukocyte=20, unsure=4, other=9)
    summary = ModelCount().add(field.cells).summary()
    thick = summary.pop("thick")
    assert thick.pop("interval") == pytest.approx([6593, 22294], abs=1)
    assert thick == {
        "fields": 1,
        "white_cells": 20,
        "parasites": 30,
        "to_review": 34,
        "per_ul": 12_000,
    }
    assert (summary["red_cells"], summary["parasitized"], summary["to_review"]) == (0, 0, 0)


def test_nothing_is_positive_until_a_person_confirms_it(store):
    specimen = thick_specimen(store, parasite=4, leukocyte=200)
    conclusion = entry(store, specimen).conclusion
    assert conclusion.headline == "Provisional: 0 to 160 parasites per µL"
    assert not conclusion.parasites_seen
    first, second, third, fourth = waiting(store, specimen)
    for row, verdict in [
        (first, "parasite"),
        (second, "gametocyte"),
        (third, "platelet"),
        (fourth, "leukocyte"),
    ]:
        give(store, row, verdict)
    count = entry(store, specimen).conclusion.films["thick"]
    assert (count.parasitized, count.gametocytes, count.reference_cells) == (1, 1, 201)
    assert count.parasites_per_ul == 40


def test_a_clear_result_allows_for_what_the_model_misses(store):
    specimen = thick_specimen(store, leukocyte=1250, unsure=60)
    assert len(waiting(store, specimen)) == 48
    for row in waiting(store, specimen):
        give(store, row, "no_parasite")
    report = sign(store, specimen)
    assert report.headline == "No malaria parasites seen in 1,250 white cells"
    assert 0.4 < found_share() < 0.95
    assert report.films["thick"].still_allowed_per_ul == round(19.2 / found_share())
    assert "Cells reviewed by a person: 48." in report.details


def test_too_few_white_cells_cannot_be_cleared_and_some_more_state_the_shortfall(store):
    with pytest.raises(RuleError, match="under 200 white cells"):
        sign(store, thick_specimen(store, leukocyte=199))
    report = sign(store, thick_specimen(store, leukocyte=250))
    assert report.headline == "No parasites seen in 250 white cells"
    assert "1,000 short" in report.details[-1]


def test_a_click_adds_a_white_cell_or_a_parasite_and_a_verdict_removes_one(store):
    specimen = thick_specimen(store, leukocyte=10)
    with store.read() as session:
        (field,) = fields_of(session, specimen)
        white = cells_of(session, field)[0]
    for place, verdict in [
        ((1, 1), "leukocyte"),
        ((25, 1), "leukocyte"),
        ((1, 25), "parasite"),
        ((white.x, white.y), "smudge"),
    ]:
        give(store, cell_row(store, pick_out(store, field.id, *place)), verdict)
    count = entry(store, specimen).conclusion.films["thick"]
    assert (count.parasitized, count.reference_cells) == (1, 11)


def test_fields_after_100_parasites_and_200_white_cells_need_no_review(store):
    specimen = thick_specimen(store, parasite=60, leukocyte=110)
    for seed in (101, 102):
        add(store, specimen, thick_field(seed, parasite=60, leukocyte=110))
    assert len(waiting(store, specimen)) == 120
    count = signed(store, specimen).films["thick"]
    assert (count.fields, count.parasites_per_ul) == (2, 4364)


def test_parasites_on_either_film_make_the_one_conclusion(store):
    specimen = specimen_with(store, uninfected=600)
    add(store, specimen, thick_field(1, parasite=5, leukocyte=500))
    report = signed(store, specimen, "vivax")
    assert report.headline == "Plasmodium vivax: 80 parasites per µL (thick film)"
    assert report.thick_film == "positive"
    both = specimen_with(store, uninfected=995, ring=5)
    add(store, both, thick_field(2, parasite=5, leukocyte=500))
    assert signed(store, both).headline == (
        "Plasmodium falciparum: parasitaemia 0.50% (thin film); 80 parasites per µL (thick film)"
    )
    clear = specimen_with(store, uninfected=600)
    add(store, clear, thick_field(3, leukocyte=300))
    findings(store, clear, rapid_test="positive")
    assert sign(store, clear).headline == (
        "Rapid test positive; no parasites seen in 600 red cells and 300 white cells"
    )
    assert verify_store(store).faults == []


def test_every_export_holds_the_density(store):
    specimen = thick_specimen(store, parasite=25, leukocyte=500)
    signed(store, specimen)
    with store.read() as session:
        (version,) = signed_versions(session, entry(store, specimen).specimen)
    files = {name: file.content() for name, file in version.files().items()}
    (row,) = csv.DictReader(io.StringIO(files["CSV"].decode("utf-8-sig")))
    names = ("thick_per_ul", "thick_interval_low", "thick_interval_high", "eyepiece_per_ul")
    assert [row[name] for name in names] == ["400", "256", "597", ""]
    assert json.loads(files["JSON"])["films"]["thick"]["parasites_per_ul"] == 400
    values = [one["resource"].get("valueQuantity") for one in json.loads(files["FHIR"])["entry"]]
    assert [(one["value"], one["unit"]) for one in values if one] == [(400, "/uL")]


@pytest.mark.parametrize(("marked", "differs"), [(20, None), (5, "count"), (0, "presence")])
def test_a_second_reader_marks_a_thick_film(store, marked, differs):
    set_settings(store, second_read_share=1)
    specimen = thick_specimen(store, parasite=24, leukocyte=200)
    signed(store, specimen)
    read = second_reads.next_read(store, SECOND)
    with store.read() as session:
        parasites = [cell for cell in cells_of(session, read.shown) if cell.prediction.called]
    marks = [second_reads.Mark(cell.x, cell.y) for cell in parasites[:marked]]
    second_reads.mark_field(store, SECOND, read.draft_id, read.shown.id, marks)
    species = "falciparum" if marked else None
    second_reads.submit_read(store, SECOND, read.draft_id, read.version, species)
    with store.read() as session:
        done = session.query(Read).one()
    assert second_reads.count_in_words(done) == f"{marked} parasites against 200 white cells"
    assert done.disagreement == differs
    assert (second_reads.next_read(store, THIRD) is None) == (differs is None)


def test_an_audit_of_a_thick_field_finds_a_miss_and_counts_it_for_that_film(store):
    specimen = thick_specimen(store, leukocyte=200, other=3)
    report = sign(store, specimen)
    audit = audits.next_audit(store, SECOND, whole_field=True, rng=random.Random(0))
    audits.audit_field(store, SECOND, audit.id, [(1, 1)])
    assert entry(store, specimen).state == "Signed, queried"
    with store.read() as session:
        rates = [
            indicators.miss_rates(session, report.taken_at, film) for film in ("thick", "thin")
        ]
    assert [(one.by_model.hits, one.by_model.total) for one in rates] == [(1, 1), (0, 0)]
