"""This format reads a problem of NVIDIA's SOL-ExecBench, and gives it a sealed judge.

`programs/` holds that judge. The task is timed on a GPU if the machine has one.
"""

import json
from contextlib import suppress
from pathlib import Path
from string import Template
from typing import Any

from evaluators.errors import InputError
from evaluators.files.tree import File, Tree
from evaluators.formats.convert import as_yaml
from evaluators.formats.options import ImportOptions
from evaluators.formats.sol_execbench.definition import (
    DEFINITION,
    WORKLOADS,
    KernelDefinition,
    read_definition,
    read_workloads,
    size_of,
)
from sandbox.base import GIB, MIB, SandboxUnavailable
from sandbox.gpus import find_gpus

JUDGE_PATHS: tuple[str, ...] = ()  # the reference is public, and the judge is ours
_FOLDER = Path(__file__).parent
_CPU_WORKLOADS, _CPU_BYTES, _CPU_CALLS, _CPU_ROUNDS = 3, 16 * MIB, 16, 3
_GPU_BYTES, _GPU_CALLS, _GPU_ROUNDS = 4 * GIB, 256, 5  # bytes and calls are a round's
_GPU_CHECKED = 4  # calls of each round
_ENTRY_POINTS = {
    "private/judge.py": (
        "import os, sys\n"
        "sys.path.append(os.environ['SLA_PUBLIC'])\n"
        "from sla_sol.judge import evaluate\n"
    ),
    # The candidate's folder leaves the path before anything can be imported from it.
    "public/sla_sol_timer.py": (
        "import os, sys\n"
        "own = os.path.join(os.getcwd(), '')\n"
        "sys.path[:] = [p for p in sys.path if not (os.path.realpath(p) + '/').startswith(own)]\n"
        "from sla_sol.timer import measure, start\n"
    ),
    "public/measure.py": "from sla_sol.judge import main\nmain()\n",
    "public/warm_up.py": "from sla_sol.runner import warm_up\nwarm_up()\n",
}
_GPU_RULES = (
    "You may use PyTorch, Triton, or CUDA through torch.utils.cpp_extension. The calls are timed "
    "in a CUDA graph; if `run` cannot be captured, as when it waits for the GPU or launches a "
    "kernel on the default stream instead of the current one, its time includes the host's. "
)
_BY_TARGETS = (
    "A workload of time t scores 1 / (1 + (t - limit) / (baseline - limit)), and the task's score "
    "is 1000 * (1 - their mean)."
)
_BY_TIME = "The score is the geometric mean of the workloads' times for one call, in milliseconds."


def recognises(folder: Path) -> bool:
    return (folder / DEFINITION).is_file() and (folder / WORKLOADS).is_file()


def read(folder: Path, options: ImportOptions) -> Tree:
    definition, on_gpu = read_definition(folder), _uses_gpu(options)
    workloads = read_workloads(folder, definition)
    workloads = [_with_calls(w, on_gpu) for w in (workloads if on_gpu else _smallest(workloads))]
    stored = _collect_stored_inputs(folder, workloads)
    problem = {
        "on_gpu": on_gpu,
        "has_targets": on_gpu and all("sol_ms" in workload for workload in workloads),
        "rounds": _GPU_ROUNDS if on_gpu else _CPU_ROUNDS,
        "custom_inputs": definition.custom_inputs_entrypoint,
        "workloads": workloads,
    }
    packages = [
        "torch",
        "numpy",
        *["ninja", "setuptools"] * on_gpu,
        *["safetensors"] * bool(stored),
    ]
    evaluator = {"timeout": "20m", "noisy": True, "show_output": True, "memory": "32GiB"}
    if on_gpu:
        evaluator |= {"gpus": 1, "judge_gpus": True, "build": "python ../public/warm_up.py"}
    settings = {
        "name": definition.name[:100],
        "description": _describe(definition, problem),
        "metric": "sol_gap" if problem["has_targets"] else "latency_ms" if on_gpu else "cpu_ms",
        "direction": "minimize",
        "focus": ["/solution.py"],
        "environment": {"requirements": packages},
        "evaluator": evaluator | {"exclusive": True},
    }
    reference = File(definition.reference.encode())
    programs = (_FOLDER / "programs").glob("*.py")
    return Tree(
        {
            "task.yaml": as_yaml(settings),
            "seed/solution.py": reference,
            "public/reference.py": reference,
            "public/problem.json": File(json.dumps(problem).encode()),
            **{f"public/{path}": file for path, file in stored.items()},
            **{f"public/sla_sol/{path.name}": File(path.read_bytes()) for path in programs},
            **{path: File(code.encode()) for path, code in _ENTRY_POINTS.items()},
        }
    )


