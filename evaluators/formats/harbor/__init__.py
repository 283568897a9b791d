"""This format reads Harbor's tasks.

A candidate is the image's working folder, so reading a task needs Docker. `folder.py` reads and
checks all that lies on disk, and this module adds what is in the image.
"""

import json
import tempfile
from pathlib import Path
from typing import Any

import structlog

from evaluators.environment.environment import write_context
from evaluators.errors import InputError
from evaluators.files.snapshot import TreeTooLarge, safe_files
from evaluators.files.tree import File, Tree
from evaluators.formats.harbor import autolab, frontier_swe
from evaluators.formats.harbor.conventions import Conventions
from evaluators.formats.harbor.folder import HarborFolder, read_folder
from evaluators.formats.harbor.given_seed import read_given_seed
from evaluators.formats.harbor.litter import litter_of, without_litter
from evaluators.formats.harbor.verifier import PROGRAMS, plan_verifier
from evaluators.formats.harbor.workdir import Workdir, read_workdir
from evaluators.formats.options import ImportOptions
from evaluators.task import Task
from evaluators.task_fields import checked_variables, checked_workdir
from sandbox import DockerOptions, Limits, SandboxError
from sandbox.docker.engine import Engine
from sandbox.docker.images import Image, copy_folder_from_image, obtain_image

JUDGE_PATHS: tuple[str, ...] = ("tests", "solution")
_BENCHMARKS = (autolab.conventions, frontier_swe.conventions)
_JUDGE_FILES = ("judge.py", "verify.py")
_PROCESSES = 4096  # Harbor sets no limit, and test suites run in parallel

log = structlog.get_logger()


def recognises(folder: Path) -> bool:
    return (folder / "task.toml").is_file() and not (folder / "task.yaml").exists()


def read(folder: Path, options: ImportOptions) -> Tree:
    try:
        source = read_folder(folder)
        variables = _variables(source)
        given = read_given_seed(Path(options.seed).expanduser()) if options.seed else Tree()
        engine = Engine.find()
        image = _obtain_image(engine, source)
        workdir = _workdir(source, engine, image)
        return _task_files(source, image, workdir, variables, given, options)
    except OSError as error:
        raise InputError(f"{error.filename}: cannot be read: {error.strerror}") from None
    except SandboxError as error:
        raise InputError(f"{folder}: a Harbor task's seed is in its image, but {error}") from None


def only_our_part_differs(stored: Task, fresh: Task) -> bool:
    """Return whether two releases made these tasks from the same tests, image and instruction."""
    copied = ("private/tests", "environment")
    return (
        fresh.folder is not None
        and recognises(fresh.folder)
        and any(stored.private.get(name) != fresh.private.get(name) for name in _JUDGE_FILES)
        and all(stored.files.under(part) == fresh.files.under(part) for part in copied)
        and fresh.description.startswith(stored.description)
    )


def _task_files(
    source: HarborFolder,
    image: Image,
    workdir: Workdir,
    variables: dict[str, str],
    given: Tree,
    options: ImportOptions,
) -> Tree:
    task, prebuilt = source.task, source.task.environment.docker_image
    known = (benchmark(source, workdir) for benchmark in _BENCHMARKS)
    conventions = next(filter(None, known), Conventions()).with_choice(options.reward)
    verifier = plan_verifier(source, image.user, workdir.path)
    seed = {**workdir.seed, **({} if "Dockerfile" in source.context else source.context)}
    seed |= {conventions.candidate_folder + path: file for path, file in given.items()}
    litter = [*litter_of(source.tests, seed), *conventions.litter]
    limits = task.verifier_environment
    settings: dict[str, Any] = {
        "name": source.path.name[:100],
        "description_file": "instruction.md",
        "metric": conventions.metric,
        "direction": conventions.direction,
        "editable": conventions.editable,
        "ignore": litter,
        "environment": {
            **({"image": prebuilt} if prebuilt else {"dockerfile": "environment/Dockerfile"}),
            "workdir": workdir.path,
            "cpus": task.environment.cpus,
            "env": conventions.variables | variables,
            "scoring": verifier.scoring,
        },
        "setup": workdir.setup,
        "evaluator": {
            "timeout": task.verifier.timeout_sec,
            "memory": limits.memory_bytes or Limits().memory,
            "processes": _PROCESSES,
            "gpus": limits.gpus,
            "integrity": "shared",
            **conventions.evaluator,
        },
    }
    parts = {
        "seed": _checked_seed(without_litter(seed, litter)),
        "environment": {} if prebuilt else source.context,
        "scoring": verifier.context,
        "private/tests": verifier.tests,
        "private": {
            "verifier.json": _as_json(verifier.plan),
            "reward.json": _as_json(conventions.reward_rules),
            **{name: File((PROGRAMS / name).read_bytes()) for name in _JUDGE_FILES},
        },
    }
    files = {f"{part}/{path}": file for part, tree in parts.items() for path, file in tree.items()}
    instruction = File(f"{source.instruction}{conventions.note}".encode())
    return Tree({"task.yaml": _as_json(settings), "instruction.md": instruction, **files})


def _as_json(value: object) -> File:
    return File(json.dumps(value, indent=2, ensure_ascii=False).encode())


def _checked_seed(files: dict[str, File]) -> Tree:
    sound = safe_files(files)
    for path, why in sound.dropped.items():
        raise InputError(f"the seed cannot be laid over the image's files: {path!r}: {why}")
    return sound.tree


def _variables(source: HarborFolder) -> dict[str, str]:
    """Return the task's variables in the form of `environment.env`.

    A `$` is doubled, and PATH keeps what the sandbox needs.
    """
    given = source.task.environment.env
    variables = {name: value.replace("$", "$$") for name, value in given.items()}
    if "PATH" in variables:
        variables["PATH"] += ":$PATH"
    try:
        return dict(checked_variables(variables))
    except ValueError as error:
        raise InputError(f"{source.task_file}: environment.env: {error}") from None


def _obtain_image(engine: Engine, source: HarborFolder) -> Image:
    """Pull the image, or build it under the name by which the run will find it."""
    if prebuilt := source.task.environment.docker_image:
        return obtain_image(engine, DockerOptions(prebuilt))
    with tempfile.TemporaryDirectory() as scratch:
        dockerfile = write_context(source.context, "Dockerfile", Path(scratch))
        return obtain_image(engine, DockerOptions(dockerfile))


def _workdir(source: HarborFolder, engine: Engine, image: Image) -> Workdir:
    try:
        path = checked_workdir(source.task.environment.workdir or image.workdir)
        with copy_folder_from_image(engine, image, path) as archive:
            if archive and not archive.getmembers()[0].isdir():
                raise ValueError(f"{path} is not a folder in the image")
            found = read_workdir(path, archive, source.tests)
    except (ValueError, TreeTooLarge) as error:
        raise InputError(
            f"{source.task_file}: set environment.workdir to the folder that Workers change, "
            f"since the image's will not do: {error}"
        ) from None
    if found.lost:
        log.warning(f"a candidate cannot hold all of {path}", left_out=", ".join(found.lost[:10]))
    return found
