"""A `PausableClock` that is stopped for several reasons, or set back."""

import math

import pytest

from sandbox.pause import PausableClock

pytestmark = pytest.mark.anyio


async def test_it_runs_only_once_it_is_started_for_each_reason():
    clock = PausableClock()
    with clock.move_on_after(100) as limit:
        clock.stop()
        clock.stop("outage")
        clock.start()
        assert limit.deadline == math.inf
        clock.start("outage")
        before = limit.deadline
        clock.set_back(5)
        assert limit.deadline == pytest.approx(before + 5)
        assert before < math.inf