def _uses_gpu(options: ImportOptions) -> bool:
    """Return whether the user asks for a GPU, or else whether the machine has one."""
    evaluator = options.task.get("evaluator")
    if isinstance(evaluator, dict) and "gpus" in evaluator:
        return bool(evaluator["gpus"])
    with suppress(SandboxUnavailable):
        return bool(find_gpus())
    return False


def _smallest(workloads: list[dict[str, Any]]) -> list[dict[str, Any]]:
    first, *others = sorted(workloads, key=size_of)[:_CPU_WORKLOADS]
    return [first, *(each for each in others if size_of(each) <= _CPU_BYTES)]


def _with_calls(workload: dict[str, Any], on_gpu: bool) -> dict[str, Any]:
    """Add the number of calls in a round, and of those whose outputs are checked."""
    room, most = (_GPU_BYTES, _GPU_CALLS) if on_gpu else (_CPU_BYTES, _CPU_CALLS)
    calls = max(1, min(most, room // max(size_of(workload), 1)))
    return workload | {"calls": calls, "checked": min(calls, _GPU_CHECKED) if on_gpu else calls}


def _collect_stored_inputs(folder: Path, workloads: list[dict[str, Any]]) -> dict[str, File]:
    """Read the safetensors files that the workloads name, and point them at the task's copies."""
    stored = {}
    for spec in (s for each in workloads for s in each["inputs"] if s["type"] == "safetensors"):
        places = (root / spec["path"] for root in (folder, *folder.parents))
        found = next((p for p in places if p.suffix == ".safetensors" and p.is_file()), None)
        if not found:
            raise InputError(
                f"{folder / WORKLOADS}: the input {spec['name']} needs {spec['path']}, which is "
                "not a .safetensors file under that folder or one above it; the benchmark's "
                "scripts/download_data.sh fetches such files"
            )
        file = File(found.read_bytes())
        spec["path"] = f"inputs/{file.digest}.safetensors"
        stored[spec["path"]] = file
    return stored


def _describe(definition: KernelDefinition, problem: dict[str, Any]) -> str:
    tensors = {
        side: "\n".join(
            f"- {name}: {spec.dtype} "
            + ("scalar" if spec.shape is None else f"[{', '.join(map(str, spec.shape))}]")
            + (f". {spec.description}" if spec.description else "")
            for name, spec in specs.items()
        )
        for side, specs in (("inputs", definition.inputs), ("outputs", definition.outputs))
    }
    fixed = [
        f"{name} = {axis.expression or axis.value}"
        for name, axis in definition.axes.items()
        if axis.type != "var"
    ]
    rules = _GPU_RULES if problem["on_gpu"] else "It runs on a CPU, with PyTorch. "
    lines = [f"- {workload['label']}" for workload in problem["workloads"]]
    return Template((_FOLDER / "description.md").read_text()).substitute(
        about=definition.description or definition.name,
        rules=rules + (_BY_TARGETS if problem["has_targets"] else _BY_TIME),
        workloads="\n".join([*lines, *[f"In each, {', '.join(fixed)}."] * bool(fixed)]),
        **tensors,
    )
