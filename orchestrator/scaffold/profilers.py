"""This module works out, from a benchmark's command, its files and how to profile it."""

import posixpath
import re
import shutil
from collections.abc import Iterator

from evaluators.files.tree import Tree
from orchestrator.scaffold.options import ProjectOptions

_SOURCE_SUFFIXES = (".c", ".cc", ".cpp", ".cxx", ".cu", ".rs", ".go")
_LARGEST_FOCUS = 40_000  # bytes; a larger file that a command names is its input
_MOST_FOCUS = 6
_ABOUT_SPEED = re.compile(
    r"time|sec|elapsed|latency|throughput|speed|cycles|took|(^|[^a-z])([mnu]?s|ops|[fqr]ps)$", re.I
)
# One command whose output is its own, perhaps after a `cd`, an `export` or some variables.
_SIMPLE = re.compile(
    r"(?P<before>(?:(?:cd|export) [^;&|]+(?:&&|;)\s*)*(?:\w+=\S*\s+)*)"
    r"(?P<program>[\w./-]+)(?P<arguments>(?:\s[^;&|>\n]*)?)"
)
_PYTHON_OPTIONS = re.compile(r"(?:\s+-(?:[XW]\s*\S+|[bBdEIOPqsSu]+(?=\s)))*")
_CPROFILE = "-m cProfile -s tottime"
# Callgrind needs no privileges, which perf does. It is slow, but what it has counted when it is
# interrupted is a fair sample.
_CALLGRIND = "timeout -s INT 60 valgrind -q --tool=callgrind --callgrind-out-file=%q{TMPDIR}/calls"
_ANNOTATE = '> /dev/null || true; callgrind_annotate --auto=no "$TMPDIR/calls"'


def proposed_profiler(options: ProjectOptions, tree: Tree) -> str | None:
    """Return a command that profiles the benchmark, if its score is a speed and a way is known."""
    command = _SIMPLE.fullmatch(options.bench.strip())
    if not command or (options.metric and not _ABOUT_SPEED.search(options.metric)):
        return None
    before, program, arguments = command.groups()
    name, script = posixpath.basename(program), tree.get(posixpath.normpath(program))
    if re.fullmatch(r"python[\d.]*", name):
        flags = _PYTHON_OPTIONS.match(arguments)[0]  # type: ignore[index]
        target = arguments.removeprefix(flags)
        is_inline = target.split()[:1] in ([], ["-c"], ["-"])
        return None if is_inline else f"{before}{program}{flags} {_CPROFILE}{target}"
    if name == "pytest":
        return f"{before}python {_CPROFILE} -m pytest{arguments}"
    if name.endswith(".py"):
        return f"{before}python {_CPROFILE} {program}{arguments}"
    if not all(map(shutil.which, ("valgrind", "callgrind_annotate"))):
        return None
    if cargo := name == "cargo" and re.fullmatch(r"( \+\S+)?( (?:run|bench)\b.*)", arguments):
        runner = f"""--config 'target."cfg(all())".runner="{_CALLGRIND}"'"""
        return f"{before}{program}{cargo[1] or ''} {runner}{cargo[2]} {_ANNOTATE}"
    if "/" in program and not (script and script.text) and not program.startswith("/"):
        return f"{before}{_CALLGRIND} {program}{arguments} {_ANNOTATE}"
    return None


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
