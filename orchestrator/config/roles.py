"""The settings of the Advisor and the Workers."""

from typing import Annotated, Self

from pydantic import AfterValidator, Field, model_validator

from evaluators.settings import Count, CountOrZero, Duration, SettingsModel, Size
from orchestrator.config.agents import AGENTS, AdvisorName, WorkerName
from orchestrator.config.hosts import Host
from orchestrator.config.model import ModelConfig
from sandbox import GIB, Limits

_CODING_AGENTS = [name for name, kind in AGENTS.items() if kind.api]
_RUNBOOK_RETRIES = 3

HostName = Annotated[str, AfterValidator(lambda text: str(Host.parse(text)))]


class RoleConfig(SettingsModel):
    """The settings that the Advisor and the Workers have in common."""

    agent: str
    model: ModelConfig | None = Field(
        default=None, description="The model for this role. The default is the run's `model`."
    )
    command: list[str] | None = Field(
        default=None,
        min_length=1,
        description="The program and its arguments, for `agent: command`.",
    )
    executable: str | None = Field(
        default=None,
        min_length=1,
        description="The path of the `codex` or `claude` program. By default it is looked up on "
        "`PATH`.",
    )
    read: list[str] = Field(
        default_factory=list,
        description="Further paths that this role's sandboxes may read. The `builtin` Advisor and "
        "`rewrite` Workers have no sandbox.",
    )
    timeout: Duration = Field(
        default=30 * 60,
        description="The time limit of one invocation, or of all a trial's invocations under a "
        "runbook. Waits for resources and outages of the provider do not count. What a Worker has "
        "saved by then is scored.",
    )
    memory: Size = Field(default=Limits.memory, description="The memory limit of one sandbox.")
    processes: Count = Field(
        default=Limits.processes, description="The most processes in one sandbox."
    )

    @model_validator(mode="after")
    def _command_goes_with_its_agent(self) -> Self:
        if self.agent == "command" and self.command is None:
            raise ValueError("`agent: command` needs `command: [program, argument, ...]`")
        if self.agent != "command" and self.command is not None:
            raise ValueError(f"`command` needs `agent: command`, but the agent is {self.agent}")
        return self

    @model_validator(mode="after")
    def _executable_goes_with_its_agent(self) -> Self:
        if self.executable and self.agent not in _CODING_AGENTS:
            names = " and ".join(_CODING_AGENTS)
            raise ValueError(f"`executable` is for {names}, but the agent is {self.agent}")
        return self


class AdvisorConfig(RoleConfig):
    """Says which agent plans, and with what limits."""

    agent: AdvisorName = Field(
        default="builtin",
        description="The agent that plans each epoch. With `none` there is no Advisor, and each "
        "Worker has an open assignment in a lane of its own.",
    )
    retries: int = Field(
        default=2,
        ge=0,
        le=10,
        description="How many fresh invocations the Advisor gets after a plan that cannot be used.",
    )
    file_requests: int = Field(
        default=2,
        ge=0,
        le=10,
        description="How many times, for one plan, the Advisor may ask for code that was left out "
        "of its context.",
    )

    @model_validator(mode="after")
    def _reading_needs_a_sandbox(self) -> Self:
        if self.read and self.agent == "builtin":
            raise ValueError("the `builtin` Advisor runs no commands, so it cannot use `read`")
        return self


class WorkersConfig(RoleConfig):
    """Says which agent does the trials, how many at once, and with what limits."""

    agent: WorkerName = Field(default="builtin", description="The agent that does the trials.")
    count: Annotated[Count, Field(le=1000)] = Field(
        default=3, description="How many Workers run in parallel."
    )
    trials: Count = Field(default=3, description="How many trials each Worker does in an epoch.")
    tokens: Count | None = Field(
        default=None,
        description="The most tokens that one trial may spend. What the Worker has saved by then "
        "is scored.",
    )
    trim: CountOrZero = Field(
        default=48_000,
        description="Once a `builtin` Worker's conversation has grown by this many tokens, it "
        "restarts from its context and a short log of the work so far. With `0`, it restarts only "
        "when it fills the model's window.",
    )
    submissions: int | None = Field(
        default=None,
        ge=0,
        le=1000,
        description="How many times a Worker may ask the judge for a score within a trial. The "
        "default is the task's `evaluator.submissions`.",
    )
    briefing: bool = Field(
        default=True,
        description="Whether a Worker is told its limits and what is known of its files, and is "
        "warned near the end of its trial.",
    )
    git: bool = Field(default=True, description="Whether a Worker's workspace is a git repository.")
    checkpoint: Duration = Field(
        default=60,
        description="How often the files and the transcript of a running trial are stored.",
    )
    disk: Size = Field(
        default=50 * GIB,
        description="The most that one trial's sandbox may write. What the Worker has saved by "
        "then is scored.",
    )
    models: list[ModelConfig] | None = Field(
        default=None,
        min_length=1,
        description="Several models, in place of `workers.model`. They are given to Workers 1, 2, "
        "3 and so on in turn.",
    )
    gpus: int = Field(
        default=0, ge=0, le=1000, description="How many NVIDIA GPUs each Worker has to itself."
    )
    hosts: list[HostName] = Field(
        default_factory=list,
        max_length=100,
        description="The hosts that Workers may reach. An entry is a name, `*.suffix` or an "
        "address, and it allows ports 443 and 80 unless it names a port.",
    )
    runbook: str | None = Field(
        default=None,
        min_length=1,
        pattern=r"^[^\x00]*$",
        description="The runbook that each trial follows. Give a file, or `thin` for the bundled "
        "runbook.",
    )
    runbook_retries: int = Field(
        default=_RUNBOOK_RETRIES,
        ge=0,
        le=100,
        description="How many fresh invocations a Worker gets if it stops with its runbook "
        "unfinished.",
    )

    @model_validator(mode="after")
    def _rewriting_needs_no_sandbox(self) -> Self:
        for key in ("runbook", "hosts", "gpus", "read"):
            if self.agent == "rewrite" and getattr(self, key):
                raise ValueError(f"`rewrite` Workers run no commands, so they cannot use `{key}`")
        return self

    @model_validator(mode="after")
    def _retries_need_a_runbook(self) -> Self:
        if not self.runbook and self.runbook_retries != _RUNBOOK_RETRIES:
            raise ValueError("`runbook_retries` applies only with `runbook`")
        return self

    @model_validator(mode="after")
    def _one_way_to_name_models(self) -> Self:
        if self.model and self.models:
            raise ValueError("give `model` or `models`, not both")
        if self.models and len(self.models) > self.count:
            raise ValueError(f"`models` has {len(self.models)} entries for {self.count} Workers")
        return self
