"""This module reads the files, settings and seed of a task in another tool's layout."""

import ast
import os
import re
import warnings
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, ConfigDict

from evaluators.edit_rules import ignore_rules
from evaluators.errors import InputError
from evaluators.files.snapshot import TreeTooLarge, is_run_database, read_tree
from evaluators.files.tree import Tree
from evaluators.formats.options import ImportOptions
from evaluators.settings import Document, decode_text

# What the tools' own runs leave, and the keys that they use.
_RUN_LEFTOVERS = (
    "*_output/",
    "/results/",
    "/results_*/",
    "/outputs/",
    ".coral/",
    ".env",
    "venv/",
    "*.db-wal",
    "*.db-shm",
)
_EVALUATORS = {"evaluator", "evaluate"}  # never shown to Workers, whatever the seed imports


class ForeignConfig(BaseModel):
    """The base of models for another tool's settings. It ignores the keys that they omit."""

    model_config = ConfigDict(frozen=True, extra="ignore")


Model = TypeVar("Model", bound=ForeignConfig)


@dataclass(frozen=True)
class SourceFolder:
    """A task's folder in another tool's layout, with the user's options for importing it."""

    folder: Path
    options: ImportOptions

    @cached_property
    def files(self) -> Tree:
        return read_folder(self.folder)

    def text(self, path: str) -> str:
        if path not in self.files:
            raise InputError(f"{self.folder / path} must be a file inside the task's folder")
        return decode_text(self.files[path].content, str(self.folder / path))

    def settings(self, path: str | None, model: type[Model]) -> Model:
        content = self.files[path].content if path else b""
        return Document.from_bytes(content, str(self.folder / (path or ""))).parse(model)

    def config(self, *patterns: str) -> str | None:
        """Return the settings file that the user named, or else the first to match a pattern."""
        return self._find_file("config", self.options.config, patterns)

    def program(self, *patterns: str) -> str | None:
        """Return the seed file that the user named, or else the first to match a pattern."""
        return self._find_file("program", self.options.program, patterns)

    def _find_file(self, key: str, given: str | None, patterns: tuple[str, ...]) -> str | None:
        if given and given not in self.files:
            raise InputError(f"imported.{key}: there is no file {self.folder / given}")
        found = (path for each in patterns for path in self.files if re.fullmatch(each, path))
        return given or next(found, None)

    def with_helpers(self, program: str, *folders: str) -> Tree:
        """Return the program, and the modules in `folders` or src/ that it imports in turn."""
        seed, unread = {os.path.basename(program): self.files[program]}, [program]
        while unread:
            for name in sorted(imported_names(self.files[unread.pop()].content) - _EVALUATORS):
                for folder in (*folders, "src/"):
                    for path, file in self.files.items():
                        inside = path.removeprefix(folder)
                        is_module = inside == f"{name}.py" or inside.startswith(f"{name}/")
                        if path.startswith(folder) and is_module and inside not in seed:
                            seed[inside] = file
                            unread += [path] if path.endswith(".py") else []
        return Tree(seed)


def read_folder(folder: Path) -> Tree:
    """Read a tool's folder, without what its runs or ours left there."""
    try:
        found = read_tree(folder.resolve(), ignore=ignore_rules(b"", _RUN_LEFTOVERS).match_file)
    except TreeTooLarge as error:
        raise InputError(f"{folder}: holds {error}") from None
    for path, why in found.dropped.items():
        if why.startswith("cannot be read"):
            raise InputError(f"{str(folder / path)!r}: {why}")
    files = {path: file for path, file in found.tree.items() if not is_run_database(file.content)}
    for path, file in files.items():  # a seed leaves the folder, so cannot stay a link into it
        if file.mode == "link":
            target = os.path.relpath(os.path.realpath(folder / path), folder.resolve())
            files[path] = files.get(target, file)
    return Tree(files)


def parse_python(source: bytes) -> ast.Module:
    """Parse the source, or return an empty module: running it will say what is wrong."""
    with suppress(SyntaxError, ValueError, RecursionError), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return ast.parse(source)
    return ast.Module([], [])


def imported_names(source: bytes) -> set[str]:
    """Return the top-level names of the modules that the source imports."""
    names: list[str] = []
    for node in ast.walk(parse_python(source)):
        if isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom) and node.module:
            names.append(node.module)
    return {name.partition(".")[0] for name in names}


def names_defined(source: bytes) -> list[str]:
    """Return the names of the functions and classes at a module's top level."""
    kinds = (ast.FunctionDef, ast.ClassDef)
    return [node.name for node in parse_python(source).body if isinstance(node, kinds)]
