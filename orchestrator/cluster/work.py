"""The kinds of work that a node does: a trial, an evaluation and a profile."""

from collections.abc import Awaitable, Callable, Collection, Mapping, Sequence
from contextlib import nullcontext
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any, Protocol, cast

import anyio

from evaluators.edit_rules import CheckedFiles
from evaluators.environment.environment import Environment
from evaluators.files.tree import Tree
from evaluators.judge.model_access import ModelCalls
from evaluators.judge.profile import ProfileResult
from evaluators.judge.result import Evaluation, EvaluatorProtocol
from evaluators.task import Task
from orchestrator.agents import Agent, run_agent
from orchestrator.agents.base import AgentRequest, AgentResult, RunbookClient
from orchestrator.agents.session import AgentSession
from orchestrator.cluster.client import JobClient
from orchestrator.concurrency import background_tasks
from orchestrator.gateway import Completion, Prompt
from orchestrator.gateway.callbacks import (
    CallbackChannel,
    CommandHandler,
    CommandReply,
    CommandRequest,
)
from orchestrator.runbook.state import Event, State

# One evaluator does all of a node's evaluations, each with a job and a gateway port of its own.
_evaluating: ContextVar[tuple[JobClient, int]] = ContextVar("evaluating")


@dataclass(frozen=True)
class NodeRuntime:
    """What a node has prepared in order to do one run's work."""

    task: Task
    environment: Environment
    agent: Agent | None  # if it takes trials
    evaluator: EvaluatorProtocol | None  # if it takes evaluations
    require_disk_space: Callable[[], None]  # on a full disk, a failure says nothing about a program
    remarks: Sequence[str] = ()  # for the run's events

    @property
    def calls_gateway(self) -> bool:
        """Whether any of its sandboxes may be given the gateway's port."""
        return bool(self.agent or (self.evaluator and self.task.spec.evaluator.model_access))


class Work(Protocol):
    """What the run process gives a node that has claimed a job."""

    async def run(self, runtime: NodeRuntime, job: JobClient) -> object: ...


@dataclass(frozen=True)
class TrialWork:
    """One invocation of the Workers' agent."""

    request: AgentRequest
    dask_ports: Collection[int | None]

    async def run(self, runtime: NodeRuntime, job: JobClient) -> AgentResult:
        async def answer(number: int, command: str, arguments: list[str]) -> None:
            reply = await engine.channel.call(CommandRequest(command, tuple(arguments)))
            await job.call("reply", number, reply or CommandReply("the sandbox has closed", 1))

        async def follow_events() -> None:
            async for event, arguments in job.events:
                if event == "stop":
                    stop.cancel()
                elif event == "outage":
                    await session.discount_outage(*arguments)
                else:
                    tasks.start_soon(answer, *arguments)

        assert runtime.agent is not None
        async with job.run.gateway_port(self.dask_ports) as port, background_tasks() as tasks:
            engine, stop = RemoteEngineClient(job, port), anyio.CancelScope()
            session = AgentSession(runtime.task, runtime.environment, self.request, engine)
            tasks.start_soon(follow_events)
            return await run_agent(runtime.agent, session, stop)


@dataclass(frozen=True)
class EvaluationWork:
    """One evaluation. `options` are the keyword arguments of `evaluate`."""

    tree: Tree
    options: Mapping[str, Any]
    incumbents: Collection[str]  # the trees whose builds are worth keeping
    dask_ports: Collection[int | None]

    async def run(self, runtime: NodeRuntime, job: JobClient) -> Evaluation:
        assert runtime.evaluator is not None
        runtime.environment.builds.incumbents = self.incumbents
        calls_model = runtime.task.spec.evaluator.model_access
        async with job.run.gateway_port(self.dask_ports) if calls_model else nullcontext(0) as port:
            _evaluating.set((job, port))
            return await runtime.evaluator.evaluate(self.tree, **self.options)


@dataclass(frozen=True)
class ProfileWork:
    """One run of the task's `profile`."""

    tree: Tree
    incumbents: Collection[str]

    async def run(self, runtime: NodeRuntime, job: JobClient) -> ProfileResult:
        assert runtime.evaluator is not None
        runtime.environment.builds.incumbents = self.incumbents
        return await runtime.evaluator.profile(self.tree)


class RemoteEngineClient:
    """The `EngineClient` of an agent on a node."""

    def __init__(self, job: JobClient, port: int) -> None:
        self.port = port
        self.channel = CallbackChannel()
        self._call = job.call

    @property
    def runbook(self) -> RunbookClient:
        return self

    async def ask(self, prompt: Prompt) -> Completion:
        return cast(Completion, await self._call("ask", prompt))

    async def broke_off(self) -> bool:
        return bool(await self._call("broke_off"))

    async def judge(self, files: CheckedFiles, compare: bool) -> str:
        return str(await self._call("judge", files, compare))

    async def tokens_spent(self) -> tuple[int, int]:
        return cast(tuple[int, int], await self._call("tokens_spent"))

    async def save_toolbox(self, tools: Tree) -> None:
        await self._call("save_toolbox", tools)

    async def has_called(self) -> bool:
        return bool(await self._call("has_called"))

    async def checkpoint(self, files: Tree | None, transcript: str, periodic: bool) -> None:
        await self._call("checkpoint", files, transcript, periodic)

    async def runbook_read(self) -> State:
        return cast(State, await self._call("runbook_read"))

    async def runbook_commit(
        self, state: State, event: Event | None, files: CheckedFiles | None, seconds: float
    ) -> bool:
        return bool(await self._call("runbook_commit", state, event, files, seconds))

    async def runbook_history(self, tail: int) -> list[tuple[str, Event]]:
        return list(await self._call("runbook_history", tail))

    async def serve(self, handler: CommandHandler) -> None:
        await self.channel.serve(handler)


class RemoteJudgeModel:
    """The `ModelProvider` of a node's evaluator. The run process meters the calls."""

    async def metered(self, evaluate: Callable[[ModelCalls], Awaitable[Evaluation]]) -> Evaluation:
        async def measure() -> None:
            await job.call("measured", await evaluate(calls))

        async def follow_events() -> None:
            async for event, arguments in job.events:
                if event == "granted":
                    calls.for_judge, calls.for_candidate = arguments
                    tasks.start_soon(measure)
                else:
                    [calls.seconds] = arguments

        job, port = _evaluating.get()
        calls = _RemoteModelCalls(port, {}, {})
        async with background_tasks() as tasks:
            tasks.start_soon(follow_events)
            return cast(Evaluation, await job.call("metered", f"http://127.0.0.1:{port}"))


@dataclass
class _RemoteModelCalls:
    """An evaluation's access to the model, as the run process reports it for this port."""

    port: int
    for_judge: Mapping[str, str]
    for_candidate: Mapping[str, str]
    seconds: float = 0.0

    def variables(self, gateway_url: str) -> Mapping[str, str]:
        return self.for_judge

    def candidate_variables(self, gateway_url: str) -> Mapping[str, str]:
        return self.for_candidate
