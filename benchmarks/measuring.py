"""These helpers measure what a whole command costs, and script the provider that it calls."""

import os
import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import psutil

from tests.support.projects import Project, fenced, is_advisor, plan
from tests.support.provider import Reply

SLA = [str(Path(sys.executable).with_name("sla"))]


@dataclass(frozen=True)
class Cost:
    """The wall and CPU time of one command, in seconds."""

    seconds: float
    tree_cpu: float  # of the command and every descendant that was waited for
    machine_cpu: float  # of all but this process: also the kernel's own threads, and any other load


def cost_of(argv: list, started=lambda process: None) -> Cost:
    """Run a command to its end and return its cost. `started` is called with its process."""

    def busy() -> float:
        times = psutil.cpu_times()
        return times.user + times.nice + times.system + times.softirq - time.process_time()

    with tempfile.TemporaryFile() as output:
        before, began = busy(), time.monotonic()
        process = subprocess.Popen(list(map(str, argv)), stdout=output, stderr=output)
        started(process)
        _, status, usage = os.wait4(process.pid, 0)
        cost = Cost(time.monotonic() - began, usage.ru_utime + usage.ru_stime, busy() - before)
        process.returncode = os.waitstatus_to_exitcode(status)
        output.seek(0)
        assert process.returncode == 0, output.read()[-3000:].decode(errors="replace")
    return cost


@contextmanager
def new_project() -> Iterator[Project]:
    with tempfile.TemporaryDirectory() as name:
        (Path(name) / "out").mkdir()
        yield Project(Path(name), f"{name}/out/sla.db", None)


@contextmanager
def busy_cores(program: str = "while True: pass") -> Iterator[None]:
    """Run a Python program on each usable core, as load."""
    processes = [subprocess.Popen([sys.executable, "-c", program]) for _ in os.sched_getaffinity(0)]
    try:
        yield
    finally:
        for process in processes:
            process.kill()
            process.wait()


def random_scores() -> Iterator[int]:
    """Return distinct scores in random order, so that new bests grow rare as in a real search."""
    return iter(random.Random(0).sample(range(1, 10**6), 10**5))


class Script:
    """A script for the provider: each candidate has the next score, and every direction is new."""

    def __init__(self, workers: int, scores: Iterator[int], delay: float = 0) -> None:
        self.workers, self.scores, self.delay = workers, scores, delay
        self.asked: list[tuple[float, bool]] = []  # when, and whether by an Advisor

    def __call__(self, request) -> Reply:
        self.asked.append((time.monotonic(), is_advisor(request)))
        if is_advisor(request):
            directions = (f"idea-{len(self.asked)}-{n}" for n in range(self.workers))
            return Reply(plan(*directions), delay=self.delay)
        return Reply(fenced(next(self.scores)), delay=self.delay)

    @property
    def trials(self) -> list[float]:
        """Return the time of each Worker's call."""
        return [when for when, by_advisor in self.asked if not by_advisor]
