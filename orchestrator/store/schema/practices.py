"""These are the tables and views of practices and postmortems."""

from typing import Any

from sqlalchemy import BigInteger, Boolean, Column, Double, ForeignKey, Integer, Table, Text

from orchestrator.store.schema import views
from orchestrator.store.schema.columns import FreeText, Time, history, key, metadata, required

# The library, which all runs share. A version never changes; retiring adds one.
practices = Table(
    "practices",
    metadata,
    key("name", Text),
    key("version"),
    required("text", FreeText),
    required("golden", Boolean),
    required("role", Text),
    Column("task", FreeText),
    Column("model", FreeText),
    Column("phase", FreeText),
    required("evidence", FreeText),
    required("retired", Boolean),
    required("added_at", Time),
)

# A run's active practices. Each row holds a copy, so that contexts depend on the run's rows alone.
rules = history(
    "practice_rules",
    key("seq"),
    key("label", Text),
    required("name", Text),
    Column("version", BigInteger),
    Column("proposal", BigInteger),
    required("practice", Text),  # JSON
    required("since_epoch"),
    Column("ended_seq", BigInteger),
)

# The practices that were in the scope of each context. `seq` is the invocation's.
readings = history(
    "practice_readings",
    key("seq"),
    key("label", Text),
    required("name", Text),
    Column("version", BigInteger),
    Column("proposal", BigInteger),
    Column("phase", FreeText),
    required("held", Boolean),
)

# Outside the run's history: a postmortem needs no lease, and no fork inherits it or its cost.
postmortems = Table(
    "postmortems",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("run_id", Integer, ForeignKey("runs.id", ondelete="CASCADE"), nullable=False),
    required("task", FreeText),
    required("epoch"),
    required("context", FreeText),
    required("truncated", Boolean),
    required("token_limit"),
    Column("reply", FreeText),
    Column("refusals", FreeText),
    required("started_at", Time),
)


def _of_a_postmortem(name: str, *columns: Column[Any]) -> Table:
    postmortem = ForeignKey("postmortems.id", ondelete="CASCADE")
    owner: Column[int] = Column("postmortem", postmortem, nullable=False)
    return Table(name, metadata, Column("id", Integer, primary_key=True), owner, *columns)


# Until it is settled, a call stands at its reservation.
calls = _of_a_postmortem(
    "postmortem_calls",
    required("model", Text),
    required("reserved_tokens"),
    required("uncached"),
    required("cached"),
    required("cache_write"),
    required("output"),
    required("tokens"),
    Column("usd", Double),
    required("estimated", Boolean),
)

proposals = _of_a_postmortem(
    "proposals",
    required("status", Text),
    required("gap", Text),
    required("name", Text),
    required("cause", FreeText),
    required("trials", Text),  # JSON
    Column("practice", FreeText),
    Column("command", FreeText),
    Column("phase", FreeText),
    Column("accepted_as", Text),
    Column("decided_at", Time),
)

_POSTMORTEMS = "runs r JOIN postmortems m ON m.run_id = r.id"
_NONE = "CAST(NULL AS bigint)"

VIEWS = {
    "v_practices": """
        SELECT p.name, p.version, p.text, p.golden, p.role, p.task, p.model, p.phase, p.evidence,
            p.retired, p.added_at,
            p.version = (SELECT max(x.version) FROM practices x WHERE x.name = p.name) AS latest
        FROM practices p""",
    "v_run_practices": """
        SELECT r.name AS run, p.label AS practice, p.name, p.version, p.proposal, p.since_epoch,
            p.ended_seq IS NULL AS in_force, p.seq AS from_step, p.ended_seq AS until_step
        FROM runs r JOIN practice_rules p ON p.run_id = r.id""",
    "v_context_practices": """
        SELECT r.name AS run, i.seq AS invocation, i.role, i.epoch, i.worker, i.trial,
            p.label AS practice, p.name, p.version, p.proposal, p.phase, p.held AS fits
        FROM runs r JOIN practice_readings p ON p.run_id = r.id
        JOIN invocations i ON i.run_id = p.run_id AND i.seq = p.seq""",
    "v_postmortems": f"""
        SELECT r.name AS run, m.id AS postmortem, m.epoch, m.token_limit, m.context, m.reply,
            m.refusals, m.started_at
        FROM {_POSTMORTEMS}""",
    "v_proposals": f"""
        SELECT r.name AS run, p.id AS proposal, m.id AS postmortem, p.status, p.gap, p.name,
            p.cause, p.trials, p.practice, p.command, p.phase, p.accepted_as, p.decided_at
        FROM {_POSTMORTEMS} JOIN proposals p ON p.postmortem = m.id""",
    # Postmortems join the search's own calls and contexts.
    "v_calls": f"""{views.VIEWS["v_calls"]}
        UNION ALL
        SELECT r.name, 'postmortem', {_NONE}, c.model, c.uncached, c.cached, c.cache_write,
            c.output, c.tokens, c.usd, c.estimated, {_NONE}, c.reserved_tokens
        FROM {_POSTMORTEMS} JOIN postmortem_calls c ON c.postmortem = m.id""",
    "v_contexts": f"""{views.VIEWS["v_contexts"]}
        UNION ALL
        SELECT r.name, 'postmortem', m.epoch, {_NONE}, {_NONE}, m.context, m.truncated, {_NONE}
        FROM {_POSTMORTEMS}""",
}
