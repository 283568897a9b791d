"""A task: a seed to improve, and a judge that scores the attempts."""

import json
import os
import posixpath
from collections.abc import Set
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Self

from pathspec import GitIgnoreSpec

from evaluators.edit_rules import CheckedFiles, EditRules, has_blocks, ignore_rules
from evaluators.errors import InputError
from evaluators.files.outputs import in_the_way
from evaluators.files.snapshot import TreeTooLarge, overlap, read_tree
from evaluators.files.tree import File, Tree, digest_of
from evaluators.settings import Document, decode_text, read_document, suggestion
from evaluators.task_spec import EvaluatorSpec, TaskSpec

if TYPE_CHECKING:
    from evaluators.formats.options import ImportOptions

TASK_FILE = "task.yaml"
MAX_DESCRIPTION = 100_000  # characters
_PRIVATE_IN_IMAGE = "candidates can read the image, so it cannot be built from private/"
# Settings that say how a run uses the judge, and change no single measurement.
_USE_OF_THE_JUDGE = {
    *("concurrency", "show_output", "noisy", "max_repeats", "min_improvement"),
    *("holdout", "submissions"),
}
_BUNDLED = Path(__file__).parent / "tasks"


@dataclass(frozen=True)
class Task:
    files: Tree = field(repr=False)  # all that the task consists of, private/ included
    spec: TaskSpec
    description: str
    folder: Path | None = None  # where it came from, which a stored copy may outlive
    fingerprint: str = ""  # of `environment.python` and `read`, when its scores were measured

    @classmethod
    def from_files(cls, tree: Tree, folder: Path | None = None) -> Self:
        """Open a task without touching the disk. `folder` is where the files came from."""
        root = folder or Path()
        if TASK_FILE not in tree:
            raise InputError(f"{root / TASK_FILE}: no such file")
        document = Document.from_bytes(tree[TASK_FILE].content, str(root / TASK_FILE))
        spec = document.parse(TaskSpec)
        _require_judge(spec.evaluator, tree, document, root)
        for clash in sorted(in_the_way([*tree.under("seed"), *spec.carry], spec.carry)):
            raise document.error("carry", f"{clash!r} is in the way of a carried file")
        if spec.evolve_blocks and not any(map(has_blocks, tree.under("seed").values())):
            raise document.error("evolve_blocks", "no file in seed/ has an EVOLVE-BLOCK-START line")
        if path := spec.environment.dockerfile:
            if path.casefold().startswith("private/"):
                raise document.error("environment.dockerfile", _PRIVATE_IN_IMAGE)
            if path not in tree:
                raise document.error("environment.dockerfile", f"there is no {root / path}")
        return cls(tree, spec, _description(spec, tree, document, root), folder)

    @property
    def settings_file(self) -> Path:
        """To name in an error."""
        return (self.folder or Path()) / TASK_FILE

    @cached_property
    def seed(self) -> Tree:
        return self.files.under("seed")

    @cached_property
    def public(self) -> Tree:
        return self.files.under("public")

    @cached_property
    def private(self) -> Tree:
        return self.files.under("private")

    @cached_property
    def build_context(self) -> Tree:
        """The Dockerfile's folder; or, if that is the task's own, only seed/ and public/ of it."""
        if not (dockerfile := self.spec.environment.dockerfile):
            return Tree()
        if folder := posixpath.dirname(dockerfile):
            return self.files.under(folder)
        shared = {p: f for p, f in self.files.items() if p.startswith(("seed/", "public/"))}
        return Tree({**shared, dockerfile: self.files[dockerfile]})

    @cached_property
    def judge_version(self) -> str:
        """Changes with whatever decides scores, and not with the wording or the seed's code."""
        protected = Tree({p: f for p, f in self.seed.items() if not self.is_editable(p)})
        settings = self.spec.model_dump(
            mode="json",
            include={"direction", "environment", "setup", "evaluator"},
            exclude={"evaluator": _USE_OF_THE_JUDGE},
            exclude_defaults=True,  # so that a release with a new setting keeps old versions
        )
        parts = [self.private.digest, self.public.digest, protected.digest, settings]
        parts += [self.build_context.digest] if self.build_context else []
        version = digest_of(json.dumps(parts, sort_keys=True).encode())[:12]
        return f"{version}+{self.fingerprint}" if self.fingerprint else version

    def as_of(self, judge_version: str) -> Self:
        """With the fingerprint that a stored judge version ends in."""
        return replace(self, fingerprint=judge_version.partition("+")[2])

    def is_editable(self, path: str) -> bool:
        return path not in self.spec.carry and self._rules.editable.match_file(path)

    def snapshot(self, folder: Path, parent: Tree, made: Set[str] = frozenset()) -> CheckedFiles:
        """What a Worker that started from `parent` has left, apart from what setup `made`."""
        return self._rules.snapshot(folder, parent, made)

    def apply_edit_rules(self, tree: Tree, parent: Tree) -> CheckedFiles:
        """The same rules, for a tree that was edited in memory."""
        return self._rules.apply_edit_rules(tree, parent)

    @cached_property
    def _rules(self) -> EditRules:
        gitignore = self.seed.get(".gitignore", File(b"")).content
        editable = GitIgnoreSpec.from_lines(self.spec.editable)
        marked = {p: f for p, f in self.seed.items() if self.spec.evolve_blocks and has_blocks(f)}
        ignored = ignore_rules(gitignore, self.spec.ignore)
        return EditRules(editable, ignored, self.spec.carry, marked)


