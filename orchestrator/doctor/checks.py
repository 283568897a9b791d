"""This module runs the doctor's checks in order. A failure stops only those that depend on it."""

import secrets
import shutil
from contextlib import AsyncExitStack, ExitStack, aclosing
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path

import httpx2

from evaluators.environment.environment import Environment
from evaluators.judge.evaluator import Evaluator
from evaluators.judge.result import MODEL_TOKENS
from evaluators.task import Task
from orchestrator.agents import ADVISORS, WORKERS, Agent
from orchestrator.config.load import RunSpec
from orchestrator.config.model import ModelConfig
from orchestrator.config.unused import setting_warnings
from orchestrator.doctor.findings import Diagnosis
from orchestrator.engine.preflight import distinct_stacks, dry_run, estimate_epochs, render_samples
from orchestrator.engine.run import AgentSlot
from orchestrator.engine.scorer import check_seed
from orchestrator.engine.scratch import scratch_folder
from orchestrator.engine.startup.environment import docker_options, environment_for, make_slot
from orchestrator.engine.startup.models import judge_model_without_run
from orchestrator.engine.startup.open_files import raise_open_files
from orchestrator.engine.stored_settings import priced_config, with_frozen_prices
from orchestrator.errors import InputError, install_command
from orchestrator.gateway import CallFailed, Upstream, require_prices
from orchestrator.gateway.connections import HttpClients, no_connection
from orchestrator.local_model import LIBRARIES
from orchestrator.search.contexts.builder import ContextBuilder
from orchestrator.search.contexts.templates import Templates
from orchestrator.store.database import default_files
from orchestrator.store.run.past_spend import PastSpend
from orchestrator.text import number
from sandbox import GIB, DockerOptions, select_backend

_EXTRAS = {"postgres": ("psycopg",), "local": LIBRARIES, "cluster": ("distributed", "cryptography")}
_LISTING_SECONDS = 20
SlotsByRole = dict[str, list[AgentSlot]]  # without a role whose agent is not installed


async def examine(
    run_spec: RunSpec | None, past: PastSpend | None = None, *, live: bool = False
) -> Diagnosis:
    """Run every check. Without a run spec, check only the machine.

    Only with `live` is a model called.
    """
    diagnosis = Diagnosis()
    _check_extras(diagnosis, run_spec)
    with ExitStack() as stack:
        scratch = await _check_machine(diagnosis, run_spec, stack)
        if run_spec is None:
            return diagnosis
        config = priced_config(run_spec)
        run_spec = replace(run_spec, config=config)
        if warning := raise_open_files(config):
            diagnosis.add("open files", "warning", warning)
        for warning in setting_warnings(config, run_spec.task.spec):
            diagnosis.add("settings", "warning", warning)
        by_role = _make_slots(diagnosis, run_spec)
        environment = await _check_environment(diagnosis, run_spec, by_role, scratch)
        await _check_judge(diagnosis, run_spec, environment, live=live)
        await _check_agents(diagnosis, run_spec.task, by_role, environment)
    for model in config.models:
        await _check_key(diagnosis, model)
        _check_prices(diagnosis, model, required=config.budget.usd is not None)
    contexts = _check_prompts(diagnosis, run_spec, by_role)
    with diagnosis.trying("budget"):
        _check_budget(diagnosis, run_spec, by_role, contexts, past)
    if live:
        await _check_models_live(diagnosis, run_spec, by_role, contexts)
    return diagnosis


async def _check_models_live(
    diagnosis: Diagnosis, run_spec: RunSpec, by_role: SlotsByRole, contexts: ContextBuilder | None
) -> None:
    from orchestrator.doctor.live import check_live  # it imports pydantic-ai, which is slow

    if contexts is None or not run_spec.config.models:
        diagnosis.skip("live", "a model" if contexts else "the prompts")
        return
    for model in run_spec.config.models:
        with diagnosis.trying("live"):
            await check_live(diagnosis, run_spec.config, model, contexts, by_role)


def _check_extras(diagnosis: Diagnosis, run_spec: RunSpec | None) -> None:
    """Check that the optional packages that the run needs are installed."""
    needed = set()
    if run_spec and any(model.api == "local" for model in run_spec.config.models):
        needed.add("local")
    if run_spec and run_spec.config.cluster.address:
        needed.add("cluster")
    missing = [name for name, modules in _EXTRAS.items() if not all(map(find_spec, modules))]
    states = [
        f"{name}: not installed ({install_command(name)})"
        if name in missing
        else f"{name}: installed"
        for name in _EXTRAS
    ]
    diagnosis.add("extras", "failed" if needed.intersection(missing) else "ok", "; ".join(states))


