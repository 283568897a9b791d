"""`builtin` Workers: a model with shell, read, edit and write tools, in a loop."""

import importlib
from pathlib import Path
from typing import Any

import anyio

from orchestrator.agents.base import AgentResult
from orchestrator.agents.session import AgentSession
from orchestrator.config.roles import WorkersConfig


class BuiltinWorker:
    """Runs the tool loop of `loop.py`, which it imports on first use."""

    has_tools = True

    def __init__(self, config: WorkersConfig) -> None:
        self.read = [Path(path) for path in config.read]
        self.trim = config.trim

    def shell_call(self, command: str) -> tuple[str, dict[str, Any]]:
        return "shell", {"command": command}

    async def run(self, session: AgentSession) -> AgentResult:
        # pydantic-ai takes seconds to import, and the judge's clock runs on the event loop.
        await anyio.to_thread.run_sync(importlib.import_module, f"{__name__}.loop")
        from orchestrator.agents.builtin.loop import run_tool_loop

        return await run_tool_loop(session, self.read, self.trim)
