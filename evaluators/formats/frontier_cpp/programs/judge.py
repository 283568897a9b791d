"""This judge runs a C++ solution on each case, and has the problem's own program score it.

The checker or interactor, and the answers, stay in the judge's sandbox.
"""

from __future__ import annotations

import json
import math
import os
import re
import secrets
import signal
import subprocess
import sys
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple

_PRIVATE = Path("private")
_COMPILE = ["g++", "-O2", "-pipe", "-std=gnu++17", "-I", "private/include", "-x", "c++", "-"]
_CHECKER_SECONDS = 60  # the benchmark's 20, with room for a busy machine
_OUTPUT_BLOCKS = (128 << 20) // 512
_STRING = re.compile(rb'"(?:[^"\\\n]|\\.)*"')
_TESTLIB_STATUSES = {0: "accepted", 1: "wrong answer", 2: "malformed output", 7: "scored"}
Case = dict[str, Any]


class CaseScore(NamedTuple):
    """One case's share of the full score, and what Workers may know of it."""

    verdict: str
    ratio: float = 0.0
    unbounded: float = 0.0


class TestlibChecker:
    """The problem's checker or interactor, compiled.

    It prints a case's score after `Ratio:`, and may also quote the solution's output. So it is
    compiled with a secret word in that place, which no solution can print.
    """

    def __init__(self) -> None:
        self._word = f"Ratio{secrets.token_hex(8)}"

        def rename(literal: re.Match[bytes]) -> bytes:
            return re.sub(rb"Ratio(?=(Unbounded)?:)", self._word.encode(), literal[0])

        source = _STRING.sub(rename, (_PRIVATE / "checker.cc").read_bytes())
        subprocess.run([*_COMPILE, "-o", "checker"], input=source, check=True)

    def start(self, case: Case, redirections: str = "") -> subprocess.Popen[bytes]:
        files = [_PRIVATE / case["input"], "output", _PRIVATE / case["answer"]]
        script = f'ulimit -s "$(ulimit -H -s)"; exec ./checker "$@" {redirections}'
        return subprocess.Popen(
            ["sh", "-c", script, "sh", *map(str, files)],
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
        )

    def result(self, process: subprocess.Popen[bytes]) -> CaseScore:
        """Wait for the program. A case scores its ratio, or else 1 if accepted and 0 if not."""
        try:
            printed, complained = process.communicate(timeout=_CHECKER_SECONDS)
        except subprocess.TimeoutExpired:
            return CaseScore("too slow to check")
        message = (printed or complained).decode(errors="replace")
        print(message.replace(self._word, "Ratio")[:500].rstrip(), file=sys.stderr)
        ratio = self._number(message, "", float(process.returncode == 0))
        verdict = _TESTLIB_STATUSES.get(process.returncode, "rejected")
        return CaseScore(verdict, ratio, self._number(message, "Unbounded", ratio))

    def _number(self, message: str, kind: str, otherwise: float) -> float:
        found = re.search(rf"{self._word}{kind}: (\d+\.?\d*|\.\d+)", message)
        return float(found[1]) if found else otherwise


def evaluate(candidate: Any) -> dict[str, Any]:
    problem = json.loads((_PRIVATE / "cases.json").read_bytes())
    judge_case = _interactive_case if problem["interactive"] else _batch_case
    checker, results, lines = TestlibChecker(), [], []
    for number, case in enumerate(problem["cases"], 1):
        result, seconds = judge_case(candidate, checker, case)
        results.append(result)
        lines.append(f"Case {number}: {100 * result.ratio:.4g}, {result.verdict}, {seconds:.2f} s")
    metrics = {
        "score_unbounded": 100 * fmean(result.unbounded for result in results),
        "cases_scoring": sum(result.ratio > 0 for result in results),
        "cases": len(results),
    }
    score = 100 * fmean(result.ratio for result in results)
    return {"score": score, "metrics": metrics, "feedback": "\n".join(lines)}


def _batch_case(candidate: Any, checker: TestlibChecker, case: Case) -> tuple[CaseScore, float]:
    candidate.run(["sh", "-c", "cat >input"], (_PRIVATE / case["input"]).read_bytes())
    ran = _run(candidate, case, f"ulimit -v {case['memory'] // 1024}", "<input >output")
    if not (failure := _failure(ran, case)):
        try:
            Path("output").write_bytes(candidate.read("output"))
        except candidate.Error:
            failure = CaseScore("no output")
    candidate.restart()
    if failure:
        return failure, ran.cpu_seconds
    with checker.start(case) as process:
        try:
            return checker.result(process), ran.cpu_seconds
        finally:
            process.kill()


def _interactive_case(
    candidate: Any, checker: TestlibChecker, case: Case
) -> tuple[CaseScore, float]:
    # Opening a pipe waits for its other end, so both sides open them in the same order.
    with checker.start(case, '>"$SLA_TO_CANDIDATE" <"$SLA_FROM_CANDIDATE"') as process:
        try:
            ran = _run(candidate, case, ":", '<"$SLA_TO_CANDIDATE" >"$SLA_FROM_CANDIDATE"')
            candidate.restart()  # which closes whatever the solution left open
            failure = _failure(ran, case)
            if failure and ran.returncode not in (-signal.SIGPIPE, 128 + signal.SIGPIPE):
                return failure, ran.cpu_seconds
            result = checker.result(process)
            if failure:  # the interactor left first, so knows the cause
                result = CaseScore(f"{result.verdict}, but it wrote on after the interactor ended")
            return result, ran.cpu_seconds
        finally:
            process.kill()


def _run(candidate: Any, case: Case, limit: str, redirections: str) -> Any:
    """Run the solution. The limits on time only end it: `_failure` applies them, from outside."""
    script = (
        f"exec {redirections} 2>{os.devnull}; trap '' XFSZ; ulimit -f {_OUTPUT_BLOCKS}; "
        f"ulimit -t {math.ceil(case['seconds']) + 1}; ulimit -s {case['memory'] // 1024}; {limit}; "
        f"exec timeout -s KILL {case['wall_seconds']} ./solution"
    )
    return candidate.run(["sh", "-c", script])


def _failure(ran: Any, case: Case) -> CaseScore | None:
    if ran.cpu_seconds > case["seconds"] or ran.seconds >= case["wall_seconds"]:
        return CaseScore("out of time")
    if ran.returncode:  # the status itself could carry hidden input to a Worker
        return CaseScore("crashed, out of memory, or exited with an error")
    return None
