"""`builtin` Workers: a model with shell, read, edit and write tools, in a loop."""

import importlib
from pathlib import Path
from typing import Any

import anyio

from orchestrator.agents.session import AgentSession
from orchestrator.config.run import WorkersConfig


class BuiltinWorker:
    has_tools = True

    def __init__(self, config: WorkersConfig) -> None:
        self.read = [Path(path) for path in config.read]

    def shell_call(self, command: str) -> tuple[str, dict[str, Any]]:
        """The tool and the arguments with which a model asks for a shell command."""
        return "shell", {"command": command}

    async def run(self, session: AgentSession) -> None:
        # pydantic-ai takes seconds to import, and the judge's clock runs on the event loop.
        await anyio.to_thread.run_sync(importlib.import_module, f"{__name__}.loop")
        from orchestrator.agents.builtin.loop import work

        await work(session, self.read)
