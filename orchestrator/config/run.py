"""The settings of a run."""

import re
from collections.abc import Callable
from typing import TYPE_CHECKING, Annotated, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, TypeAdapter, model_validator

from evaluators.formats.options import ImportOptions
from evaluators.settings import Count, CountOrZero, Duration, SettingsModel, Size
from evaluators.task_fields import ImageName
from orchestrator.config.agents import AGENTS, AdvisorName, WorkerName
from orchestrator.config.cluster import ClusterConfig
from orchestrator.config.hosts import Host
from orchestrator.config.model import ModelConfig
from orchestrator.config.practices import PracticesConfig
from orchestrator.config.verify import VerifyConfig
from sandbox import GIB, KINDS, Limits

_CODING_AGENTS = [name for name, kind in AGENTS.items() if kind.api]
_RUNBOOK_RETRIES = 3

if TYPE_CHECKING:
    SandboxKind = str
else:
    SandboxKind = Literal[*KINDS]


def read_auto_or_count(value: object) -> object:
    try:
        return value if value == "auto" else TypeAdapter(CountOrZero).validate_python(value)
    except ValueError:
        expected = "expected auto, a number of evaluations, or 0 for none"
        raise ValueError(f"{expected}, not {value!r:.60}") from None


TuningAllowance = Annotated[Literal["auto"] | int, BeforeValidator(read_auto_or_count)]


class SearchConfig(SettingsModel):
    """The `search` section, which chooses among the method's variants."""

    schedule: Literal["barrier", "rolling"] = Field(
        default="barrier",
        description="With `barrier`, the Advisor's next plan waits for every trial of the epoch. "
        "With `rolling`, the Workers go on while the Advisor plans, so no Worker waits.",
    )
    lost_gains: bool = Field(
        default=True,
        description="Whether the Advisor is told of gains that the best lacks, and how to start "
        "from a candidate or port its change. No gains are listed in the `compact` form or with "
        "`evidence: record`.",
    )
    merge: bool | None = Field(
        default=None,
        description="Whether the run tries to merge lost gains into the best. The default is "
        "true, except with `best_of_n`.",
    )
    max_merges: Annotated[Count, Field(le=1000)] | None = Field(
        default=None,
        description="The most merges that are scored in one epoch. The default is `workers.count`.",
    )
    evidence: Literal["summary", "record"] = Field(
        default="summary",
        description="What the Advisor reads. With `record`, an ablation, it gets the raw record "
        "with one page for each epoch, in place of the summary.",
    )
    isolation: bool = Field(
        default=True,
        description="Whether each Worker sees only its own lane. With `false`, an ablation, it "
        "also sees the other Workers' recent trials and diffs.",
    )
    best_of_n: bool = Field(
        default=False,
        description="Whether every trial starts from the same files and the same context, with no "
        "feedback and no merges. This is the control for comparisons, and it needs "
        "`advisor.agent: none`.",
    )
    stall_epochs: Count = Field(
        default=4,
        description="The run pauses after this many epochs in which no trial moved the score or a "
        "metric.",
    )
    tune: TuningAllowance = Field(
        default="auto",
        description="How many evaluations each epoch may spend on tuning marked constants, or `0` "
        "for none. With `auto`, tuning takes as much time as the epoch's trials took.",
    )
    focus: bool = Field(
        default=True,
        description="Whether contexts show the code that bears on the score, and only outline the "
        "rest. With `false`, they show all of a candidate that fits.",
    )
    profile: bool = Field(
        default=True,
        description="Whether the task's `profile` command runs on each new best. The Advisor and "
        "the Workers see its output.",
    )
    reports: int = Field(
        default=3,
        ge=0,
        le=20,
        description="How many of its lane's latest reports a Worker is shown.",
    )
    diffs: bool = Field(
        default=True,
        description="Whether a Worker is shown the diff of its lane's last failed attempt, and "
        "the diff of all that its assignment has kept so far.",
    )
    toolbox: bool = Field(
        default=True,
        description="Whether each lane keeps a folder, `$SLA_TOOLBOX`, for the Workers' own "
        "benchmarks and checks.",
    )
    early_finish: bool = Field(
        default=True,
        description="Whether a Worker may say that its assignment is done, and so give up the "
        "assignment's remaining trials.",
    )
    catch_up: bool = Field(
        default=True,
        description="Whether a lane moves onto the best when the best already contains the lane's "
        "work.",
    )
    apply_ports: bool = Field(
        default=True,
        description="Whether a change that the Advisor asks a Worker to port is applied before "
        "the trial, if it merges cleanly.",
    )

    @property
    def is_merging(self) -> bool:
        return not self.best_of_n if self.merge is None else self.merge

    @property
    def is_tuning(self) -> bool:
        return self.tune != 0 and not self.best_of_n

    @model_validator(mode="after")
    def _samples_are_independent(self) -> Self:
        if self.best_of_n and (self.merge or not self.isolation):
            raise ValueError("`best_of_n` samples independently: no `merge`, no `isolation: false`")
        if self.max_merges and not self.is_merging:
            raise ValueError("`max_merges` applies only with `merge: true`")
        return self


