"""Judges get processor time and instruction counts, taken outside the candidate."""

import shutil

import pytest

from evaluators.judge import instructions
from sandbox.supervisor import counters
from tests.evaluators.tasks import make_task, tree_of
from tests.support.outside import missing

pytestmark = pytest.mark.anyio

BURNS = """
import time
def burn(seconds):
    until = time.process_time() + seconds
    while time.process_time() < until:
        pass
    time.sleep(0.4)
"""
COUNTS_TRUE = "def evaluate(c): return c.run(['true'], count=True).instructions"
# `spin` executes some millions of instructions, and a program's start far fewer.
SPINS = r"""
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>
static void spin(void) { for (volatile int i = 0; i < 1000000; i++); }
int main(int count, char **words) {
    int done[2];
    char byte;
    spin();
    if (!strcmp(words[1], "exec")) execl(words[0], words[0], "once", NULL);
    if (!strcmp(words[1], "system")) return system("./spins once");
    if (!strcmp(words[1], "orphan") && !pipe(done)) {
        if (!fork()) { spin(); close(done[1]); pause(); }
        close(done[1]);
        return read(done[0], &byte, 1);
    }
    if (!strcmp(words[1], "crash")) { fputs("last words", stderr); abort(); }
}
"""


async def test_processor_time_leaves_out_sleep_and_adds_up_over_restarts(evaluate):
    judge = """
        def evaluate(candidate):
            candidate.call("solution.py:burn", 0.1)
            call = candidate.cpu_seconds
            candidate.restart()
            ran = candidate.run(["python", "-Sc", "import solution; solution.burn(0.1)"])
            returncode, stdout, stderr, seconds, truncated = ran
            assert (returncode, ran.instructions) == (0, None)
            metrics = {"call": call, "run": ran.cpu_seconds, "wall": candidate.seconds}
            return {"score": candidate.cpu_seconds, "metrics": metrics}
    """
    evaluation = await evaluate(judge, BURNS)
    call, run, wall = evaluation.metrics.values()
    assert 0.1 <= call < 0.4
    assert 0.1 <= run < 0.4
    assert evaluation.score == pytest.approx(call + run)
    assert wall >= 1


async def test_valgrind_counts_the_work_of_each_process_once(evaluator_for):
    for program in ("valgrind", "cc"):
        if not shutil.which(program):
            missing(f"{program} is not installed")
    judge = """
        def evaluate(candidate):
            ran = {
                way: candidate.run(["./spins", way], count=True)
                for way in ("crash", "exec", "system", "orphan")
            }
            assert (ran["crash"].returncode, ran["crash"].stderr) == (-6, b"last words")
            once = ran.pop("crash").instructions
            metrics = {way: each.instructions / once for way, each in ran.items()}
            return {"score": once, "metrics": metrics}
    """
    evaluator = await evaluator_for(make_task(judge, evaluator={"build": "cc -o spins spins.c"}))
    tree = tree_of({"spins.c": SPINS, ".valgrindrc": "--instr-atstart=no"})
    evaluation = await evaluator.evaluate(tree, seed=1, counted_by="valgrind")
    assert evaluation.status == "valid", evaluation.log
    assert 3e6 < evaluation.score < 12e6
    twice = pytest.approx(2, abs=0.15)
    expected = {"exec": twice, "system": twice, "orphan": twice, "counted_by": "valgrind"}
    assert evaluation.metrics == expected


async def test_a_kernel_counter_is_preferred_and_follows_children(evaluate, monkeypatch):
    # Virtual machines seldom have hardware counters. The kernel's clock is opened in the same way.
    monkeypatch.setattr(counters, "INSTRUCTIONS", counters.TASK_CLOCK)
    judge = """
        def evaluate(candidate):
            argv = ["sh", "-c", "python -Sc 'import solution; solution.burn(0.1)'; true"]
            first, second = candidate.run(argv, count=True), candidate.run(["true"], count=True)
            return {"score": first.instructions, "metrics": {"second": second.instructions}}
    """
    evaluation = await evaluate(judge, BURNS)
    if evaluation.metrics.get("counted_by") == "valgrind":
        pytest.skip("this kernel gives sandboxes no perf events")
    assert evaluation.metrics["counted_by"] == "hardware"
    assert 0 < evaluation.metrics["second"] < 0.1e9 <= evaluation.score


async def test_without_any_counter_the_error_says_what_to_install(evaluator_for, monkeypatch):
    monkeypatch.setattr(counters, "INSTRUCTIONS", (0, 1 << 30))  # no such event
    wrap = instructions.ValgrindCommand.__init__

    def without_valgrind(command, *arguments):
        wrap(command, *arguments)
        command.argv[:0] = ["env", "PATH=/nowhere"]

    monkeypatch.setattr(instructions.ValgrindCommand, "__init__", without_valgrind)
    evaluator = await evaluator_for(make_task(COUNTS_TRUE))
    evaluation = await evaluator.evaluate(tree_of({}), seed=1)
    assert evaluation.status == "error"
    assert "Instructions cannot be counted" in evaluation.log
    assert "add the package valgrind" in evaluation.log
    pinned = await evaluator.evaluate(tree_of({}), seed=1, counted_by="hardware")
    assert "This run's scores were counted by hardware" in pinned.log
