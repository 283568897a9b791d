"""Limits and freezing work, and no process outlives its sandbox."""

import pickle
import signal
import subprocess
import sys
from pathlib import Path

import anyio
import pytest

from sandbox import MIB, ExitStatus, Limits, SandboxSpec
from tests.sandbox.programs import output, python, shell

pytestmark = pytest.mark.anyio

HOST = """
import anyio, pickle, sys
from sandbox import SandboxSpec
from tests.sandbox.conftest import backend_for

async def main(tier, scratch, workspace, argv):
    backend = await backend_for(tier, scratch)
    async with backend.open(SandboxSpec(workspace)) as box:
        await box.run(argv)

anyio.run(main, *pickle.load(sys.stdin.buffer))
"""


async def test_a_detached_child_outlives_its_command_not_its_sandbox(confined, workspace, sleepers):
    async with confined.open(SandboxSpec(workspace)) as box:
        assert await output(box, shell(f"{sleepers.detached}; echo over")) == "over"
        await sleepers.reach(1)
        await box.freeze()
    assert sleepers.count() == 0


async def test_a_timeout_ends_that_commands_processes_only(box, sleepers):
    await output(box, shell(sleepers.detached))
    await sleepers.reach(1)
    script = f"{sleepers.detached}; trap '' TERM; while :; do sleep 1; done"
    result = await box.run(shell(script), timeout=0.3)
    assert (result.limit, result.returncode) == ("time", -signal.SIGKILL)
    assert sleepers.count() == 1


async def test_cancellation(confined, workspace, sleepers):
    with anyio.CancelScope() as whole:
        async with confined.open(SandboxSpec(workspace)) as box:
            async with anyio.create_task_group() as tasks:
                tasks.start_soon(box.run, shell(f"{sleepers.detached}; sleep 100"))
                await sleepers.reach(1)
                tasks.cancel_scope.cancel()
            assert sleepers.count() == 0

            await box.start(shell(f"{sleepers.detached}; cat"))
            await sleepers.reach(1)
            whole.cancel()
            await anyio.sleep_forever()
    assert sleepers.count() == 0
    assert not box.home.exists()


@pytest.mark.usefixtures("confined")
async def test_killing_the_host(tier, scratch, workspace, sleepers):
    argv = shell(f"{sleepers.detached}; sleep {sleepers.seconds}")
    root = Path(__file__).parents[2]
    with subprocess.Popen([sys.executable, "-c", HOST], stdin=subprocess.PIPE, cwd=root) as host:
        host.stdin.write(pickle.dumps((tier, scratch, workspace, argv)))
        host.stdin.close()
        try:
            await sleepers.reach(2)
        finally:
            host.kill()
    await sleepers.reach(0)


async def test_a_killed_supervisor_looks_like_the_programs_death(confined, workspace, sleepers):
    async with confined.open(SandboxSpec(workspace)) as box:
        process = await box.start(shell(f"{sleepers.detached}; sleep {sleepers.seconds}"))
        await sleepers.reach(2)
        box._connection.kill()
        assert await process.wait() == ExitStatus(-signal.SIGKILL)
        await box.freeze()
        assert (await box.run(["true"], stdin=b"x")).returncode == -signal.SIGKILL
    await sleepers.reach(0)


async def test_memory_is_counted_over_all_processes_and_shared_pages_once(confined, workspace):
    sharing = "import os, time; data = b'x' * (40 << 20); os.fork(); os.fork(); time.sleep(0.2)"
    apart = "import os, time; os.fork(); os.fork(); data = b'x' * (40 << 20); time.sleep(100)"
    async with confined.open(SandboxSpec(workspace, limits=Limits(memory=100 * MIB))) as box:
        await output(box, python(sharing))
        assert (await box.run(python(apart), timeout=30)).limit == "memory"


@pytest.mark.parametrize("tier", ["bubblewrap", "docker"], indirect=True)
async def test_files_held_in_memory_count(confined, workspace):
    async with confined.open(SandboxSpec(workspace, limits=Limits(memory=20 * MIB))) as box:
        script = "head -c 12M /dev/zero | tee /tmp/a > /dev/shm/b; sleep 100"
        assert (await box.run(shell(script), timeout=30)).limit == "memory"


async def test_a_fork_bomb_is_named_and_harms_no_neighbour(confined, box, folder):
    neighbour = await box.start(["cat"])
    # It stops by itself at 256 processes, to spare the machine should the limit fail.
    bomb = "import os, time\nfor _ in range(8): os.fork()\ntime.sleep(100)"
    async with confined.open(SandboxSpec(folder("bomb"), limits=Limits(processes=16))) as victim:
        assert (await victim.run(python(bomb), timeout=30)).limit == "processes"
        assert await output(victim, ["echo", "next"]) == "next"
    await neighbour.send(b"well")
    assert await neighbour.receive() == b"well"


async def test_file_size_and_output(confined, workspace):
    async with confined.open(
        SandboxSpec(workspace, limits=Limits(file_size=MIB, output=10))
    ) as box:
        assert (await box.run(shell("cat /dev/zero > big"), timeout=30)).limit == "file size"
        assert (workspace / "big").stat().st_size == MIB
        result = await box.run(shell("printf first; head -c 3M /dev/zero; printf final"))
        assert (result.stdout, result.truncated) == (b"firstfinal", True)
        result = await box.run(shell("yes >&2"), timeout=0.1)
        assert result.limit == "time"
        assert len(result.stderr) <= 10


async def test_freezing_stops_detached_and_forking_processes(box, workspace):
    log = workspace / "log"
    await output(box, ["touch", "log"])
    await output(box, ["setsid", "-f", *shell("while :; do /bin/echo >> log; done")])

    async def grows():
        size = log.stat().st_size
        with anyio.fail_after(20):
            while log.stat().st_size == size:
                await anyio.sleep(0.001)

    for _ in range(10):
        await grows()
        await box.freeze()
        size = log.stat().st_size
        await anyio.sleep(0.01)
        assert log.stat().st_size == size
        await box.thaw()
    await grows()


async def test_a_program_that_wakes_itself_while_frozen_is_ended(box):
    process = await box.start(
        python("""
            import ctypes, signal, struct
            libc, timer = ctypes.CDLL("librt.so.1"), ctypes.c_void_p()
            event = struct.pack("Pii48x", 0, signal.SIGCONT, 0)
            assert libc.timer_create(1, event, ctypes.byref(timer)) == 0
            assert libc.timer_settime(timer, 0, struct.pack("4l", *[0, 50_000_000] * 2), None) == 0
            print()
            while True: pass
        """)
    )
    assert await process.receive() == b"\n"
    await box.freeze()
    with anyio.fail_after(30):
        assert (await process.wait()).limit == "time"


@pytest.mark.parametrize("tier", ["bubblewrap+landlock", "landlock", "docker"], indirect=True)
async def test_threads_have_a_higher_limit_than_processes_and_files_may_be_large(
    confined, workspace
):
    limits = Limits(processes=2)
    threads = (
        "import _thread, time; _thread.stack_size(1 << 16)\n"
        "for _ in range({}): _thread.start_new_thread(time.sleep, (100,))\n"
        "time.sleep({})"
    )
    async with confined.open(SandboxSpec(workspace, limits=limits)) as box:
        await output(box, python(threads.format(64, 0.2)))
        too_many = await box.run(python(threads.format(limits.threads, 100)), timeout=30)
        assert too_many.limit == "threads"
        await output(box, ["truncate", "-s", "30G", "checkpoint"])
