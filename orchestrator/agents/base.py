"""An invocation as plain values, so that it can run here or on another machine."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Protocol

from evaluators.edit_rules import CheckedFiles
from evaluators.files.tree import Tree
from orchestrator.config.run import RoleConfig
from orchestrator.gateway import Completion, Grant, Prompt, Upstream
from orchestrator.gateway.callbacks import Answerer, CallbackChannel
from orchestrator.search.contexts.builder import Context

if TYPE_CHECKING:
    from orchestrator.agents.sandbox_commands import SandboxCommand

# A node's arguments are checked against its annotations, and its submissions against the task.
Service = Callable[..., Awaitable[Any]]


@dataclass(frozen=True)
class ModelAccess:
    token: str  # of the invocation's grant
    upstream: Upstream  # without its key

    def variables(self, gateway_url: str) -> dict[str, str]:
        return self.upstream.dialect.variables(gateway_url.rstrip("/"), self.token)


@dataclass(frozen=True)
class AgentRequest:
    role: RoleConfig
    context: Context
    variables: Mapping[str, str] = field(default_factory=dict)
    tree: Tree = field(default_factory=Tree)  # where a Worker starts; empty for the Advisor
    reply_schema: dict[str, Any] | None = None
    model: ModelAccess | None = None
    commands: Sequence["SandboxCommand"] = ()  # in the sandbox's home; they ring the harness
    callback_token: str = ""  # with which they do
    proxy_token: str | None = None  # for the hosts that Workers may reach
    saved: Tree | None = None  # by an earlier invocation of the trial; it is judged against `tree`


@dataclass(frozen=True)
class AgentResult:
    """What an agent left on its desk."""

    reply: str
    submission: CheckedFiles | None
    notes: list[str]
    transcript: str
    fault: str | None
    timed_out: bool
    seconds: float = 0.0


class EngineClient(Protocol):
    @property
    def port(self) -> int:
        """Where the gateway answers on this machine's loopback."""

    async def call(self, service: str, *arguments: Any) -> Any:
        """Have the daemon do something for this invocation. Plain values go in and come out."""

    async def serve(self, answer: Answerer) -> None:
        """Answer the rings from the sandbox, until cancelled."""


@dataclass(frozen=True)
class LocalEngineClient:
    """The harness as the daemon's own process has it."""

    port: int = 0
    line: CallbackChannel = field(default_factory=CallbackChannel)
    services: Mapping[str, Service] = field(default_factory=dict)

    async def call(self, service: str, *arguments: Any) -> Any:
        return await self.services[service](*arguments)

    async def serve(self, answer: Answerer) -> None:
        await self.line.serve(answer)


def model_services(grant: Grant) -> dict[str, Service]:
    async def ask(question: Prompt) -> Completion:
        return await grant.ask(question)

    async def broke_off() -> bool:
        return grant.broke_off

    return {"ask": ask, "broke_off": broke_off}
