"""These are the tables of the search. Users query the views instead.

A run's history is one sequence of transactions. Every row has the `seq` of the transaction that
added it, and a column that is filled in later has a `*_seq` beside it, so any earlier state can be
read back.
"""

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    Double,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    Table,
    Text,
)

from orchestrator.store.schema.columns import (
    FreeText,
    Time,
    history,
    key,
    metadata,
    partial_index,
    required,
)

# Files, tree manifests and transcripts, shared by all runs.
blobs = Table(
    "blobs",
    metadata,
    key("digest", Text),
    Column("base", Text),  # the blob that `data` is a difference from
    required("data", LargeBinary),
)

runs = Table(
    "runs",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("name", Text, nullable=False, unique=True),
    required("created_at", Time),
    Column("parent_run", ForeignKey("runs.id")),
    Column("fork_seq", BigInteger),
    Column("fork_tokens", BigInteger),
    Column("variant", Text),
    required("status", Text),
    Column("stop_reason", Text),
    Column("stop_detail", FreeText),
    Column("sandbox", Text),
    # The lease.
    Column("lease", Text),
    Column("owner", Text),
    Column("heartbeat", Double),
    # Current values, cached from the history.
    required("seq", default=0),
    required("tokens", default=0),
    required("usd", Double, default=0.0),
    required("unpriced_calls", default=0),
    required("estimated_tokens", default=0),
    required("truncated_contexts", default=0),
    required("unplanned_epochs", default=0),
    required("counted_trials", default=0),
    required("active_seconds", Double, default=0.0),
    # The outage that the owner is waiting out. It means nothing once that owner has gone.
    Column("outage_cause", FreeText),
    Column("outage_since", Time),
)

# Cached from `trials`, like the totals above.
outcome_counts = history("outcome_counts", key("outcome", Text), required("trials"))

# Cached from the settled `calls`.
spend = history(
    "spend",
    key("role", Text),
    key("model", Text),
    required("calls"),
    required("uncached"),
    required("cached"),
    required("cache_write"),
    required("output"),
    required("tokens"),
    required("estimated"),  # tokens
    required("usd", Double),
    required("unpriced_calls"),
)

settings = history(
    "settings",
    key("seq"),
    required("config", Text),
    required("task", Text),
    required("prompts", Text),
    required("judge_version", Text),
)

events = history(
    "events",
    key("id"),
    required("seq"),
    required("kind", Text),
    required("detail", FreeText),
    required("happened_at", Time),
)

epochs = history(
    "epochs",
    key("epoch"),
    required("seq"),
    required("best", default=0),  # the candidate from which its new directions start
    Column("best_score", Double),
    required("fallback", Boolean),  # no plan was usable
    required("counted_trials", default=0),  # this and the next: the run's, as it opened
    required("active_seconds", Double, default=0.0),
)

assignments = history(
    "assignments",
    key("epoch"),
    key("worker"),
    required("seq"),
    required("direction", FreeText),
    required("proposal", FreeText),
    Column("start", BigInteger),  # a candidate to start from
    Column("port", BigInteger),  # a candidate whose change the Worker is shown
)

# A lane or trial names its assignment by that table's key: the epoch that planned it, and Worker.
lanes = history(
    "lanes",
    key("worker"),
    key("seq"),
    required("epoch"),
    required("candidate"),
    required("since_epoch"),
    required("fresh", Boolean),
    Column("last_trial", BigInteger),
    required("trials_without_gain"),
    required("idle_trials", default=0),
    required("fixed", Boolean, default=False),
    Column("toolbox", Text),  # a tree
    Column("done", Boolean),
)

# The tree in a trial's toolbox, from its start and after each change. The latest row holds.
toolboxes = history("toolboxes", key("trial"), key("seq"), required("tree", Text))

