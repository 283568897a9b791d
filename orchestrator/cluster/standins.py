"""An agent and an evaluator that have a node do their work, and check what it sends back."""

import json
import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial, wraps
from typing import Any

import anyio

from evaluators.edit_rules import CheckedFiles
from evaluators.environment.prepared import BuildCache
from evaluators.files.outputs import MAX_OUTPUT_BYTES
from evaluators.files.tree import Tree
from evaluators.judge.profile import MAX_PROFILE, ProfileResult
from evaluators.judge.result import MAX_FEEDBACK, MAX_METRICS, CountedBy, Evaluation
from evaluators.task_fields import Measure
from evaluators.text import clip
from orchestrator.agents.base import AgentResult, EndReason, LocalEngineClient, NodeLost
from orchestrator.agents.session import AgentSession
from orchestrator.cluster.parcels import OnTheDaemon
from orchestrator.cluster.peer import Peer, Refused, Service
from orchestrator.cluster.service import Cluster
from orchestrator.cluster.wire import Disconnected, Malformed, Wire
from orchestrator.gateway import CallFailed
from orchestrator.gateway.callbacks import CommandReply, CommandRequest

_LONGEST_LOG = 1 << 20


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
        async with self._cluster.visit("trial", self._is_wanted) as (node, wire):
            session.record("node", node.machine.name)
            # In a task of its own, so that a cancelled agent can still hand in what it has saved.
            stopping, lost = anyio.Event(), list[Exception]()
            heard: list[str] = []
            async with anyio.create_task_group() as tasks:

                async def accompany() -> None:
                    with anyio.CancelScope(shield=True):
                        try:
                            session.apply_result(
                                await self._accompany(session, wire, stopping, heard)
                            )
                        except (Disconnected, Refused) as error:
                            lost.append(error)
                            session.apply_result(AgentResult(transcript="".join(heard)))
                    stopping.set()

                tasks.start_soon(accompany)
                try:
                    await stopping.wait()
                finally:
                    stopping.set()
            if lost:
                raise lost[0]
        return session.saved

    async def _accompany(
        self, session: AgentSession, wire: Wire, stopping: anyio.Event, heard: list[str]
    ) -> AgentResult:
        """Serve a node's agent until it ends. `heard` gets its latest checkpoint's transcript."""
        engine, door = session.engine, self._cluster.door
        assert isinstance(engine, LocalEngineClient)

        async def checkpoint(files: Tree | None, transcript: str, periodic: bool) -> None:
            heard[:] = [transcript]
            await engine.checkpoint(files, transcript, periodic)

        services = {each.__name__: _for_a_node(each, session) for each in _services(engine)}
        node = Peer(OnTheDaemon(), services | {"checkpoint": checkpoint})

        async def ring(ring: CommandRequest) -> CommandReply:
            reply: CommandReply = await node.call("ring", ring, expect=CommandReply)
            return reply

        async def stop_when_told() -> None:
            await stopping.wait()
            await node.call("stop")
            await anyio.sleep(door.patience)
            raise Disconnected("it did not stop the agent when it was told to")

        async with door.tunnel(engine.port) as tunnel, node.talking(wire, door.patience) as tasks:
            tasks.start_soon(engine.serve, ring)
            tasks.start_soon(stop_when_told)
            if engine.grant:
                tasks.start_soon(engine.grant.waits.follow, partial(node.call, "discount_outage"))
            result: AgentResult = await node.call(
                "work", session.request, tunnel, self._cluster.dask_ports, expect=AgentResult
            )
        # The other reasons are not for a node to give.
        if result.reason not in (EndReason.TIMEOUT, EndReason.OUT_OF_DISK):
            result = replace(result, reason=EndReason.FAULT if result.fault else EndReason.DONE)
        return replace(result, files=result.files and await _admitted(result.files, session))


