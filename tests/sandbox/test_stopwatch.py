"""A `Stopwatch` measures next to the sandbox, and misses no process."""

import time

import pytest

from sandbox import SandboxSpec
from sandbox.supervisor import accounting, frames
from sandbox.supervisor.processes import ProcessStat

pytestmark = pytest.mark.anyio
on_each_kind = pytest.mark.parametrize(
    "tier", ["bubblewrap+landlock", "landlock", "docker"], indirect=True
)

# Each process uses 0.1 s by its own clock, so load changes nothing.
FIVE_WAYS = """
import os, signal, time
done, doing = os.pipe()
def work(then=lambda: None):
    if not (pid := os.fork()):
        while time.process_time() < 0.1:
            pass
        os.write(doing, b".")
        then()
        os._exit(0)
    return pid
os.waitpid(work(), 0)
work()  # never waited for
work(then=signal.pause)  # still alive
if not os.fork():
    os.setsid(), work(), os._exit(0)  # an orphan
if not os.fork():
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # the kernel then discards a child's time
    work(then=lambda: time.sleep(0.2)), time.sleep(0.5), os._exit(0)
for _ in range(5):
    os.read(done, 1)
time.sleep(0.5)
"""
ANSWERS_THEN_WORKS = """
import sys, time
print("a", len(sys.stdin.readline()) * "b", sep="\\n", flush=True)
time.sleep(0.7)
open("thawed", "w").close()
"""


@pytest.fixture
async def timed(confined, workspace):
    async with confined.open(SandboxSpec(workspace)) as sandbox:
        yield sandbox, sandbox.stopwatch(), [str(confined.python), "-I", "-S", "-c"]


@on_each_kind
async def test_processor_time_counts_every_process_once(timed):
    _, stopwatch, python = timed
    result = await stopwatch.run([*python, FIVE_WAYS], stdin=b"")
    usage = await stopwatch.stop()
    assert result.returncode == 0, result.stderr
    assert 0.48 < usage.cpu_seconds < 0.8
    assert usage.seconds >= result.seconds >= 0.5
    await stopwatch.run(["true"], stdin=b"")
    assert (await stopwatch.stop()).cpu_seconds < 0.09


@on_each_kind
async def test_the_sandbox_freezes_at_its_answer_while_the_host_is_stalled(timed, workspace):
    sandbox, stopwatch, python = timed
    process = await sandbox.start([*python, ANSWERS_THEN_WORKS])
    await stopwatch.stop()
    started = time.monotonic()
    await stopwatch.send(process, b"question\n", lines=2)
    answer = b""
    while answer.count(b"\n") < 2:
        answer += await process.receive()
    time.sleep(1)
    usage = await stopwatch.stop()
    assert answer == b"a\nbbbbbbbbb\n"
    assert 0 < usage.seconds < time.monotonic() - started - 0.5
    assert not (workspace / "thawed").exists()


@pytest.mark.parametrize("tier", ["landlock"], indirect=True)
async def test_input_and_output_larger_than_the_supervisor_holds_get_through(timed):
    _, stopwatch, _ = timed
    size = frames.TIMED_WINDOW + 2 * frames.WINDOW
    result = await stopwatch.run(["sh", "-c", "tee /dev/stderr | wc -c"], stdin=bytes(size))
    assert int(result.stdout) == size


def test_without_a_kernel_counter_a_vanished_process_counts_as_last_seen(monkeypatch):
    def refused(event):
        raise PermissionError

    monkeypatch.setattr(accounting, "KernelCounter", refused)
    monkeypatch.setattr(accounting, "_seconds_of", lambda who: 0.25)
    cpu = accounting.ProcessorTime(own_cgroup=False)
    assert cpu.total([]) == 0.25
    fields = ["R", *["0"] * 10, "150", "50", *["0"] * 9]
    cpu.observe([ProcessStat(2**22 + 1, f"0 (gone) {' '.join(fields)}".encode())])
    assert cpu.total([]) == pytest.approx(2)
