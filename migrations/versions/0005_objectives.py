"""Adds the metrics of tuning steps, and leaves the judge's invocations out of `v_contexts`."""

from alembic import op
from sqlalchemy import Column, Text

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    op.add_column("tuning_steps", Column("metrics", Text))
