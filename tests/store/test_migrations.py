"""Migrations stand alone, so that no later change of the program alters what they do."""

import ast
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from malaria_core.store import formats
from malaria_core.store.database import DATABASE_FILE, Store
from malaria_core.store.engines import sqlite_engine

MIGRATIONS = sorted((Path(formats.__file__).parent / "migrations").rglob("*.py"))


@pytest.mark.parametrize("file", MIGRATIONS, ids=lambda file: file.stem)
def test_a_migration_imports_nothing_of_the_program(file):
    imports = [
        ast.unparse(node)
        for node in ast.walk(ast.parse(file.read_text(encoding="utf-8")))
        if isinstance(node, ast.Import | ast.ImportFrom)
    ]
    assert imports
    assert [line for line in imports if "malaria_core" in line or "from ." in line] == []


def test_a_new_store_is_what_the_migrations_make(tmp_path):
    Store(tmp_path).close()
    engine = sqlite_engine(tmp_path / "migrated.sqlite")
    with engine.begin() as connection:
        formats.migrate(connection)
    engine.dispose()

    def contents(name):
        with closing(sqlite3.connect(tmp_path / name)) as database:
            return sorted(database.iterdump())

    assert contents(DATABASE_FILE) == contents("migrated.sqlite")
