"""Adds checkpoints, outages, retries of queued runs, and the context sizes that models hold."""

from alembic import op
from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    DateTime,
    ForeignKey,
    Integer,
    LargeBinary,
    PrimaryKeyConstraint,
    Text,
)

revision = "0002"
down_revision = "0001"


def _run_id() -> Column[int]:
    return Column("run_id", Integer, ForeignKey("runs.id", ondelete="CASCADE"), nullable=False)


def upgrade() -> None:
    op.create_table(
        "checkpoint_files",
        _run_id(),
        Column("trial", BigInteger, nullable=False, autoincrement=False),
        Column("number", BigInteger, nullable=False, autoincrement=False),
        Column("position", BigInteger, nullable=False, autoincrement=False),
        Column("path", Text, nullable=False),
        Column("mode", Text),
        Column("digest", Text),
        Column("data", LargeBinary),
        Column("periodic", Boolean, nullable=False),
        PrimaryKeyConstraint("run_id", "trial", "number", "position"),
    )
    op.create_table(
        "checkpoint_transcripts",
        _run_id(),
        Column("invocation", BigInteger, nullable=False, autoincrement=False),
        Column("data", LargeBinary, nullable=False),
        PrimaryKeyConstraint("run_id", "invocation"),
    )
    op.add_column("trials", Column("end_reason", Text))
    op.add_column("trials", Column("last_candidate", BigInteger))
    # A Worker's transcript was stored when it ended. Without one, it had only used `submit`.
    op.execute(
        """UPDATE trials SET end_reason = 'done' WHERE work_seq IS NOT NULL AND EXISTS (
            SELECT 1 FROM invocations i WHERE i.run_id = trials.run_id AND i.trial = trials.id
                AND i.transcript_seq IS NOT NULL)"""
    )
    op.add_column("runs", Column("outage_cause", Text))
    op.add_column("runs", Column("outage_since", DateTime(timezone=True)))
    op.add_column("queue", Column("retries", BigInteger, nullable=False, server_default="0"))
    op.add_column("queue", Column("retry_seq", BigInteger))
    op.create_table(
        "context_limits",
        _run_id(),
        Column("model", Text, nullable=False),
        Column("seq", BigInteger, autoincrement=False, nullable=False),
        Column("size", BigInteger, nullable=False),
        PrimaryKeyConstraint("run_id", "model", "seq"),
    )
