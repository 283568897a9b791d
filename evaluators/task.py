"""A task is a seed to improve, and a judge that scores the attempts."""

import json
import posixpath
import re
from collections.abc import Set
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Self

from pathspec import GitIgnoreSpec

from evaluators.commands import described, for_judge, with_commands
from evaluators.edit_rules import USUAL_CACHES, CheckedFiles, EditRules, has_blocks, ignore_rules
from evaluators.errors import InputError
from evaluators.evaluator_spec import EvaluatorSpec
from evaluators.files.outputs import clashing_paths
from evaluators.files.tree import File, Tree, digest_of
from evaluators.settings import Document, decode_text
from evaluators.task_spec import TaskSpec

TASK_FILE = "task.yaml"
MAX_DESCRIPTION = 100_000  # characters
PRIVATE_IN_IMAGE = "candidates can read the image, so it cannot be built from private/"
# Settings that say how a run uses the judge, and change no single measurement.
_UNVERSIONED_SETTINGS = {
    *("concurrency", "show_output", "noisy", "max_repeats", "min_improvement"),
    *("holdout", "submissions"),
}
_BUNDLED = Path(__file__).parent / "tasks"


@dataclass(frozen=True)
class Task:
    """A task's files and settings, held in memory."""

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
        spec = with_commands(document.parse(TaskSpec), document)
        _require_judge(spec.evaluator, tree, document, root)
        for clash in sorted(clashing_paths([*tree.under("seed"), *spec.carry], spec.carry)):
            raise document.error("carry", f"{clash!r} is in the way of a carried file")
        if spec.evolve_blocks and not any(map(has_blocks, tree.under("seed").values())):
            raise document.error("evolve_blocks", "no file in seed/ has an EVOLVE-BLOCK-START line")
        for key, path in spec.environment.dockerfiles.items():
            if path.casefold().startswith("private/"):
                raise document.error(key, PRIVATE_IN_IMAGE)
            if path not in tree:
                raise document.error(key, f"there is no {root / path}")
        return cls(tree, spec, _description(spec, tree, document, root), folder)

    @property
    def settings_file(self) -> Path:
        """The path of task.yaml, for error messages."""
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
        """The files from which the task's image is built.

        They are the Dockerfile's folder or, if that is the task's own, only its seed/ and public/.
        """
        if not (dockerfile := self.spec.environment.dockerfile):
            return Tree()
        if folder := posixpath.dirname(dockerfile):
            return self.files.under(folder)
        shared = {p: f for p, f in self.files.items() if p.startswith(("seed/", "public/"))}
        return Tree({**shared, dockerfile: self.files[dockerfile]})

    @cached_property
    def scoring_context(self) -> Tree:
        """The files from which the image of `environment.scoring` is built."""
        scoring = self.spec.environment.scoring
        return self.files.under(posixpath.dirname(scoring.dockerfile)) if scoring else Tree()

    @cached_property
    def judge_version(self) -> str:
        """A digest of whatever decides scores.

        It does not change with the description or with the seed's editable code.
        """
        protected = Tree({p: f for p, f in self.seed.items() if not self.is_editable(p)})
        settings = self.spec.model_dump(
            mode="json",
            include={"direction", "constraints", "environment", "setup", "evaluator"},
            exclude={"evaluator": _UNVERSIONED_SETTINGS},
            exclude_defaults=True,  # so that a release with a new setting keeps old versions
        )
        parts = [self.private.digest, self.public.digest, protected.digest, settings]
        parts += [
            context.digest for context in (self.build_context, self.scoring_context) if context
        ]
        parts += [for_judge(self.spec)] if self.spec.commands else []
        version = digest_of(json.dumps(parts, sort_keys=True).encode())[:12]
        return f"{version}+{self.fingerprint}" if self.fingerprint else version

    def as_of(self, judge_version: str) -> Self:
        """Return the task with the fingerprint that a stored judge version ends in."""
        return replace(self, fingerprint=judge_version.partition("+")[2])

    def is_editable(self, path: str) -> bool:
        return path not in self.spec.carry and self._rules.editable.match_file(path)

    def snapshot(self, folder: Path, parent: Tree, made: Set[str] = frozenset()) -> CheckedFiles:
        """Read what a Worker that started from `parent` left, apart from what setup `made`."""
        return self._rules.snapshot(folder, parent, made)

    def apply_edit_rules(self, tree: Tree, parent: Tree) -> CheckedFiles:
        """Apply the same rules as `snapshot` to a tree that was edited in memory."""
        return self._rules.apply_edit_rules(tree, parent)

    def patterns_ignored(self, made: Set[str]) -> list[str]:
        """Return gitignore patterns for what a snapshot leaves out, besides .gitignore's."""
        by_setup = ("/" + re.sub(r"[\\*?\[ ]", r"\\\g<0>", path) for path in sorted(made))
        return [*USUAL_CACHES, *self.spec.ignore, *by_setup]

    @cached_property
    def _rules(self) -> EditRules:
        gitignore = self.seed.get(".gitignore", File(b"")).content
        editable = GitIgnoreSpec.from_lines(self.spec.editable)
        marked = {p: f for p, f in self.seed.items() if self.spec.evolve_blocks and has_blocks(f)}
        ignored = ignore_rules(gitignore, self.spec.ignore)
        return EditRules(editable, ignored, self.spec.carry, marked)


def bundled_tasks() -> dict[str, Path]:
    """Return the folder of each task that comes with sla, by name."""
    return {file.parent.name: file.parent for file in sorted(_BUNDLED.glob(f"*/{TASK_FILE}"))}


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
    return described(text.strip(), spec)
