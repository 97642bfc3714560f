import os
import shutil
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from sqlalchemy.exc import IntegrityError

from malaria_core.errors import RuleError, StoreError
from malaria_core.files import PictureFile
from malaria_core.films.thin.kind import THIN
from malaria_core.films.thin.verdicts import VERDICT_NAMES
from malaria_core.laboratory.admin import accounts, logbook
from malaria_core.laboratory.admin.erasure import erase_patient
from malaria_core.laboratory.admin.safekeeping import verify_store
from malaria_core.laboratory.counts import Tally
from malaria_core.laboratory.reports.stored import reports_of
from malaria_core.laboratory.specimens.fields import fields_of
from malaria_core.laboratory.specimens.intake import add_fields
from malaria_core.laboratory.specimens.registration import register
from malaria_core.laboratory.studies.stored import get_study, slides_of
from malaria_core.records import Cell, Prediction
from malaria_core.store.backups import back_up
from malaria_core.store.database import Store
from malaria_core.store.formats import known_formats
from malaria_core.store.packing import pack, unpack
from malaria_core.store.tables import CellRow, Decision, Row
from tests.support import (
    BOSS,
    SQUARE,
    amend,
    analyse_field,
    entry,
    give,
    holding,
    signed_specimen,
    specimen_with,
    tally,
    undo,
    waiting,
)


def test_the_migrations_make_the_declared_tables(any_store):
    store = any_store
    with store.engine.connect() as connection:
        assert compare_metadata(MigrationContext.configure(connection), Row.metadata) == []


@pytest.mark.parametrize("table", ["decisions", "events", "reports", "links"])
def test_the_database_refuses_to_change_the_logs(any_store, table):
    store = any_store
    signed_specimen(store, uninfected=500, ring=1)
    text = {
        "decisions": "note = 'x'",
        "events": "reason = '', detail = '{}'",
        "links": "salt = 'x'",
    }
    statements = [
        f"UPDATE {table} SET id = id + 100",
        f"UPDATE {table} SET {text.get(table, 'version = 2')}",
        f"DELETE FROM {table}",
        f"TRUNCATE {table}" if store.url else f"REPLACE INTO {table} SELECT * FROM {table}",
    ]
    if table == "links":
        statements.append("UPDATE links SET version = 9")
    for statement in statements:
        with pytest.raises(IntegrityError, match="append-only"), store.engine.begin() as connection:
            connection.exec_driver_sql(statement)


def test_a_store_from_a_newer_version_is_refused(store):
    with store.engine.begin() as connection:
        connection.exec_driver_sql("UPDATE alembic_version SET version_num = '9999'")
    with pytest.raises(StoreError, match="newer version"):
        Store(store.home, store.url)


@pytest.mark.parametrize("version", known_formats())
def test_a_store_of_each_format_opens_whole_after_a_backup(version, tmp_path):
    shutil.unpack_archive(Path(__file__).parent / "released" / f"{version}.zip", tmp_path)
    store = Store(tmp_path)
    first, second = entry(store, 1), entry(store, 2)
    assert (first.specimen.patient, first.state, first.conclusion.headline) == (
        "SIM-ONE",
        "Signed",
        "Parasitaemia 2.34%",
    )
    assert accounts.sign_in(store, "boss", "a test's password")
    give(store, waiting(store, 2)[0], "trophozoite")
    assert (second.result.undecided, sum(tally(store, 2).stages.values())) == (1, 2)
    with store.read() as session:
        assert session.query(Decision).filter(Decision.specimen_id <= 2).count() == 14
        assert reports_of(session, 1)[0].pdf.startswith(b"%PDF")
    # The pictures of the first of these stores are not named by their real digests.
    assert [
        fault for fault in verify_store(store).faults if not fault.startswith("Picture 0000")
    ] == []
    copies = list(store.before_migrations.glob("*"))
    assert len(copies) == (version != known_formats()[0])
    for copy in copies:
        with closing(sqlite3.connect(copy)) as old:
            assert old.execute("SELECT * FROM alembic_version").fetchall() == [(version,)]
            assert old.execute(
                "SELECT count(*) FROM decisions WHERE specimen_id <= 2"
            ).fetchall() == [(13,)]
    if version >= "0003":  # its third specimen has two pictures of the same cells
        assert entry(store, 3).conclusion.mixed_species == ["falciparum", "vivax"]
        amend(store, 3)
        assert tally(store, 3) == Tally(2, 500, {"ring": 2})
    if version >= "0004":  # its fourth has a thick film, photographed and counted at the eyepiece
        films = entry(store, 4).conclusion.films
        assert (films["eyepiece"].parasites_per_ul, films["thick"].reference_cells) == (3000, 3)
    if version >= "0005":  # its fifth was numbered by a pattern, and its sixth is a study's slide
        assert (entry(store, 5).specimen.accession, entry(store, 5).specimen.age_months) == (
            "SIM-004",
            30,
        )
        with store.read() as session:
            (slide,) = slides_of(session, get_study(session, "Simulated"))
        assert (slide.described.hours, slide.model["thin"].parasitized) == (24, 2)
    erase_patient(store, BOSS, "SIM-ONE", "Asked for")
    assert not holding(store, "SIM-ONE")