def _require_judge(settings: EvaluatorSpec, files: Tree, document: Document, root: Path) -> None:
    if not (path := settings.judge_file):
        return
    key = "evaluator.command" if settings.command else "evaluator.python"
    if path not in files and not (settings.command and files.under(path)):
        raise document.error(key, f"there is no {root / path}")
    is_program = settings.command and posixpath.normpath(settings.command[0]) == path
    if is_program and (path not in files or files[path].mode == "file"):
        raise document.error(
            key, f"{root / path} is not executable; chmod +x it, or put its interpreter first"
        )


def _description(spec: TaskSpec, files: Tree, document: Document, root: Path) -> str:
    key, text = "description", spec.description or ""
    if path := spec.description_file:
        key = "description_file"
        if path not in files:
            raise document.error(key, f"there is no {root / path}")
        text = decode_text(files[path].content, str(root / path))
    if not text.strip():
        raise document.error(key, "is empty; state the goal, since agents know nothing else")
    if len(text) > MAX_DESCRIPTION:
        raise document.error(key, f"over {MAX_DESCRIPTION:,} characters; move details to public/")
    return text.strip()


def bundled_tasks() -> dict[str, Path]:
    return {file.parent.name: file.parent for file in sorted(_BUNDLED.glob(f"*/{TASK_FILE}"))}


def load_task(name_or_path: str, relative_to: Path, options: "ImportOptions | None" = None) -> Task:
    """Read a task from its folder, in our format or another tool's, or a bundled one by name."""
    from evaluators.formats.load import import_task  # which uses this module

    given = relative_to / os.path.expanduser(name_or_path)
    given = Path(os.path.realpath(given.parent if given.name == TASK_FILE else given))
    try:
        if os.path.isdir(given) and (imported := import_task(given, options)):
            return imported
    except OSError as error:
        raise InputError(f"{error.filename}: cannot be read: {error.strerror}") from None
    folder = _find_folder(name_or_path, relative_to)
    if options and options.model_dump(exclude_defaults=True):
        raise InputError(f"imported: {folder} is a task of sla's own; change its {TASK_FILE}")
    spec = read_document(folder / TASK_FILE).parse(TaskSpec)
    try:
        files = {TASK_FILE: File((folder / TASK_FILE).read_bytes())}
        gitignore = folder / "seed" / ".gitignore"
        seed_rules = ignore_rules(
            gitignore.read_bytes() if gitignore.is_file() else b"", spec.ignore
        )
        files |= _read_part(folder, "seed", seed_rules)
        files |= _read_part(folder, "public", ignore_rules())
        files |= _read_part(folder, "private", ignore_rules())
        if (path := spec.description_file) and (folder / path).is_file():
            files.setdefault(path, File((folder / path).read_bytes()))
        if (path := spec.environment.dockerfile) and (folder / path).is_file():
            files |= _read_build_context(folder, path)
    except OSError as error:
        raise InputError(f"{error.filename}: cannot be read: {error.strerror}") from None
    return Task.from_files(Tree(files), folder)


def _find_folder(name_or_path: str, relative_to: Path) -> Path:
    path = relative_to / os.path.expanduser(name_or_path)
    if path.name == TASK_FILE:
        path = path.parent
    if os.path.isfile(path / TASK_FILE):
        return path.resolve()
    bundled = bundled_tasks()
    if name_or_path in bundled:
        return bundled[name_or_path]
    if os.path.isdir(path):
        raise InputError(f"{path}: not a task, for it holds no readable {TASK_FILE} or evaluator")
    raise InputError(
        f"there is no task folder {path}, and no bundled task {name_or_path!r}; "
        + suggestion(name_or_path, bundled)
    )


def _read_build_context(folder: Path, dockerfile: str) -> dict[str, File]:
    part = posixpath.dirname(dockerfile)
    real, private = (Path(os.path.realpath(folder / p)) for p in (part or dockerfile, "private"))
    if overlap(real, private):
        raise InputError(f"{folder / TASK_FILE}: environment.dockerfile: {_PRIVATE_IN_IMAGE}")
    if not part:
        return {dockerfile: File(real.read_bytes())}
    if part.partition("/")[0] in ("seed", "public"):
        return {}  # read already, by their own rules
    return _read_part(folder, part, ignore_rules())


def is_run_database(content: bytes) -> bool:
    return content.startswith(b"SQLite format 3\0") and b"CREATE TABLE sla_version" in content


def _read_part(folder: Path, part: str, ignored: GitIgnoreSpec) -> dict[str, File]:
    if not os.path.lexists(folder / part):
        return {}
    try:
        found = read_tree(Path(os.path.realpath(folder / part)), ignore=ignored.match_file)
    except TreeTooLarge as error:
        raise InputError(f"{folder / part}: holds {error}, which is the limit") from None
    for path, why in found.dropped.items():
        raise InputError(f"{str(folder / part / path)!r}: {why}; replace or remove it")
    for path, file in found.tree.items():
        if part != "private" and is_run_database(file.content):
            raise InputError(
                f"{folder / part / path} is a database of runs, which holds their judges; "
                "move it to where Workers cannot read it"
            )
    return {f"{part}/{path}": file for path, file in found.tree.items()}
