"""A run works in a process that is told it is on macOS, and lacks what only Linux has."""

import subprocess
import sys

import pytest

from tests.support.docker import BASE

PRETENCE = """
import os, sys
def refuse(event, arguments):
    reads = event in ("open", "os.listdir", "os.scandir")
    if reads and str(arguments[0]).startswith(("/proc", "/sys", "/dev/shm")):
        raise FileNotFoundError(arguments[0])
    if event == "ctypes.dlsym" and arguments[1] in ("syscall", "prctl"):
        raise AttributeError(arguments[1])
sys.addaudithook(refuse)
for name in ("O_PATH", "memfd_create", "pidfd_open", "sched_getaffinity", "pipe2"):
    delattr(os, name)
"""

# The standard library's own modules must see the truth, so only ours are imported under the lie.
RUN_PROCESS = f"""
import asyncio, ctypes, sys
import anyio, structlog
{PRETENCE}
sys.platform = "darwin"
import sandbox.runtime
sys.platform = "linux"
if sys.argv[2] == "none":  # its supervisor runs on the host's system too
    lie = {PRETENCE!r} + "sys.platform = 'darwin'\\n"
    sandbox.runtime._SUPERVISE = lie + sandbox.runtime._SUPERVISE

import orchestrator
orchestrator.run(sys.argv[1], name="r", db=sys.argv[3])
"""


@pytest.mark.parametrize("kind", ["docker", "none"])
def test_a_whole_run(project, kind, request):
    sandbox = {"kind": kind}
    if kind == "docker":
        request.getfixturevalue("engine")
        sandbox["image"] = BASE
    workers = project.agent("worker", "submit(3)", count=1)
    config = project.configure(workers=workers, budget={"trials": 1}, sandbox=sandbox)
    run_process = subprocess.run(
        [sys.executable, "-c", RUN_PROCESS, config, kind, project.db],
        capture_output=True,
        text=True,
    )
    assert run_process.returncode == 0, run_process.stderr
    assert project.rows("select sandbox, best_score from v_runs") == [(kind, 3)]
    assert ("Memory and processes are not limited" in run_process.stderr) == (kind == "none")
