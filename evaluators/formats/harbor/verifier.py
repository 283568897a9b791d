"""This module decides where and how a task's verifier runs.

A plain verifier runs in the Workers' image. One that is separate, or that downloads its tools,
gets a second image, which is built before the run starts and which no Worker sees.
"""

import json
import posixpath
import re
import shlex
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import structlog

from evaluators.errors import InputError
from evaluators.files.tree import File, Tree
from evaluators.formats.harbor.folder import HarborFolder
from evaluators.formats.harbor.here_documents import without_here_documents
from evaluators.formats.harbor.task_file import artifacts_of

PROGRAMS = Path(__file__).parent / "programs"
_OURS = "/opt/sla-verifier"  # the programs know this path too
_SET_ASIDE = "/var/sla/candidate"  # where a separate verifier's container has the workspace
_LEAST_SECONDS_TO_PREPARE = 1800
_DOWNLOAD = re.compile(
    r"^[^#\n]*?\b((apt(-get)?|dnf|yum) +(-\S+ +)*(update|install)|apk +add|uvx|uv +(run|sync|add)"
    r"|npx|npm +(ci|install)|pip3? +install(?!.*--no-index)|(curl|wget) [^\n]*https://)",
    re.MULTILINE,
)
# What pip, uv, npm and `download.sh` print when they cannot get something.
_FAILED_DOWNLOAD = (
    "No matching distribution found|Failed to (fetch|download)|not found in the cache"
    "|[Nn]etwork (connectivity is|was) disabled|ENOTCACHED|EAI_AGAIN|sla: could not download"
)

log = structlog.get_logger()


@dataclass(frozen=True)
class VerifierPlan:
    """The parts of a task that run its verifier."""

    plan: dict[str, Any]  # for `programs/verify.py`
    tests: Tree  # for the judge to send; none if the image has them
    scoring: dict[str, str] | None = None  # `environment.scoring`
    context: Tree = field(default_factory=Tree)  # of that image


def plan_verifier(source: HarborFolder, image_user: str, workdir: str) -> VerifierPlan:
    task, separate = source.task, source.task.has_separate_verifier
    downloads = task.verifier_expects_network and any(
        _DOWNLOAD.search((file.text or "").replace("\\\n", " "))
        for path, file in source.tests.items()
        if path.endswith(".sh") and "/" not in path
    )
    variables = {"HOME": "/root"} if separate or _shared_user(source, image_user) == "root" else {}
    if downloads and (not variables or (workdir == "/root" and not separate)):
        variables["HOME"] = f"{_OURS}/home"  # the usual one would not keep what is installed there
    variables |= (task.verifier_environment.env if separate else {}) | task.verifier.env
    plan: dict[str, Any] = {"variables": variables}
    if not separate and not downloads:
        return VerifierPlan(plan, source.tests)

    context, recipe = _base_of_image(source)
    own_folder = task.verifier.environment and task.verifier.environment.workdir
    start = own_folder or ("." if source.tests_are_in_an_image else workdir)
    recipe += ["USER 0", _run("mkdir", "-p", _OURS, workdir, start)]
    scoring = {"dockerfile": "scoring/Dockerfile"}
    if separate:
        plan["artifacts"] = _artifacts(source, workdir)
        scoring["workdir"] = _SET_ASIDE
        recipe.append(_run("sh", "-c", f'cd "$0" && pwd > {_OURS}/workdir', start))
    if downloads:
        plan["failed_download"] = _FAILED_DOWNLOAD
        context |= _preparation_files(source, task.environment.env | variables)
        recipe += _preparation_steps(source, start)
    context["Dockerfile"] = File("\n".join([*recipe, ""]).encode())
    tests = Tree() if source.tests_are_in_an_image else source.tests
    return VerifierPlan(plan, tests, scoring, Tree(context))


def _shared_user(source: HarborFolder, image_user: str) -> str:
    """Return the user that the agent and the verifier run as, which must be the same."""
    roles = (source.task.agent, source.task.verifier)
    names = [(role.user or image_user).partition(":")[0] for role in roles]
    agent, verifier = ("root" if name == "0" else name for name in names)
    if agent != verifier:
        raise InputError(
            f"{source.task_file}: the agent's user is {agent!r} and the verifier's {verifier!r}. "
            "That is not supported: a sandbox has one user, so what the task keeps from the "
            "agent by permissions would be open to Workers"
        )
    return agent


def _base_of_image(source: HarborFolder) -> tuple[dict[str, File], list[str]]:
    """Return the build context of the verifier's image, and its Dockerfile's first lines."""
    own = source.task.verifier.environment
    if not source.tests_are_in_an_image:
        return {}, ["ARG SLA_IMAGE", "FROM $SLA_IMAGE"]
    if own and own.docker_image:
        return {}, [f"FROM {own.docker_image}"]
    dockerfile = without_here_documents(source.tests["Dockerfile"])
    return dict(source.tests), [dockerfile.content.decode(errors="replace")]


def _artifacts(source: HarborFolder, workdir: str) -> list[dict[str, Any]]:
    """Return the paths of a candidate that a separate verifier is given, and where they go."""
    given, outside = [], []
    for artifact in artifacts_of(source.task, source.task_file):
        target = posixpath.normpath(posixpath.join(workdir, artifact.source))
        if f"{target}/".startswith(f"{workdir}/"):
            path = posixpath.relpath(target, workdir)
            given.append({"path": path, "target": target, "exclude": artifact.exclude})
        else:
            outside.append(target)
    if not given:
        raise InputError(
            f"{source.task_file}: artifacts: a separate verifier gets only these, and none is in "
            f"{workdir}, the folder that Workers change; set environment.workdir to theirs"
        )
    if outside:
        log.warning(f"no candidate has artifacts outside {workdir}", paths=", ".join(outside))
    return given


def _preparation_files(source: HarborFolder, variables: dict[str, str]) -> dict[str, File]:
    exports = "".join(f"export {name}={shlex.quote(text)}\n" for name, text in variables.items())
    files = {".sla/variables.sh": File(exports.encode())}
    for name in ("prepare.sh", "download.sh"):
        files[f".sla/{name}"] = File((PROGRAMS / name).read_bytes(), "executable")
    if not source.tests_are_in_an_image:
        files |= {f"tests/{path}": file for path, file in source.tests.items()}
    return files


def _preparation_steps(source: HarborFolder, start: str) -> list[str]:
    """Return the steps that run the verifier once on the image's own files, with the network."""
    seconds = max(source.task.verifier.timeout_sec, _LEAST_SECONDS_TO_PREPARE)
    prepare = _run("bash", f"{_OURS}/prepare.sh", start, f"{seconds:.0f}", _FAILED_DOWNLOAD)
    if source.tests_are_in_an_image:
        return [f"COPY .sla {_OURS}", prepare]
    return [f"COPY .sla {_OURS}", "COPY tests /tests", prepare, _run("rm", "-rf", "/tests")]


def _run(*argv: str) -> str:
    return f"RUN {json.dumps(argv)}"
