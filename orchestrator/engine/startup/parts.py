"""The parts of a run that the daemon and a cluster's nodes make in the same way."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from evaluators.environment import Environment
from evaluators.formats.importing import judge_paths
from evaluators.settings import InputError
from orchestrator.agents.desk import Agent
from orchestrator.config.loading import Setup, task_folder
from orchestrator.config.model import ModelConfig
from orchestrator.config.run import RoleConfig
from orchestrator.engine.run import Seat
from orchestrator.engine.startup.exposure import refuse_exposure
from orchestrator.engine.startup.isolation import confined_environment
from orchestrator.gateway import Upstream
from orchestrator.search.contexts import shape_for


async def environment_for(
    setup: Setup,
    agents: Sequence[Agent],
    scratch: Path,
    secrets: Sequence[Path] = (),
    *,
    trials: bool | None = None,
    evaluations: bool = True,
) -> Environment:
    """The task's environment, in a sandbox that keeps the judge and `secrets` from agents.

    It needs GPUs and the task's setup only for what is done in it: by default, all that it can be.
    """
    config, task = setup.config, setup.task
    trials = bool(agents) if trials is None else trials
    secrets = [*judge_paths(task_folder(config)), *secrets]
    if tls := config.cluster.tls:
        secrets.append(Path(tls.key or tls.cert))
    elif config.cluster.address and task.spec.setup and not config.cluster.insecure:
        raise InputError(
            "the task's setup has the machine's network, so without TLS what it downloads could "
            "run code on the cluster. Use a tls:// cluster.address, or set `cluster.insecure: true`"
        )
    commands = [*(config.advisor.command or ()), *(config.workers.command or ())]
    refuse_exposure([Path(w) for w in commands if os.path.isabs(w) and os.path.isfile(w)], secrets)
    if not evaluations:
        without_gpus = task.spec.evaluator.model_copy(update={"gpus": 0})
        needs = {"evaluator": without_gpus, "setup": task.spec.setup if trials else ()}
        task = replace(task, spec=task.spec.model_copy(update=needs))
    read = [path for agent in agents for path in agent.read]
    environment = await confined_environment(config.sandbox, task, scratch, secrets, read)
    if trials:
        await environment.gpus.require(config.workers.gpus, "workers.gpus", environment.isolation)
    return environment


def seat_for(
    setup: Setup, role: RoleConfig, agent: Agent, upstreams: dict[ModelConfig, Upstream]
) -> Seat:
    model = setup.config.model_of(role)
    upstream = upstreams[model] if model else None
    input_tokens = upstream.input_tokens if upstream else None
    return Seat(role, agent, upstream, shape_for(setup.config.context, input_tokens))