def without_dollar_sign(amount: object) -> object:
    if isinstance(amount, bool):
        raise ValueError("expected an amount of US dollars, such as 25")
    if isinstance(amount, str) and re.fullmatch(r"\$?(\d+|\d{1,3}(,\d{3})+)(\.\d+)?", amount):
        return amount.removeprefix("$").replace(",", "")
    return amount


Dollars = Annotated[float, Field(gt=0, allow_inf_nan=False), BeforeValidator(without_dollar_sign)]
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


class JudgeConfig(SettingsModel):
    """Says which model the evaluations call, if the task has `evaluator.model_access`."""

    model: ModelConfig | None = Field(
        default=None,
        description="The model that evaluations call, if the task has `evaluator.model_access`. "
        "The default is the run's `model`.",
    )


class BudgetConfig(SettingsModel):
    """The `budget` section. The first limit that is reached ends the run."""

    tokens: Count | None = Field(
        default=None,
        description="The run ends when the next model call might not fit in this many tokens. "
        "Running trials are stopped, and their saved work is scored.",
    )
    usd: Dollars | None = Field(
        default=None,
        description="The run ends when the next model call might not fit in this many US dollars. "
        "Running trials are stopped, and their saved work is scored. Every model needs known "
        "prices.",
    )
    time: Duration | None = Field(
        default=None,
        description="The run ends when it has been running this long, not counting pauses. "
        "Running trials are stopped, and their saved work is scored.",
    )
    trials: Count | None = Field(
        default=None,
        description="The run ends after this many trials, not counting those that end as `error` "
        "or `interrupted`. No trial is started beyond the limit.",
    )
    epochs: Count | None = Field(
        default=None, description="The run ends when this many epochs are complete."
    )
    target: float | None = Field(
        default=None,
        allow_inf_nan=False,
        description="The run ends when the best score is at least this good. Running trials "
        "finish first.",
    )
    patience: Count | None = Field(
        default=None,
        description="The run ends when this many epochs in a row have brought no new best.",
    )


class ContextConfig(SettingsModel):
    """The `context` section, which sets the size and the templates of contexts."""

    form: Literal["auto", "full", "compact"] = Field(
        default="auto",
        description="`compact` is a short form of the context, for small models. `auto` picks it "
        "when the model's window leaves at most 12,000 tokens for a prompt, and otherwise picks "
        "`full`.",
    )
    size: Annotated[Size, Field(ge=4000)] = Field(
        default=150_000,
        description="The most that one context holds. A model's `context_tokens` can lower it.",
    )
    prompts: str | None = Field(
        default=None,
        description="A folder of your own Jinja templates, each of which replaces the bundled "
        "template of the same name.",
    )


class GatewayConfig(SettingsModel):
    """Says how the gateway treats the provider."""

    concurrency: Count | None = Field(
        default=None,
        description="The most model calls that are in flight at once. By default there is no "
        "limit.",
    )
    outage_timeout: Duration = Field(
        default=12 * 3600,
        description="How long a run waits out an outage of a provider that has answered before.",
    )
    idle_timeout: Duration = Field(
        default=10 * 60,
        description="A reply that is silent for this long counts as broken, and the call is tried "
        "again.",
    )


class SandboxConfig(SettingsModel):
    """Says which kind of sandbox the run uses."""

    kind: SandboxKind = Field(
        default="auto",
        description="How agents, candidates and the judge are isolated. `auto` picks a kind that "
        "works on this machine, but never `none`.",
    )
    image: ImageName | None = Field(
        default=None,
        description="The Docker image for a task that names none. The default is `python:3.13`. "
        "Setting it makes `auto` pick Docker.",
    )
    cpus: float | None = Field(
        default=None,
        ge=0.01,
        description="The number of CPUs for each container. By default a container may use them "
        "all. Setting it makes `auto` pick Docker.",
    )

    @model_validator(mode="after")
    def _containers_need_docker(self) -> Self:
        if (self.image or self.cpus) and self.kind not in ("auto", "docker"):
            raise ValueError(f"`image` and `cpus` are for Docker, but the kind is {self.kind}")
        return self


