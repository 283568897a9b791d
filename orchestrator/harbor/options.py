"""The options of the agent for Harbor, which `harbor run --ak NAME=VALUE` gives."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, DirectoryPath, Field, model_validator

from evaluators.settings import Count, Document, Duration, InputError, SettingsModel
from orchestrator.api.practices import advice_for
from orchestrator.api.runbooks import pin
from orchestrator.config.agents import AGENTS
from orchestrator.config.model import ModelConfig, model_settings
from orchestrator.config.roles import WorkersConfig
from orchestrator.config.run import Dollars
from orchestrator.config.sdk_address import with_sdk_address
from orchestrator.gateway import Upstream, with_prices
from orchestrator.runbook.state import PinnedRunbook
from orchestrator.search.practices.rules import Audience


def _names(value: object) -> object:
    return value.split(",") if isinstance(value, str) else value


class HarborOptions(SettingsModel):
    """Which Worker follows which runbook, and within what limits for each task."""

    worker: Literal["builtin", "codex", "claude"] = "builtin"
    executable: str | None = None
    model_settings: dict[str, Any] = Field(default_factory=dict)
    tokens: Count | None = None
    usd: Dollars | None = None
    timeout: Duration | None = None
    resumes: int = Field(default=12, ge=0, le=100)
    runbook: str = "terminal"
    variables: dict[str, str] = Field(default_factory=dict)
    files: DirectoryPath | None = None
    practices: Annotated[list[str], BeforeValidator(_names)] = Field(default_factory=list)
    db: str | None = None

    @model_validator(mode="after")
    def _has_a_budget(self) -> Self:
        if self.tokens is None and self.usd is None:
            raise ValueError("each task needs a budget, as in --ak tokens=2M or --ak usd=3")
        return self

    def pinned(self, task: str = "", model: str | None = None) -> PinnedRunbook:
        """Read the runbook, with StateM's defaults and the practices for this task and model."""
        pinned = pin(self.runbook, self.variables, statem=True)
        pinned.require_variables()
        if not self.practices:
            return pinned
        audience = Audience("workers", task, model, pinned.runbook.nodes)
        return pinned.but(advice=advice_for(self.practices, audience, db=self.db))

    def refuse_key_in_container(
        self, upstream: Upstream, agent_env: Mapping[str, str], task_env: Mapping[str, str]
    ) -> None:
        """Refuse a variable that holds the key and would be set in the container."""
        # The runbook's variables reach every check, and the agent can add checks.
        of_runbook = pin(self.runbook, self.variables, statem=True).variables
        origins = {"--agent-env": agent_env, "the runbook's": of_runbook, "the task's": task_env}
        for origin, variables in origins.items():
            for name, value in variables.items():
                if upstream.redact_answer(value) != value:
                    raise InputError(
                        f"{origin} {name} would put the key into the container, where the agent "
                        "could spend past its budget; export the key only on the host, if need be "
                        "under another name, which `api_key_env` in model_settings gives"
                    )

    def role(self, model_name: str | None) -> WorkersConfig:
        """Return the Worker's settings for Harbor's `--model`."""
        if not model_name:
            raise InputError("this agent needs --model PROVIDER/NAME")
        settings = model_settings(model_name) | self.model_settings
        model = Document.from_data(settings, "model_settings").parse(ModelConfig)
        model = with_prices(with_sdk_address(model))
        if model.api == "local":
            raise InputError("--model: serve a local model yourself, and name it as vllm/NAME")
        if (api := AGENTS[self.worker].api) not in (None, model.api):
            raise InputError(f"worker={self.worker} needs a model with `api: {api}`")
        if self.usd and not model.prices:
            raise InputError(
                f"usd needs the prices of {model.name}; add `prices` to model_settings"
            )
        role = {"agent": self.worker, "executable": self.executable}
        return (
            Document.from_data(role, "--ak")
            .parse(WorkersConfig)
            .model_copy(update={"model": model})
        )
