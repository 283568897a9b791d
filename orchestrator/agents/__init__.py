"""The kinds of agent. Each is one module, and one line below."""

from collections.abc import Callable
from typing import Any

from orchestrator.agents.builtin import BuiltinWorker
from orchestrator.agents.builtin.advisor import BuiltinAdvisor
from orchestrator.agents.claude import Claude
from orchestrator.agents.codex import Codex
from orchestrator.agents.command import CommandAgent
from orchestrator.agents.rewrite import RewriteWorker
from orchestrator.agents.session import Agent

ADVISORS: dict[str, Callable[[Any], Agent]] = {
    "builtin": BuiltinAdvisor,
    "codex": Codex,
    "claude": Claude,
    "command": CommandAgent,
}
WORKERS: dict[str, Callable[[Any], Agent]] = {
    "builtin": BuiltinWorker,
    "rewrite": RewriteWorker,
    "codex": Codex,
    "claude": Claude,
    "command": CommandAgent,
}