trials = history(
    "trials",
    key("id"),
    required("seq"),
    required("epoch"),
    required("worker"),
    required("number"),
    required("parent"),
    Column("parent_score", Double),
    required("started_at", Time),
    # Filled in with the snapshot.
    Column("work_seq", BigInteger),
    Column("candidate", BigInteger),
    required("report", FreeText, default=""),
    required("notes", FreeText, default=""),
    Column("fault", FreeText),
    # Filled in at the end.
    Column("end_seq", BigInteger),
    Column("outcome", Text),
    Column("score", Double),
    Column("detail", FreeText),
    Column("metrics", Text),
    Column("idle", Boolean),
    Column("ended_at", Time),
    Column("active_seconds", Double),  # this and the next two: the run's
    Column("settled_tokens", BigInteger),
    Column("settled_usd", Double),
    Column("end_reason", Text),  # why its Worker ended; filled in with the last snapshot
    Column("last_candidate", BigInteger),  # that snapshot, which need not be the one that counts
    Column("previous", BigInteger),  # the last trial that its lane remembered when it began
    Column("freed", BigInteger),  # trials left to its assignment, if its Worker said it was done
    Index("trials_by_rank", "run_id", "epoch", "worker", "number"),
    Index("trials_by_end", "run_id", "end_seq"),
)

# These two have no `seq`, since their rows are deleted when their trial ends.
checkpoint_files = history(
    "checkpoint_files",
    key("trial"),
    key("number"),
    key("position"),
    required("path", Text),
    Column("mode", Text),  # this and the next two are null for a deleted file
    Column("digest", Text),
    Column("data", LargeBinary),
    required("periodic", Boolean),  # the checkpoint was the latest at the end of an interval
)
checkpoint_transcripts = history(
    "checkpoint_transcripts", key("invocation"), required("data", LargeBinary)
)

candidates = history(
    "candidates",
    key("id"),
    required("seq"),
    required("tree", Text),
    required("epoch"),
    Column("worker", BigInteger),
    required("number"),
    Column("direction", FreeText),
    Column("trial", BigInteger),  # null for one that is not for the judge
    required("tokens", default=0),  # spent when it was made
    Column("disqualified_seq", BigInteger),
    Index("candidates_by_tree", "run_id", "tree", "epoch", "worker", "number"),
    Index("candidates_by_trial", "run_id", "trial"),
)

parents = history("parents", key("candidate"), key("position"), required("seq"), required("parent"))

# Candidates that were confirmed to be better than their first parent.
gains = history(
    "gains",
    key("epoch"),
    key("worker"),
    key("number"),
    required("seq"),
    required("candidate"),
    required("parent"),
)

# Challenges to the best that no Worker made: merges, and people's own candidates.
offers = history(
    "offers",
    key("epoch"),
    key("number"),
    required("seq"),
    required("onto"),
    Column("gain", BigInteger),  # what a merge brings in; null for a person's
    Column("candidate", BigInteger),  # null if the merge gave nothing to score
    Column("end_seq", BigInteger),
    Column("outcome", Text),
    Index("offers_by_gain", "run_id", "gain"),
    partial_index("open_offers", "end_seq", where="end_seq IS NULL"),
)

guidance = history(
    "guidance",
    key("id"),
    required("seq"),
    required("text", FreeText),
    required("given_at", Time),
    Column("withdrawn_seq", BigInteger),
)

measurements = history(
    "measurements",
    key("candidate"),
    key("seq"),
    required("judge_version", Text),
    required("tree", Text),
    required("purpose", Text),  # first, repeat or holdout
    required("split", Text),
    required("seed"),
    required("node", Text),
    required("hardware", Text, default=""),
    required("status", Text),
    Column("score", Double),
    required("metrics", Text),
    required("feedback", FreeText),
    required("log", FreeText),
    Column("files", Text),  # the tree of the judge's outputs, if it gave any
    required("seconds", Double),
    required("measured_at", Time),
    Index("measurements_by_tree", "run_id", "tree", "judge_version", "purpose", "seq"),
)

# What the task's `profile` printed for a tree, under the task with this digest. Empty if it failed.
profiles = history(
    "profiles", key("task", Text), key("tree", Text), key("seq"), required("output", FreeText)
)

