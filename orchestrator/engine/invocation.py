"""One invocation of an agent, from a fresh start to whatever ends it."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import AsyncExitStack
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import structlog

from evaluators.edit_rules import CheckedFiles
from evaluators.files.tree import Tree
from orchestrator.agents.base import (
    AgentRequest,
    LocalEngineClient,
    ModelAccess,
    Service,
    model_services,
)
from orchestrator.agents.sandbox_commands import SandboxCommand
from orchestrator.agents.session import AgentSession, NodeLost
from orchestrator.agents.submit_command import SubmitCommand
from orchestrator.config.run import WorkersConfig
from orchestrator.engine.run import AgentSlot, Run
from orchestrator.engine.scratch import is_full
from orchestrator.errors import first_of
from orchestrator.gateway import Grant
from orchestrator.search.contexts.builder import SMALLEST_CONTEXT, Context
from orchestrator.text import size_of

_SILENCE = 300.0  # seconds after which a time-out is the provider's doing, not the agent's
log = structlog.get_logger()


@dataclass(frozen=True)
class InvocationResult:
    session: AgentSession
    fault: str | None = None  # of the provider, the agent's program or the machine
    stopped: bool = False  # the run's end cut it short, or the loss of its node
    exhausted: bool = False  # its trial has no tokens or no time left


@dataclass(frozen=True)
class ResumeState:
    """For a trial that may take several invocations."""

    saved: Tree | None  # the workspace, as the last one left it
    seconds: float  # that are left
    commands: Sequence[SandboxCommand]
    services: Mapping[str, Service]


async def invoke(
    run: Run,
    slot: AgentSlot,
    invocation: int,
    context: Context,
    variables: Mapping[str, str],
    *,
    tree: Tree | None = None,
    reply_schema: dict[str, Any] | None = None,
    tokens: int | None = None,
    judge: Callable[[CheckedFiles], Awaitable[str]] | None = None,
    continuation: ResumeState | None = None,
) -> InvocationResult:
    request = AgentRequest(slot.config, context, variables, tree or Tree(), reply_schema)
    services: dict[str, Service] = {}
    if continuation:
        role = slot.config.model_copy(update={"timeout": continuation.seconds})
        request = replace(
            request, role=role, saved=continuation.saved, commands=continuation.commands
        )
        services |= continuation.services
    grant = None
    async with run.gateway.callback_channel() as callback_channel, AsyncExitStack() as stack:
        request = replace(request, callback_token=callback_channel.token)
        if upstream := slot.upstream:
            grant = await stack.enter_async_context(run.gateway.grant(invocation, upstream, tokens))
            request = replace(request, model=ModelAccess(grant.token, upstream.without_key()))
            services |= model_services(grant)
        if judge:
            request = replace(request, commands=[*request.commands, SubmitCommand()])
            services["judge"] = judge
        session = AgentSession(
            run.task,
            run.environment,
            request,
            LocalEngineClient(run.gateway.port, callback_channel, services),
        )
        if isinstance(slot.config, WorkersConfig) and slot.config.hosts:
            opening = run.gateway.proxy_grant(slot.config.hosts, partial(session.record, "network"))
            session.request = replace(
                request, proxy_token=(await stack.enter_async_context(opening)).token
            )
        lost = False
        with run.control.agent_scope() as scope:
            try:
                await session.run_agent(slot.agent)
            except* NodeLost as group:
                session.notes.append(str(first_of(group)))
                lost = True
    if lost:
        return InvocationResult(session, stopped=True)
    if grant and grant.overflowed and grant.unanswered:
        await _shrink_contexts(run, slot, context)
    return _ending(
        run, slot, session, grant, tokens, cut=scope.cancelled_caught or session.timed_out
    )


def _ending(
    run: Run,
    slot: AgentSlot,
    session: AgentSession,
    grant: Grant | None,
    tokens: int | None,
    *,
    cut: bool,
) -> InvocationResult:
    """Limits that the user set are no faults, however the agent's program took them."""
    stop, timeout = run.control.stop, slot.config.timeout
    # A program that gives up on a provider's error may still exit with status 0.
    fault = (grant and grant.fault) or session.fault
    if is_full(run.environment.scratch):
        return InvocationResult(session, "the disk is full")
    if stop and run.control.halted and (fault or cut):
        if stop.status == "paused":
            return InvocationResult(session, fault or stop.detail)
        session.notes.append(f"the Worker was stopped because {stop.detail}")
        return InvocationResult(session, stopped=True)
    if grant and grant.capped:
        if not grant.spent_tokens and tokens == run.config.workers.tokens:
            return InvocationResult(
                session, "workers.tokens leaves no room for even the first call; raise it"
            )
        session.notes.append("the Worker used up its trial's tokens")
        return InvocationResult(session, exhausted=True)
    # The last moments of a trial's time may be too few for any provider.
    unanswered = grant and grant.unanswered and session.role.timeout > timeout / 2
    if cut and grant and (unanswered or grant.silent_seconds > min(timeout / 2, _SILENCE)):
        return InvocationResult(
            session, fault or f"the provider did not answer within the {timeout:g} s allowed"
        )
    if cut:
        session.notes.append(f"the agent ran out of time after {timeout:g} s")
    return InvocationResult(session, fault, exhausted=cut)


async def _shrink_contexts(run: Run, slot: AgentSlot, overflowed: Context) -> None:
    size = max(size_of(overflowed.text) * 2 // 3, SMALLEST_CONTEXT)
    slot.limits = replace(slot.limits, size=size, compact=slot.limits.compact or size < 8000)
    detail = f"a context did not fit the model, so contexts are now cut to {size:,} bytes"
    log.warning(detail, hint="set model.context_tokens")
    await run.store.write(lambda tx: tx.add_event("context-overflow", detail))
