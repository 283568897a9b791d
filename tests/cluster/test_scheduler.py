"""How Dask places sla's tasks, and what the run process makes of answers that come through it."""

import logging
import pickle
import sys
import threading
import tomllib
from contextlib import ExitStack
from pathlib import Path
from types import ModuleType

import anyio
import pytest
from distributed import Event, Scheduler, Worker
from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet

from evaluators.settings import InputError
from orchestrator.cluster import runtime, scheduler, tasks
from orchestrator.cluster.messages import NodeFault
from orchestrator.cluster.scheduler import open_dask_client
from orchestrator.cluster.service import open_cluster
from orchestrator.config.cluster import ClusterConfig
from tests.cluster.test_guards import nodes_with

pytestmark = [pytest.mark.anyio, pytest.mark.slow]
LOOPBACK = {"host": "127.0.0.1", "port": 0, "dashboard_address": "127.0.0.1:0"}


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


async def test_a_scheduler_that_the_plugin_was_not_written_for_is_refused(cluster, monkeypatch):
    project = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())["project"]
    extra = {
        each.name: each for each in map(Requirement, project["optional-dependencies"]["cluster"])
    }
    assert extra["distributed"].specifier == scheduler.DASK_VERSIONS
    monkeypatch.setattr(scheduler, "DASK_VERSIONS", SpecifierSet("<2020"))
    with pytest.raises(InputError, match=r"it has distributed 20.*, and sla needs <2020"):
        async with open_dask_client(ClusterConfig(**cluster.settings())):
            pass


async def test_jobs_go_to_the_least_busy_worker_and_never_take_all_its_threads(
    monkeypatch, tmp_path
):
    def claim_and_run(ticket, worker):
        places.append(worker.name)
        return ended.wait()

    async def has_started():
        return len(places) == count

    places, ended = [], threading.Event()
    monkeypatch.setattr(runtime, "claim_and_run", claim_and_run)
    options = {"nthreads": 3, "resources": {"sla-slots": 4}, "local_directory": tmp_path}
    async with (
        Scheduler(**LOOPBACK) as own,
        Worker(own.address, name="a", **options, **LOOPBACK),
        Worker(own.address, name="b", **options, **LOOPBACK),
        open_dask_client(ClusterConfig(address=own.address)) as dask,
    ):
        with ExitStack() as stack:
            stack.callback(ended.set)
            for count in range(1, 9):
                task = dask.task("trial", tasks.run_job, count, resources={"sla-slots": 1})
                stack.enter_context(task)
                await until(has_started)
                await anyio.sleep(0.05)  # until the scheduler knows whether it kept its thread
    assert sorted(places[:2]) == sorted(places[2:4]) == ["a", "b"]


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
        Scheduler(**LOOPBACK) as own,
        open_cluster(ClusterConfig(address=own.address), nodes_with(), None, add_event, None),
    ):
        assert kinds == ["scheduler-in-run-process"]
