"""What the daemon's client makes of the answers that come through Dask."""

import logging
import pickle
import sys
from types import ModuleType, SimpleNamespace

import anyio
import pytest

from evaluators.settings import InputError
from orchestrator.cluster import entry
from orchestrator.cluster.peer import Refused
from orchestrator.cluster.scheduler import open_scheduler
from orchestrator.config.cluster import ClusterConfig

pytestmark = [pytest.mark.anyio, pytest.mark.slow]


async def first_worker(scheduler):
    with anyio.fail_after(90):
        while not (workers := await scheduler.workers()):
            await anyio.sleep(0.1)
    return workers[0]


def only_the_daemon_has(monkeypatch):
    module = ModuleType("only_the_daemon_has_this")
    exec("def function(*arguments): return 'here'", vars(module))
    monkeypatch.setitem(sys.modules, module.__name__, module)
    return module.function


async def test_nothing_that_a_worker_returns_raises_or_warns_is_unpickled(cluster, monkeypatch):
    mark = "made-by-unpickling"

    def marked():  # these travel by value
        class Marked(Warning):
            def __reduce__(self):
                return logging.getLogger, (mark,)

        return Marked()

    def returns(*arguments):
        return marked()

    def raises(*arguments):
        raise RuntimeError(marked())

    def warns(*arguments):
        from distributed import warn

        warn(marked())
        return ""

    async with open_scheduler(ClusterConfig(**cluster.settings())) as scheduler:
        worker = await first_worker(scheduler)
        for function in (returns, raises):
            monkeypatch.setattr(entry, "begin_stay", function)
            with pytest.raises(Refused):
                await scheduler.begin_stay(worker, None, "")
        monkeypatch.setattr(entry, "begin_stay", warns)
        await scheduler.begin_stay(worker, None, "")

        monkeypatch.setattr(entry, "attend", raises)
        node = SimpleNamespace(address=worker, stay="", claims={})
        async with scheduler.task(node, "trial", None) as task:
            with anyio.fail_after(60):
                while not task.done():
                    await anyio.sleep(0.05)
        assert worker in await scheduler.workers()

        assert mark not in logging.root.manager.loggerDict
        pickle.loads(pickle.dumps(marked()))  # the rest of the process is left alone
        assert mark in logging.root.manager.loggerDict


async def test_a_missing_or_different_sla_is_named(cluster, monkeypatch):
    config = ClusterConfig(**cluster.settings())
    async with open_scheduler(config) as scheduler:
        worker = await first_worker(scheduler)
        monkeypatch.setattr(entry, "release", lambda: "another")
        with pytest.raises(Refused, match="same version"):
            await scheduler.begin_stay(worker, None, "")
        monkeypatch.setattr(entry, "begin_stay", only_the_daemon_has(monkeypatch))
        with pytest.raises(Refused, match="could not run sla"):
            await scheduler.begin_stay(worker, None, "")
    monkeypatch.setattr(entry, "release", only_the_daemon_has(monkeypatch))
    with pytest.raises(InputError, match="install sla for the scheduler"):
        async with open_scheduler(config):
            pass