async def _check_machine(
    diagnosis: Diagnosis, run_spec: RunSpec | None, stack: ExitStack
) -> Path | None:
    """Check the scratch folder and the sandbox, and return the folder if sandboxes work in it."""
    with diagnosis.trying("scratch"):
        scratch = stack.enter_context(scratch_folder())
        _check_disk_space(diagnosis, scratch)
        return scratch if await _check_sandbox(diagnosis, run_spec, scratch) else None
    diagnosis.skip("sandbox", "a scratch folder")
    return None


def _check_disk_space(diagnosis: Diagnosis, scratch: Path) -> None:
    free = shutil.disk_usage(scratch).free / GIB
    detail = f"{scratch.parent}, with {free:,.1f} GiB free"
    if free < 1:
        diagnosis.add("scratch", "warning", f"{detail}; set SLA_SCRATCH to a roomier folder")
    else:
        diagnosis.add("scratch", "ok", detail)


async def _check_sandbox(diagnosis: Diagnosis, run_spec: RunSpec | None, scratch: Path) -> bool:
    """Check the sandbox, and return whether it works."""
    with diagnosis.trying("sandbox", "docs/security.md says what each sandbox.kind needs."):
        kind, docker = "auto", DockerOptions()
        if run_spec:
            kind = run_spec.config.sandbox.kind
            docker = await docker_options(run_spec.config.sandbox, run_spec.task, scratch)
        reasons: list[str] = []
        backend = await select_backend(
            kind, scratch=scratch, containers=docker, on_unavailable=reasons.append
        )
        lines = [f"{backend.name}, which has gaps here:" if backend.gaps else backend.name]
        lines += [f"- {gap}" for gap in backend.gaps]
        lines += filter(None, [*reasons, backend.why_no_sockets])
        diagnosis.add("sandbox", "warning" if lines[1:] else "ok", "\n".join(lines))
        return True
    return False


def _make_slots(diagnosis: Diagnosis, run_spec: RunSpec) -> SlotsByRole:
    """Make the agent slots of both roles.

    Their models have no key and no address, since nothing here may call them.
    """
    config = run_spec.config
    upstreams = {model: Upstream(model, "", None, model.context_tokens) for model in config.models}
    by_role: SlotsByRole = {}
    agent: Agent
    if config.advisor.agent == "none":
        by_role["advisor"] = []
    else:
        with diagnosis.trying("advisor"):
            agent = ADVISORS[config.advisor.agent](config.advisor)
            by_role["advisor"] = [make_slot(run_spec, config.advisor, agent, upstreams)]
    with diagnosis.trying("workers"):
        agent = WORKERS[config.workers.agent](config.workers)
        roles = map(config.worker, range(1, config.workers.count + 1))
        by_role["workers"] = [make_slot(run_spec, role, agent, upstreams) for role in roles]
    return by_role


async def _check_environment(
    diagnosis: Diagnosis, run_spec: RunSpec, by_role: SlotsByRole, scratch: Path | None
) -> Environment | None:
    if scratch is None:
        diagnosis.skip("environment", "a sandbox")
        return None
    with diagnosis.trying("environment"):
        agents = [slots[0].agent for slots in by_role.values() if slots]
        environment = await environment_for(run_spec, agents, scratch, default_files())
        settings = run_spec.task.spec.environment
        installed = settings.python or ", ".join(settings.requirements) or "no requirements"
        diagnosis.add("environment", "ok", f"ready, with {installed}")
        return environment
    return None


async def _check_judge(
    diagnosis: Diagnosis, run_spec: RunSpec, environment: Environment | None, *, live: bool
) -> None:
    task, config = run_spec.task, run_spec.config
    model = config.judge.model if task.spec.evaluator.model_access else None
    if environment is None:
        diagnosis.skip("judge", "the task's environment")
        return
    if model and not live:
        diagnosis.skip("judge", f"--live, since scoring the seed calls {model.name}")
        return
    with diagnosis.trying("judge", "Fix it, and try it alone with `sla check TASK`."):
        async with AsyncExitStack() as stack:
            provider = None
            if model:
                opening = judge_model_without_run(model, task.spec.evaluator, config.budget)
                provider, _ = await stack.enter_async_context(opening)
            evaluator = Evaluator(task, environment, model=provider)
            seed = await evaluator.evaluate(task.seed, seed=secrets.randbits(31))
        check_seed(task, seed)
        if seed.score is None:
            cause = f"the seed is {seed.status}: {seed.feedback}"
            diagnosis.add("judge", "warning", f"{cause}\nLanes will start from it all the same.")
        else:
            score = f"{number(seed.score)} ({task.spec.metric})"
            score += f" for {seed.metrics[MODEL_TOKENS]:,} tokens" if model else ""
            diagnosis.add("judge", "ok", f"the seed scores {score}, in {seed.seconds:.1f} s")


