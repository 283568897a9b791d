"""The limit on open files is raised, and named when it is too low."""

import os
import resource
from contextlib import contextmanager, suppress
from functools import partial

import anyio
import pytest

from evaluators import edit_rules
from evaluators.files.snapshot import write_tree
from sandbox import SandboxError, SandboxSpec, select_backend
from tests.evaluators.tasks import make_task
from tests.sandbox.programs import python

HARD = resource.getrlimit(resource.RLIMIT_NOFILE)[1]


def sla_with_limits(project, soft, hard, *arguments):
    limit = partial(resource.setrlimit, resource.RLIMIT_NOFILE, (soft, hard))
    process = project.start(*arguments, preexec_fn=limit)
    printed = " ".join("".join(process.communicate()).split())
    return process.returncode, printed


@contextmanager
def no_descriptors():
    """Use up this process's descriptors for the block, and yield a function that frees them."""
    before, held = resource.getrlimit(resource.RLIMIT_NOFILE), []

    def free():
        resource.setrlimit(resource.RLIMIT_NOFILE, before)
        while held:
            os.close(held.pop())

    resource.setrlimit(resource.RLIMIT_NOFILE, (256, HARD))
    try:
        with suppress(OSError):
            while True:
                held.append(os.open(os.devnull, os.O_RDONLY))
        yield held, free
    finally:
        free()


def test_the_run_raises_its_limit_and_sandboxes_keep_the_old_one(project):
    worker = (
        "import resource; time.sleep(0.5); submit(resource.getrlimit(resource.RLIMIT_NOFILE)[0])"
    )
    workers = project.agent("worker", worker, count=10, trials=1)
    config = project.configure(workers=workers, budget={"epochs": 1})
    assert sla_with_limits(project, 32, HARD, "run", config)[0] == 0
    assert project.rows("SELECT outcome, score FROM v_trials") == [("kept", 32)] * 10


def test_too_low_a_hard_limit_is_named_and_blamed_on_nobody(project):
    workers = project.agent("worker", "time.sleep(1); submit(1)", count=16, trials=1)
    config = project.configure(workers=workers, budget={"epochs": 1})
    needs = (
        "workers.count: 16 needs up to 192 open files (file descriptors), but the hard limit is 48"
    )
    assert needs in sla_with_limits(project, 48, 48, "doctor", config)[1]
    status, printed = sla_with_limits(project, 48, 48, "run", config)
    assert (status in (0, 3), needs in printed, "Traceback" in printed) == (True, True, False), (
        printed
    )
    trials = project.rows("SELECT outcome, detail FROM v_trials")
    assert {outcome for outcome, _ in trials} <= {"kept", "error", "interrupted", None}
    assert all("ulimit -Hn" in detail for outcome, detail in trials if outcome == "error"), trials
    assert "ran out of file descriptors" in printed


def test_a_snapshot_waits_for_descriptors_and_drops_nothing(tmp_path, monkeypatch):
    task = make_task(files={"seed/a/b/c": "1"})
    write_tree(task.seed, tmp_path)
    with no_descriptors() as (held, free):
        os.close(held.pop()), os.close(held.pop())  # enough to list the top folder
        monkeypatch.setattr(edit_rules.time, "sleep", lambda _: free())
        checked = task.snapshot(tmp_path, task.seed)
        assert not held
    assert checked == edit_rules.CheckedFiles(task.seed)


@pytest.mark.anyio
async def test_a_call_that_cannot_be_relayed_is_the_machines_fault(scratch):
    backend = await select_backend("bubblewrap", scratch=scratch)
    (scratch / "workspace").mkdir()
    async with await anyio.create_tcp_listener(local_host="127.0.0.1") as gateway:
        port = gateway.extra(anyio.abc.SocketAttribute.local_port)
        call = f"import socket; socket.create_connection(('127.0.0.1', {port})).recv(1)"
        async with backend.open(SandboxSpec(scratch / "workspace", gateway_port=port)) as box:
            await box.run(["true"])
            with no_descriptors(), pytest.raises(SandboxError, match="Too many open files"):
                await box.run(python(call), timeout=30)
