from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from malaria_core.learning.datasets.labelled import MarkedField
from malaria_core.learning.datasets.matching import cells_around, pair
from malaria_core.learning.evaluation.figures import field_figures
from malaria_core.learning.evaluation.scoring import Unit, macro_f1, parasite_f1, score
from malaria_core.records import Appearance, Rejection
from tests.support import cell, field_of

WIDTH = 40


def square(x, y):
    return np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)]) * WIDTH // 2 + (x, y)


def marked(source, marks, size=WIDTH):
    """`marks` gives the label at each x."""
    centres = np.array([(x, 50) for x in marks]).reshape(-1, 2)
    labels = np.array(list(marks.values()), str)
    return MarkedField(Path(), source, labels, centres, np.full(centres.shape, size))


def analysed(labels):
    cells = [replace(cell(x, 50, label), outline=square(x, 50)) for x, label in labels.items()]
    return replace(field_of(cells), appearance=Appearance(WIDTH, (0.2, 0.4, 0.2)))


def test_pairing_is_one_to_one_and_within_reach():
    cells, marks = np.array([(4, 0), (-5, 0), (30, 0)]), np.array([(0, 0), (9, 0), (37, 0)])
    assert pair(cells, marks, 10).tolist() == [1, 0, -1]


def test_a_mark_on_a_parasite_goes_to_the_cell_around_it_not_to_the_nearest_centre():
    cells = np.array([(0, 0), (30, 0)])
    outlines = [square(0, 0), np.array([(22, -8), (38, -8), (38, 8), (22, 8)])]
    marks = np.array([(18.0, 0), (-22, 0), (0, 90)])
    assert cells_around(marks, cells, outlines, WIDTH).tolist() == [0, 0, -1]


def test_scoring_follows_the_method():
    marks = {0: "ring", 100: "ring", 200: "ring", 300: "uninfected", 400: "uninfected"}
    field = marked("iml", marks | {500: "difficult"})
    labels = {0: "schizont", 100: "unsure", 300: "ring", 400: "other", 500: "ring"}
    counts = score(field, analysed(labels)).counts()
    assert (counts.found, counts.red_marks) == (3, 5)
    assert (counts.hits, counts.misses, counts.false_alarms) == (1, 2, 1)
    assert (counts.shown, counts.needless) == (2, 1)
    assert parasite_f1([counts]).value == pytest.approx(0.4)
    assert parasite_f1([score(field, Rejection("", "")).counts()]).value == 0


def test_small_marks_at_the_rim_are_hits_and_two_in_one_cell_count_once():
    field = marked("gambia", {17: "ring", 90: "ring", 110: "ring", 200: "artefact"}, size=8)
    counts = score(field, analysed({0: "ring", 100: "ring", 200: "ring"})).counts()
    assert (counts.hits, counts.misses, counts.false_alarms) == (2, 0, 1)


def test_the_figures_of_mature_parasites_count_those_of_refused_fields():
    marks = {0: "schizont", 100: "schizont", 200: "parasitized", 300: "trophozoite"}
    labels = {0: "schizont", 100: "other", 200: "gametocyte", 300: "ring"}
    figures = field_figures(
        [
            score(marked("gambia", marks), analysed(labels)),
            score(marked("gambia", {0: "schizont"}), Rejection("", "")),
        ]
    )
    assert figures["Schizonts named: gambia (model-labelled)"].counts == "1 of 3"
    assert figures["Asexual forms called gametocytes: gambia (model-labelled)"].counts == "1 of 5"
    assert figures["Parasites shown: gambia"].counts == "3 of 5"
    assert figures["Fields refused: gambia"].counts == "1 of 2"
    assert figures["Parasite F1: iml"].value is None


def test_calls_on_unmarked_films_are_given_in_a_thousand_red_cells():
    labels = {0: "ring", 100: "uninfected", 200: "uninfected", 300: "uninfected", 400: "other"}
    figure = field_figures([score(marked("uganda", {}), analysed(labels))])["Cells called: uganda"]
    assert figure.unit is Unit.PER_THOUSAND
    assert figure.unit.show(figure.value) == "250.0 in 1,000"
    assert figure.interval == pytest.approx((0.0063, 0.8059), abs=1e-4)


def test_macro_f1():
    assert macro_f1(np.array([[3, 1], [2, 4]])) == pytest.approx((6 / 9 + 8 / 11) / 2)
