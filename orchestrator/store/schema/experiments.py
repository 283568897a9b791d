"""These are the tables and views of experiments. Their runs' results are in the runs' tables."""

from sqlalchemy import BigInteger, Column, Double, ForeignKey, Table, Text

from orchestrator.store.schema.columns import key, metadata, required

experiments = Table(
    "experiments",
    metadata,
    key("name", Text),
    required("basis", Text),  # what all its runs start from, as JSON
    Column("checkpoint", BigInteger),  # the seq that its runs are forked at
    # What a run with no limit of its own may spend.
    Column("share_tokens", BigInteger),
    Column("share_usd", Double),
)

# A row is written before its run is made, so that a crash in between leaves no stray run.
experiment_runs = Table(
    "experiment_runs",
    metadata,
    key("run", Text),
    Column("experiment", Text, ForeignKey("experiments.name"), nullable=False),
    required("variant", Text),
    required("repeat"),
    required("settings", Text),  # the variant's, as JSON
)

VIEWS = {
    "v_experiments": """
        SELECT e.experiment, e.variant, e.repeat, e.run
        FROM experiment_runs e JOIN runs r ON r.name = e.run""",
}
