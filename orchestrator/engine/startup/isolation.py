"""Choosing the sandbox for a run, and proving that it hides the run's secrets."""

import os
from collections.abc import Sequence
from pathlib import Path

import structlog

from evaluators.environment import Environment, image_of, prepare_environment
from evaluators.settings import InputError
from evaluators.setup import set_up
from evaluators.task import Task
from evaluators.tree import Tree
from orchestrator.config.run import SandboxConfig
from orchestrator.engine.startup.exposure import check_agents_paths, check_provisions
from sandbox import Containers, choose_isolation, readable

log = structlog.get_logger()


async def confined_environment(
    sandbox: SandboxConfig,
    task: Task,
    scratch: Path,
    secrets: Sequence[Path],
    read: Sequence[Path] = (),
) -> Environment:
    """`secrets` are the judge and the database; `read` is what agents will be shown."""
    secrets = [*secrets, *check_provisions(task, secrets, scratch)]
    secrets = [path.resolve() for path in secrets if path.exists()]
    secrets += map(Path.resolve, check_agents_paths(read, secrets))
    containers = await containers_for(sandbox, task, scratch)
    isolation = await choose_isolation(
        sandbox.kind, scratch=scratch, hide=secrets, containers=containers
    )
    if isolation.gaps:
        log.warning(f"the {isolation.name} sandbox has gaps here", gaps=" ".join(isolation.gaps))
    environment = await prepare_environment(task, isolation, scratch)
    if sandbox.kind != "none":
        await _probe(environment, [*secrets, Path(f"/proc/{os.getpid()}/environ")], read)
    return await set_up(task, environment)


async def containers_for(sandbox: SandboxConfig, task: Task, scratch: Path) -> Containers:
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
    return Containers(image or sandbox.image, settings.requirements, cpus, bool(settings.workdir))


async def _probe(environment: Environment, secrets: list[Path], read: Sequence[Path]) -> None:
    async with environment.workspace(Tree()) as folder:
        exposed = await readable(
            environment.isolation, environment.spec(folder, read=read), secrets
        )
    if exposed:
        raise InputError(
            f"refusing to start: a probe in the {environment.isolation.name} sandbox could read "
            f"{', '.join(map(str, exposed))}. Move it, or choose another sandbox.kind"
        )
