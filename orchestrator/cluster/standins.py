"""An agent and an evaluator that have a node do their work, and check what it sends back."""

import json
import math
from collections.abc import Callable
from dataclasses import replace
from functools import wraps
from typing import Any

import anyio

from evaluators.edit_rules import CheckedFiles
from evaluators.environment.prepared import BuildCache
from evaluators.files.outputs import MAX_OUTPUT_BYTES
from evaluators.files.tree import Tree
from evaluators.judge.result import MAX_FEEDBACK, MAX_METRICS, Evaluation
from evaluators.text import bounded
from orchestrator.agents.base import AgentResult, LocalEngineClient, Service
from orchestrator.agents.session import AgentSession, NodeLost
from orchestrator.cluster.parcels import OnTheDaemon
from orchestrator.cluster.peer import Peer, Refused
from orchestrator.cluster.service import Cluster
from orchestrator.cluster.wire import Disconnected, Malformed, Wire
from orchestrator.gateway import CallFailed
from orchestrator.gateway.callbacks import CommandReply, CommandRequest

_LONGEST_LOG = 1 << 20


class RemoteAgent:
    read = ()

    def __init__(self, cluster: Cluster, is_wanted: Callable[[], bool], *, has_tools: bool) -> None:
        """A trial that is no longer wanted stops waiting for a node."""
        self.has_tools = has_tools
        self._cluster = cluster
        self._is_wanted = is_wanted

    async def run(self, session: AgentSession) -> None:
        session.clock.stop()  # the node keeps the time, from when the work begins
        async with self._cluster.visit("trial", self._is_wanted) as (node, wire):
            session.record("node", node.machine.name)
            # In a task of its own, so that a cancelled agent can still hand in what it has saved.
            stopping, lost = anyio.Event(), list[Exception]()
            async with anyio.create_task_group() as tasks:

                async def accompany() -> None:
                    with anyio.CancelScope(shield=True):
                        try:
                            session.apply_result(await self._accompany(session, wire, stopping))
                        except (Disconnected, Refused) as error:
                            lost.append(error)
                    stopping.set()

                tasks.start_soon(accompany)
                try:
                    await stopping.wait()
                finally:
                    stopping.set()
            if lost:
                raise lost[0]

    async def _accompany(
        self, session: AgentSession, wire: Wire, stopping: anyio.Event
    ) -> AgentResult:
        harness, door = session.harness, self._cluster.door
        assert isinstance(harness, LocalEngineClient)
        node = Peer(
            OnTheDaemon(), {n: _for_a_node(s, session) for n, s in harness.services.items()}
        )

        async def ring(ring: CommandRequest) -> CommandReply:
            reply: CommandReply = await node.call("ring", ring, expect=CommandReply)
            return reply

        async def stop_when_told() -> None:
            await stopping.wait()
            await node.call("stop")
            await anyio.sleep(door.patience)
            raise Disconnected("it did not stop the agent when it was told to")

        async with door.tunnel(harness.port) as tunnel, node.talking(wire, door.patience) as tasks:
            tasks.start_soon(harness.serve, ring)
            tasks.start_soon(stop_when_told)
            work: AgentResult = await node.call(
                "work", session.request, tunnel, self._cluster.dask_ports, expect=AgentResult
            )
        return replace(
            work, submission=work.submission and await _admitted(work.submission, session)
        )


class RemoteEvaluator:
    def __init__(self, cluster: Cluster, builds: BuildCache) -> None:
        self._cluster = cluster
        self._builds = builds

    async def evaluate(self, tree: Tree, *, split: str = "search", seed: int) -> Evaluation:
        try:
            async with self._cluster.visit("evaluation") as (node, wire):
                peer, kept = Peer(OnTheDaemon(), {}), self._builds.incumbents
                async with peer.talking(wire, self._cluster.door.patience):
                    found = await peer.call("evaluate", tree, split, seed, kept, expect=Evaluation)
                return replace(_sound(found), node=node.machine.name, hardware=node.hardware)
        except NodeLost as loss:
            feedback = "The machine could not run this evaluation."
            return Evaluation("error", feedback=feedback, log=str(loss))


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
    """By the task's rules once more, which for an honest node changes nothing."""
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
    feedback = bounded(evaluation.feedback, 4 * MAX_FEEDBACK)  # with a stage's and the candidate's
    return replace(evaluation, feedback=feedback, log=bounded(evaluation.log, _LONGEST_LOG))
