"""This format reads Harbor's tasks.

A candidate is the image's working folder, so reading a task needs Docker.
"""

import json
import re
import tempfile
from pathlib import Path

import structlog

from evaluators.errors import InputError
from evaluators.files.snapshot import TreeTooLarge, read_tree, write_tree
from evaluators.files.tree import File, Tree
from evaluators.formats.harbor.task_file import TaskFile, read_task_file
from evaluators.formats.harbor.workdir import Workdir, read_workdir
from evaluators.formats.options import ImportOptions
from evaluators.task_spec import checked_variables, checked_workdir
from sandbox import Dockerfile, DockerOptions, Limits, SandboxError
from sandbox.docker.engine import Engine
from sandbox.docker.images import Image, copy_folder_from_image, obtain_image

JUDGE_PATHS: tuple[str, ...] = ("tests", "solution")
_PROGRAMS = Path(__file__).parent / "programs"
_PROCESSES = 4096  # Harbor sets no limit, and test suites run in parallel
_DOWNLOAD = re.compile(
    r"^[^#\n]*?\b(apt(-get)? +(-\S+ +)*(update|install)|uvx|pip3? +install(?!.*--no-index)"
    r"|(curl|wget) [^\n]*https://)",
    re.MULTILINE,
)

log = structlog.get_logger()


def recognises(folder: Path) -> bool:
    return (folder / "task.toml").is_file() and not (folder / "task.yaml").exists()


def read(folder: Path, options: ImportOptions) -> Tree:
    try:
        return _read(folder)
    except OSError as error:
        raise InputError(f"{error.filename}: cannot be read: {error.strerror}") from None
    except SandboxError as error:
        raise InputError(f"{folder}: a Harbor task's seed is in its image, but {error}") from None


def _read(folder: Path) -> Tree:
    task = read_task_file(folder / "task.toml")
    instruction = File((folder / "instruction.md").read_bytes())
    tests, context = _read_part(folder / "tests"), _read_part(folder / "environment")
    _require_runnable(folder, task, tests, context)
    variables, prebuilt = _variables(folder, task), task.environment.docker_image
    engine = Engine.find()
    image = (
        obtain_image(engine, DockerOptions(prebuilt)) if prebuilt else _build_image(engine, context)
    )
    verifier = {"HOME": "/root"} if _user(folder, task, image) == "root" else {}
    workdir, found = _workdir(folder, task, engine, image)
    settings = {
        "name": folder.name[:100],
        "description_file": "instruction.md",
        "metric": "reward",
        "direction": "maximize",
        "environment": {
            **({"image": prebuilt} if prebuilt else {"dockerfile": "environment/Dockerfile"}),
            "workdir": workdir,
            "cpus": task.environment.cpus,
            "env": variables,
        },
        "setup": found.setup,
        "evaluator": {
            "timeout": task.verifier.timeout_sec,
            "memory": task.environment.memory_bytes or Limits().memory,
            "processes": _PROCESSES,
            "gpus": task.environment.gpus,
            "integrity": "shared",
        },
    }
    parts = {
        "seed": {**found.seed, **({} if "Dockerfile" in context else context)},  # as Harbor does
        "environment": {} if prebuilt else context,
        "private/tests": tests,
        "private": {
            "variables.json": File(json.dumps(verifier | task.verifier.env).encode()),
            **{n: File((_PROGRAMS / n).read_bytes()) for n in ("judge.py", "verify.py")},
        },
    }
    files = {f"{part}/{path}": file for part, tree in parts.items() for path, file in tree.items()}
    written = File(json.dumps(settings, indent=2, ensure_ascii=False).encode())
    return Tree({"task.yaml": written, "instruction.md": instruction, **files})


def _read_part(folder: Path) -> Tree:
    if not folder.is_dir():
        return Tree()
    try:
        found = read_tree(folder, ignore=lambda path: path.endswith((".git/", "__pycache__/")))
    except TreeTooLarge as error:
        raise InputError(f"{folder}: holds {error}") from None
    for path, why in found.dropped.items():
        raise InputError(f"{str(folder / path)!r}: {why}; replace or remove it")
    return found.tree


def _require_runnable(folder: Path, task: TaskFile, tests: Tree, context: Tree) -> None:
    if "test.sh" not in tests:
        raise InputError(f"{folder / 'tests/test.sh'}: no such file")
    if "docker-compose.yaml" in context:
        raise InputError(
            f"{folder / 'environment/docker-compose.yaml'}: not supported, for a sandbox is one "
            "container"
        )
    if not task.environment.docker_image and "Dockerfile" not in context:
        raise InputError(f"{folder}: needs environment/Dockerfile or environment.docker_image")
    script = tests["test.sh"].content.decode(errors="replace")
    if task.verifier_expects_network and (download := _DOWNLOAD.search(script)):
        line = script.count("\n", 0, download.end()) + 1
        raise InputError(
            f"{folder / 'tests/test.sh'}:{line}: this downloads, but candidates are scored with no "
            "network, so all would fail. Install it in the image instead; or, if the script works "
            'offline, set network_mode = "no-network" under [verifier] in task.toml'
        )


def _variables(folder: Path, task: TaskFile) -> dict[str, str]:
    """Return the task's variables in the form of `environment.env`.

    A `$` is doubled, and PATH keeps what the sandbox needs.
    """
    variables = {name: value.replace("$", "$$") for name, value in task.environment.env.items()}
    if "PATH" in variables:
        variables["PATH"] += ":$PATH"
    try:
        return dict(checked_variables(variables))
    except ValueError as error:
        raise InputError(f"{folder / 'task.toml'}: environment.env: {error}") from None


def _build_image(engine: Engine, context: Tree) -> Image:
    """Build the image under the name by which the run will find it."""
    with tempfile.TemporaryDirectory() as copy:
        write_tree(context, Path(copy))
        return obtain_image(
            engine, DockerOptions(Dockerfile(Path(copy, "Dockerfile"), context.digest))
        )


def _user(folder: Path, task: TaskFile, image: Image) -> str:
    """Return the user that the agent and the verifier run as, which must be the same."""
    names = [(role.user or image.user).partition(":")[0] for role in (task.agent, task.verifier)]
    agent, verifier = ("root" if name == "0" else name for name in names)
    if agent != verifier:
        raise InputError(
            f"{folder / 'task.toml'}: the agent's user is {agent!r} and the verifier's {verifier!r}"
            ". That is not supported: a sandbox has one user, so what the task keeps from the "
            "agent by permissions would be open to Workers"
        )
    return agent


def _workdir(folder: Path, task: TaskFile, engine: Engine, image: Image) -> tuple[str, Workdir]:
    try:
        path = checked_workdir(task.environment.workdir or image.workdir)
        with copy_folder_from_image(engine, image, path) as archive:
            if archive and not archive.getmembers()[0].isdir():
                raise ValueError(f"{path} is not a folder in the image")
            found = read_workdir(archive)
    except (ValueError, TreeTooLarge) as error:
        raise InputError(
            f"{folder / 'task.toml'}: set environment.workdir to the folder that Workers change, "
            f"since the image's will not do: {error}"
        ) from None
    if found.lost:
        log.warning(f"a candidate cannot hold all of {path}", left_out=", ".join(found.lost[:10]))
    return path, found
