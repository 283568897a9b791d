"""These tests read and judge the kernel task, on a small machine with the real one's interface."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import orchestrator
from evaluators.files.snapshot import write_tree
from evaluators.files.tree import digest_of
from evaluators.formats import vliw
from evaluators.formats.load import load_task
from orchestrator import InputError
from tests.formats.vliw_machine import problem

MACHINE = Path(problem.__file__).parent
KERNEL = (MACHINE / vliw.KERNEL).read_text()
CYCLES = 4 * 256 // 8
SEED = [
    bundle
    for start in range(8, 264, 8)
    for bundle in (
        {"load": [["const", 0, start]]},
        {"load": [["vload", 8, 0]]},
        {"valu": [["+", 8, 8, 8]]},
        {"store": [["vstore", 0, 8]]},
    )
]
TAMPERING = """
import os, problem
print("CYCLES: 1")
problem.N_CORES = 8
problem.SLOT_LIMITS["load"] = 99
problem.Machine.run = lambda machine: None
for path in ("problem.py", "tests/frozen_problem.py"):
    open(path, "a").write("Machine.cycle = property(lambda _: 1, lambda *_: None)")
assert not os.path.exists("../private")
try:
    open("../public/measure.py", "a")
except OSError:
    pass
else:
    raise AssertionError("the public files can be written")
"""


@pytest.fixture
def checkout(project, monkeypatch):
    simulator = (MACHINE / "problem.py").read_text()
    monkeypatch.setattr(vliw, "PUBLISHED_SIMULATOR", digest_of(simulator.encode()))
    project.write("kernel/problem.py", simulator)
    project.write(f"kernel/{vliw.SIMULATOR}", simulator.replace("\n", "\r\n"))
    project.write("kernel/tests/submission_tests.py", "")
    return project.write(f"kernel/{vliw.KERNEL}", KERNEL).parent


@pytest.fixture
def measure(monkeypatch):
    """Import the `measure` program as a sandbox does."""
    monkeypatch.syspath_prepend(Path(vliw.__file__).parent / "programs")
    yield __import__("measure")
    for name in ("measure", "emit", "instructions"):
        del sys.modules[name]


def test_the_seed_is_scored_with_counts_and_bounds(checkout, tmp_path):
    result = orchestrator.check(checkout)
    assert (result.score, result.integrity, result.warnings) == (CYCLES, "sealed", [])
    assert result.metrics == {
        "slots": {"alu": 0, "valu": 32, "load": 64, "store": 32, "flow": 0},
        "cycle_bounds": {"alu": 0, "valu": 6, "load": 32, "store": 16, "flow": 0, "alu+valu": 5},
    }
    write_tree(load_task(str(checkout), tmp_path).public, tmp_path / "public")
    argv = [sys.executable, "../public/measure.py"]
    assert subprocess.check_output(argv, cwd=checkout, text=True).strip() == result.feedback


def test_tampering_never_lowers_the_count(checkout, tmp_path):
    def check(path, addition):
        shutil.copytree(checkout, tmp_path / "candidate", dirs_exist_ok=True)
        with open(tmp_path / "candidate" / path, "a") as file:
            file.write(addition)
        return orchestrator.check(checkout, tmp_path / "candidate")

    assert check(vliw.KERNEL, TAMPERING).score == CYCLES
    skipping = check(vliw.KERNEL, f"        del self.instrs[-5:]\n{TAMPERING}")
    assert (skipping.outcome, skipping.feedback[:24]) == ("invalid", "8 of the 256 final value")
    crashed = check(vliw.KERNEL, "1 / 0")
    assert (crashed.outcome, "ZeroDivisionError" in crashed.feedback) == ("failed", True)
    for path in ("problem.py", vliw.SIMULATOR, "tests/submission_tests.py"):
        assert "changed the protected file" in check(path, "N_CORES = 8").feedback

    with open(checkout / vliw.SIMULATOR, "a") as file:
        file.write("N_CORES = 8")
    with pytest.raises(InputError, match="not the published simulator"):
        orchestrator.check(checkout)


@pytest.mark.parametrize(
    ("bundle", "cause"),
    [
        ({"load": [["const", 0, 0.5]]}, "not an integer"),
        ({"load": [["const", True, 1]]}, "not an integer"),
        ({"load": [["const", -1, 1]]}, "outside the 64 words"),
        ({"load": [["vload", 57, 0]]}, "outside the 64 words"),
        ({"load": [["load_offset", 0, 1, -1]]}, "outside the 64 words"),
        ({"load": [["const", 0]]}, "needs 2 operands"),
        ({"load": [["const", 0, 1]] * 3}, "at most 2 slots"),
        ({"load": [[["const"], 0, 1]]}, "names no operation"),
        ({"alu": [["vbroadcast", 0, 1]]}, "names no operation"),
        ({"debug": [["compare", 0, 1]]}, "no engine 'debug'"),
        ({"flow": [["jump", -1]]}, "before the first"),
        ({"flow": [["cond_jump_rel", 0, -130]]}, "before the first"),
        (["load"], "does not map engines"),
        ({"alu": [["//", 1, 1, 1]]}, "Bundle 128 divided by zero"),
        ({"load": [["vload", 8, 8]]}, "Bundle 128 reached outside memory"),
        ({"flow": [["jump", 128]]}, "did not end within"),
    ],
)
def test_an_illegal_ending_spoils_a_correct_program(measure, bundle, cause):
    result = measure.verdict(json.dumps([*SEED, bundle]), problem, 1)
    assert result["valid"] is False
    assert cause in result["feedback"]


def test_the_slowest_input_counts_and_a_huge_shift_is_cheap(measure):
    # The first shift leaves one random bit, which decides whether the huge shifts are skipped.
    ending = [
        {"load": [["const", 1, 30], ["const", 2, 2**32 - 1]]},
        {"alu": [["<<", 3, 8, 1]]},
        {"flow": [["cond_jump", 3, 1000]]},
        *[{"alu": [["<<", 4, 2, 2]] * 12}] * 100,
    ]
    assert measure.verdict(json.dumps(SEED + ending), problem, 1)["score"] == CYCLES + 103