class RemoteEvaluator:
    """Has a node run the judge."""

    def __init__(self, cluster: Cluster, builds: BuildCache) -> None:
        self._cluster = cluster
        self._builds = builds

    async def evaluate(
        self,
        tree: Tree,
        *,
        split: str = "search",
        seed: int,
        rebuild: bool = False,
        measure: Measure | None = None,
        repeat: bool = False,
        counted_by: CountedBy | None = None,
        node: str = "",
    ) -> Evaluation:
        try:
            async with self._cluster.visit("evaluation", machine=node) as (visited, wire):
                peer, kept = Peer(OnTheDaemon(), {}), self._builds.incumbents
                async with peer.talking(wire, self._cluster.door.patience):
                    found = await peer.call(
                        "evaluate",
                        tree,
                        split,
                        seed,
                        kept,
                        rebuild,
                        measure,
                        repeat,
                        counted_by,
                        expect=Evaluation,
                    )
                return replace(_sound(found), node=visited.machine.name, hardware=visited.hardware)
        except NodeLost as loss:
            feedback = "The machine could not run this evaluation."
            return Evaluation("error", feedback=feedback, log=str(loss))

    async def profile(self, tree: Tree) -> ProfileResult:
        try:
            async with self._cluster.visit("evaluation") as (_, wire):
                peer, kept = Peer(OnTheDaemon(), {}), self._builds.incumbents
                async with peer.talking(wire, self._cluster.door.patience):
                    found = await peer.call("profile", tree, kept, expect=ProfileResult)
                output, failure = (clip(t, MAX_PROFILE) for t in (found.output, found.failure))
                return ProfileResult(output, failure, found.is_fault)
        except NodeLost as loss:
            return ProfileResult(failure=str(loss), is_fault=True)


def _services(engine: LocalEngineClient) -> list[Service]:
    """Return the calls that this invocation may make."""
    services: list[Service] = [engine.has_called, engine.tokens_spent, engine.save_toolbox]
    if engine.grant:
        services += [engine.ask, engine.broke_off]
    if engine.trial_judge:
        services += [engine.judge]
    if runbook := engine.trial_runbook:
        services += [runbook.runbook_read, runbook.runbook_commit, runbook.runbook_history]
    return services


def _for_a_node(service: Service, session: AgentSession) -> Service:
    @wraps(service)
    async def checked(*arguments: Any) -> Any:
        sound = [
            await _admitted(a, session) if isinstance(a, CheckedFiles) else a for a in arguments
        ]
        try:
            return await service(*sound)
        except CallFailed as failure:
            raise Refused(str(failure)) from None

    return checked


async def _admitted(submission: CheckedFiles, session: AgentSession) -> CheckedFiles:
    """Apply the task's edit rules once more, which for an honest node changes nothing."""
    with anyio.CancelScope(shield=True):
        again = await anyio.to_thread.run_sync(
            session.task.apply_edit_rules, submission.tree, session.tree
        )
    return replace(submission, tree=again.tree, violation=submission.violation or again.violation)


def _sound(evaluation: Evaluation) -> Evaluation:
    score = evaluation.score
    if (evaluation.status == "valid") != (score is not None) or not math.isfinite(score or 0):
        raise Malformed(f"it sent the status {evaluation.status} with the score {score}")
    try:
        metrics = json.dumps(evaluation.metrics, allow_nan=False)
    except (ValueError, TypeError):
        raise Malformed("it sent metrics that are not plain JSON") from None
    outputs = sum(len(file.content) for file in evaluation.files.values())
    if len(metrics) > 4 * MAX_METRICS or outputs > MAX_OUTPUT_BYTES:
        raise Malformed("it sent more than a judge may return")
    feedback = clip(
        evaluation.feedback, 4 * MAX_FEEDBACK, unit="chars"
    )  # with a stage's and the candidate's
    return replace(
        evaluation, feedback=feedback, log=clip(evaluation.log, _LONGEST_LOG, unit="chars")
    )
