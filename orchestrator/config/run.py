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


def _auto_or_count(value: object) -> object:
    try:
        return value if value == "auto" else TypeAdapter(CountOrZero).validate_python(value)
    except ValueError:
        expected = "expected auto, a number of evaluations, or 0 for none"
        raise ValueError(f"{expected}, not {value!r:.60}") from None


TuningAllowance = Annotated[Literal["auto"] | int, BeforeValidator(_auto_or_count)]


class SearchConfig(SettingsModel):
    """The `search` section, which chooses among the method's variants."""

    schedule: Literal["barrier", "rolling"] = "barrier"
    lost_gains: bool = True
    merge: bool | None = None  # on, except for best-of-N
    max_merges: Annotated[Count, Field(le=1000)] | None = None  # in an epoch; one per Worker
    evidence: Literal["summary", "record"] = "summary"
    isolation: bool = True
    best_of_n: bool = False
    stall_epochs: Count = 4
    tune: TuningAllowance = "auto"  # evaluations in an epoch
    focus: bool = True  # show the code that bears on the score, and only outline the rest
    profile: bool = True  # run the task's `profile`, if it has one
    reports: int = Field(default=3, ge=0, le=20)
    diffs: bool = True  # of a lane's last failed attempt, and of what its assignment has kept
    toolbox: bool = True
    early_finish: bool = True
    catch_up: bool = True
    apply_ports: bool = True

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


def _without_dollar_sign(amount: object) -> object:
    if isinstance(amount, bool):
        raise ValueError("expected an amount of US dollars, such as 25")
    if isinstance(amount, str) and re.fullmatch(r"\$?(\d+|\d{1,3}(,\d{3})+)(\.\d+)?", amount):
        return amount.removeprefix("$").replace(",", "")
    return amount


Dollars = Annotated[float, Field(gt=0, allow_inf_nan=False), BeforeValidator(_without_dollar_sign)]
HostName = Annotated[str, AfterValidator(lambda text: str(Host.parse(text)))]


class RoleConfig(SettingsModel):
    """The settings that the Advisor and the Workers have in common."""

    agent: str
    model: ModelConfig | None = None
    command: list[str] | None = Field(default=None, min_length=1)
    executable: str | None = Field(default=None, min_length=1)
    read: list[str] = Field(default_factory=list)
    timeout: Duration = 30 * 60
    memory: Size = Limits.memory
    processes: Count = Limits.processes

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

    agent: AdvisorName = "builtin"
    retries: int = Field(default=2, ge=0, le=10)
    file_requests: int = Field(default=2, ge=0, le=10)  # for one plan

    @model_validator(mode="after")
    def _reading_needs_a_sandbox(self) -> Self:
        if self.read and self.agent == "builtin":
            raise ValueError("the `builtin` Advisor runs no commands, so it cannot use `read`")
        return self


class WorkersConfig(RoleConfig):
    """Says which agent does the trials, how many at once, and with what limits."""

    agent: WorkerName = "builtin"
    count: Annotated[Count, Field(le=1000)] = 3
    trials: Count = 3
    tokens: Count | None = None
    trim: CountOrZero = 48_000
    submissions: int | None = Field(default=None, ge=0, le=1000)  # else the task's
    briefing: bool = True
    git: bool = True
    checkpoint: Duration = 60
    disk: Size = 50 * GIB
    models: list[ModelConfig] | None = Field(default=None, min_length=1)
    gpus: int = Field(default=0, ge=0, le=1000)
    hosts: list[HostName] = Field(default_factory=list, max_length=100)
    runbook: str | None = Field(default=None, min_length=1, pattern=r"^[^\x00]*$")
    runbook_retries: int = Field(default=_RUNBOOK_RETRIES, ge=0, le=100)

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

    model: ModelConfig | None = None  # filled in from `model` as such a task is loaded


class BudgetConfig(SettingsModel):
    """The `budget` section. The first limit that is reached ends the run."""

    tokens: Count | None = None
    usd: Dollars | None = None
    time: Duration | None = None
    trials: Count | None = None
    epochs: Count | None = None
    target: float | None = Field(default=None, allow_inf_nan=False)
    patience: Count | None = None


class ContextConfig(SettingsModel):
    """The `context` section, which sets the size and the templates of contexts."""

    form: Literal["auto", "full", "compact"] = "auto"
    size: Annotated[Size, Field(ge=4000)] = 150_000
    prompts: str | None = None


class GatewayConfig(SettingsModel):
    """Says how the gateway treats the provider."""

    concurrency: Count | None = None
    outage_timeout: Duration = 12 * 3600
    idle_timeout: Duration = 10 * 60


class SandboxConfig(SettingsModel):
    """Says which kind of sandbox the run uses."""

    kind: SandboxKind = "auto"
    image: ImageName | None = None
    cpus: float | None = Field(default=None, ge=0.01)

    @model_validator(mode="after")
    def _containers_need_docker(self) -> Self:
        if (self.image or self.cpus) and self.kind not in ("auto", "docker"):
            raise ValueError(f"`image` and `cpus` are for Docker, but the kind is {self.kind}")
        return self


class RunConfig(SettingsModel):
    """All the settings of a run, as in `run.yaml`."""

    task: str = Field(min_length=1)
    imported: ImportOptions = ImportOptions()
    model: ModelConfig | None = None
    advisor: AdvisorConfig = AdvisorConfig()
    workers: WorkersConfig = WorkersConfig()
    judge: JudgeConfig = JudgeConfig()
    budget: BudgetConfig = BudgetConfig()
    context: ContextConfig = ContextConfig()
    search: SearchConfig = SearchConfig()
    verify: VerifyConfig = VerifyConfig()
    practices: PracticesConfig = PracticesConfig()
    gateway: GatewayConfig = GatewayConfig()
    sandbox: SandboxConfig = SandboxConfig()
    cluster: ClusterConfig = ClusterConfig()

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
