"""These helpers run the project's own copies of Codex and Claude Code as agents."""

import json
import os
import shutil
from dataclasses import dataclass
from pathlib import Path

import pytest

from orchestrator.agents import WORKERS
from orchestrator.config.roles import WorkersConfig
from tests.support.outside import missing
from tests.support.provider import Reply

ROOT = Path(__file__).parents[2]
MODULES = ROOT / ".cache" / "agent-clis" / "node_modules"
PINNED = json.loads((ROOT / "tests" / "agent-clis" / "package.json").read_text())["dependencies"]
KEY = "dummy-key-that-only-the-gateway-holds"
MODELS = {
    "codex": {"api": "openai-responses", "name": "gpt-6.3-astra"},
    "claude": {"api": "anthropic", "name": "claude-opus-5-6"},
}


@dataclass
class Cli:
    """One of the pinned coding agents, set up as a Worker."""

    name: str

    def __post_init__(self):
        self.executable = MODULES / ".bin" / self.name
        if not self.executable.exists():
            missing(f"{self.name} is not installed for the tests: run `make agent-clis`")
        self.role = {"agent": self.name, "executable": str(self.executable)}
        self.agent = WORKERS[self.name](WorkersConfig(**self.role))

    def shell(self, command, text=""):
        """Return a scripted reply that makes the agent run a shell command."""
        return Reply(text, tool_calls=[self.agent.shell_call(command)])

    def install_globally(self, prefix):
        """Lay out a copy as `npm install --global` does, and return its command."""
        name = self.agent.product.package
        package = prefix / "lib" / "node_modules" / name
        shutil.copytree(MODULES / name, package)
        for native in MODULES.glob(f"{name}-*"):
            nested = package / "node_modules" / native.relative_to(MODULES)
            shutil.copytree(native, nested, copy_function=link_or_copy)
        command = prefix / "bin" / self.name
        command.parent.mkdir()
        command.symlink_to(
            package / self.executable.resolve().relative_to((MODULES / name).resolve())
        )
        return command

    def run(self, project, provider, *, model=(), workers=(), budget=(), **sections):
        """Run a search with this agent; by default, one trial of one Worker."""
        return project.run(
            provider=provider,
            model={**MODELS[self.name], "api_key_env": "SLA_TEST_KEY", **dict(model)},
            workers={**self.role, "count": 1, "trials": 1, "timeout": "2m", **dict(workers)},
            budget={"tokens": "5M", "epochs": 1, **dict(budget)},
            **sections,
        )


def link_or_copy(source, target):
    try:
        os.link(source, target)
    except OSError:
        shutil.copy(source, target)


def for_each_cli():
    """Return a fixture that gives each coding agent. A test module names it `cli`."""

    @pytest.fixture(params=list(MODELS))
    def cli(request, monkeypatch):
        monkeypatch.setenv("SLA_TEST_KEY", KEY)
        return Cli(request.param)

    return cli


def sent(request):
    """Return a request's body as JSON text."""
    return json.dumps(request.body)
