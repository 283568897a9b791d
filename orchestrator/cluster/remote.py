"""An agent and an evaluator that have a node do their work, and check what it sends back."""

import itertools
import json
import math
from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import replace
from functools import wraps
from typing import Any

import anyio

from evaluators.edit_rules import CheckedFiles
from evaluators.environment.prepared import BuildCache
from evaluators.files.outputs import MAX_OUTPUT_BYTES
from evaluators.files.tree import Tree
from evaluators.judge.model_access import ModelCalls, ModelProvider
from evaluators.judge.profile import MAX_PROFILE, ProfileResult
from evaluators.judge.result import MAX_FEEDBACK, MAX_METRICS, Evaluation
from evaluators.text import clip
from orchestrator.agents.base import AgentResult, EndReason, LocalEngineClient, NodeLost
from orchestrator.agents.session import AgentSession
from orchestrator.cluster.messages import Disconnected, NodeFault
from orchestrator.cluster.server import NodeServer, RemoteJob, Service
from orchestrator.cluster.service import Cluster
from orchestrator.cluster.work import EvaluationWork, ProfileWork, TrialWork
from orchestrator.concurrency import background_tasks
from orchestrator.gateway import JudgeGrant
from orchestrator.gateway.callbacks import CommandReply, CommandRequest

_LONGEST_LOG = 1 << 20
_CLOCK_SECONDS = 0.1  # between reports of the time that an evaluation has spent in model calls

_trial_machine = ContextVar("trial_machine", default="")  # of the trial whose calls are served


class RemoteAgent:
    """Has a node run the Workers' agent."""

    read = ()

    def __init__(self, cluster: Cluster, is_wanted: Callable[[], bool], *, has_tools: bool) -> None:
        """Stop a trial's wait for a node once `is_wanted` returns False."""
        self.has_tools = has_tools
        self._cluster = cluster
        self._is_wanted = is_wanted

    async def run(self, session: AgentSession) -> AgentResult:
        session.clock.stop()  # the node keeps the time, from when the work begins
        async with self._cluster.job("trial", self._is_wanted) as (node, job):
            session.record("node", node.machine.name)
            trial, lost = _RemoteTrial(self._cluster, session, job), list[Exception]()

            # In a task of its own, so that a cancelled agent can still hand in what it has saved.
            async def serve() -> None:
                _trial_machine.set(node.machine.name)
                with anyio.CancelScope(shield=True):
                    try:
                        session.apply_result(await trial.run())
                    except (Disconnected, NodeFault) as error:
                        lost.append(error)
                        session.apply_result(AgentResult(transcript=trial.transcript))
                trial.stopping.set()

            async with anyio.create_task_group() as tasks:
                tasks.start_soon(serve)
                try:
                    await trial.stopping.wait()
                finally:
                    trial.stopping.set()
            if lost:
                raise lost[0]
        return session.saved


class _RemoteTrial:
    """The run process's side of an invocation that a node has claimed."""

    def __init__(self, cluster: Cluster, session: AgentSession, job: RemoteJob) -> None:
        assert isinstance(session.engine, LocalEngineClient)
        self.stopping = anyio.Event()
        self.transcript = ""  # of the latest checkpoint
        self._cluster = cluster
        self._session = session
        self._engine = session.engine
        self._job = job
        self._commands = itertools.count()
        self._replies: dict[int, CommandReply] = {}
        self._replied = anyio.Event()

    async def run(self) -> AgentResult:
        engine, session = self._engine, self._session
        work = TrialWork(session.request, self._cluster.dask_ports)
        with self._cluster.server.accepting(engine.grant, engine.channel, engine.proxy):
            async with background_tasks() as tasks:
                tasks.start_soon(engine.serve, self._pass_command)
                tasks.start_soon(self._stop_when_told)
                if engine.grant:
                    tasks.start_soon(engine.grant.waits.follow, self._pass_outage)
                result = await self._job.run(work, AgentResult, self._services())
        # The other reasons are not for a node to give.
        if result.reason not in (EndReason.TIMEOUT, EndReason.OUT_OF_DISK):
            result = replace(result, reason=EndReason.FAULT if result.fault else EndReason.DONE)
        return replace(result, files=result.files and await _rechecked(result.files, session))

    async def checkpoint(self, files: Tree | None, transcript: str, periodic: bool) -> None:
        self.transcript = transcript
        await self._engine.checkpoint(files, transcript, periodic)

    async def reply(self, command: int, reply: CommandReply) -> None:
        self._replies = {command: reply}
        self._replied.set()

    def _services(self) -> list[Service]:
        """Return the calls that this invocation may make."""
        engine = self._engine
        services: list[Service] = [engine.has_called, engine.tokens_spent, engine.save_toolbox]
        if engine.grant:
            services += [engine.ask, engine.broke_off]
        if engine.trial_judge:
            services += [self._with_edit_rules(engine.judge)]
        if runbook := engine.trial_runbook:
            services += [runbook.runbook_read, runbook.runbook_history]
            services += [self._with_edit_rules(runbook.runbook_commit)]
        return [*services, self.checkpoint, self.reply]

    def _with_edit_rules(self, service: Service) -> Service:
        @wraps(service)
        async def checked(*arguments: Any) -> Any:
            sound = [
                await _rechecked(each, self._session) if isinstance(each, CheckedFiles) else each
                for each in arguments
            ]
            return await service(*sound)

        return checked

    async def _pass_command(self, request: CommandRequest) -> CommandReply:
        """Have the node carry out a command that its sandbox sent to the gateway."""
        number = next(self._commands)
        self._job.notify("command", number, request.command, request.arguments)
        while number not in self._replies:
            self._replied = anyio.Event()
            await self._replied.wait()
        return self._replies[number]

    async def _pass_outage(self, waiting: bool, wasted: float) -> None:
        self._job.notify("outage", waiting, wasted)

    async def _stop_when_told(self) -> None:
        await self.stopping.wait()
        self._job.notify("stop")
        await anyio.sleep(self._cluster.server.patience)
        raise Disconnected("it did not stop the agent when it was told to")


