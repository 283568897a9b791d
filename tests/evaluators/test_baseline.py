"""A judge can run the seed beside the candidate, and no candidate is blamed if that fails."""

import pytest

from evaluators.judge.evaluator import Evaluator

pytestmark = pytest.mark.anyio

SEED = """
import os, time
def name(): return "seed"
def raises(): raise KeyError("hidden")
def crashes(): os._exit(1)
def sleeps(seconds): time.sleep(seconds)
"""
FILES = {"seed/solution.py": SEED}
CANDIDATE = "def name(): return 'candidate'"


async def test_the_baseline_is_the_built_seed_in_a_sandbox_of_its_own(evaluate):
    judge = """
        def evaluate(candidate):
            baseline = candidate.baseline
            baseline.run(["touch", "left"])
            assert candidate.seconds == candidate.cpu_seconds == 0 < baseline.cpu_seconds
            assert candidate.run(["test", "-e", "left"]).returncode == 1
            assert b"seed" in baseline.read("built") and b"seed" not in candidate.read("built")
            baseline.restart()
            assert baseline.run(["test", "-e", "left"]).returncode == 1
            assert (baseline.seed, baseline.split) == (candidate.seed, "search")
            try:
                baseline.call("solution.py:raises")
            except baseline.Error:
                names = [each.call("solution.py:name") for each in (baseline, candidate)]
                return {"score": 1, "feedback": " ".join(names)}
    """
    evaluation = await evaluate(judge, CANDIDATE, FILES, build="cp solution.py built")
    assert evaluation.feedback == "seed candidate", evaluation.log


async def test_it_is_not_started_unless_it_is_used(evaluate, monkeypatch):
    monkeypatch.setattr(Evaluator, "_open_baseline", None)
    evaluation = await evaluate("def evaluate(c): return c.baseline.seconds", CANDIDATE, FILES)
    assert evaluation.score == 0


@pytest.mark.parametrize(
    ("function", "settings", "cause"),
    [
        ("raises", {}, "KeyError"),
        ("crashes", {}, "exited without answering"),
        ("name", {"build": "grep candidate solution.py"}, "The build failed"),
    ],
)
async def test_its_failure_is_no_verdict(evaluate, function, settings, cause):
    judge = f"""
        def evaluate(candidate):
            try:
                return candidate.baseline.call("solution.py:{function}")
            except candidate.Error:
                return 0
    """
    evaluation = await evaluate(judge, CANDIDATE, FILES, show_output=True, **settings)
    assert evaluation.status == "error"
    assert cause in evaluation.log
    assert "hidden" not in evaluation.feedback


async def test_it_has_a_time_limit_of_its_own(evaluate):
    judge = """
        def evaluate(candidate):
            for _ in range(2):
                candidate.baseline.call("solution.py:sleeps", 1.2)
            return 1
    """
    evaluation = await evaluate(judge, CANDIDATE, FILES, timeout="2s")
    assert evaluation.status == "error"
    assert "The baseline failed. It ran out of time" in evaluation.log


async def test_a_shell_judge_has_the_baseline_too(evaluate):
    script = """
        set -e
        test "$(sla-candidate --baseline call solution.py:name)" = '"seed"'
        test "$(sla-candidate cpu-seconds)" = 0.000000000
        test "$(sla-candidate --baseline cpu-seconds)" != 0.000000000
        test "$SLA_MEASURE/$SLA_REPEAT" = wall/
        sla-candidate --baseline run false
    """
    files = {**FILES, "private/judge.sh": script}
    evaluation = await evaluate("", CANDIDATE, files, command=["sh", "private/judge.sh"])
    assert evaluation.status == "error", evaluation.log
    assert "The baseline failed. A command" in evaluation.log
