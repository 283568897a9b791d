"""This module adds to a seed the benchmark's own code, where git does not have that yet."""

import os
import posixpath
import re
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from evaluators.files.snapshot import folders_above, read_file
from evaluators.files.tree import File, Tree
from orchestrator.git import git
from orchestrator.scaffold.scripts import Scripts
from orchestrator.scaffold.source import ProjectSource, named

# What git ignores is often a build's product, which these seldom are.
_SCRIPTS = (".py", ".sh", ".bash")
_CODE = (*_SCRIPTS, ".js", ".mjs", ".cjs", ".ts", ".mts", ".go", ".rs", ".c", ".cc", ".cpp", ".h")
_PRODUCTS = re.compile(r"(^|/)(\.?venv|node_modules|site-packages|_?build|dist|out|target)/")
_IMPORT = re.compile(r"^.*\b(?:import|require|include)\b.*", re.MULTILINE)
_LARGEST = 1 << 20  # bytes


def with_uncommitted_code(
    source: ProjectSource, commands: Sequence[str], read: Sequence[Path]
) -> ProjectSource:
    """Return the source with the untracked code that the commands run, and what that imports.

    Data is never added: it may be a secret, or an output that the commands write again.
    """
    on_disk = partial(working_file, source)
    paths = Scripts.of(commands, lambda path: source.tree.get(path) or on_disk(path)).paths
    untracked = _untracked(source)
    code = [p for p in untracked if not _PRODUCTS.search(p) and _is_code(p, source)]
    wanted = [p for p in paths if p in code or (p.endswith(_SCRIPTS) and not _PRODUCTS.search(p))]
    folders = {path for path in paths if re.search("bench|perf", path)}
    wanted += [p for p in code if not folders.isdisjoint(folders_above(p))]
    wanted += [p for p in code if _is_found_by_its_tool(p, source, " ".join(commands))]
    added: dict[str, File] = {}
    for path in wanted:  # which grows as imports are found
        is_read_in_place = any(map((source.folder / path).is_relative_to, read))
        if not (is_read_in_place or path in source.tree or path in added) and (
            file := on_disk(path)
        ):
            added[path] = file
            imported = set(re.findall(r"[\w-]+", " ".join(_IMPORT.findall(file.text or ""))))
            wanted += [p for p in code if _stem(p) in imported]
    if not added:
        return source
    warning = (
        f"git does not have {named(added)}, which the commands need. The seed has a protected "
        "copy, and so will an exported branch."
    )
    return replace(
        source,
        tree=Tree({**source.tree, **added}),
        warnings=[*source.warnings, warning],
        added=list(added),
        uncommitted=[path for path in source.uncommitted if not _is_all_in(path, added, untracked)],
    )


def working_file(source: ProjectSource, path: str) -> File | None:
    """Return a small regular file as it is in the project's folder, committed or not."""
    try:
        content = read_file(source.folder, path, _LARGEST)
    except (OSError, ValueError):
        return None
    return File(content, "executable" if os.access(source.folder / path, os.X_OK) else "file")


def _untracked(source: ProjectSource) -> list[str]:
    """Return the files that git neither tracks nor ignores."""
    if not source.commit:
        return []
    return git(source.folder, "ls-files", "--others", "--exclude-standard", "-z").split("\0")[:-1]


def _is_code(path: str, source: ProjectSource) -> bool:
    if "." in posixpath.basename(path):
        return path.endswith(_CODE)
    file = working_file(source, path)
    return bool(file and file.content.startswith(b"#!"))


def _is_found_by_its_tool(path: str, source: ProjectSource, commands: str) -> bool:
    """Return whether a command runs the file without its path, as `go test -bench .` does."""
    if path.endswith("_test.go"):
        return "-bench" in commands
    names = (re.escape(_stem(path)), re.escape(path.removesuffix(".py").replace("/", ".")))
    if re.search(rf"(-m|--bench|--example|--bin) ({'|'.join(names)})(?!\S)", commands):
        return True
    builders = (source.tree.get(name) for name in ("package.json", "Makefile", "CMakeLists.txt"))
    return "bench" in path and any(file and path in (file.text or "") for file in builders)


def _stem(path: str) -> str:
    return posixpath.splitext(posixpath.basename(path))[0]


def _is_all_in(path: str, added: dict[str, File], untracked: Sequence[str]) -> bool:
    """Return whether an untracked file, or all of an untracked folder, was added."""
    inside = [each for each in untracked if path.endswith("/") and each.startswith(path)]
    return all(each in added for each in inside or [path])
