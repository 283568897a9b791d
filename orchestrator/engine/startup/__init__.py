"""Making ready what a run needs, on the daemon's machine or on a cluster's nodes."""

import importlib
from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, asynccontextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import anyio
import structlog

from evaluators.environment.environment import Environment
from evaluators.judge.result import EvaluatorProtocol
from evaluators.settings import InputError
from orchestrator.agents import ADVISORS, WORKERS
from orchestrator.agents.session import Agent
from orchestrator.config.cluster import host_and_port
from orchestrator.config.load import RunSpec
from orchestrator.engine.control import Control, Stop
from orchestrator.engine.preflight import preflight
from orchestrator.engine.run import Activity, LiveProgress, Run
from orchestrator.engine.scorer import Scorer
from orchestrator.engine.startup.drift import warn_of_other_hardware
from orchestrator.engine.startup.environment import environment_for, make_slot
from orchestrator.engine.startup.remote import pause_without_nodes
from orchestrator.gateway import Halt, Upstream, open_gateway
from orchestrator.local_model import serve_local
from orchestrator.search.contexts.builder import ContextBuilder
from orchestrator.search.contexts.templates import Templates
from orchestrator.search.lanes import SEED
from orchestrator.store.run.history import History
from orchestrator.store.run_store import RunStore
from orchestrator.text import number

if TYPE_CHECKING:
    from orchestrator.cluster.service import Watch

log = structlog.get_logger()


@asynccontextmanager
async def open_run(
    run_spec: RunSpec, store: RunStore, control: Control, progress: LiveProgress, scratch: Path
) -> AsyncIterator[Run]:
    """What is cheap and may fail comes first, and nothing here spends a token."""
    config, task = run_spec.config, run_spec.task
    workers_config = config.workers
    templates = Templates(run_spec.prompts)
    contexts = ContextBuilder(
        task,
        templates,
        workers_config.count,
        workers_config.trials,
        workers_config.hosts,
        config.search,
    )
    upstreams = {m: Upstream.from_config(m) for m in config.models if m.api != "local"}
    has_advisor = config.advisor.agent != "none"
    advisor = ADVISORS[config.advisor.agent](config.advisor) if has_advisor else None
    trials, evaluations = not config.cluster.takes_trials, not config.cluster.takes_evaluations
    worker = WORKERS[workers_config.agent](workers_config) if trials else None

    if task.spec.setup and (trials or evaluations):
        progress.doing = "running the task's setup"
    agents = [agent for agent in (advisor, worker) if agent]
    environment = await environment_for(
        run_spec, agents, scratch, store.database.files, trials=trials, evaluations=evaluations
    )

    def on_halt(halt: Halt) -> None:
        if halt.kind == "fault":
            control.halt(Stop("paused", "provider", halt.message))
        else:
            control.halt(Stop("finished", halt.kind, halt.message))

    async with AsyncExitStack() as stack:
        watch = partial(pause_without_nodes, store, control, progress, config.cluster.patience)
        remote_worker, evaluator = await stack.enter_async_context(
            _remote_executors(run_spec, store, environment, lambda: not control.stop, watch)
        )
        worker = worker or remote_worker
        assert worker is not None
        scorer = Scorer(task, environment, store, workers_config.count, evaluator)
        if evaluations:
            await warn_of_other_hardware(scorer)
        await _score_seed(scorer, progress, environment)
        for model in config.models:
            if model.api == "local":
                progress.doing = f"starting {model.name}"
                serving = serve_local(model, parallel=config.workers.count)
                upstreams[model] = await stack.enter_async_context(serving)
        address = config.cluster.address
        gateway = await stack.enter_async_context(
            open_gateway(
                store,
                tokens=config.budget.tokens,
                spent_tokens=store.lease.tokens,
                usd=config.budget.usd,
                spent_usd=store.lease.usd,
                concurrency=config.gateway.concurrency,
                on_halt=on_halt,
                avoid_ports=[host_and_port(address)[1]] if address else (),
            )
        )
        numbers = range(1, config.workers.count + 1)
        progress.workers = {n: Activity() for n in numbers}
        progress.tokens = lambda: gateway.spent_tokens
        progress.usd = lambda: gateway.spent_usd
        was_stalled = store.lease.stop_reason == "stalled"
        run = Run(
            config,
            task,
            scorer.objective,
            contexts,
            environment,
            store,
            gateway,
            scorer,
            control,
            progress,
            advisor=make_slot(run_spec, config.advisor, advisor, upstreams) if advisor else None,
            workers={n: make_slot(run_spec, config.worker(n), worker, upstreams) for n in numbers},
            stall_forgiven_until=await store.read(History.last_epoch) if was_stalled else 0,
        )
        await preflight(run)
        yield run


@asynccontextmanager
async def open_scorer(run_spec: RunSpec, store: RunStore, scratch: Path) -> AsyncIterator[Scorer]:
    """For scoring while no search goes on, wherever the run's evaluations are done."""
    here = not run_spec.config.cluster.takes_evaluations
    database = store.database.files
    environment = await environment_for(run_spec, [], scratch, database, evaluations=here)
    async with _remote_executors(run_spec, store, environment, wants_trials=None) as (_, evaluator):
        yield Scorer(run_spec.task, environment, store, elsewhere=evaluator)


async def _score_seed(scorer: Scorer, progress: LiveProgress, environment: Environment) -> None:
    progress.doing = "scoring the seed"
    seed = await scorer.score_seed()
    progress.seed_score = (await scorer.store.read(lambda history: history.candidate(SEED))).score
    if seed.score is None:
        log.warning("the seed has no score; lanes start from it all the same", cause=seed.feedback)
    else:
        log.info("seed", score=number(progress.seed_score), sandbox=environment.backend.name)


@asynccontextmanager
async def _remote_executors(
    run_spec: RunSpec,
    store: RunStore,
    environment: Environment,
    wants_trials: Callable[[], bool] | None,
    watch: "Watch | None" = None,
) -> AsyncIterator[tuple[Agent | None, EvaluatorProtocol | None]]:
    """The Workers' agent and the evaluator, each if it is on a cluster."""
    cluster = run_spec.config.cluster
    if not (cluster.takes_evaluations or (cluster.takes_trials and wants_trials)):
        yield None, None
        return
    try:  # in a thread, since Dask takes seconds to import
        await anyio.to_thread.run_sync(importlib.import_module, f"{__package__}.cluster")
    except ModuleNotFoundError as error:
        advice = "pip install 'sla-orchestrator[cluster]'"
        raise InputError(f"cluster.address needs {error.name}: {advice}") from None
    from orchestrator.engine.startup.cluster import open_remote_executors

    async with open_remote_executors(run_spec, store, environment, wants_trials, watch) as standins:
        yield standins
