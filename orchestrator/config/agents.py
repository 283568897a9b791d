"""The table of agents. To add one, write an `orchestrator.agents.Agent` and add a line here."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal


@dataclass(frozen=True)
class AgentKind:
    """Where an agent's classes are, and what its settings must provide.

    Classes are given as `module:Class` under `orchestrator.agents`, which is a higher layer.
    """

    advisor: str | None  # None if it cannot fill the role
    worker: str | None
    needs_model: bool = True
    api: str | None = None  # the only API that an installed coding agent speaks


AGENTS = {
    "builtin": AgentKind("builtin.advisor:BuiltinAdvisor", "builtin:BuiltinWorker"),
    "rewrite": AgentKind(None, "rewrite:RewriteWorker"),
    "codex": AgentKind("codex:Codex", "codex:Codex", api="openai-responses"),
    "claude": AgentKind("claude:Claude", "claude:Claude", api="anthropic"),
    "command": AgentKind("command:CommandAgent", "command:CommandAgent", needs_model=False),
}

if TYPE_CHECKING:
    AdvisorName = str
    WorkerName = str
else:
    AdvisorName = Literal[*(name for name, kind in AGENTS.items() if kind.advisor), "none"]
    WorkerName = Literal[*(name for name, kind in AGENTS.items() if kind.worker)]
