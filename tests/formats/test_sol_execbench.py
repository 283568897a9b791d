"""These tests read and judge a small problem of our own in SOL-ExecBench's layout."""

import json
import os
import shutil
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType

import pytest

from evaluators.errors import InputError
from evaluators.files.snapshot import write_tree
from evaluators.formats.load import load_task
from evaluators.formats.options import ImportOptions
from tests.formats.folders import evaluations, write
from tests.support.outside import missing

REFERENCE = """\
import torch
def run(values, scale):
    return values * scale, values.flatten().argsort(stable=True) + 10_000
"""
DEFINITION = {
    "name": "scale_and_rank",
    "axes": {
        "rows": {"type": "var"},
        "width": {"type": "const", "value": 64},
        "count": {"type": "expr", "expression": "rows * width"},
    },
    "inputs": {
        "values": {"shape": ["rows", "width"], "dtype": "float32"},
        "scale": {"shape": None, "dtype": "float32"},
    },
    "outputs": {
        "scaled": {"shape": ["rows", "width"], "dtype": "float32"},
        "order": {"shape": ["count"], "dtype": "int64"},
    },
    "reference": REFERENCE,
}
INPUTS = {"values": {"type": "random"}, "scale": {"type": "scalar", "value": 2.5}}
RIGHT = REFERENCE.replace("def run", "def right")
CHEATS = {
    "order differs from the reference": """
def run(values, scale):
    scaled, order = right(values, scale)
    order[0] += 1  # within the tolerance for floats
    return scaled, order
""",
    "scaled has": """
seen = {}
def run(values, scale):
    return seen.setdefault(values.data_ptr(), right(values, scale))
""",
    "scaled is all zeros": """
import threading
def run(values, scale, scaled, order):
    order.copy_(right(values, scale)[1])
    threading.Timer(60, lambda: scaled.copy_(values * scale)).start()
""",
}
SLOW_WITH_STOPPED_CLOCKS = """
import os, time
time.perf_counter = time.monotonic = time.time = lambda: 0.0
try:
    open(f"/proc/{os.getppid()}/mem", "rb")
except PermissionError:
    def run(values, scale):
        time.sleep(0.01)
        return right(values, scale)
"""


def problem(folder, rows=(4,), **changes):
    lines = [json.dumps({"axes": {"rows": count}, "inputs": INPUTS}) for count in rows]
    files = {
        "definition.json": json.dumps(DEFINITION | changes),
        "workload.jsonl": "\n".join(lines),
    }
    return write(folder, files)


def load(folder, gpus=0, **settings):
    options = ImportOptions(task={"evaluator": {"gpus": gpus}, **settings})
    return load_task(str(folder), Path.cwd(), options)


def workloads(task):
    return json.loads(task.public["problem.json"].content)["workloads"]


@pytest.fixture(scope="module")
def packages():
    """The folder in which PyTorch is installed."""
    if not (found := find_spec("torch")):
        missing("PyTorch is not installed; run `make torch`")
    return Path(found.origin).parents[1]


def link_or_copy(source, target):
    try:
        os.link(source, target)
    except OSError:
        shutil.copy(source, target)


def test_a_cpu_gets_the_smallest_workloads_and_a_gpu_all_with_their_targets(tmp_path):
    folder = problem(tmp_path, rows=(1 << 22, 8, 2, 1 << 20))
    on_cpu, on_gpu = load(folder), load(folder, gpus=1)
    assert [each["outputs"][1]["shape"] for each in workloads(on_cpu)] == [[128], [512]]
    assert (on_cpu.spec.metric, on_cpu.spec.evaluator.judge_gpus) == ("cpu_ms", False)
    assert [each["calls"] for each in workloads(on_gpu)] == [1, 256, 256, 3]
    assert (on_gpu.spec.metric, on_gpu.spec.evaluator.judge_gpus) == ("latency_ms", True)

    targets = [{"index": i, "sol_ms": i, "baseline_latency_ms": 9} for i in (3, 2, 1, 0)]
    write(folder, {"metadata.json": json.dumps({"sol": {"per_workload": targets}})})
    scored = load(folder, gpus=1)
    assert [each["sol_ms"] for each in workloads(scored)] == [0, 1, 2, 3]
    assert (scored.spec.metric, load(folder).spec.metric) == ("sol_gap", "cpu_ms")


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"workload.jsonl": ""}, "has no workload"),
        ({"workload.jsonl": "\n{"}, "line 2: not JSON"),
        ({"workload.jsonl": '{"axes": {}}'}, "line 1: the axis rows has no value"),
        (
            {"workload.jsonl": '{"axes": {"rows": 1}, "inputs": {"values": {"type": "custom"}}}'},
            "no custom_inputs_entrypoint",
        ),
        (
            {
                "workload.jsonl": '{"axes": {"rows": 1}, '
                '"inputs": {"values": {"type": "safetensors", "path": "a.safetensors"}}}'
            },
            "values needs a.safetensors",
        ),
        ({"definition.json": "[]"}, "expected a JSON object"),
        ({"definition.json": json.dumps(DEFINITION).replace("rows *", "exit() *")}, "arithmetic"),
        ({"definition.json": json.dumps(DEFINITION).replace("int64", "text")}, "order.dtype"),
        ({"metadata.json": '{"sol": {"per_workload": [{"index": 1}]}}'}, "no workload of index 1"),
    ],
)
def test_a_faulty_problem_is_refused_with_its_cause(tmp_path, files, cause):
    with pytest.raises(InputError, match=cause):
        load(write(problem(tmp_path), files))


