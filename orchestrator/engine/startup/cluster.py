"""Sets up a run on a cluster: what stays with the run process, and what each node makes."""

from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path

import anyio

from evaluators.environment.environment import Environment
from evaluators.environment.fingerprint import combined_digest, fingerprints
from evaluators.files.tree import Tree
from evaluators.judge.evaluator import Evaluator
from evaluators.judge.model_access import ModelProvider
from evaluators.judge.result import EvaluatorProtocol
from orchestrator.agents import WORKERS, Agent
from orchestrator.agents.command import CommandAgent
from orchestrator.cluster.nodes import FitNodes, Node
from orchestrator.cluster.remote import RemoteAgent, RemoteEvaluator
from orchestrator.cluster.runtime import OpenRuntime, refuse_reach
from orchestrator.cluster.service import Watch, open_cluster
from orchestrator.cluster.sharing import NodeUse, using_node
from orchestrator.cluster.work import NodeRuntime, RemoteJudgeModel
from orchestrator.config.load import RunSpec
from orchestrator.engine.preflight import distinct_stacks, dry_run
from orchestrator.engine.scratch import require_disk_space, scratch_folder
from orchestrator.engine.startup.environment import environment_for, make_slot
from orchestrator.errors import InputError
from orchestrator.gateway import Upstream
from orchestrator.store.run.scores import hardware_of_scores
from orchestrator.store.run_store import RunStore
from sandbox import descriptors


@asynccontextmanager
async def open_remote_executors(
    run_spec: RunSpec,
    store: RunStore,
    environment: Environment,
    wants_trials: Callable[[], bool] | None,
    model: ModelProvider | None,
    watch: Watch | None,
) -> AsyncIterator[tuple[Agent | None, EvaluatorProtocol | None]]:
    """Yield a remote agent and a remote evaluator. Without `wants_trials` there is no agent.

    `watch` runs meanwhile, and is given a test for evaluations that have no node.
    """
    config, task = run_spec.config, run_spec.task
    trials = config.cluster.takes_trials and wants_trials is not None
    assert config.cluster.address is not None
    if config.sandbox.kind == "none":
        raise InputError("with `sandbox.kind: none`, agents could run code on the whole cluster")
    calls_gateway = wants_trials is not None or model is not None
    await refuse_reach(environment, [config.cluster.address], agents=calls_gateway)
    hardware = await store.read(lambda history: hardware_of_scores(history, task.judge_version))
    nodes = FitNodes(config, task.spec.evaluator, hardware, trials=trials)
    # Its scripts are read here, once; a coding agent must be installed on each node.
    command = CommandAgent(config.workers) if trials and config.workers.agent == "command" else None
    shared = Tree({p: file for p, file in task.files.items() if not p.startswith("private/")})
    without_judge = replace(task, files=shared)

    def runtime_for(node: Node) -> OpenRuntime:
        works, judges = node.room["trial"] > 0, node.room["evaluation"] > 0
        sent = RunSpec(config, replace(task) if judges else without_judge, Tree())
        return partial(_open_node_runtime, sent, command, trials=works, evaluations=judges)

    async def add_event(kind: str, detail: str) -> None:
        await store.write(lambda tx: tx.add_event(kind, detail))

    async with open_cluster(config.cluster, nodes, runtime_for, add_event, watch) as cluster:
        agent = evaluator = None
        if trials and wants_trials:
            agent = RemoteAgent(cluster, wants_trials, has_tools=config.workers.agent != "rewrite")
        if config.cluster.takes_evaluations:
            lends_gpus = bool(config.workers.gpus and task.spec.evaluator.gpus)
            evaluator = RemoteEvaluator(cluster, environment.builds, model, lends_gpus=lends_gpus)
        yield agent, evaluator


@asynccontextmanager
async def _open_node_runtime(
    run_spec: RunSpec,
    agent: Agent | None,
    secrets: Sequence[Path],
    *,
    trials: bool,
    evaluations: bool,
) -> AsyncIterator[NodeRuntime]:
    """On a node, reserve it and set it up, with the checks of a run on one machine."""
    config, task = run_spec.config, run_spec.task
    judge = task.spec.evaluator
    uses_gpus = bool((trials and config.workers.gpus) or (evaluations and judge.gpus))
    async with AsyncExitStack() as stack:
        if trials or evaluations:
            use = NodeUse(uses_gpus, alone=evaluations and judge.exclusive)
            await stack.enter_async_context(using_node(use, config.cluster.patience))
        descriptors.raise_limit()
        if trials and agent is None:
            agent = await anyio.to_thread.run_sync(WORKERS[config.workers.agent], config.workers)
        agent = agent if trials else None
        scratch = stack.enter_context(scratch_folder())
        require_disk_space(scratch)
        agents = [agent] if agent else []
        environment = await environment_for(
            run_spec, agents, scratch, secrets, trials=trials, evaluations=evaluations
        )
        if agent:
            upstreams = {m: Upstream(m, "", None, m.context_tokens) for m in config.models}
            roles = [role for key, role in config.roles if key == "workers"]
            for slot in distinct_stacks([make_slot(run_spec, r, agent, upstreams) for r in roles]):
                await dry_run(slot, task, environment)
        remarks = []
        if combined_digest(await anyio.to_thread.run_sync(fingerprints, task)) != task.fingerprint:
            remarks.append(
                "Its copy of environment.read or environment.python differs in names, sizes or "
                "times from the one that this run's scores stand for."
            )
        evaluator = Evaluator(task, environment, model=RemoteJudgeModel()) if evaluations else None
        yield NodeRuntime(
            task, environment, agent, evaluator, partial(require_disk_space, scratch), remarks
        )
