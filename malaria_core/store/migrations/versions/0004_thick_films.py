"""Thick films: the count at the eyepiece, the patient's white cells, dust, and a read's film."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.add_column("specimens", sa.Column("white_cells_per_ul", sa.Integer(), nullable=True))
    for table, name, kind, default in (
        ("specimens", "eyepiece", sa.JSON(), "{}"),
        ("fields", "dust", sa.JSON(), "[]"),
        ("reads", "film", sa.String(), "thin"),
    ):
        op.add_column(table, sa.Column(name, kind, nullable=False, server_default=default))
    op.execute("ALTER TABLE reads RENAME COLUMN red_cells TO reference_cells")
