"""Adds the changes of candidates, and the parts that contexts share.

`orchestrator.store.migrate` fills in the changes of the stored candidates afterwards.
"""

from alembic import op
from sqlalchemy import BigInteger, Column, ForeignKey, Integer, PrimaryKeyConstraint, Text

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.create_table(
        "changes",
        Column("run_id", Integer, ForeignKey("runs.id", ondelete="CASCADE"), nullable=False),
        Column("candidate", BigInteger, nullable=False, autoincrement=False),
        Column("position", BigInteger, nullable=False, autoincrement=False),
        Column("seq", BigInteger, nullable=False),
        Column("path", Text, nullable=False),
        Column("added", BigInteger),
        Column("removed", BigInteger),
        Column("patch", Text),
        PrimaryKeyConstraint("run_id", "candidate", "position"),
    )
    op.create_table(
        "context_parts",
        Column("id", BigInteger().with_variant(Integer, "sqlite"), primary_key=True),
        Column("digest", Text, nullable=False, unique=True),
        Column("text", Text, nullable=False),
    )
    op.add_column("invocations", Column("parts", Text))
