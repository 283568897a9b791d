"""One trial or evaluation on a node. It ends, sandboxes and all, if the daemon is lost."""

import socket
from collections.abc import AsyncIterator, Collection
from contextlib import asynccontextmanager, suppress
from typing import Any, cast

import anyio
from anyio.abc import SocketListener, SocketStream

from evaluators.edit_rules import CheckedFiles
from evaluators.files.tree import Tree
from evaluators.judge.profile import ProfileResult
from evaluators.judge.result import CountedBy, Evaluation
from evaluators.task_fields import Measure
from orchestrator.agents import run_agent
from orchestrator.agents.base import AgentRequest, AgentResult, RunbookClient
from orchestrator.agents.session import AgentSession
from orchestrator.cluster.parcels import OnANode
from orchestrator.cluster.peer import Peer, Refused
from orchestrator.cluster.site import Site
from orchestrator.cluster.trees import TreeCache
from orchestrator.cluster.wire import Disconnected, Ticket, splice
from orchestrator.errors import first_of
from orchestrator.gateway import CallFailed, Completion, Prompt
from orchestrator.gateway.callbacks import CommandHandler, CommandReply, CommandRequest
from orchestrator.gateway.server import bind_avoiding
from orchestrator.runbook.state import Event, State


class Errand:
    """Does one job on a node, and is the `EngineClient` of the agent that works there."""

    def __init__(self, site: Site, cache: TreeCache) -> None:
        self.port = 0
        self._site = site
        self._working = anyio.CancelScope()
        self._session: AgentSession | None = None
        self._rings_in, self._rings = anyio.create_memory_object_stream[
            tuple[CommandRequest, Any]
        ]()
        self._daemon = Peer(
            OnANode(),
            {
                "work": self._work,
                "stop": self._stop,
                "ring": self._ring,
                "discount_outage": self._discount_outage,
                "evaluate": self._evaluate,
                "profile": self._profile,
            },
            cache,
        )

    async def run(self, ticket: Ticket) -> None:
        with suppress(Disconnected), self._rings_in, self._rings:
            async with self._daemon.talking(await ticket.dial(), ticket.patience):
                await anyio.sleep_forever()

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

    async def _call(self, service: str, *arguments: Any) -> Any:
        try:
            return await self._daemon.call(service, *arguments)
        except Refused as refusal:
            raise CallFailed(str(refusal)) from None

    async def serve(self, handler: CommandHandler) -> None:
        async for ring, replies in self._rings:
            with replies:
                replies.send_nowait(await handler(ring))

    async def _ring(self, ring: CommandRequest) -> CommandReply:
        replies, reply = anyio.create_memory_object_stream[CommandReply](1)
        with reply, suppress(anyio.EndOfStream):
            await self._rings_in.send((ring, replies))
            return await reply.receive()
        return CommandReply("the sandbox has closed", status=1)

    async def _work(
        self, request: AgentRequest, tunnel: Ticket, dask_ports: Collection[int]
    ) -> AgentResult:
        site = self._site
        assert site.agent is not None
        session = self._session = AgentSession(site.task, site.environment, request, self)
        async with self._reporting(), _gateway_through(tunnel, dask_ports) as self.port:
            return await run_agent(site.agent, session, self._working)

    async def _stop(self) -> None:
        self._working.cancel()

    async def _discount_outage(self, waiting: bool, wasted: float) -> None:
        if self._session:
            await self._session.discount_outage(waiting, wasted)

    async def _evaluate(
        self,
        tree: Tree,
        split: str,
        seed: int,
        incumbents: Collection[str],
        rebuild: bool,
        measure: Measure | None,
        repeat: bool,
        counted_by: CountedBy | None,
    ) -> Evaluation:
        assert self._site.evaluator is not None
        self._site.environment.builds.incumbents = incumbents
        async with self._reporting():
            return await self._site.evaluator.evaluate(
                tree,
                split=split,
                seed=seed,
                rebuild=rebuild,
                measure=measure,
                repeat=repeat,
                counted_by=counted_by,
            )

    async def _profile(self, tree: Tree, incumbents: Collection[str]) -> ProfileResult:
        assert self._site.evaluator is not None
        self._site.environment.builds.incumbents = incumbents
        async with self._reporting():
            return await self._site.evaluator.profile(tree)

    @asynccontextmanager
    async def _reporting(self) -> AsyncIterator[None]:
        """Turn an error into a refusal, after which the work is done again on another node."""
        try:
            yield
            await self._site.environment.disk.wait_for_room()
            self._site.require_disk_space()
        except Exception as group:
            error = first_of(group)
            raise Refused(f"{type(error).__name__}: {error}") from None


@asynccontextmanager
async def _gateway_through(tunnel: Ticket, dask_ports: Collection[int]) -> AsyncIterator[int]:
    """Open a port on loopback that leads to the daemon's gateway."""

    async def carry(inside: SocketStream) -> None:
        async with inside:
            with suppress(Disconnected):
                wire = await tunnel.dial()
                try:
                    await splice(wire, inside)
                finally:
                    await wire.aclose()

    with socket.socket() as bound:
        bind_avoiding(bound, dask_ports)
        bound.listen()
        listener = await SocketListener.from_socket(bound)
        async with listener, anyio.create_task_group() as tasks:
            tasks.start_soon(listener.serve, carry)
            yield bound.getsockname()[1]
            tasks.cancel_scope.cancel()
