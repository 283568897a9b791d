"""Adds duels, verifications, what lanes remember, and the tuning of constants."""

from alembic import op
from sqlalchemy import BigInteger, Column, ForeignKey, Integer, PrimaryKeyConstraint, Text

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    _add_profiles()


def _add_profiles() -> None:
    op.create_table(
        "profiles",
        Column("run_id", Integer, ForeignKey("runs.id", ondelete="CASCADE"), nullable=False),
        Column("task", Text, nullable=False),
        Column("tree", Text, nullable=False),
        Column("seq", BigInteger, nullable=False, autoincrement=False),
        Column("output", Text, nullable=False),
        PrimaryKeyConstraint("run_id", "task", "tree", "seq"),
    )