# What a candidate is taken to score, from its measurements. The latest row holds.
estimates = history(
    "estimates",
    key("candidate"),
    key("seq"),
    Column("score", Double),
    required("repeats", default=0),
    Column("spread", Double),
    Column("review", Text),
    partial_index("held_estimates", "review", where="review = 'held'"),
)

noise_samples = history(
    "noise_samples",
    key("judge_version", Text),
    key("seq"),
    key("position"),
    required("size"),
    required("mean", Double),
    required("squares", Double),
)

# Each row adds rounds to the duel of two trees, and says how it stands after all its rounds.
duels = history(
    "duels",
    key("candidate"),
    key("seq"),
    required("incumbent"),
    required("tree", Text),
    required("incumbent_tree", Text),
    required("judge_version", Text),
    required("pairs", Text),  # JSON
    required("rounds"),
    required("verdict", Text),
    required("is_ahead", Boolean),
    Column("change", Double),
    Column("low", Double),
    Column("high", Double),
    Index("duels_by_trees", "run_id", "tree", "incumbent_tree", "judge_version", "seq"),
    Index("duels_by_judge", "run_id", "judge_version", "seq"),
)

# Trees that a person has disqualified, and the transactions in which people changed scores.
bans = history("bans", key("tree", Text), required("seq"))
revisions = history("revisions", key("seq"))

# Written by any process, and answered by the run's owner.
requests = Table(
    "requests",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("run_id", Integer, ForeignKey("runs.id", ondelete="CASCADE"), nullable=False),
    required("kind", Text),
    required("arguments", Text),
    required("made_at", Time),
    Column("done_seq", BigInteger),
    Column("answer", FreeText),
    Column("refused", Boolean),
    partial_index("pending_requests", "id", where="done_seq IS NULL"),
)

bests = history(
    "bests",
    key("seq"),
    key("position"),  # a revision writes the whole curve anew in one transaction
    Column("replaced_seq", BigInteger),
    required("candidate"),
    Column("score", Double),
    required("tokens"),
)

DEAD_END = "not_better > 3 * improved"

tallies = history(
    "tallies",
    key("direction", FreeText),
    key("seq"),
    Column("replaced_seq", BigInteger),
    required("first_epoch"),
    required("last_epoch"),
    required("improved"),
    required("not_better"),
    required("inconclusive"),
    Column("best_score", Double),
    Column("undecided", BigInteger, nullable=False, server_default="0"),
    partial_index("recent_tallies", "last_epoch", where="replaced_seq IS NULL"),
    partial_index(
        "dead_ends",
        "not_better",
        "last_epoch",
        "direction",
        where=f"replaced_seq IS NULL AND {DEAD_END}",
    ),
    partial_index(
        "tallies_by_score", "best_score", "last_epoch", "direction", where="replaced_seq IS NULL"
    ),
)

invocations = history(
    "invocations",
    key("seq"),
    required("role", Text),
    required("epoch"),
    Column("worker", BigInteger),
    Column("trial", BigInteger),
    required("preamble", Text, default=""),  # this and the next are empty if there are parts
    required("context", FreeText, default=""),
    required("truncated", Boolean),
    Column("transcript_seq", BigInteger),
    Column("transcript", Text),
    Column("parts", Text),  # JSON: ids in `context_parts`
    Index("invocations_by_trial", "run_id", "trial", "epoch"),
)

# The size to which contexts are cut for a model, since a larger one overflowed. The latest holds.
context_limits = history("context_limits", key("model", Text), key("seq"), required("size"))

# Until it is settled, a call stands at its reservation.
calls = history(
    "calls",
    key("seq"),
    required("invocation"),
    required("model", Text),
    required("reserved_tokens"),
    Column("settled_seq", BigInteger),
    required("uncached"),
    required("cached"),
    required("cache_write"),
    required("output"),
    required("tokens"),
    Column("usd", Double),
    required("estimated", Boolean),
    Index("calls_by_invocation", "run_id", "invocation"),
    partial_index("open_calls", "settled_seq", where="settled_seq IS NULL"),
)
