"""Records that a model's server drops a part of what it is sent, once for each start of a run."""

from functools import partial

import structlog

from orchestrator.agents.base import AgentResult
from orchestrator.engine.run import Run
from orchestrator.gateway import Grant
from orchestrator.store.run.transaction import Transaction

log = structlog.get_logger()


async def record_server_warnings(run: Run, grant: Grant | None, result: AgentResult) -> None:
    """Store each new warning of the gateway or the agent as an event."""
    given = {result.warning, grant and grant.warning}
    new = sorted(warning for warning in given - run.server_warnings if isinstance(warning, str))
    run.server_warnings.update(new)
    if result.warning in new:  # the gateway logs its own
        log.warning(result.warning)
    for warning in new:
        await run.store.write(partial(Transaction.add_event, kind="model-server", detail=warning))
