"""Specimens whose every cell is dictated by the test, so that no model is involved."""

import hashlib
import io
import shutil
import subprocess
import time
from dataclasses import replace
from itertools import count
from pathlib import Path

import numpy as np
from PIL import Image
from typer.testing import CliRunner

from malaria_core.cli import app
from malaria_core.cli.bench.analysis import COMMAND
from malaria_core.films import recognising
from malaria_core.films.recognising import Known, Models
from malaria_core.films.thick.labels import LABELS as THICK_LABELS
from malaria_core.films.thin.labels import LABELS, STAGES
from malaria_core.films.thin.model import Model
from malaria_core.laboratory import models
from malaria_core.laboratory.counts import Tally
from malaria_core.laboratory.events import Action, log_event
from malaria_core.laboratory.reports import signing
from malaria_core.laboratory.reports.calls import record_call
from malaria_core.laboratory.review import decisions, queue
from malaria_core.laboratory.settings import change_settings
from malaria_core.laboratory.specimens import eyepiece, registration
from malaria_core.laboratory.specimens.intake import insert_field
from malaria_core.laboratory.specimens.tallies import tallies_of
from malaria_core.laboratory.studies.enrolment import enrol, stored_slides
from malaria_core.laboratory.studies.folders import StudyFolder
from malaria_core.laboratory.studies.plans import Plan
from malaria_core.laboratory.worklist import entry_of
from malaria_core.records import Appearance, Cell, Field, Flag, Prediction
from malaria_core.store.tables import CellRow, Row, Specimen, User

FIRST = User(name="first", supervisor=False, may_sign=True)
SECOND = User(name="second", supervisor=False, may_sign=False)
THIRD = User(name="third", supervisor=False, may_sign=False)
BOSS = User(name="boss", supervisor=True, may_sign=True)
SQUARE = np.array([(-9, -9), (9, -9), (9, 9), (-9, 9)])
_serial = count(1)


def malaria(*arguments, typed=None):
    """The command, within this process."""
    done = CliRunner().invoke(app, list(map(str, arguments)), input=typed, catch_exceptions=False)
    return subprocess.CompletedProcess(arguments, done.exit_code, done.stdout, done.stderr)


def malaria_process(*arguments, typed=None):
    return subprocess.run(
        [*COMMAND, *map(str, arguments)],
        capture_output=True,
        text=True,
        input=typed,
        start_new_session=True,
    )


