"""This module adds to a seed the benchmark's own code, where git does not have that yet."""

import os
import posixpath
import re
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from evaluators.files.snapshot import folders_above, read_file
from evaluators.files.tree import File, Tree
from orchestrator.git import git
from orchestrator.scaffold.scripts import Scripts
from orchestrator.scaffold.source import ProjectSource, named

# What git ignores is often a build's product, which these never are.
_SCRIPTS = (".py", ".sh", ".bash")
_CODE = (*_SCRIPTS, ".js", ".mjs", ".cjs", ".ts", ".mts", ".go", ".rs", ".c", ".cc", ".cpp", ".h")
_INSTALLED = re.compile(r"(^|/)(\.?venv|node_modules|site-packages)/")
_IMPORT = re.compile(r"^.*\b(?:import|require|include)\b.*", re.MULTILINE)
_LARGEST = 1 << 20  # bytes


def with_uncommitted_code(source: ProjectSource, commands: Sequence[str]) -> ProjectSource:
    """Return the source with the untracked code that the commands run, and what that imports.

    Data is never added: it may be a secret, or an output that the commands write again.
    """
    on_disk = partial(working_file, source)
    paths = Scripts.of(commands, lambda path: source.tree.get(path) or on_disk(path)).paths
    untracked = _untracked_code(source)
    wanted = [path for path in paths if _is_script(path, source)]
    wanted += [p for p in untracked if not {p, *folders_above(p)}.isdisjoint(paths)]
    wanted += [p for p in untracked if _is_found_by_its_tool(p, source, " ".join(commands))]
    added: dict[str, File] = {}
    for path in wanted:  # which grows as imports are found
        if path not in source.tree and path not in added and (file := on_disk(path)):
            added[path] = file
            imported = set(re.findall(r"[\w-]+", " ".join(_IMPORT.findall(file.text or ""))))
            wanted += [p for p in untracked if _stem(p) in imported]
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


def _untracked_code(source: ProjectSource) -> list[str]:
    if not source.commit:
        return []
    listed = git(source.folder, "ls-files", "--others", "--exclude-standard", "-z").split("\0")
    return [path for path in listed if path.endswith(_CODE) and not _INSTALLED.search(path)]


def _is_script(path: str, source: ProjectSource) -> bool:
    if _INSTALLED.search(path) or path in source.tree:
        return False
    file = working_file(source, path)
    is_plain = "." not in posixpath.basename(path) and "bin" not in path.split("/")[1:]
    return bool(file and (path.endswith(_SCRIPTS) or (is_plain and file.content[:2] == b"#!")))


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
    """Return whether an untracked file, or the code of an untracked folder, was added."""
    inside = [each for each in untracked if path.endswith("/") and each.startswith(path)]
    return all(each in added for each in inside or [path])
