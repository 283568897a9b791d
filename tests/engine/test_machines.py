"""What a machine's sandbox cannot do is said before any spend, and GPU tasks start warm."""

import re
import subprocess

import pytest
from structlog.testing import capture_logs

from evaluators.environment import compile_caches
from evaluators.judge.evaluator import Evaluator
from evaluators.machine import cuda_check
from orchestrator import InputError
from orchestrator.api.doctor import diagnose
from orchestrator.config.run import SandboxConfig
from orchestrator.engine.startup.environment import confined_environment
from sandbox.local import backend as local
from tests.evaluators.tasks import make_task, tree_of
from tests.support.gpus import install_gpus

pytestmark = pytest.mark.anyio
CAUSE_AND_CURE = r"bubblewrap cannot be used: .*uid map: denied.*bwrap-userns-restrict"

# Keeps its cache as Triton does: a group file lists a kernel's files by their full paths.
KERNEL = """
import json, os, sys
os.environ["CUDA_VISIBLE_DEVICES"]
folder = os.path.join(os.environ["TRITON_CACHE_DIR"], sys.argv[1])
try:
    print(open(json.load(open(f"{folder}/__grp__k.json"))["child_paths"]["k.cubin"]).read())
except OSError:
    os.makedirs(folder, exist_ok=True)
    open(f"{folder}/k.cubin", "w").write(open("name").read())
    group = {"child_paths": {"k.cubin": f"{folder}/k.cubin"}}
    json.dump(group, open(f"{folder}/__grp__k.json", "w"))
    print("compiled")
"""
RUN_KERNELS = """
def evaluate(candidate):
    script = "for k in setup build judge; do python -S kernel.py $k; done"
    return {"score": 1, "feedback": candidate.run(["sh", "-c", script]).stdout.decode()}
"""


@pytest.fixture
def run_folder(scratch, monkeypatch):
    """Give the machine a GPU, and return a run's folder, beside which setups are cached."""
    install_gpus(scratch / "dev", monkeypatch, {"GPU-only": 0})
    monkeypatch.setattr(cuda_check, "DRIVER", str(scratch / "absent.so"))
    (scratch / "run").mkdir()
    (scratch / "run").chmod(0o711)
    return scratch / "run"


@pytest.mark.parametrize("kind", ["bubblewrap", "landlock"])
async def test_kernels_come_from_setup_and_the_candidates_own_build_only(run_folder, kind):
    task = make_task(
        RUN_KERNELS,
        {"seed/kernel.py": KERNEL, "seed/name": "seed"},
        setup="python -S kernel.py setup",
        evaluator={"gpus": 1, "build": "python -S kernel.py build"},
    )
    environment = await confined_environment(SandboxConfig(kind=kind), task, run_folder, [])
    evaluator = Evaluator(task, environment)
    compile_caches._warn_once.cache_clear()
    with capture_logs() as logs:
        for name in "aab":
            evaluation = await evaluator.evaluate(
                tree_of({"kernel.py": KERNEL, "name": name}), seed=1
            )
            assert evaluation.feedback.split() == ["seed", name, "compiled"], evaluation.log
    assert sum("evaluator.build" in entry["event"] for entry in logs) == 1


async def test_gpus_are_refused_if_cuda_does_not_start_in_the_sandbox(run_folder, monkeypatch):
    driver = run_folder.parent / "driver" / "libcuda.so.1"
    driver.parent.mkdir()
    driver.parent.chmod(0o755)
    source = b'int cuInit() { return 304; } void cuGetErrorName(int c, char **s) { *s = "OS"; }'
    subprocess.run(["cc", "-shared", "-fPIC", "-xc", "-o", driver, "-"], input=source, check=True)
    monkeypatch.setattr(cuda_check, "DRIVER", str(driver))
    for read, cause in [([], "environment.read"), ([str(driver)], r"cuInit returned 304 \(OS\)")]:
        task = make_task(evaluator={"gpus": 1}, environment={"read": read})
        with pytest.raises(InputError, match=rf"evaluator\.gpus cannot be used: .*{cause}"):
            await confined_environment(SandboxConfig(), task, run_folder, [])


def test_workers_get_no_gpu_where_they_could_have_no_socket(project, run_folder, monkeypatch):
    monkeypatch.setattr(local, "_USE_A_SOCKET", "exit(1)")  # as where ptrace is forbidden
    workers = project.agent("worker", "", gpus=1)
    with pytest.raises(InputError, match=r"workers\.gpus cannot be used: .*SYS_PTRACE"):
        project.run(workers=workers, budget={"trials": 1}, sandbox={"kind": "landlock"})


@pytest.fixture
def blocked_bubblewrap(tmp_path, monkeypatch):
    (tmp_path / "bwrap").write_text("#!/bin/sh\necho 'bwrap: uid map: denied' >&2; exit 1\n")
    (tmp_path / "bwrap").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}:/usr/bin:/bin")


async def test_a_run_says_why_it_has_no_bubblewrap(run_folder, blocked_bubblewrap):
    with capture_logs() as logs:
        await confined_environment(SandboxConfig(), make_task(), run_folder, [])
    assert re.search(CAUSE_AND_CURE, str(logs))


@pytest.mark.slow
def test_the_doctor_says_why_there_is_no_bubblewrap(blocked_bubblewrap):
    assert re.search(CAUSE_AND_CURE, str(diagnose(None)))
