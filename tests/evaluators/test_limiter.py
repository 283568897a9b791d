"""Evaluations wait for a slot, and the wait is not counted against them."""

import time
from contextlib import asynccontextmanager
from itertools import pairwise

import anyio
import pytest

from evaluators.files.tree import Tree
from evaluators.judge.limiter import EvaluationSlot
from tests.evaluators.tasks import make_task

pytestmark = pytest.mark.anyio

JUDGE = """
    import time
    start = time.time()
    def evaluate(candidate):
        time.sleep(0.1)
        return {"score": 1, "metrics": {"span": [start, time.time()]}}
"""


@pytest.mark.parametrize("settings", [{}, {"noisy": True}, {"exclusive": True}])
async def test_a_waiting_evaluation_opens_no_sandboxes(evaluator_for, scratch, settings):
    evaluator = await evaluator_for(make_task(JUDGE, evaluator=settings))
    spans, workspaces = [], []

    async def measure():
        spans.append((await evaluator.evaluate(Tree(), seed=1)).metrics["span"])

    async with anyio.create_task_group() as tasks:
        for _ in range(4):
            tasks.start_soon(measure)
        while len(spans) < 4:
            workspaces.append(len(list(scratch.glob("work-*"))))
            await anyio.sleep(0.01)
    assert max(workspaces) == 2
    assert all(one[1] <= next_one[0] for one, next_one in pairwise(sorted(spans)))


async def test_waiting_for_a_turn_is_not_among_an_evaluations_seconds():
    @asynccontextmanager
    async def slow_pause():
        await anyio.sleep(0.1)
        yield

    started = time.monotonic()
    slot = EvaluationSlot((), slow_pause)
    async with slot.measuring():
        await anyio.sleep(0.05)
    assert 0.04 < slot.seconds < time.monotonic() - started - 0.09
