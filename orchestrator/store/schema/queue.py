"""This is the table of the daemons' queue."""

from sqlalchemy import BigInteger, Boolean, Column, Double, ForeignKey, Integer, Table, Text

from orchestrator.store.schema.columns import metadata, required

# One row for each run that was ever handed to the daemons. Times are on the database's clock.
queue = Table(
    "queue",
    metadata,
    Column("run_id", Integer, ForeignKey("runs.id", ondelete="CASCADE"), primary_key=True),
    required("wanted", Boolean),
    required("queued_at", Double),
    required("queued_seq"),  # the run's seq at that time
    required("overrides", Text),
    required("failures"),  # in a row, with no trial finished between them
    required("not_before", Double),
    # A daemon's claim.
    Column("daemon", Text),
    Column("heartbeat", Double),
    # Notifications: the last seq that they have covered, and when a sender's claim expires.
    required("told_seq"),
    required("telling_until", Double, default=0.0),
    # Retries in a row after trouble that may pass, and the run's seq while one is due.
    Column("retries", BigInteger, nullable=False, server_default="0"),
    Column("retry_seq", BigInteger),
)

VIEWS: dict[str, str] = {}
