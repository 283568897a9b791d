"""Run `sla` on a PyTorch task whose Worker and candidates use a DataLoader, and a GPU if asked.

From the project's folder: python -m benchmarks.pytorch PYTHON [--gpu] [TIER ...]

PYTHON is an interpreter that has PyTorch. A TIER is a `sandbox.kind`, or `landlock-4` for Landlock
alone, held to that ABI. With a GPU, the build compiles a Triton kernel and a `torch.compile`d
function, and the judge compares their first call with one whose caches are empty.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import orchestrator
from sandbox import remove_folder

SOLUTION = """
import os, time, torch
STEP = 1
DEVICE = "cuda" if os.environ.get("CUDA_VISIBLE_DEVICES") else "cpu"

def total():
    data = torch.utils.data.TensorDataset(torch.arange(64.0))
    loader = torch.utils.data.DataLoader(
        data, batch_size=8, num_workers=2, pin_memory=DEVICE == "cuda", timeout=60
    )
    return [sum((batch.to(DEVICE) + STEP).sum().item() for batch, in loader), DEVICE]

def compile_seconds():
    import kernels
    ones = torch.ones(64, device=DEVICE)
    started = time.monotonic()
    kernels.double[(1,)](ones, 64)
    middle = time.monotonic()
    assert torch.compile(lambda x: (x * 3).sum())(ones).item() == 384
    return f"Triton {middle - started:.1f} s, torch.compile {time.monotonic() - middle:.1f} s"
"""
KERNELS = """
import triton, triton.language as tl

@triton.jit
def double(values, N: tl.constexpr):
    places = values + tl.arange(0, N)
    tl.store(places, 2 * tl.load(places))
"""
COMPILE = "python -c 'import solution; print(solution.compile_seconds())'"
JUDGE = f"""
def evaluate(candidate):
    score, device = candidate.call("solution.py:total")
    if device == "cpu" or score == 2080:
        return {{"score": score, "feedback": device}}
    cold = "TRITON_CACHE_DIR=$TMPDIR/t TORCHINDUCTOR_CACHE_DIR=$TMPDIR/i "
    ran = [candidate.run(["sh", "-c", start + {COMPILE!r}]) for start in ("", cold)]
    warm, cold = (each.stdout.decode().strip() or each.stderr.decode()[-900:] for each in ran)
    return {{"score": score, "feedback": f"{{device}}; warm: {{warm}}; cold: {{cold}}"}}
"""
WORKER = (
    "sed -i 's/^STEP = 1/STEP = 2/' solution.py; python -c 'import solution as s; print(s.total())'"
)
WITH_ABI = (
    "from sandbox.supervisor import landlock; landlock.kernel_abi = lambda: {}; "
    "from orchestrator.cli import main; main()"
)


def try_tier(folder: Path, python: str, tier: str, gpus: int) -> str:
    kind, _, abi = tier.partition("-")
    environment = {"python": python}
    evaluator = {"gpus": gpus, "timeout": "5m", "memory": "16GiB", "show_output": True}
    task = {"name": "torch", "description": "Raise it.", "direction": "maximize"}
    task |= {"environment": environment, "evaluator": evaluator}
    if gpus:
        task["setup"] = evaluator["build"] = COMPILE
    workers = {"agent": "command", "command": ["sh", "-c", WORKER], "count": 1, "gpus": gpus}
    config = {"task": "task", "advisor": {"agent": "none"}, "workers": workers}
    config |= {"budget": {"trials": 1}, "sandbox": {"kind": kind}}
    for path, text in {
        "task/task.yaml": json.dumps(task),
        "task/private/judge.py": JUDGE,
        "task/seed/solution.py": SOLUTION,
        "task/seed/kernels.py": KERNELS,
        "run.yaml": json.dumps(config),
    }.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text(text)
    sla = ["-c", WITH_ABI.format(abi)] if abi else ["-m", "orchestrator"]
    db = str(folder / "runs/sla.db")
    done = subprocess.run(
        [sys.executable, *sla, "run", str(folder / "run.yaml"), "--db", db],
        env={**os.environ, "SLA_SCRATCH": str(folder)},
        capture_output=True,
        text=True,
    )
    if done.returncode:
        return f"exit {done.returncode}\n{done.stderr[-3000:]}"
    with orchestrator.Records(db) as records:
        [(outcome, report, detail)] = records.sql(
            "SELECT outcome, report, detail FROM v_trials"
        ).rows
    cold = "; sla warned of compiles" if "compiled kernels" in done.stderr else ""
    return f"{outcome}; the Worker printed {report}; the candidate ran on {detail}{cold}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("python")
    parser.add_argument("--gpu", action="store_true")
    parser.add_argument("tiers", nargs="*", default=["bubblewrap", "landlock", "landlock-4"])
    options = parser.parse_intermixed_args()
    for tier in options.tiers:
        folder = Path(tempfile.mkdtemp())
        try:
            folder.chmod(0o711)
            print(f"{tier}: {try_tier(folder, options.python, tier, int(options.gpu))}", flush=True)
        finally:
            remove_folder(folder)


if __name__ == "__main__":
    main()
