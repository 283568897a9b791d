"""Tries an agent in the real sandbox and through a real gateway, with no provider behind it."""

from collections.abc import Sequence
from dataclasses import replace

import anyio

from evaluators.environment.environment import Environment
from evaluators.files.tree import Tree
from evaluators.task import Task
from orchestrator.agents import ShellAgent
from orchestrator.agents.base import (
    AgentFault,
    AgentRequest,
    AgentResult,
    LocalEngineClient,
    ModelAccess,
)
from orchestrator.agents.command import CommandAgent
from orchestrator.agents.session import AgentSession
from orchestrator.config.roles import AdvisorConfig
from orchestrator.engine.preflight.stub_provider import REPLY, ToolCall, stub_provider
from orchestrator.engine.run import AgentSlot
from orchestrator.errors import InputError, first_of
from orchestrator.gateway import CallFailed, Upstream, open_gateway
from orchestrator.search.contexts.builder import Context
from orchestrator.text import clip
from orchestrator.usage import Charge
from sandbox import OutOfDisk

_CONTEXT = Context("This is a rehearsal.\n", "Do as the reply says.\n")
_FILE = "rehearsal.txt"
_COMMAND = f"python -c 'print(6 * 7)' > {_FILE}"
_SECONDS = 120
_TRANSCRIPT_SHOWN = 1200


class _NoLedger:
    """Records nothing, since a dry run costs nothing."""

    async def reserve(self, invocation: int, model: str, bound: Charge) -> int:
        return 0

    async def settle(self, call: int, charge: Charge) -> None:
        pass


def distinct_stacks(slots: Sequence[AgentSlot]) -> list[AgentSlot]:
    """Return one slot for each agent and dialect."""
    stacks = {(slot.agent, slot.upstream and slot.upstream.config.api): slot for slot in slots}
    return list(stacks.values())


async def dry_run(slot: AgentSlot, task: Task, environment: Environment) -> str:
    """Try the slot's agent, and return what was shown to work, or raise InputError."""
    try:
        return await _rehearse(slot, task, environment)
    except OutOfDisk as ending:
        raise InputError(f"in a rehearsal, before any call to the model, {ending}") from None


async def _rehearse(slot: AgentSlot, task: Task, environment: Environment) -> str:
    agent = slot.agent
    tree = Tree() if isinstance(slot.config, AdvisorConfig) else task.seed
    role = slot.config.model_copy(update={"timeout": _SECONDS})
    session = AgentSession(
        task, environment, AgentRequest(role, _CONTEXT, tree=tree), LocalEngineClient()
    )
    if isinstance(agent, CommandAgent):
        await agent.locate(session)
        return "its program was found in the sandbox, and not run"
    if not isinstance(agent, ShellAgent):
        return "one model call, with no program to try"

    assert slot.upstream is not None
    session.task, session.request = _without_edit_rules(task), AgentRequest(role, _CONTEXT)
    call = agent.shell_call(_COMMAND) if agent.has_tools else None
    if fault := await _run_on_stub(slot, slot.upstream, session, call) or _missing_work(
        session.saved, call
    ):
        raise InputError(
            f"`agent: {role.agent}` failed a rehearsal in the {environment.backend.name} "
            f"sandbox, before any call to the model: {fault}. Check the role's `memory` and "
            "`processes` and the model's `context_tokens`, or try another sandbox.kind; "
            "for codex or claude, install the tested version (docs/reference/agents.md)\n"
            f"{clip(session.transcript, _TRANSCRIPT_SHOWN)}".rstrip()
        )
    done = "ran a shell command" if call else "passed on a reply"
    return f"{done}, in the sandbox and through the gateway ({slot.upstream.config.api})"


async def _run_on_stub(
    slot: AgentSlot, real: Upstream, session: AgentSession, call: ToolCall | None
) -> str | None:
    """Run the agent against the stub provider, and return the fault, if there was one."""
    fault = None
    with stub_provider(real.config.api, call) as address:
        stub = Upstream(real.config, address, None, real.context_tokens)
        async with (
            open_gateway(
                _NoLedger(), tokens=None, spent_tokens=0, on_halt=lambda _: None
            ) as gateway,
            gateway.grant(0, stub) as grant,
        ):
            session.request = replace(session.request, model=ModelAccess(grant.token, stub))
            session.engine = LocalEngineClient(gateway.port, grant=grant)
            with anyio.move_on_after(_SECONDS) as limit:
                try:
                    session.saved = await slot.agent.run(session)
                except* (AgentFault, CallFailed, OutOfDisk) as group:
                    fault = grant.fault or str(first_of(group))
    return f"it had not finished after {_SECONDS} s" if limit.cancelled_caught else fault


def _missing_work(result: AgentResult, call: ToolCall | None) -> str | None:
    """Return what the agent failed to do.

    Codex and Claude Code exit with status 0 even when their shell is broken.
    """
    file = result.files.tree.get(_FILE) if result.files else None
    if call and (file is None or file.content != b"42\n"):
        return "its shell command did not write the file that it should have"
    return None if REPLY in result.reply else "it did not pass on the model's reply"


def _without_edit_rules(task: Task) -> Task:
    """Return the task without edit rules, so that the snapshot keeps the dry run's file."""
    spec = task.spec.model_copy(update={"editable": ("*",), "ignore": (), "carry": ()})
    return replace(task, files=Tree(), spec=spec)
