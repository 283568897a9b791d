"""Connects a run to its cluster, if it has one. Dask is imported only then."""

import importlib
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from typing import TYPE_CHECKING

import anyio
import structlog

from evaluators.environment.environment import Environment
from evaluators.judge.model_access import ModelProvider
from evaluators.judge.result import EvaluatorProtocol
from orchestrator.agents import Agent
from orchestrator.config.load import RunSpec
from orchestrator.engine.control import REVISING, Control, Stop
from orchestrator.engine.run import LiveProgress
from orchestrator.errors import InputError, install_command
from orchestrator.store.run.requests import pending_requests
from orchestrator.store.run_store import RunStore

if TYPE_CHECKING:
    from orchestrator.cluster.service import Watch

_POLL_SECONDS = 0.5
log = structlog.get_logger()


@asynccontextmanager
async def remote_executors(
    run_spec: RunSpec,
    store: RunStore,
    environment: Environment,
    wants_trials: Callable[[], bool] | None,
    model: ModelProvider | None,
    watch: "Watch | None" = None,
) -> AsyncIterator[tuple[Agent | None, EvaluatorProtocol | None]]:
    """Yield the Workers' agent and the evaluator, each if it is on a cluster."""
    cluster = run_spec.config.cluster
    if not (cluster.takes_evaluations or (cluster.takes_trials and wants_trials)):
        yield None, None
        return
    try:  # in a thread, since Dask takes seconds to import
        await anyio.to_thread.run_sync(importlib.import_module, f"{__package__}.cluster")
    except ModuleNotFoundError as error:
        advice = install_command("cluster")
        raise InputError(f"cluster.address needs {error.name}: {advice}") from None
    from orchestrator.engine.startup.cluster import open_remote_executors

    async with open_remote_executors(
        run_spec, store, environment, wants_trials, model, watch
    ) as executors:
        yield executors


async def pause_without_nodes(
    store: RunStore,
    control: Control,
    progress: LiveProgress,
    timeout: float,
    lacks_nodes: Callable[[], bool],
) -> None:
    """Let a pause take effect while evaluations wait for a node that may never come.

    Snapshots are stored before they are judged, so the resume scores those that are left.
    """
    while True:
        await anyio.sleep(_POLL_SECONDS)
        if not lacks_nodes():
            continue
        stop = control.stop
        if progress.running_since is None:  # nothing serves requests while the seed is scored
            if {"pause", "stop"} & {each.kind for each in await store.read(pending_requests)}:
                control.interrupt(Stop("paused", "user", "a person paused it"))
        elif stop and stop.status == "paused" and stop.reason != REVISING:
            log.warning(f"no node can evaluate; the run pauses without one in {timeout:g} s")
            control.halt(stop)  # agents save their work meanwhile
            with anyio.move_on_after(timeout) as waiting:
                while lacks_nodes():
                    await anyio.sleep(_POLL_SECONDS)
            if waiting.cancelled_caught:
                control.interrupt(stop)
