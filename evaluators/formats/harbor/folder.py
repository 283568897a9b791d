"""This module reads a Harbor task's folder, and refuses what cannot run. It needs no Docker."""

from dataclasses import dataclass
from pathlib import Path

from evaluators.errors import InputError
from evaluators.files.snapshot import TreeTooLarge, read_tree
from evaluators.files.tree import Tree
from evaluators.formats.harbor.compose import COMPOSE_FILE, with_compose
from evaluators.formats.harbor.here_documents import without_here_documents
from evaluators.formats.harbor.task_file import TaskFile, read_task_file
from evaluators.settings import decode_text


@dataclass(frozen=True)
class HarborFolder:
    """What a task's folder holds, apart from its solution."""

    path: Path
    task: TaskFile  # with what its Compose files add
    instruction: str
    tests: Tree
    context: Tree  # environment/

    @property
    def task_file(self) -> Path:
        return self.path / "task.toml"

    @property
    def tests_are_in_an_image(self) -> bool:
        """Whether the verifier has an image of its own, which then holds /tests."""
        own = self.task.verifier.environment
        has_image = bool(own and own.docker_image) or "Dockerfile" in self.tests
        return self.task.has_separate_verifier and has_image


def read_folder(folder: Path) -> HarborFolder:
    task = read_task_file(folder / "task.toml")
    statement = folder / "instruction.md"
    instruction = decode_text(statement.read_bytes(), str(statement))
    tests, context = read_part(folder / "tests"), read_part(folder / "environment")
    if COMPOSE_FILE in context:
        environment = with_compose(task.environment, folder / "environment" / COMPOSE_FILE)
        task = task.model_copy(update={"environment": environment})
    if task.has_separate_verifier and COMPOSE_FILE in tests:
        own = task.verifier.environment or task.environment.model_copy(
            update={"docker_image": None}
        )
        update = {"environment": with_compose(own, folder / "tests" / COMPOSE_FILE)}
        task = task.model_copy(update={"verifier": task.verifier.model_copy(update=update)})
    if "Dockerfile" in context:
        context = Tree({**context, "Dockerfile": without_here_documents(context["Dockerfile"])})
    elif not task.environment.docker_image:
        raise InputError(f"{folder}: needs environment/Dockerfile or environment.docker_image")
    source = HarborFolder(folder, task, instruction, tests, context)
    if "test.sh" not in tests and not source.tests_are_in_an_image:
        raise InputError(f"{folder / 'tests/test.sh'}: no such file")
    return source


def read_part(folder: Path) -> Tree:
    """Read a folder that may be missing, and refuse it if anything had to be dropped."""
    if not folder.is_dir():
        return Tree()
    try:
        found = read_tree(folder, ignore=lambda path: path.endswith((".git/", "__pycache__/")))
    except TreeTooLarge as error:
        raise InputError(f"{folder}: holds {error}") from None
    for path, why in found.dropped.items():
        raise InputError(f"{str(folder / path)!r}: {why}; replace or remove it")
    return found.tree
