"""Scores a project by its own commands, `test` and `bench` in task.yaml, which must exit 0.

commands.json, beside this file, says how to read the benchmark's output:

expect       a regular expression that the benchmark must print; null for none
same_output  true if the benchmark must print what the seed prints for a fresh SLA_SEED
varying      a regular expression for what may differ in that output, such as a time; null for none
label        a regular expression that names the metric; null to measure `bench` from outside
pattern      a regular expression whose group is the metric; null for the number after the label
go_metric    in their place, a unit or a benchmark of `go test -bench`; null for none

Both commands run the candidate's code: see "Where this score can be gamed" in task.yaml.
"""

from __future__ import annotations  # the task's Python may be an old one

import json
import re
from itertools import zip_longest
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from orchestrator.scaffold.templates.project import metric
else:
    import metric

RULES = json.loads(Path(__file__).with_name("commands.json").read_bytes())
SHOWN = 1500  # characters from the end of each stream; feedback holds 4,000
MEASURED = ("seconds", "counted_by")
KEPT = 16 << 20  # bytes of a stream; of a longer one, the middle is cut out


def evaluate(candidate: Any) -> dict[str, object]:
    if "test" in candidate.commands and not candidate.repeat:
        tests = candidate.run(["sh", "-c", candidate.commands["test"]])
        if tests.returncode:
            return rejected(f"The tests failed (exit {tests.returncode}).", tests)
        candidate.restart()  # no file or process that the tests left reaches the benchmark
    bench = run_benchmark(candidate, count=candidate.measure == "instructions")
    # Only now, so that the right output exists nowhere while the candidate runs.
    expected = expected_output(candidate, bench) if RULES["same_output"] else None
    if bench.returncode:
        return rejected(f"The benchmark failed (exit {bench.returncode}).", bench)
    if expected is not None and (found := difference(compared(bench), expected)):
        reason = f"With SLA_SEED={candidate.seed}, the output differs from the seed's: {found}."
        return rejected(reason, bench)
    expect = RULES["expect"]
    if expect and not any(re.search(expect, each, re.MULTILINE) for each in streams(bench)):
        return rejected(f"The benchmark printed nothing that matches {expect}", bench)
    try:
        return {**measured(bench, candidate.measure), "feedback": ending(bench)}
    except metric.Unreadable as reason:
        return rejected(f"The metric cannot be read: {reason}.", bench)


def run_benchmark(program: Any, count: bool = False) -> Any:
    # Programs that are compared then order their sets alike, and hash with the same luck.
    variables = f"PYTHONHASHSEED=${{PYTHONHASHSEED:-{program.seed}}}"
    if RULES["same_output"]:
        variables += f" SLA_SEED={program.seed}"
    command = f"export {variables}; {program.commands['bench']}"
    return program.run(["sh", "-c", command], count=count)


def measured(bench: Any, measure: str) -> dict[str, object]:
    output, errors = (text(stream[-KEPT // 2 :]) for stream in (bench.stdout, bench.stderr))
    others = {**metric.declared_metrics(errors), **metric.declared_metrics(output)}
    if RULES["go_metric"]:
        score, others = metric.read_go_benchmarks(output, RULES["go_metric"])
    elif RULES["label"]:
        names = RULES["label"], RULES["pattern"]
        printed = output if metric.is_named(text(bench.stdout), *names) else errors  # as loggers do
        score = metric.read_metric(printed, *names)
        others = {**metric.summary_metrics(printed, RULES["label"]), **others}
    elif measure == "cpu":
        score = bench.cpu_seconds
    else:
        score = bench.instructions if measure == "instructions" else bench.seconds
    # No printed number may pass for one that was measured from outside.
    metrics = {f"printed_{name}" if name in MEASURED else name: others[name] for name in others}
    if RULES["label"] or measure == "cpu":
        metrics = {"seconds": bench.seconds, **metrics}
    return {"score": score, "metrics": metrics}


def expected_output(candidate: Any, bench: Any) -> str:
    """Return what the seed prints. A seed that disagrees with itself can judge no candidate."""
    baseline = candidate.baseline
    expected = seeds_output(baseline)
    if bench.returncode or compared(bench) == expected:
        return expected
    baseline.restart()
    if found := difference(seeds_output(baseline), expected):
        raise baseline.Error(
            f"The seed's output varies for one SLA_SEED: {found}. Have the benchmark print times "
            "on standard error, or match them with `varying` in private/commands.json."
        )
    if bench.instructions is None:
        return expected
    baseline.restart()
    return seeds_output(baseline, count=True)  # under Valgrind, a float's last digits can differ


def seeds_output(baseline: Any, count: bool = False) -> str:
    bench = run_benchmark(baseline, count)
    if bench.returncode:
        cause = f"exited with {bench.returncode} for SLA_SEED={baseline.seed}.\n{ending(bench)}"
    elif len(bench.stdout) >= KEPT:
        cause = "prints too much to compare. Have it print a checksum."
    elif not compared(bench).strip():
        cause = "prints no result to compare on standard output. Have it print a checksum."
    else:
        return compared(bench)
    raise baseline.Error(f"The seed's benchmark {cause}")


def compared(bench: Any) -> str:
    """Return the part of the output that must be the same for every program."""
    output: str = bench.stdout.decode(errors="surrogateescape")
    if RULES["label"]:
        output = metric.without_metric(output, RULES["label"], RULES["pattern"])
    if RULES["varying"]:
        output = re.sub(RULES["varying"], "", output, flags=re.MULTILINE)
    return output


def difference(output: str, expected: str) -> str | None:
    """Describe the first line that differs, if one does."""
    lines = zip_longest(output.splitlines(True), expected.splitlines(True), fillvalue="")
    for number, (line, right) in enumerate(lines, 1):
        if line != right:
            first = next(i for i, (a, b) in enumerate(zip_longest(line, right)) if a != b)
            shown = slice(max(first - 60, 0), first + 60)
            return f"line {number} has {line[shown]!r} in place of {right[shown]!r}"
    return None


def text(stream: bytes) -> str:
    return stream.decode(errors="replace").strip()


def streams(completed: Any) -> list[str]:
    return [text(completed.stdout), text(completed.stderr)]


def ending(completed: Any) -> str:
    return "\n".join(each[-SHOWN:] for each in streams(completed) if each)


def rejected(reason: str, completed: Any) -> dict[str, object]:
    return {"valid": False, "feedback": f"{reason}\n{ending(completed)}"}