class RunConfig(SettingsModel):
    """All the settings of a run, as in `run.yaml`."""

    task: str = Field(min_length=1, description="The task's folder, or the name of a bundled task.")
    imported: ImportOptions = Field(
        default=ImportOptions(),
        description="These settings adjust a task that is read from another tool's folder.",
    )
    model: ModelConfig | None = Field(
        default=None,
        description="The model for the Advisor and the Workers. Write `provider/name`, or a "
        "section with a model's keys.",
    )
    advisor: AdvisorConfig = Field(
        default=AdvisorConfig(),
        description="The Advisor reads the results so far, and plans each epoch.",
    )
    workers: WorkersConfig = Field(
        default=WorkersConfig(),
        description="The Workers carry out the Advisor's assignments, in parallel.",
    )
    judge: JudgeConfig = Field(
        default=JudgeConfig(),
        description="This section matters only for a task whose evaluations call a model.",
    )
    budget: BudgetConfig = Field(
        default=BudgetConfig(),
        description="The first limit that is reached ends the run, and its key becomes the run's "
        "`stop_reason`. A run needs at least one limit, and a run that calls a model needs "
        "`tokens` or `usd`.",
    )
    context: ContextConfig = Field(
        default=ContextConfig(),
        description="A context is all the text that one invocation of an agent starts with.",
    )
    search: SearchConfig = Field(
        default=SearchConfig(),
        description="These settings choose among the variants of the search method.",
    )
    verify: VerifyConfig = Field(
        default=VerifyConfig(),
        description="A verification measures the run's result afresh, beside the seed.",
    )
    practices: PracticesConfig = Field(
        default=PracticesConfig(),
        description="Practices are versioned rules for agents. By default a run uses none.",
    )
    gateway: GatewayConfig = Field(
        default=GatewayConfig(),
        description="Every model call passes through the gateway, which enforces the budget.",
    )
    sandbox: SandboxConfig = Field(
        default=SandboxConfig(),
        description="Agents, candidates and the judge each run in a sandbox.",
    )
    cluster: ClusterConfig = Field(
        default=ClusterConfig(),
        description="A Dask cluster can run the trials and the evaluations. Without an `address`, "
        "everything runs on this machine.",
    )

    def worker(self, number: int) -> WorkersConfig:
        """Return one Worker's settings, with its own model."""
        if not (models := self.workers.models):
            return self.workers
        return self.workers.model_copy(update={"model": models[(number - 1) % len(models)]})

    @property
    def roles(self) -> list[tuple[str, RoleConfig]]:
        """The Advisor's role, and the Workers' once for each of their models, each with its key."""
        numbers = range(1, len(self.workers.models or [None]) + 1)
        return [("advisor", self.advisor), *(("workers", self.worker(n)) for n in numbers)]

    def with_models(self, change: Callable[[str, ModelConfig], ModelConfig]) -> Self:
        """Return a copy with `change(key, model)` in the place of each model."""

        def changed(key: str, model: ModelConfig | None) -> ModelConfig | None:
            return change(key, model) if model else None

        advisor, workers = self.advisor, self.workers
        models = workers.models and [change("workers.models", model) for model in workers.models]
        return self.model_copy(
            update={
                "model": changed("model", self.model),
                "advisor": advisor.model_copy(
                    update={"model": changed("advisor.model", advisor.model)}
                ),
                "workers": workers.model_copy(
                    update={"model": changed("workers.model", workers.model), "models": models}
                ),
                "judge": JudgeConfig(model=changed("judge.model", self.judge.model)),
            }
        )

    @property
    def may_finish_early(self) -> bool:
        """Whether a Worker can end its assignment. Without an Advisor, assignments have no end."""
        return self.search.early_finish and self.advisor.agent != "none"

    def model_of(self, role: RoleConfig) -> ModelConfig | None:
        return None if role.agent == "none" else role.model or self.model

    @property
    def models(self) -> list[ModelConfig]:
        """The distinct models that the run calls."""
        used = [*(self.model_of(role) for _, role in self.roles), self.judge.model]
        return list(dict.fromkeys(model for model in used if model))

    @model_validator(mode="after")
    def _search_suits_the_advisor(self) -> Self:
        if self.search.best_of_n and self.advisor.agent != "none":
            raise ValueError("`search.best_of_n` has no Advisor; set `advisor.agent: none` too")
        if self.search.evidence == "record" and self.advisor.agent == "none":
            raise ValueError("`search.evidence: record` is for an Advisor, and there is none")
        return self

    @model_validator(mode="after")
    def _can_run_and_will_end(self) -> Self:
        for key, role in self.roles:
            if role.agent == "none":
                continue
            model, kind = self.model_of(role), AGENTS[role.agent]
            if kind.needs_model and model is None:
                raise ValueError(
                    f"`{key}.agent: {role.agent}` needs a model; set `model` or `{key}.model`"
                )
            if model and kind.api and model.api != kind.api:
                raise ValueError(
                    f"`{key}.agent: {role.agent}` needs a model with `api: {kind.api}`, "
                    f"but {model.name} has `api: {model.api}`"
                )
        if self.models and self.budget.tokens is None and self.budget.usd is None:
            raise ValueError("a run that calls a model needs `budget.tokens` or `budget.usd`")
        if self.workers.tokens and not self.model_of(self.worker(1)):
            raise ValueError("`workers.tokens` caps model calls, but the Workers have no model")
        if self.budget == BudgetConfig():
            raise ValueError("`budget` needs at least one limit, such as `budget.trials`")
        return self
