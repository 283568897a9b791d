"""Chooses a run's sandbox, proves that it hides the secrets, and prepares the task in it."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import structlog
from anyio import to_thread

from evaluators.environment.environment import (
    Environment,
    image_of,
    prepare_environment,
    write_context,
)
from evaluators.environment.setup import set_up
from evaluators.files.tree import Tree
from evaluators.formats.load import judge_paths
from evaluators.machine.cuda_check import require_cuda
from evaluators.task import Task
from orchestrator.agents import Agent
from orchestrator.config.clouds import GOOGLE_CREDENTIALS
from orchestrator.config.load import RunSpec, task_folder
from orchestrator.config.model import ModelConfig
from orchestrator.config.roles import RoleConfig
from orchestrator.config.run import SandboxConfig
from orchestrator.engine.run import AgentSlot
from orchestrator.engine.startup.host_paths import (
    check_agents_paths,
    check_host_paths,
    refuse_exposure,
)
from orchestrator.errors import InputError
from orchestrator.gateway import Upstream
from orchestrator.search.contexts.builder import limits_for
from sandbox import DockerOptions, readable, select_backend

log = structlog.get_logger()


async def confined_environment(
    sandbox: SandboxConfig,
    task: Task,
    scratch: Path,
    secrets: Sequence[Path],
    read: Sequence[Path] = (),
) -> Environment:
    """Prepare the task's environment in a sandbox that cannot read `secrets`.

    Those are the judge and the database; `read` is what agents will be shown.
    """
    secrets = [*secrets, *check_host_paths(task, secrets, scratch)]
    secrets = [path.resolve() for path in secrets if path.exists()]
    secrets += map(Path.resolve, check_agents_paths(read, secrets))
    containers = await docker_options(sandbox, task, scratch)
    reasons: list[str] = []
    backend = await select_backend(
        sandbox.kind,
        scratch=scratch,
        hide=secrets,
        containers=containers,
        on_unavailable=reasons.append,
    )
    for reason in filter(None, [*reasons, backend.why_no_sockets]):
        log.warning(reason)
    if backend.gaps:
        log.warning(f"the {backend.name} sandbox has gaps here", gaps=" ".join(backend.gaps))
    environment = await prepare_environment(task, backend, scratch)
    environment = await _with_scoring_image(environment, task, containers, secrets)
    if sandbox.kind != "none":
        await _probe(environment, [*secrets, Path(f"/proc/{os.getpid()}/environ")], read)
    if task.spec.evaluator.gpus:
        await require_cuda(environment, "evaluator.gpus", for_agents=False)
    return await set_up(task, environment)


async def docker_options(sandbox: SandboxConfig, task: Task, scratch: Path) -> DockerOptions:
    image, settings = await image_of(task, scratch), task.spec.environment
    given = [key for key in ("image", "dockerfile", "cpus") if getattr(settings, key)]
    if given and sandbox.kind not in ("auto", "docker"):
        raise InputError(
            f"the task's environment.{given[0]} needs Docker, but the sandbox's kind is "
            f"{sandbox.kind}: use auto or docker"
        )
    if image and sandbox.image:
        log.warning("the task has an image of its own, so sandbox.image is not used")
    cpus = sandbox.cpus or settings.cpus
    return DockerOptions(
        image or sandbox.image, settings.requirements, cpus, bool(settings.workdir)
    )


async def _with_scoring_image(
    environment: Environment, task: Task, containers: DockerOptions, secrets: Sequence[Path]
) -> Environment:
    """Build the image of `environment.scoring`, if the task has one, and add its backend."""
    if not (scoring := task.spec.environment.scoring):
        return environment
    scratch, context = environment.scratch, task.scoring_context
    dockerfile = await to_thread.run_sync(write_context, context, scoring.dockerfile, scratch)
    options = replace(containers, image=replace(dockerfile, base=containers.image))
    backend = await select_backend("docker", scratch=scratch, hide=secrets, containers=options)
    workdir = Path(scoring.workdir) if scoring.workdir else None
    return replace(environment, scoring_backend=backend, scoring_workdir=workdir)


async def _probe(environment: Environment, secrets: list[Path], read: Sequence[Path]) -> None:
    """Refuse to start if a real sandbox can read any of the secrets."""
    async with environment.workspace(Tree()) as folder:
        exposed = await readable(environment.backend, environment.spec(folder, read=read), secrets)
    if exposed:
        raise InputError(
            f"refusing to start: a probe in the {environment.backend.name} sandbox could read "
            f"{', '.join(map(str, exposed))}. Move it, or choose another sandbox.kind"
        )


async def environment_for(
    run_spec: RunSpec,
    agents: Sequence[Agent],
    scratch: Path,
    secrets: Sequence[Path] = (),
    *,
    trials: bool | None = None,
    evaluations: bool = True,
) -> Environment:
    """Prepare a run's environment, in a sandbox that keeps the judge and `secrets` from agents.

    It needs GPUs and the task's setup only for what is done in it: by default, all that it can be.
    """
    config, task = run_spec.config, run_spec.task
    trials = bool(agents) if trials is None else trials
    secrets = [*judge_paths(task_folder(config)), *secrets]
    if any(model.api_key_env == GOOGLE_CREDENTIALS for model in config.models):
        secrets += [Path(path) for path in [os.environ.get(GOOGLE_CREDENTIALS)] if path]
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
        setup = task.spec.setup if trials else ()
        for_setup = min(task.spec.evaluator.gpus, config.workers.gpus) if setup else 0
        evaluator = task.spec.evaluator.model_copy(update={"gpus": for_setup})
        needs = {"evaluator": evaluator, "setup": setup}
        task = replace(task, spec=task.spec.model_copy(update=needs))
    read = [path for agent in agents for path in agent.read]
    environment = await confined_environment(config.sandbox, task, scratch, secrets, read)
    if trials and config.workers.gpus:
        await environment.gpus.require(config.workers.gpus, "workers.gpus", environment.backend)
        await require_cuda(environment, "workers.gpus", for_agents=True)
    return environment


def make_slot(
    run_spec: RunSpec, role: RoleConfig, agent: Agent, upstreams: dict[ModelConfig, Upstream]
) -> AgentSlot:
    model = run_spec.config.model_of(role)
    upstream = upstreams[model] if model else None
    input_tokens = upstream.input_tokens if upstream else None
    return AgentSlot(role, agent, upstream, limits_for(run_spec.config.context, input_tokens))
