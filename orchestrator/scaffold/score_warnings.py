"""These warnings tell a user how far to trust a score that the project's own commands report."""

import re
import shutil

from evaluators.files.tree import Tree
from orchestrator.scaffold.options import ProjectOptions
from orchestrator.scaffold.scripts import Scripts
from orchestrator.scaffold.source import ProjectSource, named

_TEST_OR_BENCHMARK = re.compile(
    r"(^|[/_.-])(tests?|conftest|bench|benches|benchmarks?)([/_.-]|$)", re.IGNORECASE
)
_TIMES_ITSELF = re.compile(
    r"\bcargo( \+\S+)? bench\b|--benchmark[_-]|\btimeit\b|\bhyperfine\b| -bench\b"
)
_BUILD_FILE = re.compile(
    r"(^|/)(Cargo\.toml|build\.rs|CMakeLists\.txt|(GNU)?[Mm]akefile|pyproject\.toml|pytest\.ini)$"
)


def loopholes(options: ProjectOptions, *, has_build: bool) -> list[str]:
    """Describe the ways in which a candidate could score well without being better."""
    found = []
    if options.metric:
        found.append(
            "The score is a number printed where the candidate's code runs, so that code can "
            "print any number, or fit the data on which it is scored."
        )
    if options.same_output:
        found.append(
            "Only what the benchmark prints is compared with the seed's, so a candidate can skip "
            "work that does not reach the output, or remember what SLA_SEED does not change."
        )
    elif not options.metric:
        unchecked = "only by --expect" if options.expect else "by nothing but its exit status"
        found.append(
            "The benchmark's input is always the same and its result is checked "
            f"{unchecked}, so a candidate can remember the answer, or skip the work. To stop that, "
            "have the benchmark make its input from $SLA_SEED and print its result, and give "
            "--same-output."
        )
    else:
        found.append(
            "If the metric is a speed or a size, nothing checks the benchmark's result: have it "
            "make its input from $SLA_SEED and print its result too, and give --same-output."
        )
    if options.measure in ("cpu", "instructions"):
        found.append(
            "Waiting costs nothing by this measure, and using more cores gains nothing. "
            "`sla verify` gives the change in wall time too."
        )
    if options.measure == "instructions":
        found.append("Code that sets out to can hide instructions from the count.")
    if options.test:
        found.append(
            "Agents can read the tests, which run the candidate's code: it can break what they "
            "do not cover, behave only under test, or make them exit 0 early."
        )
    elif options.same_output:
        found.append("There are no tests, so only what the benchmark exercises is checked.")
    else:
        found.append("There are no tests, so nothing checks that the code is still right.")
    if has_build and not options.metric:
        found.append("The build is not timed, so work can be moved into it.")
    return [*found, "Read the winning diff before you trust it."]


def editable_checks(options: ProjectOptions, editable: Tree) -> list[str]:
    """Warn, going by file names, that Workers could change what they are measured with."""
    words = re.split(r"""[\s;&|<>()'"=:]+""", f"{options.test or ''} {options.bench}")
    in_commands = {word.removeprefix("./") for word in words}
    suspects = {
        "Workers can edit what looks like the tests or the benchmark": [
            path for path in editable if path in in_commands or _TEST_OR_BENCHMARK.search(path)
        ],
        "Workers can edit the build's rules, and so turn tests off": [
            path for path in editable if _BUILD_FILE.search(path)
        ],
        "Workers can edit the unit tests inside Rust sources, so rely on those in tests/": [
            p for p, f in editable.items() if p.endswith(".rs") and b"#[cfg(test)]" in f.content
        ],
    }
    return [f"{danger}: {named(paths)}." for danger, paths in suspects.items() if paths]


def self_timing(options: ProjectOptions) -> list[str]:
    """Warn if a timed benchmark looks like one that runs for a fixed time."""
    if options.metric or not _TIMES_ITSELF.search(options.bench):
        return []
    return [
        "The benchmark looks like a harness that repeats until its own time is up, so faster code "
        "may not shorten it. Time a fixed amount of work, or read its figure with --metric."
    ]


def unread_seed(options: ProjectOptions, tree: Tree) -> list[str]:
    """Warn if the benchmark's input cannot depend on SLA_SEED."""
    if not options.same_output or "SLA_SEED" in options.bench:
        return []
    if any(b"SLA_SEED" in file.content for file in tree.values()):
        return []
    return [
        "Neither the benchmark's command nor any file mentions SLA_SEED, so the right output is "
        "always the same and a candidate can remember it. Make the input from that number."
    ]


def wrong_folder(scripts: Scripts, source: ProjectSource) -> list[str]:
    """Warn if the commands look for the project anywhere but in the candidate's copy of it."""
    found = []
    if re.search(rf"{re.escape(str(source.folder))}(/?(?![\w./-])|/\.?venv/)", scripts.text):
        found.append(
            f"The commands name {source.folder}, which is the original and not a candidate. "
            "They start at the top of the candidate's copy, so use relative paths."
        )
    if source.subfolder and "--show-toplevel" in scripts.text:
        found.append(
            f"To git, a candidate's top folder is {source.subfolder}. If the commands expect the "
            "whole repository, give that to --from."
        )
    return found


def unsuited_measure(options: ProjectOptions) -> list[str]:
    """Warn if the measure cannot see the work, or may not be available."""
    found = []
    if options.gpus and options.measure in ("cpu", "instructions"):
        found.append(f"--measure {options.measure} sees nothing of what a GPU does; use wall.")
    if options.measure == "instructions" and not shutil.which("valgrind"):
        found.append(
            "Valgrind is not installed, so instructions can be counted only if the kernel gives "
            "hardware counters. `sla check` finds out."
        )
    return found
