"""This table holds what `sla verify` found. Its measurements are in `measurements`."""

from sqlalchemy import Column, Double, Text

from orchestrator.store.schema.columns import FreeText, Time, history, key, required

# One verification is the rows of one `seq`. The first is the figure that is quoted.
verifications = history(
    "verifications",
    key("seq"),
    key("position"),
    required("as_of"),  # the run's seq when the candidates were chosen
    required("candidate"),
    required("judge_version", Text),
    required("purpose", Text),  # that of its measurements
    required("rounds"),
    Column("change", Double),  # this and the next four are null if there is a `failure`
    Column("low", Double),
    Column("high", Double),
    Column("score", Double),
    Column("seed_score", Double),
    Column("failure", FreeText),
    required("verified_at", Time),
)

VIEWS = {
    "v_verifications": """
        SELECT r.name AS run, v.seq AS verification, v.candidate, v.purpose, v.change, v.low,
            v.high, v.rounds, v.score, v.seed_score, v.failure, v.judge_version, v.verified_at,
            EXISTS (SELECT 1 FROM bests x WHERE x.run_id = r.id AND x.seq > v.as_of)
                OR EXISTS (SELECT 1 FROM revisions x WHERE x.run_id = r.id AND x.seq > v.as_of)
                AS stale
        FROM runs r JOIN verifications v ON v.run_id = r.id""",
}
