"""Keeps a provider's outage from costing an invocation its time, or from holding up a pause."""

from collections.abc import AsyncIterator, Collection
from contextlib import asynccontextmanager
from datetime import UTC, datetime, timedelta

import anyio

from orchestrator.agents.session import AgentSession
from orchestrator.concurrency import background_tasks
from orchestrator.config.run import RunConfig
from orchestrator.engine.control import Control
from orchestrator.gateway import Grant, Upstream
from orchestrator.store.run.history import History

# A stopping run waits this long for a provider, so that one failed call cuts no trial short.
PATIENCE_WHEN_STOPPING = timedelta(seconds=5)
_POLL_SECONDS = 0.2
# If a provider answers probes but fails one agent this often in a row, that is no outage.
OUTAGES_BEFORE_ERROR = 10


@asynccontextmanager
async def waiting_out_outages(
    control: Control, grant: Grant | None, session: AgentSession, stop: anyio.CancelScope
) -> AsyncIterator[None]:
    """Run the block once the provider takes calls, with the agent's clock stopped while they wait.

    If the run pauses or ends during an outage, `stop` is cancelled.
    """
    if grant is None:
        yield
        return
    before_start = anyio.CancelScope()

    async def cut_off_when_stopping() -> None:
        while not control.stop:
            await control.changed.wait()
        await until_outage_holds_up(grant)
        before_start.cancel()
        stop.cancel()

    async with background_tasks() as tasks:
        tasks.start_soon(grant.waits.follow, session.discount_outage)
        tasks.start_soon(cut_off_when_stopping)
        # An agent that has just given up on the provider would only do so again.
        with before_start:
            await grant.wait_for_provider()
        yield


async def until_outage_holds_up(grant: Grant) -> None:
    """Return once the grant's calls have waited for as long as a stopping run lets them."""
    while not grant.outage or datetime.now(UTC) - grant.outage.since < PATIENCE_WHEN_STOPPING:
        await anyio.sleep(_POLL_SECONDS)


def answered_before(upstreams: Collection[Upstream], history: History) -> list[Upstream]:
    """Return the models that have answered this run at the addresses that they have now."""

    def has_answered(upstream: Upstream) -> bool:
        model = upstream.config
        config = history.config_at_last_answer(model.name)
        then = RunConfig.model_validate_json(config).models if config else []
        return any(each.name == model.name and each.base_url == model.base_url for each in then)

    return list(filter(has_answered, upstreams))
