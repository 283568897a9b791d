"""Starts the parts of a run: agents, sandbox, judge, models and gateway."""

from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from functools import partial
from pathlib import Path

import structlog

from evaluators.environment.environment import Environment
from evaluators.formats.convert import score_warnings
from evaluators.judge.result import Evaluation
from orchestrator.agents import ADVISORS, WORKERS
from orchestrator.config.load import RunSpec
from orchestrator.engine.control import Control
from orchestrator.engine.preflight import preflight
from orchestrator.engine.run import Activity, LiveProgress, Run
from orchestrator.engine.scorer import Scorer, tie_break_warnings
from orchestrator.engine.scoring_reserve import ScoringReserve
from orchestrator.engine.startup.drift import warn_of_other_hardware
from orchestrator.engine.startup.environment import environment_for, make_slot
from orchestrator.engine.startup.models import (
    idle_judge_model,
    judge_model_of,
    remote_upstreams,
    run_gateway,
)
from orchestrator.engine.startup.open_files import raise_open_files
from orchestrator.engine.startup.remote import pause_without_nodes, remote_executors
from orchestrator.search.contexts.builder import ContextBuilder
from orchestrator.search.contexts.templates import Templates
from orchestrator.search.lanes import SEED
from orchestrator.store.run.history import History
from orchestrator.store.run_store import RunStore
from orchestrator.text import number

log = structlog.get_logger()


@asynccontextmanager
async def open_run(
    run_spec: RunSpec, store: RunStore, control: Control, progress: LiveProgress, scratch: Path
) -> AsyncIterator[Run]:
    """Start a run's parts, and yield them as a `Run`.

    What is cheap and may fail comes first, and only the seed's evaluation can spend a token.
    """
    config, task = run_spec.config, run_spec.task
    workers = config.workers
    if warning := raise_open_files(config):
        log.warning(warning)
        await store.write(lambda tx: tx.add_event("open-files", warning))
    templates = Templates(run_spec.prompts)
    contexts = ContextBuilder(
        task, templates, workers.count, workers.trials, workers.hosts, config.search
    )
    upstreams = remote_upstreams(run_spec, store.lease.row_id)
    has_advisor = config.advisor.agent != "none"
    advisor = ADVISORS[config.advisor.agent](config.advisor) if has_advisor else None
    trials_here, evaluations_here = (
        not config.cluster.takes_trials,
        not config.cluster.takes_evaluations,
    )
    worker = WORKERS[workers.agent](workers) if trials_here else None

    if task.spec.setup and (trials_here or evaluations_here):
        progress.doing = "running the task's setup"
    agents = [agent for agent in (advisor, worker) if agent]
    with progress.jobs.track("preparing the sandbox and the task's packages"):
        environment = await environment_for(
            run_spec,
            agents,
            scratch,
            store.database.files,
            trials=trials_here,
            evaluations=evaluations_here,
        )

    def show(doing: str) -> None:
        progress.doing = doing

    async with AsyncExitStack() as stack:
        opening = run_gateway(run_spec, store, control, config.models, upstreams, show)
        gateway = model = None
        if task.spec.evaluator.model_access:
            gateway = await stack.enter_async_context(opening)
            model = judge_model_of(run_spec, store, control, gateway, upstreams)
        watch = partial(pause_without_nodes, store, control, progress, config.cluster.patience)
        remote_worker, evaluator = await stack.enter_async_context(
            remote_executors(run_spec, store, environment, lambda: not control.stop, model, watch)
        )
        worker = worker or remote_worker
        assert worker is not None
        scorer = Scorer(task, environment, store, workers.count, evaluator, progress.jobs, model)
        if gateway and model:
            model.on_spend = (await ScoringReserve.open(gateway, scorer, config.verify)).note
        if evaluations_here:
            await warn_of_other_hardware(scorer)
        seed = await _score_seed(scorer, progress, environment)
        for upstream in upstreams.values():
            upstream.cache_lifetime.expect_commands_of(seed.seconds)
        gateway = gateway or await stack.enter_async_context(opening)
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
    """Open a scorer for use while no search goes on, wherever the run's evaluations are done."""
    here = not run_spec.config.cluster.takes_evaluations
    database = store.database.files
    environment = await environment_for(run_spec, [], scratch, database, evaluations=here)
    async with (
        idle_judge_model(run_spec, store) as model,
        remote_executors(run_spec, store, environment, None, model) as (_, evaluator),
    ):
        yield Scorer(run_spec.task, environment, store, remote=evaluator, model=model)


async def _score_seed(
    scorer: Scorer, progress: LiveProgress, environment: Environment
) -> Evaluation:
    progress.doing = "scoring the seed"
    seed = await scorer.score_seed()
    progress.seed_score = (await scorer.store.read(lambda history: history.candidate(SEED))).score
    for warning in score_warnings(scorer.task, seed):
        log.warning(warning)
    if seed.score is None:
        log.warning("the seed has no score; lanes start from it all the same", cause=seed.feedback)
    else:
        log.info("seed", score=number(progress.seed_score), sandbox=environment.backend.name)
    for warning in tie_break_warnings(scorer.task, seed):
        log.warning(warning)
    return seed
