"""The class that `harbor run --agent orchestrator.harbor.agent:RunbookAgent` loads."""

import math
import tempfile
import time
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

import anyio
from harbor.agents.base import BaseAgent
from harbor.agents.installed.base import NonZeroAgentExitCodeError
from harbor.agents.options import AgentOptions
from harbor.environments.base import BaseEnvironment
from harbor.models.agent.context import AgentContext
from harbor.models.task.task import Task
from harbor.models.trial.config import TrialConfig

from orchestrator.agents import WORKERS
from orchestrator.agents.coding_agent import CodingAgent
from orchestrator.api.job_postmortem import RECORDS_FOLDER, AttemptRecord
from orchestrator.concurrency import log_to_stderr_by_default
from orchestrator.errors import InputError
from orchestrator.gateway import Upstream
from orchestrator.harbor.attempt import CHECKS_DIR, DATABASE, TaskAttempt
from orchestrator.harbor.container import SCRATCH, TaskContainer
from orchestrator.harbor.options import HarborOptions
from orchestrator.harbor.session import ClaudeInContainer, import_builtin_worker
from orchestrator.runbook.deadline import Deadline
from orchestrator.store.call_file import CallFile
from orchestrator.store.database import Database
from orchestrator.usage import Charge

_WORKERS = WORKERS | {"claude": ClaudeInContainer}


class RunbookAgentOptions(HarborOptions, AgentOptions):  # type: ignore[misc]
    """The options, in the form that Harbor checks and lists."""


class RunbookAgent(BaseAgent):  # type: ignore[misc]
    """Runs a Worker under a runbook. The runbook's state, the key and the budget stay here."""

    options_model = RunbookAgentOptions

    @staticmethod
    def name() -> str:
        return "sla"

    def version(self) -> str:
        return version("sla-orchestrator")

    @classmethod
    def preflight(cls, kwargs: dict[str, Any] | None = None, env: Any = None) -> None:
        """Refuse a bad runbook or practice before any container starts."""
        log_to_stderr_by_default()
        try:
            cls.parse_options(kwargs, env).pinned()
        except InputError as error:
            raise ValueError(str(error)) from None

    async def setup(self, environment: BaseEnvironment) -> None:
        options: HarborOptions = self.options
        self._role = options.role(self.model_name)
        assert self._role.model
        self._upstream = Upstream.from_config(self._role.model)
        self._worker = await anyio.to_thread.run_sync(_WORKERS[options.worker], self._role)
        # Not `logs_dir` itself, which Harbor mounts in the container.
        self._folder = self.logs_dir.resolve().parent / RECORDS_FOLDER
        self._folder.mkdir(exist_ok=True)
        self._ledger = CallFile(self._folder / "calls.jsonl")
        self._scratch = tempfile.TemporaryDirectory(prefix="sla-agent-")
        self._steps = 0
        container, scratch = TaskContainer(environment), Path(self._scratch.name)
        await container.install()
        options.refuse_key_in_container(self._upstream, self.extra_env, await container.variables())
        if options.files:
            await container.upload(options.files, CHECKS_DIR)
        if isinstance(self._worker, CodingAgent):
            await anyio.to_thread.run_sync(self._worker.copy_in, scratch)
            await container.upload(scratch, SCRATCH)
        else:
            await import_builtin_worker(self._upstream)
        # Like that import, this cannot be interrupted, so it must not run against the deadline.
        await anyio.to_thread.run_sync(
            lambda: Database(self._folder / DATABASE, create=True).close()
        )

    async def run(
        self, instruction: str, environment: BaseEnvironment, context: AgentContext
    ) -> None:
        started = time.time()
        trial = TrialConfig.model_validate_json((self._folder.parent / "config.json").read_text())
        task = Task(trial.task.get_local_path())
        seconds = min(self.options.timeout or math.inf, _timeout(trial, task, self._steps))
        pinned = self.options.pinned(task.name, self._upstream.config.name)
        if math.isfinite(seconds):
            # What is held back is for stopping the Worker, before Harbor would cancel this.
            margin = min(max(seconds / 20, 10), 30, seconds / 2)
            pinned = pinned.but(deadline=Deadline.after(started + seconds - margin - time.time()))
        for warning in pinned.runbook.warnings():
            self.logger.warning(warning)
        self._steps += 1
        self._ledger.report_to(partial(_report_spend, context))
        record = AttemptRecord(instruction=instruction, practices="".join(pinned.advice.values()))
        attempt = TaskAttempt(
            self.options,
            self._role,
            self._worker,
            self._upstream,
            TaskContainer(environment),
            self._ledger,
            self._folder,
            Path(self._scratch.name),
            record,
            partial(_report_progress, context),
        )
        await attempt.run(pinned, f"step-{self._steps}")
        if record.fault:  # after this error Harbor still verifies what was left
            raise NonZeroAgentExitCodeError(record.fault)


def _timeout(trial: TrialConfig, task: Task, step: int) -> float:
    """Return the seconds that Harbor allows this step, which it does not tell an agent."""
    own = task.config.steps[step].agent.timeout_sec if task.config.steps else None
    seconds = trial.agent.override_timeout_sec or own or task.config.agent.timeout_sec
    if seconds is None:
        return math.inf
    multiplier = trial.agent_timeout_multiplier or trial.timeout_multiplier
    return float(min(seconds, trial.agent.max_timeout_sec or math.inf) * multiplier)


def _report_spend(context: AgentContext, total: Charge) -> None:
    context.n_input_tokens, context.n_cache_tokens = total.usage.prompt, total.usage.cached
    context.n_output_tokens, context.cost_usd = total.usage.output, total.usd
    context.metadata = (context.metadata or {}) | {"estimated": total.estimated}


def _report_progress(context: AgentContext, record: AttemptRecord) -> None:
    fields = record.model_dump(include={"phase", "ended", "resumes"})
    context.metadata = (context.metadata or {}) | fields
