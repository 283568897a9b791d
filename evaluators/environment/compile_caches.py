"""Carry compiled GPU kernels from a candidate's build to its evaluations.

The caches lie in the home, which setup and builds hand on. What an evaluation adds is thrown away,
since it has seen hidden inputs and could remember their answers.
"""

import json
import os
import posixpath
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

import structlog

from evaluators.files.snapshot import TreeTooLarge, read_tree, write_tree
from evaluators.files.tree import File, Tree

_TRITON, _INDUCTOR, _CUDA = ".triton/cache", ".cache/torchinductor", ".nv/ComputeCache"

log = structlog.get_logger()


def cache_variables(home: Path) -> dict[str, str]:
    """Return the variables that put the caches in a home. Inductor's is otherwise in $TMPDIR."""
    return {
        "TRITON_CACHE_DIR": str(home / _TRITON),
        "TORCHINDUCTOR_CACHE_DIR": str(home / _INDUCTOR),
        "CUDA_CACHE_PATH": str(home / _CUDA),
    }


def repoint_triton_cache(home: Path) -> None:
    """Mend a copied cache, in which Triton lists each kernel's files by their old full paths."""

    def is_ignored(path: str) -> bool:
        if path.endswith("/"):
            return not (path.startswith(f"{_TRITON}/") or f"{_TRITON}/".startswith(path))
        return not (path.startswith(_TRITON) and posixpath.basename(path).startswith("__grp__"))

    mended = {}
    with suppress(TreeTooLarge):
        for path, file in read_tree(home, ignore=is_ignored).tree.items():
            with suppress(ValueError, TypeError, KeyError, RecursionError):  # a sandbox wrote it
                group, folder = json.loads(file.content), (home / path).parent
                group["child_paths"] = {name: f"{folder}/{name}" for name in group["child_paths"]}
                mended[path] = File(json.dumps(group).encode())
    write_tree(Tree(mended), home)


@contextmanager
def warning_of_compiles(home: Path) -> Iterator[None]:
    """Warn, once for this process, if kernels are compiled in a candidate's home in the block."""
    before = _kernels(home)
    yield
    if _kernels(home) - before:
        _warn_once()


@cache
def _warn_once() -> None:
    log.warning(
        "a candidate compiled kernels during its evaluation, which takes its time. Compile them "
        "beforehand with an evaluator.build that runs the candidate once: see "
        "docs/guides/environments-and-gpus.md"
    )


def _kernels(home: Path) -> set[str]:
    """Return the names of the kernels in Triton's cache, which holds Inductor's too."""
    with suppress(OSError):
        if not any((home / path).is_symlink() for path in (".triton", _TRITON)):
            return set(os.listdir(home / _TRITON))
    return set()
