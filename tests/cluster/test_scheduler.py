"""How Dask places sla's tasks, and what the run process makes of answers that come through it."""

import logging
import pickle
import sys
from contextlib import ExitStack
from types import ModuleType

import anyio
import pytest
from distributed import Event, Scheduler

from evaluators.settings import InputError
from orchestrator.cluster import scheduler, tasks
from orchestrator.cluster.messages import NodeFault
from orchestrator.cluster.scheduler import open_dask_client
from orchestrator.cluster.service import open_cluster
from orchestrator.config.cluster import ClusterConfig
from tests.cluster.test_guards import nodes_with

pytestmark = [pytest.mark.anyio, pytest.mark.slow]


async def until(condition):
    with anyio.fail_after(90):
        while not (result := await condition()):
            await anyio.sleep(0.05)
    return result


async def both_workers(dask):
    async def listed():
        workers = sorted(await dask.heartbeats())
        return len(workers) == 2 and workers

    return await until(listed)


def only_this_process_has(monkeypatch):
    module = ModuleType("only_this_process_has_this")
    plugin = "class Plugin(__import__('distributed').SchedulerPlugin): pass"
    exec(f"def function(*arguments): return 'here'\n{plugin}", vars(module))
    monkeypatch.setitem(sys.modules, module.__name__, module)
    return module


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

    async def has_ended():
        return future.done()

    async with open_dask_client(ClusterConfig(**cluster.settings())) as dask:
        worker, _ = await both_workers(dask)
        for function in (returns, raises, warns):
            monkeypatch.setattr(tasks, "has_code", function)
            with pytest.raises(NodeFault):
                await dask.require_same_code(worker)
            await until(dask.heartbeats)
            with dask.task("trial", function, None, workers=[worker]) as future:
                await until(has_ended)
                assert await dask.text_of(future) == ""
        assert worker in await dask.heartbeats()

        assert mark not in logging.root.manager.loggerDict
        pickle.loads(pickle.dumps(marked()))  # the rest of the process is left alone
        assert mark in logging.root.manager.loggerDict


async def test_a_missing_or_different_sla_is_named(cluster, monkeypatch):
    config = ClusterConfig(**cluster.settings())
    async with open_dask_client(config) as dask:
        worker, _ = await both_workers(dask)
        await dask.require_same_code(worker)
        monkeypatch.setattr(tasks, "code_digest", lambda: "another")
        with pytest.raises(NodeFault, match="same version"):
            await dask.require_same_code(worker)
        monkeypatch.setattr(tasks, "has_code", only_this_process_has(monkeypatch).function)
        with pytest.raises(NodeFault, match="could not run sla"):
            await dask.require_same_code(worker)
    monkeypatch.setattr(scheduler, "FreeResources", only_this_process_has(monkeypatch).Plugin)
    with pytest.raises(InputError, match="install sla for the scheduler"):
        async with open_dask_client(config):
            pass


async def test_tasks_wait_on_the_scheduler_and_take_the_first_free_place_in_order(cluster):
    async def offer(dask_worker):
        await dask_worker.set_resources(**{"sla-test": 1})

    def two_wait(dask_scheduler):
        return len(dask_scheduler.unrunnable) == 2

    def hold(name):
        from distributed import Event, secede

        secede()
        Event(name).wait()

    async def places():
        held = await client.processing()
        names = {future.key: name for name, future in futures.items()}
        return {names[key]: at for at, keys in held.items() for key in keys if key in names}

    async def placed(*names):
        async def check():
            found = await places()
            return found.keys() == set(names) and found

        return await until(check)

    async with open_dask_client(ClusterConfig(**cluster.settings())) as dask:
        client, futures = dask._client, {}
        await both_workers(dask)
        await client.run(offer)
        with ExitStack() as stack:

            def submit(name, priority=0):
                task = dask.task("test", hold, name, resources={"sla-test": 1}, priority=priority)
                futures[name] = stack.enter_context(task)

            try:
                submit("first"), submit("second")
                before = await placed("first", "second")
                assert len(set(before.values())) == 2
                submit("later", 1), submit("urgent", 2)
                await until(lambda: client.run_on_scheduler(two_wait))
                await Event("second", client).set()
                assert (await placed("first", "urgent"))["urgent"] == before["second"]
                await Event("first", client).set()
                assert (await placed("later", "urgent"))["later"] == before["first"]
            finally:
                for name in futures:
                    await Event(name, client).set()


async def test_a_scheduler_in_the_run_process_gets_a_warning(cluster):
    async def add_event(kind, detail):
        kinds.append(kind)

    kinds = []
    async with open_dask_client(ClusterConfig(**cluster.settings())) as dask:
        assert not dask.is_in_this_process
    async with (
        Scheduler(host="127.0.0.1", port=0, dashboard_address="127.0.0.1:0") as own,
        open_cluster(ClusterConfig(address=own.address), nodes_with(), None, add_event, None),
    ):
        assert kinds == ["scheduler-in-run-process"]
