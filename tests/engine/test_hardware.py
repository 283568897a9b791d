import json
from pathlib import Path

import anyio
import pytest

from evaluators.machine.exclusive import ExclusiveAccess
from evaluators.machine.gpus import GpuPool
from orchestrator import InputError
from orchestrator.api.doctor import diagnose
from sandbox import SandboxSpec
from sandbox.base import Gpu
from sandbox.pause import PausableClock
from tests.engine.test_scores import SUBMIT
from tests.support.gpus import install_gpus

pytestmark = pytest.mark.anyio


@pytest.fixture
def one_gpu(scratch, monkeypatch):
    return install_gpus(scratch / "dev", monkeypatch, {"GPU-only": 3})


def test_workers_and_evaluations_share_one_gpu_and_waiting_is_off_the_clock(project, one_gpu):
    judge = """
        import os, time
        assert "CUDA_VISIBLE_DEVICES" not in os.environ
        time.sleep(4 * (value == 1))
        seen = candidate.run(["printenv", "CUDA_VISIBLE_DEVICES"]).stdout.decode().strip()
        return {"score": value, "feedback": seen}
    """
    project.judge(judge, gpus=1, submissions=1, exclusive=True)
    script = SUBMIT + '    print(json.dumps([os.environ["CUDA_VISIBLE_DEVICES"], ask(worker)]))'
    workers = project.agent("worker", script, count=2, trials=1, gpus=1, timeout=4)
    status = project.run(workers=workers, budget={"epochs": 1})
    assert (status.best_score, status.outcomes) == (2, {"kept": 2})
    for report, detail in project.rows("SELECT report, detail FROM v_trials"):
        own, answer = json.loads(report)
        assert own == answer["feedback"] == detail == "GPU-only"


def test_too_many_gpus_are_refused_by_a_run_and_by_the_doctor(project, one_gpu):
    sections = {"workers": project.agent("worker", "", gpus=2), "budget": {"epochs": 1}}
    with pytest.raises(InputError, match=r"workers\.gpus is 2, but .* number 1"):
        project.run(**sections)
    project.judge("return value", gpus=1)
    (one_gpu / "nvidia-uvm").unlink()
    assert "evaluator.gpus is 1, but there is no" in str(diagnose(project.configure(**sections)))


async def test_a_lent_gpu_serves_evaluations_only_and_comes_back():
    pool, events = GpuPool([Gpu(name, Path(name)) for name in "ab"]), []
    may_end = anyio.Event()

    async def evaluation():
        async with pool.for_evaluation(2):
            events.append("evaluating")
            await may_end.wait()
            events.append("evaluated")

    async def late_worker():
        async with pool.for_worker(1):
            events.append("late")

    with anyio.fail_after(20):
        async with anyio.create_task_group() as tasks, pool.for_worker(1) as own:
            for waiter in (evaluation, late_worker):
                tasks.start_soon(waiter)
                await anyio.wait_all_tasks_blocked()
            assert events == []
            async with pool.lending(own):
                await anyio.wait_all_tasks_blocked()
                may_end.set()
            assert events[:2] == ["evaluating", "evaluated"]
    assert events[2:] == ["late"]


async def test_an_exclusive_evaluation_suspends_agents_old_and_new(backend, scratch):
    exclusive_access, ticks = ExclusiveAccess(), {}

    async def agent(name):
        (scratch / name).mkdir()
        ticks[name] = scratch / name / "ticks"
        async with (
            backend.open(SandboxSpec(scratch / name)) as sandbox,
            exclusive_access.register(sandbox, PausableClock()) as box,
        ):
            opened.append(name)
            await box.run(["sh", "-c", "while :; do echo >>ticks; sleep 0.01; done"])

    def count(name):
        return ticks[name].stat().st_size if name in ticks and ticks[name].exists() else 0

    async def until(condition):
        with anyio.fail_after(60):
            while not condition():
                await anyio.sleep(0.01)

    opened = []
    async with anyio.create_task_group() as tasks:
        tasks.start_soon(agent, "old")
        await until(lambda: count("old"))
        async with exclusive_access.pause_agents():
            before = count("old")
            tasks.start_soon(agent, "new")
            await until(lambda: "new" in opened)
            await anyio.sleep(0.3)
            assert (count("old"), count("new")) == (before, 0)
        await until(lambda: count("old") > before and count("new"))
        tasks.cancel_scope.cancel()