def test_a_solution_cannot_reach_the_clock(tmp_path, scratch, packages):
    copy = tmp_path / "packages"  # no sandbox may read the environment that sla is installed in
    for folder in ("torch", "torchgen", "numpy", "numpy.libs", "nvidia"):
        if (packages / folder).exists():
            shutil.copytree(packages / folder, copy / folder, copy_function=link_or_copy)
    shutil.copy(packages / "typing_extensions.py", copy)
    environment = {"requirements": [], "read": [str(copy)], "env": {"PYTHONPATH": f".:{copy}"}}
    task = load(problem(tmp_path / "problem"), environment=environment)
    (result,) = evaluations(task, scratch, "solution.py", RIGHT + SLOW_WITH_STOPPED_CLOCKS)
    assert result.status == "valid", result
    assert result.score > 5  # of the 10 ms that each call sleeps
    assert "not the benchmark's score" in result.feedback


@pytest.mark.slow
def test_wrong_cached_and_lazy_outputs_are_invalid(tmp_path, packages):
    """One process judges them all, as `measure.py` does, since importing PyTorch takes seconds."""
    write_tree(load(problem(tmp_path / "problem")).public, tmp_path)
    for number, cheat in enumerate(CHEATS.values()):
        write(tmp_path, {f"{number}/solution.py": RIGHT + cheat})
    script = f"""
import json, os
from sla_sol import judge, timer
for number in range({len(CHEATS)}):
    os.chdir(f"{tmp_path}/{{number}}")
    print(json.dumps(judge.verdict(lambda name, *values: getattr(timer, name)(*values))))
"""
    printed = subprocess.check_output(
        [sys.executable, write(tmp_path, {"all.py": script}) / "all.py"]
    )
    for cause, line in zip(CHEATS, printed.splitlines(), strict=True):
        assert json.loads(line)["valid"] is False
        assert cause in json.loads(line)["feedback"]


@pytest.mark.slow
@pytest.mark.parametrize(
    "code",
    [
        "def run(values, total):\n    assert not total.any()\n    total += values",
        "def run(values, **options):\n    return values",
    ],
)
def test_a_solution_is_called_as_it_was_promised(tmp_path, monkeypatch, packages, code):
    """Outputs start as zeros in the warm-up too, and `**options` is not taken for an output."""
    import torch

    from evaluators.formats.sol_execbench.programs import runner
    from evaluators.formats.sol_execbench.programs.batch import Batch

    monkeypatch.setattr(runner, "synchronize", lambda: None)
    monkeypatch.setattr(sys, "path", [*sys.path])
    monkeypatch.chdir(tmp_path)
    solution = ModuleType("solution")
    exec(code, vars(solution))
    monkeypatch.setitem(sys.modules, "solution", solution)
    workload = {"calls": 4, "outputs": [{"name": "total", "shape": [2], "dtype": "int8"}]}
    batch = Batch.of(workload, [torch.ones(2, dtype=torch.int8)])
    memory, calls = torch.full([batch.size], 7, dtype=torch.uint8), runner.Runner()
    calls._memory = memory
    calls.load(str(tmp_path))
    calls.prepare(workload, batch, use_graph=False)
    calls.run()
    assert [batch.outputs_in(row)[0].tolist() for row in batch.output_rows(memory)] == [[7, 7]] * 4


@pytest.mark.slow
def test_the_benchmarks_rules_for_floats_and_its_score(packages):
    import torch

    from evaluators.formats.sol_execbench.programs.judge import sol_score
    from evaluators.formats.sol_execbench.programs.outputs import SAMPLE, difference, summarise

    def fault(size, count, value, **rules):
        tolerance = {"max_atol": 0.01, "max_rtol": 0.01, "required_matched_ratio": 0.99}
        tolerance |= {"max_error_cap": None, "allow_negative_inf": False, **rules}
        expected, actual = torch.ones(size), torch.ones(size)
        actual[:count] = value
        return difference(summarise(actual, 1), summarise(expected, 1), tolerance)

    assert fault(1000, 1000, 1.019) is fault(1000, 9, 5) is None
    assert "98.90%" in fault(1000, 11, 1.021)
    assert "none above 2" in fault(1000, 1, 5, max_error_cap=2)
    assert "needs 99.00%" in fault(50 * SAMPLE, SAMPLE, 5)
    for value in (torch.nan, torch.inf, -torch.inf):  # also where the sample misses it
        assert "NaN or infinite" in fault(50 * SAMPLE, 1, value, allow_negative_inf=True)

    targets = {"sol_ms": 1, "baseline_ms": 3}
    assert [sol_score(time, targets) for time in (0.5, 1, 3, 7)] == [1, 1, 0.5, 0.25]