def eventually(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def encoded(pixels, kind="PNG", **options):
    file = io.BytesIO()
    (pixels if isinstance(pixels, Image.Image) else Image.fromarray(pixels)).save(
        file, kind, **options
    )
    return file.getvalue()


def analyse_field(data, name, model):
    """As a thin film, whatever it looks like."""
    return recognising.analyse_field(data, name, Models.of(model), Known("thin"))


def spot(x, y, kind="other", **others):
    """An object of a thick film. `kind` is a label, or "unsure" for another that is flagged."""
    label = "other" if kind == "unsure" else kind
    flag = {"parasite": Flag.PARASITE, "unsure": Flag.UNSURE}.get(kind)
    said = Prediction(
        label, {name: float(name == label) for name in THICK_LABELS}, flag, ("parasite",)
    )
    return Cell(int(x), int(y), SQUARE + np.array([int(x), int(y)]), said, **others)


def thick_field(seed, **kinds):
    labels = [kind for kind, total in kinds.items() for _ in range(total)]
    # Far apart, as in a real film.
    places = 3 * scattered(len(labels), seed) + np.random.default_rng(seed).integers(
        -25, 26, (len(labels), 2)
    )
    spots = [spot(*place, kind) for place, kind in zip(places, labels, strict=True)]
    return replace(field_of(spots), film="thick")


def thick_specimen(store, patient="P1", **kinds):
    specimen_id = registration.register(store, FIRST.name, f"A{next(_serial)}", patient)
    add(store, specimen_id, thick_field(specimen_id, **kinds))
    return specimen_id


def cell(x, y, kind="uninfected", **others):
    """`kind` is a label, or "unsure" for a healthy cell that is flagged."""
    label = "uninfected" if kind == "unsure" else kind
    flag = Flag.PARASITE if label in STAGES else Flag.UNSURE if kind == "unsure" else None
    said = Prediction(label, {name: float(name == label) for name in LABELS}, flag, STAGES)
    return Cell(int(x), int(y), SQUARE + np.array([int(x), int(y)]), said, **others)


def scattered(total, seed):
    """Places 20 px cells could have: a grid with gaps, shaken."""
    rng, side = np.random.default_rng(seed), int(np.sqrt(1.6 * total)) + 1
    slots = rng.permutation(side * side)[:total]
    return (
        30 + 32 * np.column_stack([slots % side, slots // side]) + rng.integers(-6, 7, (total, 2))
    )


def field_of(cells, digest=None, sharpness=0.4):
    side = max((max(one.x, one.y) for one in cells), default=0) + 30
    return Field(
        "field.png",
        digest or f"{next(_serial):064}",
        side,
        side,
        Appearance(20, (0.2, 0.4, 0.2)),
        tuple(cells),
        sharpness,
    )


def add(store, specimen_id, field):
    """The field gets a blank picture, of its own unless another field has the same digest."""
    picture = (
        encoded(np.full((field.height, field.width, 3), 200, np.uint8)) + field.digest.encode()
    )
    field = replace(field, digest=hashlib.sha256(picture).hexdigest())
    store.pictures.keep(field.digest, picture)
    with store.write() as session:
        return insert_field(
            session, FIRST.name, session.get(Specimen, specimen_id), field, "test-model"
        ).id


def specimen_with(store, patient="P1", accession=None, **kinds):
    specimen_id = registration.register(
        store, FIRST.name, accession or f"A{next(_serial)}", patient
    )
    add_cells(store, specimen_id, **kinds)
    return specimen_id


def add_cells(store, specimen_id, **kinds):
    labels = [kind for kind, total in kinds.items() for _ in range(total)]
    places = scattered(len(labels), specimen_id)
    add(
        store,
        specimen_id,
        field_of([cell(*place, kind) for place, kind in zip(places, labels, strict=True)]),
    )


def entry(store, specimen_id):
    with store.read() as session:
        return entry_of(session, specimen_id)


def seen(store, specimen_id):
    return entry(store, specimen_id).seen


def tally(store, specimen_id):
    """The thin film's, without the number of cells reviewed, which few tests are about."""
    return replace(tallies_of(entry(store, specimen_id).specimen).get("thin", Tally()), reviewed=0)


def findings(store, specimen_id, user=FIRST, **read):
    registration.record_findings(store, user, seen(store, specimen_id), **read)


def correct(store, specimen_id, user=FIRST, reason="a slip", **changes):
    specimen = entry(store, specimen_id).specimen
    names = ("accession", "patient", "taken_at", "red_cells_per_ul", "white_cells_per_ul")
    description = {name: getattr(specimen, name) for name in names} | changes
    registration.correct(store, user, seen(store, specimen_id), reason, **description)


def call(store, specimen_id, told="the ward", at=None):
    record_call(store, FIRST, seen(store, specimen_id), told, at)


def count_at_eyepiece(store, specimen_id, presses, stages=()):
    eyepiece.add_presses(store, FIRST.name, seen(store, specimen_id), "all", presses)
    eyepiece.finish(store, FIRST, seen(store, specimen_id), len(presses), stages)


def amend(store, specimen_id, reason="PCR", user=FIRST):
    signing.open_amendment(store, user, seen(store, specimen_id), reason)


def void(store, specimen_id, reason="The slide broke", user=FIRST):
    registration.void(store, user, seen(store, specimen_id), reason)


def undo(store, specimen_id, user=FIRST):
    with store.read() as session:
        last = decisions.undoable(session, specimen_id, user)
    decisions.undo(store, user, specimen_id, last[0].action if last else "")


def set_settings(store, **changes):
    change_settings(store, BOSS, "A test", **changes)


def cell_row(store, cell_id):
    with store.read() as session:
        row = session.get(CellRow, cell_id)
        assert row.best  # loaded while the session is open
        return row


def waiting(store, specimen_id, user=FIRST):
    with store.read() as session:
        return queue.waiting_cells(session, specimen_id, user)


def give(store, row, verdict, user=FIRST, *, singly=True):
    return decisions.decide(
        store,
        user,
        row.specimen_id,
        [decisions.Verdict.on(row, verdict)],
        singly=singly,
    )


def agree_with_model(store, specimen_id):
    verdicts = [decisions.Verdict.on(row, row.label) for row in waiting(store, specimen_id)]
    decisions.decide(store, FIRST, specimen_id, verdicts, singly=True)


def sign(store, specimen_id, user=FIRST, comment=None):
    shown = entry(store, specimen_id)
    return signing.sign(store, user, shown.seen, shown.conclusion, comment)


def signed_specimen(store, **kinds):
    specimen_id = specimen_with(store, **kinds)
    agree_with_model(store, specimen_id)
    findings(store, specimen_id, species="falciparum")
    sign(store, specimen_id)
    return specimen_id


def all_rows(store):
    with store.engine.connect() as connection:
        return {
            table.name: connection.execute(table.select().order_by(table.c.id)).all()
            for table in Row.metadata.sorted_tables
        }


def holding(store, text):
    """The tables and the files in which a text can be found."""
    tables = [name for name, rows in all_rows(store).items() if text in str([*map(tuple, rows)])]
    store.close()  # reading an open database's files would release its locks
    files = [path for path in store.home.rglob("*") if path.is_file()]
    return tables + [path for path in files if text.encode() in path.read_bytes()]


def offer(store, model, source="without-iml", **candidates_errors):
    """A candidate whose comparison is dictated."""
    other = Model(model.folder / source).card
    shutil.copytree(model.folder / source, store.models / other.weights_identity)
    usual = {"not_shown": 1, "not_called": 2, "false_alarms": 5, "needless": 9}
    candidate = models.Candidate(
        name=other.weights_identity,
        fitted_parasites=10,
        held_out_specimens=1,
        held_out_cells=900,
        held_out_parasites=9,
        current=models.Score(identity=models.current_model(store).card.identity, **usual),
        candidate=models.Score(identity=other.identity, **usual | candidates_errors),
    )
    with store.write() as session:
        log_event(session, "boss", Action.MODEL_ADAPTED, **candidate.model_dump())
    return candidate.name


def study_with(store, name, slides):
    """`slides` holds each one's description and its cells. Returns their specimens' ids."""
    folder = StudyFolder(Path(name), {one.slide: [] for one, _ in slides}, [])
    study = enrol(store, BOSS.name, Plan(folder, {one.slide: one for one, _ in slides}, []), name)
    with store.read() as session:
        ids = {one.slide: one.id for one in stored_slides(session, study).values()}
    for one, kinds in slides:
        add_cells(store, ids[one.slide], **kinds)
    return [ids[one.slide] for one, _ in slides]
