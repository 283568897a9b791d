"""Adds duels, verifications, what lanes remember, and the tuning of constants."""

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    pass
