"""Review by rank: two pages for a clear specimen, and the first fields of a heavy infection."""

import random
from dataclasses import replace

import pytest

from malaria_core import as_one_specimen
from malaria_core.errors import ConflictError
from malaria_core.films.thin.kind import THIN
from malaria_core.laboratory.admin.safekeeping import verify_store
from malaria_core.laboratory.assurance import audits
from malaria_core.laboratory.ranking import cells_to_show
from malaria_core.laboratory.review import decisions
from malaria_core.laboratory.specimens import registration
from malaria_core.laboratory.specimens.repeats import set_excluded
from tests.support import (
    FIRST,
    SECOND,
    add,
    agree_with_model,
    call,
    cell,
    field_of,
    findings,
    give,
    scattered,
    set_settings,
    sign,
    tally,
    undo,
    waiting,
)


def doubtful(x, y, p):
    plain = cell(x, y, "unsure")
    probabilities = plain.prediction.probabilities | {"ring": p, "uninfected": 1 - p}
    return replace(plain, prediction=replace(plain.prediction, probabilities=probabilities))


def film(seed, total, *, rings=0, schizonts=0, doubts=0, sharpness=0.4):
    """The doubtful cells are the more suspicious the later they come."""
    places = iter(scattered(total, seed))
    cells = [doubtful(*next(places), (number + 1) / 1000) for number in range(doubts)]
    cells += [cell(*next(places), stage) for stage in ["ring"] * rings + ["schizont"] * schizonts]
    return field_of(cells + [cell(*place) for place in places], sharpness=sharpness)


def specimen(store, *fields):
    specimen_id = registration.register(store, FIRST.name, "A", "P")
    return specimen_id, [add(store, specimen_id, field) for field in fields]


@pytest.mark.parametrize(
    ("red_cells", "parasites_at", "shown"),
    [
        (300, [], 24),
        (5012, [], 48),
        (10_000, [], 96),
        (5000, [23], 48),
        (5000, [24], 72),
        (5000, [47, 48, 100], 96),
        (5000, range(0, 200, 10), 200),
    ],
)
def test_the_review_stops_at_the_first_page_without_a_parasite(red_cells, parasites_at, shown):
    found = [rank in parasites_at for rank in range(200)]
    assert cells_to_show(THIN.rule, red_cells, found) == shown


def test_every_flagged_cell_has_a_rank_within_its_film():
    thin = [film(1, 30, doubts=2), film(2, 30, rings=1)]
    fields = list(as_one_specimen([*thin, replace(film(3, 30, doubts=1), film="thick")]))
    assert [[one.rank for one in field.cells[:3]] for field in fields] == [
        [3, 2, None],
        [1, None, None],
        [1, None, None],
    ]


def test_a_clear_specimen_takes_its_calls_and_two_pages(store):
    specimen_id, _ = specimen(store, film(1, 2500, doubts=300), film(2, 2500, rings=3))
    rows = waiting(store, specimen_id)
    assert [row.p_parasitized for row in rows] == [1] * 3 + [n / 1000 for n in range(300, 252, -1)]
    verdicts = [decisions.Verdict.on(row, "uninfected") for row in rows]
    decisions.decide(store, FIRST, specimen_id, verdicts, singly=False)
    report = sign(store, specimen_id)
    assert report.headline == "No parasites seen in 5,000 red cells"
    assert report.films["thin"].reviewed == 51
    assert (
        "reviewed by a person: 51. Less suspicious flagged cells, not reviewed: 252."
        in " ".join(report.details)
    )
    assert verify_store(store).faults == []


def test_a_parasite_on_the_last_page_or_a_request_adds_a_page(store):
    specimen_id, _ = specimen(store, film(1, 600, doubts=80))
    give(store, waiting(store, specimen_id)[5], "ring")
    assert (len(waiting(store, specimen_id)), tally(store, specimen_id).passed_over) == (47, 32)
    decisions.ask_for_more(store, FIRST, specimen_id, 32)
    with pytest.raises(ConflictError):  # a double click
        decisions.ask_for_more(store, FIRST, specimen_id, 32)
    assert len(waiting(store, specimen_id)) == 71
    undo(store, specimen_id)
    assert len(waiting(store, specimen_id)) == 72


def test_audits_sample_the_flagged_cells_that_nobody_saw(store):
    specimen(store, film(1, 80, doubts=75))
    rng, drawn = random.Random(0), []
    for _ in range(20):
        audit = audits.next_audit(store, SECOND, whole_field=False, rng=rng)
        audits.audit_cell(store, SECOND, audit.id, "uninfected")
        assert audit.decoy == (51 <= audit.number < 75)
        drawn.append(audit.number)
    assert sum(number < 51 for number in drawn) > 10


def test_a_heavy_infection_is_counted_on_its_first_fields(store):
    fields = [film(seed, 300, rings=100) for seed in (1, 2, 3)]
    specimen_id, ids = specimen(store, *fields, film(4, 300, rings=50, schizonts=1, doubts=5))
    rows = waiting(store, specimen_id)
    assert {row.field_id for row in rows if row.label != "schizont"} == set(ids[:2])
    assert rows[-1].label == "schizont"

    give(store, rows[0], "uninfected")  # 199 are left, so the third field is needed
    assert len(waiting(store, specimen_id)) == 300
    agree_with_model(store, specimen_id)
    findings(store, specimen_id, species="falciparum")
    call(store, specimen_id)
    report = sign(store, specimen_id)
    counted = report.films["thin"]
    assert (counted.fields, counted.reference_cells, counted.stages) == (3, 900, {"ring": 299})
    assert "Schizonts of P. falciparum were seen." in report.alerts
    assert "Later fields, not counted: 1." in str(report.details)
    assert verify_store(store).faults == []


def test_a_heavy_infection_still_counts_the_fewest_red_cells(store):
    set_settings(store, fewest_red_cells=700)
    specimen_id, _ = specimen(store, *(film(seed, 300, rings=200) for seed in (1, 2, 3, 4)))
    assert tally(store, specimen_id).reference_cells == 900


def test_a_counted_field_keeps_the_cells_that_a_later_picture_shows_better(store):
    first = film(1, 600, rings=200, sharpness=0.2)
    specimen_id, _ = specimen(store, first, film(2, 300), film(1, 600), film(3, 300, rings=1))
    counted = tally(store, specimen_id)
    assert (counted.reference_cells, counted.called, counted.spare_fields) == (
        900,
        {"ring": 200},
        1,
    )


def test_fields_that_were_reviewed_already_stay_in_the_count(store):
    specimen_id, ids = specimen(store, film(1, 600, rings=200), film(2, 300, rings=2))
    set_excluded(store, FIRST, ids[0], "Is it this patient's?", excluded=True)
    agree_with_model(store, specimen_id)
    set_excluded(store, FIRST, ids[0], "It is", excluded=False)
    counted = tally(store, specimen_id)
    assert (counted.reference_cells, counted.stages, counted.spare_fields) == (900, {"ring": 2}, 0)