@pytest.mark.skipif(os.name != "posix", reason="Windows has access lists, not modes")
def test_stored_files_are_their_owners_alone(store, film, tmp_path):
    signed_specimen(store, uninfected=500, ring=1)
    list(add_fields(store, "first", register(store, "first", "B"), [PictureFile("a", film.jpeg())]))
    back_up(store, store.home / "one.zip")
    paths = [store.home, *store.home.rglob("*")]
    assert len(paths) > 15
    assert [path for path in paths if path.stat().st_mode & 0o077] == []


def test_text_that_a_database_cannot_hold_is_stored_without_it(any_store, film):
    store = any_store
    specimen_id = register(store, "first", "A\0B")
    list(add_fields(store, "first", specimen_id, [PictureFile("caf\udce9.jpg", film.jpeg())]))
    with store.read() as session:
        assert fields_of(session, specimen_id)[0].file == "caf?.jpg"
    assert entry(store, specimen_id).specimen.accession == "AB"


def test_cells_come_back_as_they_were_packed(film, model):
    cells = analyse_field(film.jpeg(), "", model).cells
    for before, after in zip(cells, unpack(pack(cells)), strict=True):
        assert (after.x, after.y, after.edge, after.prediction) == (
            before.x,
            before.y,
            before.edge,
            before.prediction,
        )
        np.testing.assert_array_equal(after.outline, before.outline)


def test_packed_cells_carry_the_names_of_their_labels():
    cells = tuple(
        Cell(5, 5, SQUARE + 5, Prediction(label, {"new": 0.25, "ring": 0.75}, None, ("new",)))
        for label in ("ring", "new")
    )
    assert [one.prediction for one in unpack(pack(cells))] == [one.prediction for one in cells]
    assert unpack(pack(())) == ()


@settings(max_examples=5, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.lists(
        st.none() | st.tuples(st.integers(0, 2), st.sampled_from(list(VERDICT_NAMES))), max_size=12
    )
)
def test_any_run_of_verdicts_and_undos_is_logged_and_reopens(new_database, steps):
    with tempfile.TemporaryDirectory() as home:
        store = Store(Path(home), new_database())
        specimen_id = specimen_with(store, uninfected=20, ring=3)
        ids, standing, logged = [row.id for row in waiting(store, specimen_id)], [], 0
        for step in steps:
            if step:
                with store.read() as session:
                    row = session.get(CellRow, ids[step[0]])
                give(store, row, step[1], BOSS)
                standing.append(step)
            elif standing:
                undo(store, specimen_id, BOSS)
                standing.pop()
            else:
                with pytest.raises(RuleError):
                    undo(store, specimen_id, BOSS)
                continue
            logged += 1
        store.close()
        store, expected = (
            Store(Path(home), store.url),
            [dict(standing).get(index) for index in range(3)],
        )
        with store.read() as session:
            assert [session.get(CellRow, cell_id).verdict for cell_id in ids] == expected
            assert len(list(logbook.decisions(session, logbook.LogFilter()))) == logged
        assert THIN.rule.parasitized(tally(store, specimen_id).stages) == sum(
            verdict in ("ring", "trophozoite", "schizont") for verdict in expected
        )
        assert verify_store(store).faults == []
        store.close()
