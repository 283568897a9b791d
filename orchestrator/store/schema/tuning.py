"""These tables and this view hold the tuner's work."""

from sqlalchemy import BigInteger, Column, Double, Index, Text

from orchestrator.store.schema.columns import FreeText, history, key, required

# One setting before the judge. Only a setting that wins becomes a candidate.
tuning_steps = history(
    "tuning_steps",
    key("id"),
    required("seq"),
    required("study", Text),  # names the judge and the program
    required("epoch"),
    required("parent"),  # the candidate whose constants were set
    required("setting", Text),  # JSON
    required("status", Text),
    Column("score", Double),
    Column("untuned", Double),  # the parent's score beside it, on a noisy task
    required("feedback", FreeText),
    required("evaluations"),
    required("seconds", Double),
    Column("metrics", Text),  # JSON
    Index("tuning_steps_by_study", "run_id", "study", "id"),
    Index("tuning_steps_by_epoch", "run_id", "epoch"),
)

# What a study had shown when the tuner left it, and the setting that it then offered, if any.
tunings = history(
    "tunings",
    key("seq"),
    required("study", Text),
    required("epoch"),
    required("parent"),
    required("judge_version", Text),
    required("report", Text),  # JSON
    Column("setting", Text),
    Column("candidate", BigInteger),
    Index("tunings_by_study", "run_id", "study", "seq"),
)

VIEWS = {
    "v_tuning": """
        SELECT r.name AS run, s.id AS step, s.epoch, s.parent, s.setting, s.status, s.score,
            s.untuned AS untuned_score, s.feedback, s.evaluations, s.seconds, s.metrics
        FROM runs r JOIN tuning_steps s ON s.run_id = r.id""",
}
