"""The Python API works inside another program, and leaves that program's signals as they were."""

import asyncio
import os
import signal
import threading

import anyio
import pytest

from orchestrator.concurrency import block_on
from orchestrator.signals import pause_on_signals


def in_a_notebook(function):
    """Call it as a notebook's kernel does: in a running loop, with Python's own Ctrl-C."""

    async def cell():
        return function()

    loop = asyncio.new_event_loop()
    try:
        return loop.run_until_complete(cell())
    finally:
        loop.close()


def in_a_script(function):
    return function()


@pytest.fixture
def own_handler():
    heard = []
    before = signal.signal(signal.SIGTERM, lambda *_: heard.append("SIGTERM"))
    yield heard
    signal.signal(signal.SIGTERM, before)


@pytest.mark.slow
def test_a_run_finishes_under_a_running_loop(project, own_handler):
    workers = {**project.agent("worker", "submit(5)"), "count": 1, "trials": 1}
    status = in_a_notebook(lambda: project.run(workers=workers, budget={"trials": 1}))
    assert (status.status, status.best_score) == ("finished", 5)
    signal.raise_signal(signal.SIGTERM)
    assert own_handler == ["SIGTERM"]


@pytest.mark.parametrize("called", [in_a_script, in_a_notebook])
def test_a_signal_pauses_the_work_and_the_callers_handler_is_kept(called, own_handler):
    causes = []

    async def work():
        async with anyio.create_task_group() as tasks:

            def interrupt(cause):
                causes.append(cause)
                tasks.cancel_scope.cancel()

            tasks.start_soon(pause_on_signals, interrupt, interrupt)
            await anyio.wait_all_tasks_blocked()
            signal.pthread_kill(threading.main_thread().ident, signal.SIGTERM)

    called(lambda: block_on(work))
    assert (causes, own_handler) == (["it was sent SIGTERM"], [])
    os.kill(os.getpid(), signal.SIGTERM)
    assert own_handler == ["SIGTERM"]


def test_interrupting_a_notebook_cancels_work_that_cannot_pause():
    cleaned_up = []

    async def work():
        try:
            await anyio.sleep(0.05)
            signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
            await anyio.sleep_forever()
        finally:
            cleaned_up.append(True)

    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            in_a_notebook(lambda: block_on(work))
    finally:
        signal.signal(signal.SIGINT, before)
    assert cleaned_up
