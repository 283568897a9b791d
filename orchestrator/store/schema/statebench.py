"""These are the tables and views of StateBench."""

from typing import Any

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    Double,
    ForeignKey,
    Index,
    Integer,
    Table,
    Text,
    UniqueConstraint,
)

from orchestrator.store.schema.columns import FreeText, Time, key, metadata, required


def _case(*, in_key: bool) -> Column[Any]:
    case = ForeignKey("statebench_cases.id", ondelete="CASCADE")
    return Column("case_id", Integer, case, primary_key=in_key, nullable=False)


sweeps = Table(
    "statebench_sweeps",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("name", Text, nullable=False, unique=True),
    required("model", FreeText),
    required("config", Text),
    required("planned"),
    required("status", Text),
    Column("stop_detail", FreeText),
    Column("lease", Text),
    Column("owner", Text),
    Column("heartbeat", Double),
    Column("writes", BigInteger),  # counted under each lease, so that each is stored once
    required("created_at", Time),
)

# One case under one condition. It has no outcome until it is finished; a detail without
# one is why its last call failed.
cases = Table(
    "statebench_cases",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("sweep_id", Integer, ForeignKey(sweeps.c.id, ondelete="CASCADE"), nullable=False),
    required("name", Text),
    required("condition", Text),
    required("trace_id", Text),
    required("form", Text),
    required("tier", Text),
    required("variables"),
    required("assignments"),
    required("distractors", Text),
    required("distractor_share", Double),
    required("sample"),
    required("dependency_depth"),
    required("token_bucket"),
    Column("outcome", Text),
    Column("detail", FreeText),
    UniqueConstraint("sweep_id", "name", "condition", name="statebench_case_once"),
)

replies = Table(
    "statebench_replies",
    metadata,
    _case(in_key=True),
    key("step"),
    required("text", FreeText),
    required("truncated", Boolean),
)

answers = Table(
    "statebench_answers",
    metadata,
    _case(in_key=True),
    key("position"),
    required("variable", Text),
    required("expected", Text),
    required("answered", FreeText),
)

# A call stands at its reservation, marked as estimated, until it is settled.
calls = Table(
    "statebench_calls",
    metadata,
    Column("id", Integer, primary_key=True),
    _case(in_key=False),
    required("model", FreeText),
    *(required(part, BigInteger) for part in ("uncached", "cached", "cache_write", "output")),
    required("tokens"),
    Column("usd", Double),
    required("estimated", Boolean),
    Index("statebench_calls_by_case", "case_id"),
)

_CASES = "statebench_sweeps s JOIN statebench_cases c ON c.sweep_id = s.id"
_CASE = "s.name AS sweep, c.name AS case_id, c.condition"
_TOKENS = "CAST(coalesce(sum(m.tokens), 0) AS bigint)"
_USD = "CASE WHEN count(m.usd) = count(*) THEN coalesce(sum(m.usd), 0) END"
_OF_CASE = "FROM statebench_calls m WHERE m.case_id = c.id"
_OF_SWEEP = """FROM statebench_cases c JOIN statebench_calls m ON m.case_id = c.id
    WHERE c.sweep_id = s.id"""

VIEWS = {
    "v_statebench_sweeps": f"""
        SELECT s.name AS sweep, s.model, s.status, s.stop_detail, s.planned,
            (SELECT count(c.outcome) FROM statebench_cases c WHERE c.sweep_id = s.id) AS finished,
            (SELECT {_TOKENS} {_OF_SWEEP}) AS tokens, (SELECT {_USD} {_OF_SWEEP}) AS usd,
            s.config, s.created_at
        FROM statebench_sweeps s""",
    "v_statebench_cases": f"""
        SELECT {_CASE}, c.trace_id, c.form, c.tier, c.variables, c.assignments, c.distractors,
            c.distractor_share, c.sample, c.dependency_depth, c.token_bucket, c.outcome, c.detail,
            (SELECT {_TOKENS} {_OF_CASE}) AS tokens, (SELECT {_USD} {_OF_CASE}) AS usd
        FROM {_CASES}""",
    "v_statebench_answers": f"""
        SELECT {_CASE}, a.variable, a.expected, a.answered,
            CASE WHEN a.expected = a.answered THEN 1 ELSE 0 END AS correct
        FROM {_CASES} JOIN statebench_answers a ON a.case_id = c.id""",
    "v_statebench_replies": f"""
        SELECT {_CASE}, r.step, r.text, r.truncated
        FROM {_CASES} JOIN statebench_replies r ON r.case_id = c.id""",
    "v_statebench_calls": f"""
        SELECT {_CASE}, m.model, m.uncached AS uncached_tokens, m.cached AS cached_tokens,
            m.cache_write AS cache_write_tokens, m.output AS output_tokens, m.tokens, m.usd,
            m.estimated
        FROM {_CASES} JOIN statebench_calls m ON m.case_id = c.id""",
}
