"""A sleep of the machine, or a stop of the process, voids a measurement and spares time-outs."""

import json
import os
import signal
import time
from itertools import count

import anyio
import pytest

from evaluators.judge.interruptions import TRIES, uninterrupted
from evaluators.judge.result import Evaluation
from sandbox import stops
from sandbox.pause import PausableClock
from tests.support.projects import wait_until


@pytest.fixture
def sleep_machine(monkeypatch):
    """Return a function that moves on the clock that counts a suspension, as one would."""
    clock, slept = stops._clock_with_sleep, []
    monkeypatch.setattr(stops, "_clock_with_sleep", lambda: clock() + sum(slept))
    return slept.append


@pytest.mark.anyio
@pytest.mark.parametrize(
    ("first", "sleeps", "expected"),
    [
        (Evaluation("failed"), 1, ("valid", 2)),
        (Evaluation("valid", 1), 1, ("valid", 2)),
        (Evaluation("failed"), TRIES, ("error", None)),
        (Evaluation("valid", 1), TRIES, ("valid", 1)),
    ],
)
async def test_a_sleep_voids_a_bounded_number_of_tries(sleep_machine, first, sleeps, expected):
    tries = count(1)

    async def measure():
        if next(tries) > sleeps:
            return Evaluation("valid", 2)
        sleep_machine(600)
        return first

    evaluation = await uninterrupted(measure)
    assert (evaluation.status, evaluation.score) == expected
    assert "a sleep or a stop" in evaluation.log.lower()


@pytest.mark.anyio
async def test_a_busy_process_voids_nothing(monkeypatch):
    monkeypatch.setattr(stops, "SHORTEST_STOP", 0.2)

    async def measure():
        end = time.process_time() + 0.3
        while time.process_time() < end:
            pass
        return Evaluation("failed")

    assert await uninterrupted(measure) == Evaluation("failed")


@pytest.mark.anyio
async def test_a_stop_uses_up_no_timeout(monkeypatch):
    monkeypatch.setattr(stops, "SHORTEST_STOP", 0.2)
    with PausableClock().move_on_after(0.4) as limit:
        time.sleep(0.5)  # to the event loop, this is a stop
        await anyio.sleep(0.01)
    assert not limit.cancelled_caught


def test_a_stopped_process_group_measures_again(project):
    project.write(
        "task/seed/solution.py",
        "import time\ndef value():\n    open('started', 'w').close()\n    time.sleep(0.5)\n",
    )
    project.judge("return candidate.seconds", timeout="2s")
    check = project.start("check", "task", "--quick", "--json", start_new_session=True)
    wait_until(lambda: any(project.scratch.glob("*/work-*/workspace/started")))
    os.killpg(check.pid, signal.SIGSTOP)
    time.sleep(2.1)
    os.killpg(check.pid, signal.SIGCONT)
    result = json.loads(check.communicate()[0])
    assert result["valid"]
    assert "try 2" in result["log"]
