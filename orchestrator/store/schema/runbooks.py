"""These are the tables and views of runbooks."""

from typing import Any

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    Double,
    ForeignKey,
    Integer,
    Table,
    Text,
    UniqueConstraint,
)

from orchestrator.store.schema.columns import FreeText, Time, key, metadata, required

# A runbook run stands alone, with a name and a project's folder, or belongs to a run's trial.
runbook_runs = Table(
    "runbook_runs",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("name", Text, unique=True),
    Column("project", FreeText),
    Column("folder", FreeText),  # where its checks run
    Column("run_id", Integer, ForeignKey("runs.id", ondelete="CASCADE")),
    Column("trial", BigInteger),
    # Only for a trial: what another invocation needs in order to continue.
    Column("workspace", Text),
    Column("moved_with", Text),
    required("seconds", Double, default=0.0),
    required("closed", Boolean, default=False),  # its Worker is done
    required("revision"),
    required("state", Text),
    # Copies from the state, for queries.
    required("runbook", FreeText),
    required("digest", Text),
    required("phase", FreeText),
    required("status", Text),
    required("started_at", Time),
    required("updated_at", Time),
    UniqueConstraint("run_id", "trial"),
)


def _of_a_run(name: str, *columns: Column[Any]) -> Table:
    owner = ForeignKey("runbook_runs.id", ondelete="CASCADE")
    run = Column("runbook_run", Integer, owner, primary_key=True)
    return Table(name, metadata, run, key("revision"), *columns)


runbook_events = _of_a_run(
    "runbook_events",
    required("event", Text),
    required("phase", FreeText),
    Column("target", FreeText),
    required("text", FreeText),
    required("happened_at", Time),
)

runbook_results = _of_a_run(
    "runbook_results",
    key("position"),
    required("type", Text),
    required("purpose", Text),
    Column("strength", Text),
    required("what", FreeText),
    required("passed", Boolean),
    required("blocking", Boolean),
    required("unanswered", Boolean),
    required("output", FreeText),
    Column("exit_code", BigInteger),
)

_OWNER = "b.id AS runbook_run, b.name, r.name AS run, b.trial"
_RUNS = "runbook_runs b LEFT JOIN runs r ON r.id = b.run_id"
_EVENTS = f"{_RUNS} JOIN runbook_events e ON e.runbook_run = b.id"

VIEWS = {
    "v_runbook_runs": f"""
        SELECT {_OWNER}, b.project, b.runbook, b.digest, b.phase, b.status,
            b.started_at, b.updated_at
        FROM {_RUNS}""",
    "v_runbook_events": f"""
        SELECT {_OWNER}, e.revision, e.event, e.phase, e.target, e.text, e.happened_at
        FROM {_EVENTS}""",
    "v_runbook_checks": f"""
        SELECT {_OWNER}, e.revision, e.event, e.phase, e.target, c.position, c.purpose, c.type,
            c.strength, c.what, c.passed, c.blocking, c.unanswered, c.output, c.exit_code
        FROM {_EVENTS}
        JOIN runbook_results c ON c.runbook_run = b.id AND c.revision = e.revision""",
}
