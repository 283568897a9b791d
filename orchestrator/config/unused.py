"""Warns of settings that are accepted but cannot act, and of a budget that cannot end the run."""

import math
from collections.abc import Iterator
from fnmatch import fnmatchcase

from evaluators.settings import SettingsModel
from evaluators.task_spec import TaskSpec
from orchestrator.config.model import ModelConfig
from orchestrator.config.request_extras import KEY_HEADERS, VARIABLE
from orchestrator.config.run import RunConfig
from orchestrator.config.verify import needs_verifying

_MOST_FOR_A_CANDIDATE = 0.25  # of the budget
_SANDBOX_LIMITS = ("memory", "processes", "disk")


def setting_warnings(config: RunConfig, task: TaskSpec | None = None) -> list[str]:
    """Return a sentence for each cause that leaves settings without effect.

    Only settings that differ from their defaults are named.
    """
    changed, warnings = list(_changed_keys(config)), []
    limits = [key for key in changed if key.startswith("budget.")]
    if not config.models and set(limits) <= {"budget.tokens", "budget.usd"}:
        warnings.append(
            f"the run will never end by itself: it calls no model, so {' and '.join(limits)} "
            "cannot be reached. Add budget.trials, budget.epochs or budget.time"
        )
        changed = [key for key in changed if key not in limits]
    warnings += [warning for model in config.models for warning in _model_warnings(model)]
    if task and task.evaluator.model_access in ("candidate", "both"):
        cap = task.evaluator.model_tokens
        if cap > _MOST_FOR_A_CANDIDATE * (config.budget.tokens or math.inf):
            warnings.append(
                f"one candidate can spend {cap:,} of the run's {config.budget.tokens:,} tokens; "
                "lower the task's evaluator.model_tokens"
            )
    for patterns, cause in _without_effect(config, task):
        if keys := [key for key in changed if any(fnmatchcase(key, each) for each in patterns)]:
            verb = "has" if len(keys) == 1 else "have"
            warnings.append(f"{', '.join(keys)} {verb} no effect, since {cause}")
            changed = [key for key in changed if key not in keys]
    return warnings


def _model_warnings(model: ModelConfig) -> Iterator[str]:
    if model.cache_lifetime and model.api != "anthropic":
        yield f"the cache_lifetime of {model.name} has no effect, since its api is not `anthropic`"
    for name, value in (model.headers or {}).items():
        if name in KEY_HEADERS and not VARIABLE.search(value):
            yield f"the header {name} is stored with the run; write its key as ${{VARIABLE}}"


def _changed_keys(config: RunConfig) -> Iterator[str]:
    """Yield the keys, such as `model` or `workers.count`, that differ from their defaults."""
    for name, value in config:
        default = RunConfig.model_fields[name].default
        if isinstance(default, SettingsModel):
            yield from (f"{name}.{key}" for key, each in value if each != getattr(default, key))
        elif value != default:
            yield name


def _without_effect(config: RunConfig, task: TaskSpec | None) -> Iterator[tuple[list[str], str]]:
    """Yield patterns of the keys that cannot act in this run, each with the cause."""
    yield from _of_models(config)
    yield from _of_agents(config)
    budget, cluster = config.budget, config.cluster
    if task and not task.evaluator.model_access:
        yield ["judge.model"], "the task has no evaluator.model_access"
    if budget.patience and budget.epochs and budget.patience >= budget.epochs:
        yield ["budget.patience"], "budget.epochs is reached no later"
    if not config.verify.auto:
        yield ["verify.time"], "verify.auto is off"
    elif task and not needs_verifying(task):
        yield ["verify.time"], "the task is neither noisy nor counted"
    if config.search.best_of_n and config.search.tune:
        yield ["search.tune"], "best-of-N samples independently"
    if not (config.practices.use or config.practices.proposals):
        yield ["practices.*"], "practices.use names none"
    if cluster.address is None:
        yield ["cluster.*"], "there is no cluster.address"
    elif cluster.tls:
        yield ["cluster.insecure"], "the cluster has TLS"


def _of_models(config: RunConfig) -> Iterator[tuple[list[str], str]]:
    if not config.models:
        yield ["gateway.*", "budget.tokens", "budget.usd"], "the run calls no model"
    elif all(m.prices and not (m.prices.input or m.prices.output) for m in config.models):
        yield ["budget.usd"], "the run's models cost nothing"
    has_own = all(role.agent == "none" or role.model for _, role in config.roles)
    if has_own and config.judge.model != config.model:
        yield ["model"], "each role that has an agent names its own model"


def _of_agents(config: RunConfig) -> Iterator[tuple[list[str], str]]:
    advisor, workers = config.advisor.agent, config.workers.agent
    if advisor == "none":
        own = [f"advisor.{key}" for key, _ in config.advisor if key != "agent"]
        planned = ["search.lost_gains", "search.apply_ports", "search.early_finish"]
        yield [*own, *planned], "the run has no Advisor"
        if config.search.best_of_n:
            memory = ["search.reports", "search.diffs", "search.toolbox", "search.catch_up"]
            yield memory, "best-of-N trials are independent"
        if workers != "rewrite":
            yield ["context.form"], "only an Advisor and `rewrite` Workers have a compact form"
    elif advisor == "builtin":
        yield [f"advisor.{key}" for key in _SANDBOX_LIMITS], "a `builtin` Advisor has no sandbox"
    if workers != "builtin" and config.workers.trim:
        yield ["workers.trim"], "only `builtin` Workers are trimmed"
    if config.context.form == "compact":
        yield ["advisor.file_requests"], "the compact form does not offer them"
    if workers == "rewrite":
        tools = ["search.toolbox", "workers.git", "workers.submissions"]
        yield tools, "`rewrite` Workers run no commands"
        # A cluster deals out its nodes by `workers.memory`.
        limits = [k for k in _SANDBOX_LIMITS if not (k == "memory" and config.cluster.takes_trials)]
        yield [f"workers.{key}" for key in limits], "`rewrite` Workers have no sandbox"
