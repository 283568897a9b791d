"""Adds duels, verifications, what lanes remember, and the tuning of constants."""

from alembic import op
from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    DateTime,
    Double,
    ForeignKey,
    Integer,
    PrimaryKeyConstraint,
    Text,
)

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    _add_duels()
    _add_tuning()
    _add_profiles()
    _add_lane_memory()
    _add_verifications()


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


def _add_duels() -> None:
    op.create_table(
        "duels",
        Column("run_id", Integer, ForeignKey("runs.id", ondelete="CASCADE"), nullable=False),
        Column("candidate", BigInteger, nullable=False, autoincrement=False),
        Column("seq", BigInteger, nullable=False, autoincrement=False),
        Column("incumbent", BigInteger, nullable=False),
        Column("tree", Text, nullable=False),
        Column("incumbent_tree", Text, nullable=False),
        Column("judge_version", Text, nullable=False),
        Column("pairs", Text, nullable=False),
        Column("rounds", BigInteger, nullable=False),
        Column("verdict", Text, nullable=False),
        Column("is_ahead", Boolean, nullable=False),
        Column("change", Double),
        Column("low", Double),
        Column("high", Double),
        PrimaryKeyConstraint("run_id", "candidate", "seq"),
    )
    op.create_index(
        "duels_by_trees", "duels", ["run_id", "tree", "incumbent_tree", "judge_version", "seq"]
    )
    op.create_index("duels_by_judge", "duels", ["run_id", "judge_version", "seq"])
    op.add_column("tallies", Column("undecided", BigInteger, nullable=False, server_default="0"))


def _add_lane_memory() -> None:
    op.add_column("lanes", Column("toolbox", Text))
    op.add_column("lanes", Column("done", Boolean))
    op.add_column("trials", Column("previous", BigInteger))
    op.add_column("trials", Column("freed", BigInteger))
    op.create_table(
        "toolboxes",
        Column("run_id", Integer, ForeignKey("runs.id", ondelete="CASCADE"), nullable=False),
        Column("trial", BigInteger, nullable=False, autoincrement=False),
        Column("seq", BigInteger, nullable=False, autoincrement=False),
        Column("tree", Text, nullable=False),
        PrimaryKeyConstraint("run_id", "trial", "seq"),
    )


def _add_verifications() -> None:
    op.create_table(
        "verifications",
        Column("run_id", Integer, ForeignKey("runs.id", ondelete="CASCADE"), nullable=False),
        Column("seq", BigInteger, nullable=False, autoincrement=False),
        Column("position", BigInteger, nullable=False, autoincrement=False),
        Column("as_of", BigInteger, nullable=False),
        Column("candidate", BigInteger, nullable=False),
        Column("judge_version", Text, nullable=False),
        Column("purpose", Text, nullable=False),
        Column("rounds", BigInteger, nullable=False),
        *(Column(name, Double) for name in ("change", "low", "high", "score", "seed_score")),
        Column("failure", Text),
        Column("verified_at", DateTime(timezone=True), nullable=False),
        PrimaryKeyConstraint("run_id", "seq", "position"),
    )


def _add_tuning() -> None:
    op.create_table(
        "tuning_steps",
        Column("run_id", Integer, ForeignKey("runs.id", ondelete="CASCADE"), nullable=False),
        Column("id", BigInteger, nullable=False, autoincrement=False),
        Column("seq", BigInteger, nullable=False),
        Column("study", Text, nullable=False),
        Column("epoch", BigInteger, nullable=False),
        Column("parent", BigInteger, nullable=False),
        Column("setting", Text, nullable=False),
        Column("status", Text, nullable=False),
        Column("score", Double),
        Column("untuned", Double),
        Column("feedback", Text, nullable=False),
        Column("evaluations", BigInteger, nullable=False),
        Column("seconds", Double, nullable=False),
        PrimaryKeyConstraint("run_id", "id"),
    )
    op.create_index("tuning_steps_by_study", "tuning_steps", ["run_id", "study", "id"])
    op.create_index("tuning_steps_by_epoch", "tuning_steps", ["run_id", "epoch"])
    op.create_table(
        "tunings",
        Column("run_id", Integer, ForeignKey("runs.id", ondelete="CASCADE"), nullable=False),
        Column("seq", BigInteger, nullable=False, autoincrement=False),
        Column("study", Text, nullable=False),
        Column("epoch", BigInteger, nullable=False),
        Column("parent", BigInteger, nullable=False),
        Column("judge_version", Text, nullable=False),
        Column("report", Text, nullable=False),
        Column("setting", Text),
        Column("candidate", BigInteger),
        PrimaryKeyConstraint("run_id", "seq"),
    )
    op.create_index("tunings_by_study", "tunings", ["run_id", "study", "seq"])
