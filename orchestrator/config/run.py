"""The settings of a run."""

import re
from collections.abc import Callable
from typing import TYPE_CHECKING, Annotated, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from evaluators.formats.options import ImportOptions
from evaluators.settings import Count, Duration, SettingsModel, Size
from evaluators.task_fields import ImageName
from orchestrator.config.agents import AGENTS
from orchestrator.config.cluster import ClusterConfig
from orchestrator.config.model import ModelConfig
from orchestrator.config.practices import PracticesConfig
from orchestrator.config.roles import AdvisorConfig, RoleConfig, WorkersConfig
from orchestrator.config.search import SearchConfig
from orchestrator.config.verify import VerifyConfig
from sandbox import KINDS

if TYPE_CHECKING:
    SandboxKind = str
else:
    SandboxKind = Literal[*KINDS]


def without_dollar_sign(amount: object) -> object:
    if isinstance(amount, bool):
        raise ValueError("expected an amount of US dollars, such as 25")
    if isinstance(amount, str) and re.fullmatch(r"\$?(\d+|\d{1,3}(,\d{3})+)(\.\d+)?", amount):
        return amount.removeprefix("$").replace(",", "")
    return amount


Dollars = Annotated[float, Field(gt=0, allow_inf_nan=False), BeforeValidator(without_dollar_sign)]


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
