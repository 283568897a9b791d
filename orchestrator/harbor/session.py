"""Gives a Worker a task's container where a search would give it a sandbox."""

import math
import tempfile
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, cast

import anyio

from orchestrator.agents.allowance import Allowance
from orchestrator.agents.base import AgentRequest, EngineClient
from orchestrator.agents.claude import Claude
from orchestrator.agents.session import AgentSession
from orchestrator.agents.warning_file import WARNING_IN_HOME, one_call_later
from orchestrator.concurrency import background_tasks
from orchestrator.gateway import Upstream
from orchestrator.harbor.container import SCRATCH, ContainerProcess, TaskContainer
from orchestrator.runbook.deadline import Deadline
from sandbox import Sandbox

if TYPE_CHECKING:
    from orchestrator.agents.builtin.model import ModelClient

_SECONDS_BETWEEN_WARNINGS = 1.0


class ClaudeInContainer(Claude):
    """Claude Code for a task's own user, who is often root and keeps the image's home."""

    # As root it refuses to skip permissions, so its tools are allowed one by one.
    permissions = ("--permission-mode", "dontAsk", "--allowedTools", "Bash,Read,Edit,Write")

    def prepare(self, session: AgentSession, box: Sandbox) -> tuple[list[str], dict[str, str]]:
        arguments, variables = super().prepare(session, box)
        return arguments, variables | {"CLAUDE_CONFIG_DIR": str(box.home)}


async def import_builtin_worker(upstream: Upstream) -> None:
    """Import the `builtin` Worker's libraries and its model's SDK, which takes seconds."""

    def new_client() -> "ModelClient":
        from orchestrator.agents.builtin.model import ModelClient

        return ModelClient(upstream.without_key(), 0, "unused", "")

    await (await anyio.to_thread.run_sync(new_client)).aclose()


@dataclass(frozen=True)
class _DeadlineAllowance(Allowance):
    """An allowance that warns of the runbook's deadline, and of tokens as a trial's does."""

    advice: str = ""

    @property
    def warning(self) -> str:
        return f"[sla: {self.advice}]" if self.advice else super().warning


class _ContainerSandbox:
    """The part of `Sandbox` that agents use. Its home is filled here, and copied before a start."""

    def __init__(
        self, container: TaskContainer, home: Path, gateway_url: str | None, stack: AsyncExitStack
    ) -> None:
        self.home = home
        self.gateway_url = gateway_url
        self.run = container.run
        self._container = container
        self._stack = stack

    async def start(
        self, argv: Sequence[str], *, env: Mapping[str, str] | None = None
    ) -> ContainerProcess:
        def inside(text: str) -> str:
            return text.replace(str(self.home.parent), SCRATCH)

        await self._container.upload(self.home, inside(str(self.home)))
        argv, env = list(map(inside, argv)), {k: inside(v) for k, v in (env or {}).items()}
        return await self._stack.enter_async_context(self._container.process(argv, env))


class ContainerSession(AgentSession):
    """One invocation in a task's container. It has no `task` or `environment`, and no snapshots."""

    def __init__(
        self,
        request: AgentRequest,
        engine: EngineClient,
        container: TaskContainer,
        scratch: Path,
        deadline: Deadline | None,
    ) -> None:
        super().__init__(None, None, request, engine)  # type: ignore[arg-type]
        self._container = container
        self._scratch = scratch
        self._deadline = deadline

    @property
    def scratch(self) -> Path:
        return self._scratch

    async def allowance(self) -> Allowance:
        left, advice = await super().allowance(), self._deadline.advice if self._deadline else ""
        left = replace(left, seconds_left=math.inf)
        return _DeadlineAllowance(**vars(left), advice=advice)

    @asynccontextmanager
    async def sandbox(
        self, read: Sequence[Path] = (), *, gateway: bool = True
    ) -> AsyncIterator[Sandbox]:
        async with AsyncExitStack() as stack:
            home, url = Path(tempfile.mkdtemp(prefix="home-", dir=self._scratch)), None
            if gateway:
                url = await stack.enter_async_context(self._container.relay())
                folder = (await self._container.run(["pwd"])).stdout
                self.workspace = Path(folder.decode(errors="replace").strip())
            yield cast(Sandbox, _ContainerSandbox(self._container, home, url, stack))

    def variables_in(self, box: Sandbox) -> dict[str, str]:
        return super().variables_in(box) | {"SLA_WARNING": _warning_file(box)}

    @asynccontextmanager
    async def warnings_in(self, box: Sandbox) -> AsyncIterator[None]:
        async def keep_current() -> None:
            written = ""
            while True:
                await anyio.sleep(_SECONDS_BETWEEN_WARNINGS)
                if (warning := one_call_later(await self.allowance()).warning) != written:
                    text = f"{warning}\n" if warning else ""
                    await self._container.write(_warning_file(box), text.encode())
                    written = warning

        async with background_tasks() as tasks:
            tasks.start_soon(keep_current)
            yield


def _warning_file(box: Sandbox) -> str:
    return f"{SCRATCH}/{box.home.name}/{WARNING_IN_HOME}"