async def _check_agents(
    diagnosis: Diagnosis, task: Task, by_role: SlotsByRole, environment: Environment | None
) -> None:
    """Give each distinct agent a dry run, which calls no real model."""
    for role, slots in by_role.items():
        for slot in distinct_stacks(slots):
            if environment is None:
                diagnosis.skip(role, "the task's environment")
                continue
            with diagnosis.trying(role):
                shown = await dry_run(slot, task, environment)
                diagnosis.add(role, "ok", f"{slot.config.agent}: {shown}")


async def _check_key(diagnosis: Diagnosis, model: ModelConfig) -> None:
    if model.api == "local":
        diagnosis.add("key", "ok", f"{model.name}: local, so it needs none; it was not started")
        return
    with diagnosis.trying("key"):
        upstream = Upstream.from_config(model)
        status = await _list_models(upstream)
        answer = f"{upstream}: a request to list the models got status {status}"
        if status in (401, 403):
            raise InputError(
                f"{answer}. Put a valid key for this provider in its environment variable, "
                "which the model's `api_key_env` names"
            )
        doubt = "" if status == 200 else ", which says nothing of the key"
        diagnosis.add("key", "warning" if doubt else "ok", answer + doubt)


async def _list_models(upstream: Upstream) -> int:
    """Ask the provider to list its models, and return the HTTP status.

    It is the one request that providers do not charge for.
    """
    url = upstream.url("/models")
    try:
        await upstream.renew_token()
        async with (
            aclosing(HttpClients()) as clients,
            clients.for_upstream(upstream).stream(
                "GET", url, headers=upstream.headers(), timeout=_LISTING_SECONDS
            ) as response,
        ):
            return response.status_code
    except CallFailed as failure:
        raise InputError(str(failure).removesuffix(", then resume")) from None
    except httpx2.RequestError as error:
        cause = no_connection(error, upstream)
        cure = "Check that the server is running, the model's `base_url`, and the proxy variables"
        raise InputError(f"{upstream} cannot be reached: {cause}. {cause.cure or cure}") from None


def _check_prices(diagnosis: Diagnosis, model: ModelConfig, *, required: bool) -> None:
    with diagnosis.trying("prices"):
        prices = require_prices(model) if required else model.prices
        if prices is None:
            unknown = "not known, so no cost will be shown; give them in the model's `prices`"
            diagnosis.add("prices", "warning", f"{model.name}: {unknown}")
        else:
            rates = f"${prices.input:g} in, ${prices.output:g} out, for a million tokens"
            diagnosis.add("prices", "ok", f"{model.name}: {rates}")


def _check_prompts(
    diagnosis: Diagnosis, run_spec: RunSpec, by_role: SlotsByRole
) -> ContextBuilder | None:
    """Render the templates, and return the context builder if both roles' contexts can be built."""
    workers = run_spec.config.workers
    with diagnosis.trying("prompts", "Fix the template, or delete it to use the bundled one."):
        templates = Templates(run_spec.prompts)
        contexts = ContextBuilder(
            run_spec.task,
            templates,
            workers.count,
            workers.trials,
            workers.hosts,
            run_spec.config.search,
        )
        render_samples(contexts, [slot for slots in by_role.values() for slot in slots])
        if by_role.keys() != {"advisor", "workers"}:
            diagnosis.skip("prompts", "both roles' agents")
            return None
        diagnosis.add("prompts", "ok", "the templates that these agents use were rendered")
        return contexts
    return None


def _check_budget(
    diagnosis: Diagnosis,
    run_spec: RunSpec,
    by_role: SlotsByRole,
    contexts: ContextBuilder | None,
    past: PastSpend | None,
) -> None:
    config = run_spec.config
    if contexts is None:
        diagnosis.skip("budget", "the prompts")
        return
    if config.budget.usd and not all(model.prices for model in config.models):
        diagnosis.skip("budget", "the prices")
        return
    with_frozen_prices(run_spec)  # refuses a dollar budget that could never be reached
    advisor = next(iter(by_role["advisor"]), None)
    estimate = estimate_epochs(config, contexts, advisor, by_role["workers"], past)
    diagnosis.estimate = estimate
    lines = [estimate.summary]
    if estimate.tokens_per_epoch:
        dollars = f" and ${estimate.usd_per_epoch:,.2f}" if estimate.usd_per_epoch else ""
        lines.append(f"An epoch is taken as {estimate.tokens_per_epoch:,} tokens{dollars}:")
        lines += [f"- {assumption}" for assumption in estimate.assumptions]
    if estimate.is_short:
        advice = f"Raise {estimate.limit}"
        if estimate.limit != "budget.epochs":
            advice += ", or lower workers.count or workers.trials"
        if estimate.limit in ("budget.tokens", "budget.usd"):
            advice += ", or cap each trial with workers.tokens"
        lines.append(f"{advice}.")
    diagnosis.add("budget", "warning" if estimate.is_short else "ok", "\n".join(lines))