class RemoteEvaluator:
    """Has a node run the judge."""

    def __init__(
        self, cluster: Cluster, builds: BuildCache, model: ModelProvider | None, *, lends_gpus: bool
    ) -> None:
        """With `lends_gpus`, a submission is evaluated beside its trial, whose GPUs it can use."""
        self._cluster = cluster
        self._builds = builds
        self._model = model
        self._lends_gpus = lends_gpus

    async def evaluate(self, tree: Tree, *, node: str = "", **options: Any) -> Evaluation:
        cluster = self._cluster
        machine = node or (_trial_machine.get() if self._lends_gpus else "")
        try:
            async with cluster.job("evaluation", machine=machine) as (chosen, job):
                work = EvaluationWork(tree, options, self._builds.incumbents, cluster.dask_ports)
                services = _model_services(self._model, cluster.server, job) if self._model else []
                found = _validated(await job.run(work, Evaluation, services))
                return replace(found, node=chosen.machine.name, hardware=chosen.hardware)
        except NodeLost as loss:
            feedback = "The machine could not run this evaluation."
            return Evaluation("error", feedback=feedback, log=str(loss))

    async def profile(self, tree: Tree) -> ProfileResult:
        try:
            async with self._cluster.job("evaluation") as (_, job):
                found = await job.run(ProfileWork(tree, self._builds.incumbents), ProfileResult)
        except NodeLost as loss:
            return ProfileResult(failure=str(loss), is_fault=True)
        output, failure = (clip(text, MAX_PROFILE) for text in (found.output, found.failure))
        return ProfileResult(output, failure, found.is_fault)


def _model_services(model: ModelProvider, server: NodeServer, job: RemoteJob) -> list[Service]:
    """Return the calls with which a node's evaluation gets a token for the judge's model."""
    results, one_at_a_time = list[Evaluation](), anyio.Lock()

    async def measured(evaluation: Evaluation) -> None:
        results[:] = [_validated(evaluation)]

    async def metered(gateway_url: str) -> Evaluation:
        async def evaluate(calls: ModelCalls) -> Evaluation:
            assert isinstance(calls, JudgeGrant)
            with server.accepting(calls, calls.of_candidate):
                variables = calls.variables(gateway_url), calls.candidate_variables(gateway_url)
                job.notify("granted", *variables)
                reported = 0.0
                while not results:
                    await anyio.sleep(_CLOCK_SECONDS)
                    if calls.seconds > reported:
                        job.notify("seconds", reported := calls.seconds)
            return results.pop()

        async with one_at_a_time:
            return await model.metered(evaluate)

    return [measured, metered]


async def _rechecked(submission: CheckedFiles, session: AgentSession) -> CheckedFiles:
    """Apply the task's edit rules once more, which for an honest node changes nothing."""
    with anyio.CancelScope(shield=True):
        again = await anyio.to_thread.run_sync(
            session.task.apply_edit_rules, submission.tree, session.tree
        )
    return replace(submission, tree=again.tree, violation=submission.violation or again.violation)


def _validated(evaluation: Evaluation) -> Evaluation:
    """Return a node's evaluation with its texts clipped. Raise NodeFault if no judge gives such."""
    score = evaluation.score
    if (evaluation.status == "valid") != (score is not None) or not math.isfinite(score or 0):
        raise NodeFault(f"it sent the status {evaluation.status} with the score {score}")
    try:
        metrics = json.dumps(evaluation.metrics, allow_nan=False)
    except (ValueError, TypeError):
        raise NodeFault("it sent metrics that are not plain JSON") from None
    outputs = sum(len(file.content) for file in evaluation.files.values())
    if len(metrics) > 4 * MAX_METRICS or outputs > MAX_OUTPUT_BYTES:
        raise NodeFault("it sent more than a judge may return")
    # The feedback may hold a stage's and the candidate's too.
    feedback = clip(evaluation.feedback, 4 * MAX_FEEDBACK, unit="chars")
    log = clip(evaluation.log, _LONGEST_LOG, unit="chars")
    return replace(evaluation, feedback=feedback, log=log)
