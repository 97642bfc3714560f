"""Studies and their slides, the register's columns and numbering, a user's language, and tiles."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    op.add_column("users", sa.Column("language", sa.String(), nullable=False, server_default=""))
    op.add_column("fields", sa.Column("tile", sa.JSON(), nullable=False, server_default="{}"))
    _create_table("studies", "name")
    _create_table("serials", "series", sa.Column("last", sa.Integer(), nullable=False))
    # SQLite takes a foreign key only as part of its column.
    op.execute(
        "ALTER TABLE specimens ADD COLUMN study_id INTEGER "
        "CONSTRAINT fk_specimens_study_id REFERENCES studies (id)"
    )
    for name, optional_kind in (
        ("age_months", sa.Integer()),
        ("sex", sa.String()),
        ("pregnant", sa.Boolean()),
        ("hours", sa.Double()),
    ):
        op.add_column("specimens", sa.Column(name, optional_kind, nullable=True))
    for name, kind, default in (
        ("ward", sa.String(), ""),
        ("slide", sa.String(), ""),
        ("arm", sa.String(), ""),
        ("undated", sa.Boolean(), sa.false()),
        ("imported", sa.JSON(), "{}"),
        ("model_tally", sa.JSON(), "{}"),
    ):
        op.add_column("specimens", sa.Column(name, kind, nullable=False, server_default=default))
    for name in ("study_id", "taken_at"):
        op.create_index(f"ix_specimens_{name}", "specimens", [name])
    op.drop_index("ix_cells_best_id", "cells")
    repeats = sa.text("best_id IS NOT NULL")
    op.create_index("ix_cells_best_id", "cells", ["best_id"], sqlite_where=repeats)


def _create_table(table: str, unique_text: str, *others: sa.Column) -> None:
    op.create_table(
        table,
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column(unique_text, sa.String(), nullable=False),
        *others,
        sa.PrimaryKeyConstraint("id", name=op.f(f"pk_{table}")),
        sa.UniqueConstraint(unique_text, name=op.f(f"uq_{table}_{unique_text}")),
    )
