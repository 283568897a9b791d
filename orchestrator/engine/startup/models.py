"""Reads the keys of a run's remote models, starts its local ones, and opens its gateway."""

import hashlib
from collections.abc import AsyncIterator, Callable, Iterable
from contextlib import AsyncExitStack, asynccontextmanager
from functools import partial

from evaluators.evaluator_spec import EvaluatorSpec
from orchestrator.config.cluster import host_and_port
from orchestrator.config.load import RunSpec
from orchestrator.config.model import ModelConfig
from orchestrator.config.run import BudgetConfig
from orchestrator.config.sdk_address import require_same_address
from orchestrator.engine.control import Control, Stop
from orchestrator.engine.judge_model import JudgeModel, ModelUnavailable
from orchestrator.engine.outages import answered_before
from orchestrator.errors import InputError, first_of
from orchestrator.gateway import CutReplies, Gateway, Halt, RetryPolicy, Upstream, open_gateway
from orchestrator.local_model import serve_local
from orchestrator.store.run.history import History
from orchestrator.store.run.transaction import Transaction
from orchestrator.store.run_store import RunStore
from orchestrator.usage import Charge

Upstreams = dict[ModelConfig, Upstream]


def remote_upstreams(
    run_spec: RunSpec, run_id: int, models: Iterable[ModelConfig] | None = None
) -> Upstreams:
    """Return an upstream for each model but the local ones, or raise InputError."""
    # The same after a resume, and it tells the provider nothing.
    cache_key = hashlib.sha256(f"{run_spec.config.task} {run_id}".encode()).hexdigest()[:32]
    upstreams = {}
    for model in models or run_spec.config.models:
        if model.api != "local":
            require_same_address(model)
            upstreams[model] = Upstream.from_config(model)
            upstreams[model].cache_key = cache_key
    return upstreams


@asynccontextmanager
async def run_gateway(
    run_spec: RunSpec,
    store: RunStore,
    control: Control,
    models: Iterable[ModelConfig],
    upstreams: Upstreams,
    show: Callable[[str], None] = lambda doing: None,
) -> AsyncIterator[Gateway]:
    """Start the local ones of `models`, add them to `upstreams`, and serve the run's gateway."""
    config, address = run_spec.config, run_spec.config.cluster.address

    def on_halt(halt: Halt) -> None:
        if halt.kind == "fault":
            control.halt(Stop("paused", "provider", halt.message))
        else:
            control.halt(Stop("finished", halt.kind, halt.message))

    async with AsyncExitStack() as stack:
        for model in models:
            if model.api == "local":
                show(f"starting {model.name}")
                serving = serve_local(model, parallel=config.workers.count)
                upstreams[model] = await stack.enter_async_context(serving)
        tokens, usd = await store.read(History.spent)
        yield await stack.enter_async_context(
            open_gateway(
                store,
                tokens=config.budget.tokens,
                spent_tokens=tokens,
                usd=config.budget.usd,
                spent_usd=usd,
                concurrency=config.gateway.concurrency,
                retries=RetryPolicy(config.gateway.outage_timeout, config.gateway.idle_timeout),
                answered=await store.read(partial(answered_before, upstreams.values())),
                on_halt=on_halt,
                cut_replies=CutReplies(allow_repeats=config.search.best_of_n),
                avoid_ports=[host_and_port(address)[1]] if address else (),
            )
        )


def judge_model_of(
    run_spec: RunSpec, store: RunStore, control: Control, gateway: Gateway, upstreams: Upstreams
) -> JudgeModel:
    """Return the model of a run whose evaluations call one."""
    model, tokens = run_spec.config.judge.model, run_spec.task.spec.evaluator.model_tokens
    assert model is not None
    new_invocation = partial(store.write, Transaction.add_judge_invocation)
    return JudgeModel(gateway, upstreams[model], tokens, new_invocation, control)


@asynccontextmanager
async def idle_judge_model(run_spec: RunSpec, store: RunStore) -> AsyncIterator[JudgeModel | None]:
    """Yield the judge's model, if it needs one, for a run that is not searching."""
    model, control = run_spec.config.judge.model, Control()
    if not (model and run_spec.task.spec.evaluator.model_access):
        yield None
        return
    upstreams = remote_upstreams(run_spec, store.lease.row_id, [model])
    async with run_gateway(run_spec, store, control, [model], upstreams) as gateway:
        yield judge_model_of(run_spec, store, control, gateway, upstreams)


@asynccontextmanager
async def judge_model_without_run(
    model: ModelConfig, settings: EvaluatorSpec, budget: BudgetConfig
) -> AsyncIterator[tuple[JudgeModel, Gateway]]:
    """Yield a judge's model whose spend is not stored, with its gateway.

    A model that cannot be called in the block raises InputError.
    """
    ledger = _NoLedger()
    try:
        async with AsyncExitStack() as stack:
            if model.api == "local":
                upstream = await stack.enter_async_context(serve_local(model, parallel=1))
            else:
                upstream = Upstream.from_config(model)
            gateway = await stack.enter_async_context(
                open_gateway(
                    ledger,
                    tokens=budget.tokens,
                    usd=budget.usd,
                    spent_tokens=0,
                    on_halt=lambda halt: None,
                    retries=RetryPolicy(outage_timeout=None),
                )
            )
            yield JudgeModel(gateway, upstream, settings.model_tokens, ledger.invocation), gateway
    except* ModelUnavailable as group:
        raise InputError(str(first_of(group)).removesuffix(", then resume")) from None


def describe_spend(model: ModelConfig, gateway: Gateway) -> str:
    """Say what the evaluations outside a run have spent."""
    cost = f" (${gateway.spent_usd:.4f})" if model.prices else ""
    return f"The calls to {model.name} took {gateway.spent_tokens:,} tokens{cost}."


class _NoLedger:
    """Stores nothing, for evaluations outside any run."""

    async def invocation(self) -> int:
        return 0

    async def reserve(self, invocation: int, model: str, bound: Charge) -> int:
        return 0

    async def settle(self, call: int, charge: Charge) -> None:
        pass
