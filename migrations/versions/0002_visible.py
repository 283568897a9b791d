"""Outages, retries of queued runs, and the context sizes that models have turned out to hold."""

from alembic import op
from sqlalchemy import BigInteger, Column, DateTime, ForeignKey, Integer, PrimaryKeyConstraint, Text

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.add_column("runs", Column("outage_cause", Text))
    op.add_column("runs", Column("outage_since", DateTime(timezone=True)))
    op.add_column("queue", Column("retries", BigInteger, nullable=False, server_default="0"))
    op.add_column("queue", Column("retry_seq", BigInteger))
    op.create_table(
        "context_limits",
        Column("run_id", Integer, ForeignKey("runs.id", ondelete="CASCADE"), nullable=False),
        Column("model", Text, nullable=False),
        Column("seq", BigInteger, autoincrement=False, nullable=False),
        Column("size", BigInteger, nullable=False),
        PrimaryKeyConstraint("run_id", "model", "seq"),
    )
