"""A new kind of film takes one file. This one counts worms against dots, in pictures of text."""

import hashlib
from types import SimpleNamespace

import numpy as np
import pytest

from malaria_core.errors import RuleError
from malaria_core.files import PictureFile
from malaria_core.films.kind import UNSURE, CountingRule, FilmKind
from malaria_core.films.registry import KINDS
from malaria_core.laboratory.admin.safekeeping import verify_store
from malaria_core.laboratory.counts import ModelCount
from malaria_core.laboratory.reports.files.downloads import signed_versions
from malaria_core.laboratory.review import decisions
from malaria_core.laboratory.specimens import intake, registration
from malaria_core.laboratory.specimens.fields import cells_of, fields_of
from malaria_core.records import Appearance, Cell, Field, Flag, Prediction
from tests.support import (
    FIRST,
    SQUARE,
    encoded,
    entry,
    findings,
    give,
    seen,
    sign,
    specimen_with,
    waiting,
)

LABEL_OF_LETTER = {"w": "worm", ".": "dot"}


def analyse_field(data, name, model):
    cells = []
    for number, letter in enumerate(data.rpartition(b"|")[2].decode()):
        label, x = LABEL_OF_LETTER[letter], 15 + 30 * number
        probabilities = {one: float(one == label) for one in ("dot", "worm")}
        flag = Flag.PARASITE if label == "worm" else None
        prediction = Prediction(label, probabilities, flag, ("worm",))
        cells.append(Cell(x, 15, SQUARE + np.array([x, 15]), prediction))
    digest = hashlib.sha256(data).hexdigest()
    return Field(name, digest, 400, 30, Appearance(20, (1, 1, 1)), tuple(cells), 1.0, film="toy")


TOY = FilmKind(
    name="toy",
    title="Toy film",
    label_names={"worm": "Worm", "dot": "Dot"},
    label_colours={"worm": "#ff0000", "dot": "#000000"},
    parasite_labels=("worm",),
    verdict_names={"worm": "Worm", "dot": "Dot", UNSURE: "Unsure"},
    verdict_keys={"worm": "W", "dot": "D", UNSURE: "S"},
    label_of_verdict={"worm": "worm", "dot": "dot"},
    rule=CountingRule(
        reference_name="dots",
        reference_labels=("dot",),
        parasitized_labels=("worm",),
        fewest=5,
        fewest_when_light=5,
        light_share=0,
        target=10,
        assumed_per_ul=8000,
    ),
    load_model=lambda: SimpleNamespace(card=SimpleNamespace(identity="toy-1")),
    analyse_field=analyse_field,
)


@pytest.fixture(autouse=True)
def known(monkeypatch):
    monkeypatch.setitem(KINDS, TOY.name, TOY)


def pictures(*texts):
    blank = encoded(np.full((30, 400, 3), 200, np.uint8))
    return [PictureFile(f"{text}.png", blank + b"|" + text.encode()) for text in texts]


def test_it_is_stored_reviewed_counted_and_signed(store):
    specimen_id = registration.register(store, FIRST.name, "A", "P")
    files, count = pictures("ww....", "", "w....."), ModelCount(TOY)
    for field in intake.add_fields(store, FIRST.name, specimen_id, files, film=TOY):
        count.add(field.cells)
    assert (count.summary()["dots"], count.summary()["parasitized"]) == (9, 3)
    with store.read() as session:
        stored = [cells_of(session, field) for field in fields_of(session, specimen_id)]
    assert [len(cells) for cells in stored] == [6, 0, 6]
    assert stored[0][0].prediction.probabilities == {"dot": 0, "worm": 1}

    first, second, third = waiting(store, specimen_id)
    with pytest.raises(RuleError, match="ring is not a verdict"):
        give(store, first, "ring")
    give(store, first, "worm")
    page = [decisions.Verdict.on(second, "worm"), decisions.Verdict.on(third, "dot")]
    decisions.decide(store, FIRST, specimen_id, page, singly=False)
    findings(store, specimen_id, species="undetermined")
    counted = sign(store, specimen_id).films["toy"]
    assert (counted.fields, counted.reference_cells, counted.stages) == (3, 10, {"worm": 2})
    assert counted.parasites_per_ul == 1600
    with store.read() as session:
        (version,) = signed_versions(session, entry(store, specimen_id).specimen)
    assert b"2 of 10 dots" in version.files()["FHIR"][1]()
    assert verify_store(store).faults == []


def test_a_specimen_counts_its_films_apart_and_has_one_conclusion(store):
    specimen_id = specimen_with(store, uninfected=600)
    intake.submit(store, FIRST.name, seen(store, specimen_id), pictures("w........"), TOY)
    intake.analyse_waiting(store)
    give(store, waiting(store, specimen_id)[0], "worm")
    conclusion = entry(store, specimen_id).conclusion
    examined = {name: film.reference_cells for name, film in conclusion.films.items()}
    assert examined == {"thin": 600, "toy": 8}
    assert conclusion.headline == "Plasmodium: parasitaemia 12.50%"
