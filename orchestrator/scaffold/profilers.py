"""This module works out, from a benchmark's command, its files and how to profile it."""

import posixpath
import re
import shutil
from collections.abc import Iterator

from evaluators.files.tree import Tree
from evaluators.profilers import SIMPLE_COMMAND, under_callgrind, under_cprofile
from orchestrator.scaffold.options import ProjectOptions

_SOURCE_SUFFIXES = (".c", ".cc", ".cpp", ".cxx", ".cu", ".rs", ".go")
_LARGEST_FOCUS = 40_000  # bytes; a larger file that a command names is its input
_MOST_FOCUS = 6
ABOUT_SPEED = re.compile(
    r"time|sec|elapsed|latency|throughput|speed|cycles|took|(^|[^a-z])([mnu]?s|ops|[fqr]ps)$", re.I
)


def proposed_profiler(options: ProjectOptions, tree: Tree) -> str | None:
    """Return the profiler for the benchmark, if its score is a speed and one is known to fit."""
    command = SIMPLE_COMMAND.fullmatch(options.bench.strip())
    if not command or (options.metric and not ABOUT_SPEED.search(options.metric)):
        return None
    if under_cprofile(options.bench):
        return "cProfile"
    script = tree.get(posixpath.normpath(command["program"]))
    is_interpreted = (script and script.text) or re.search(
        r"(venv|node_modules)/", command["program"]
    )
    has_valgrind = all(map(shutil.which, ("valgrind", "callgrind_annotate")))
    return (
        "callgrind"
        if has_valgrind and not is_interpreted and under_callgrind(options.bench)
        else None
    )


def benchmark_files(command: str, tree: Tree) -> list[str]:
    """Return the project's files that a benchmark's command names, or is built from."""
    found = (path for path in _candidates(command, tree) if path in tree)
    small = (p for p in found if tree[p].text and len(tree[p].content) <= _LARGEST_FOCUS)
    return list(dict.fromkeys(small))[:_MOST_FOCUS]


def _candidates(command: str, tree: Tree) -> Iterator[str]:
    words = re.findall(r"""[^\s;&|<>()'"=:]+""", command)
    folder = ""
    for previous, word in zip(["", *words], words, strict=False):
        path = posixpath.normpath(posixpath.join(folder, word))
        if previous == "cd":
            folder = path
        elif previous == "-m":
            module = word.replace(".", "/")
            for root in (folder, "src"):
                yield from (posixpath.join(root, module + end) for end in (".py", "/__main__.py"))
        elif path in tree:
            yield path
        elif "/" in word or previous in ("--bench", "--bin", "--example", "make"):
            yield from _sources_of(posixpath.basename(word), tree)
    if words[:1] == ["cargo"] and not {"--bench", "--bin", "--example"}.intersection(words):
        yield from ["src/main.rs"] if "run" in words else []
        yield from (path for path in tree if "bench" in words and path.startswith("benches/"))


def _sources_of(program: str, tree: Tree) -> Iterator[str]:
    """Yield the sources that have a compiled program's name, as `bench.c` or `bench/main.rs`."""
    ends = tuple(
        f"/{stem}{end}" for stem in (program, f"{program}/main") for end in _SOURCE_SUFFIXES
    )
    return (path for path in tree if f"/{path}".endswith(ends))
