"""Runs one invocation of an agent, with its own access to the gateway, and says why it ended."""

from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack
from dataclasses import replace
from functools import partial

from evaluators.edit_rules import CheckedFiles
from evaluators.files.tree import Tree
from orchestrator.agents import run_agent
from orchestrator.agents.base import (
    AgentRequest,
    AgentResult,
    EndReason,
    LocalEngineClient,
    ModelAccess,
    RunbookClient,
)
from orchestrator.agents.session import AgentSession
from orchestrator.agents.submit_command import CompareCommand, SubmitCommand
from orchestrator.config.roles import WorkersConfig
from orchestrator.engine.checkpoints import (
    checkpoint_on_error,
    store_checkpoint,
    take_last_checkpoint,
)
from orchestrator.engine.outages import waiting_out_outages
from orchestrator.engine.overflow import shrink_contexts
from orchestrator.engine.run import AgentSlot, Run
from orchestrator.engine.server_warnings import record_server_warnings
from orchestrator.gateway import Grant
from sandbox.disk_watch import is_full

_SILENCE = 300.0  # seconds after which a time-out is the provider's doing, not the agent's


async def invoke(
    run: Run,
    slot: AgentSlot,
    invocation: int,
    request: AgentRequest,
    *,
    tokens: int | None = None,
    judge: Callable[[CheckedFiles, bool], Awaitable[str]] | None = None,
    runbook: RunbookClient | None = None,
    trial: int | None = None,
    toolbox: Callable[[Tree], Awaitable[None]] | None = None,
) -> AgentResult:
    """Run the slot's agent on a request. Its calls are charged to `invocation`, up to `tokens`.

    A Worker's checkpoints are stored for `trial`, and its toolbox is given to `toolbox`.
    """
    gateway, grant = run.gateway, None
    checkpoint = partial(store_checkpoint, run.store, invocation, trial)
    async with AsyncExitStack() as stack:
        channel = await stack.enter_async_context(gateway.callback_channel())
        request = replace(request, callback_token=channel.token, tokens=tokens)
        if upstream := slot.upstream:
            grant = await stack.enter_async_context(gateway.grant(invocation, upstream, tokens))
            request = replace(request, model=ModelAccess(grant.token, upstream.without_key()))
        if judge:
            commands = [*request.commands, SubmitCommand(), CompareCommand()]
            request = replace(request, commands=commands)
        engine = LocalEngineClient(
            gateway.port, channel, grant, judge, runbook, checkpoint, toolbox
        )
        session = AgentSession(run.task, run.environment, request, engine)
        if isinstance(slot.config, WorkersConfig) and slot.config.hosts:
            opening = gateway.proxy_grant(slot.config.hosts, partial(session.record, "network"))
            proxy = await stack.enter_async_context(opening)
            session.request = replace(request, proxy_token=proxy.token)
            session.engine = replace(engine, proxy=proxy)
        async with checkpoint_on_error(session):
            with run.control.agent_scope() as stop:
                async with waiting_out_outages(run.control, grant, session, stop):
                    result = await run_agent(slot.agent, session, stop)
            await stack.aclose()
            await run.environment.disk.wait_for_room()
    await record_server_warnings(run, grant, result)
    if result.reason != EndReason.NODE_LOST:
        if grant and grant.overflowed and grant.unanswered:
            await shrink_contexts(run, slot, request.context)
        result = _with_true_reason(result, run, slot, request, grant, tokens)
    if trial and result.reason != EndReason.DONE:
        # Its checkpoints are scored before its snapshot is stored, and that can be interrupted.
        await take_last_checkpoint(session)
    elif result.toolbox is not None:
        await engine.save_toolbox(result.toolbox)
    return result


def _with_true_reason(
    result: AgentResult,
    run: Run,
    slot: AgentSlot,
    request: AgentRequest,
    grant: Grant | None,
    tokens: int | None,
) -> AgentResult:
    """Correct an agent's account of its end with what the gateway and the run know.

    A limit that the user set is no fault, however the agent's program took it.
    """

    def ended(reason: EndReason, fault: str | None = None) -> AgentResult:
        if fault and grant and grant.lost_to_outage:
            return replace(result, reason=EndReason.OUTAGE, fault=fault).with_note(fault)
        return replace(result, reason=reason, fault=fault)

    stop, halted, timeout = run.control.stop, run.control.halted, slot.config.timeout
    was_cut = result.reason in (EndReason.TIMEOUT, EndReason.RUN_STOPPED)
    # A program that gives up on a provider's error may still exit with status 0.
    fault = (grant and grant.fault) or result.fault
    if is_full(run.environment.scratch):
        return ended(EndReason.FAULT, "the disk is full")
    if stop and (result.reason == EndReason.RUN_STOPPED or (halted and (fault or was_cut))):
        if stop.status == "paused":
            return ended(EndReason.RUN_STOPPED, fault or stop.detail)
        note = f"the Worker was stopped because {stop.detail}"
        return ended(EndReason.RUN_STOPPED).with_note(note)
    if grant and grant.capped:
        if not grant.spent_tokens and tokens == run.config.workers.tokens:
            fault = "workers.tokens leaves no room for even the first call; raise it"
            return ended(EndReason.FAULT, fault)
        return ended(EndReason.OUT_OF_TOKENS).with_note("the Worker used up its trial's tokens")
    if result.reason == EndReason.OUT_OF_DISK:
        return ended(EndReason.OUT_OF_DISK, fault)
    if not was_cut:
        return ended(EndReason.FAULT if fault else EndReason.DONE, fault)
    # The last moments of a trial's time may be too few for any provider.
    unanswered = grant and grant.unanswered and request.role.timeout > timeout / 2
    if unanswered or (grant and grant.silent_seconds > min(timeout / 2, _SILENCE)):
        fault = fault or f"the provider did not answer within the {timeout:g} s allowed"
        return ended(EndReason.FAULT, fault)
    note = f"the agent ran out of time after {timeout:g} s"
    return ended(EndReason.TIMEOUT, fault).with_note(note)
