import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from hypothesis import given, settings
from hypothesis import strategies as st

from malaria_core.errors import RuleError, StoreError
from malaria_core.laboratory import logbook, review
from malaria_core.laboratory.verdicts import VERDICT_NAMES
from malaria_core.pipeline import analyse_field
from malaria_core.store.database import DATABASE_FILE, Store
from malaria_core.store.packing import pack, unpack
from malaria_core.store.tables import CellRow, Row
from tests.support import BOSS, entry, give, signed_specimen, specimen_with, waiting


def test_the_migrations_make_the_declared_tables(store):
    with store.engine.connect() as connection:
        assert compare_metadata(MigrationContext.configure(connection), Row.metadata) == []


@pytest.mark.parametrize("table", ["decisions", "events", "reports"])
@pytest.mark.parametrize("statement", ["UPDATE {} SET id = id + 100", "DELETE FROM {}"])
def test_the_database_refuses_to_change_the_logs(store, table, statement):
    signed_specimen(store, uninfected=500, ring=1)
    with (
        closing(sqlite3.connect(store.home / DATABASE_FILE)) as database,
        pytest.raises(sqlite3.IntegrityError, match="append-only"),
    ):
        database.execute(statement.format(table))


def test_a_store_from_a_newer_version_is_refused(store):
    with store.engine.begin() as connection:
        connection.exec_driver_sql("UPDATE alembic_version SET version_num = '9999'")
    with pytest.raises(StoreError, match="newer version"):
        Store(store.home)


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


@settings(max_examples=15)
@given(
    st.lists(
        st.none() | st.tuples(st.integers(0, 2), st.sampled_from(list(VERDICT_NAMES))), max_size=12
    )
)
def test_any_run_of_verdicts_and_undos_is_logged_and_reopens(steps):
    with tempfile.TemporaryDirectory() as home:
        store = Store(Path(home))
        specimen_id = specimen_with(store, uninfected=20, ring=3)
        ids, standing, logged = [row.id for row in waiting(store, specimen_id)], [], 0
        for step in steps:
            if step:
                with store.read() as session:
                    row = session.get(CellRow, ids[step[0]])
                give(store, row, step[1], BOSS)
                standing.append(step)
            elif standing:
                review.undo(store, BOSS, specimen_id)
                standing.pop()
            else:
                with pytest.raises(RuleError):
                    review.undo(store, BOSS, specimen_id)
                continue
            logged += 1
        store.close()
        store, expected = Store(Path(home)), [dict(standing).get(index) for index in range(3)]
        with store.read() as session:
            assert [session.get(CellRow, cell_id).verdict for cell_id in ids] == expected
            assert len(list(logbook.decisions(session, logbook.LogFilter()))) == logged
        tally = entry(store, specimen_id).result.tally
        assert tally.parasitized == sum(
            verdict in ("ring", "trophozoite", "schizont") for verdict in expected
        )
        store.close()
