"""Keeps a run to one way of counting instructions, since the ways give different counts."""

from collections.abc import Awaitable, Callable
from typing import get_args

from evaluators.judge.result import COUNTED_BY, CountedBy, Evaluation
from orchestrator.store.run.history import History
from orchestrator.store.run_store import RunStore


class CounterPin:
    """Holds every evaluation to the counter of the run's stored scores, on any machine."""

    def __init__(self, store: RunStore, judge_version: str) -> None:
        self._store = store
        self._judge_version = judge_version
        self._pinned: CountedBy | None = None

    async def apply(self, evaluate: Callable[..., Awaitable[Evaluation]]) -> Evaluation:
        """Call `evaluate`, and again with the run's counter if it chose another."""
        if self._pinned:
            return await evaluate(counted_by=self._pinned)
        evaluation = await evaluate()
        if chosen := _counter_of(evaluation):
            stored = await self._store.read(self._stored)
            self._pinned = self._pinned or stored or chosen
            if chosen != self._pinned:
                return await evaluate(counted_by=self._pinned)
        return evaluation

    def _stored(self, history: History) -> CountedBy | None:
        best = history.reference(self._judge_version, "first")
        first = best and history.evaluation_of_tree(best.candidate.tree, self._judge_version)
        return _counter_of(first) if first else None


def _counter_of(evaluation: Evaluation) -> CountedBy | None:
    named = evaluation.metrics.get(COUNTED_BY)
    return next((way for way in get_args(CountedBy) if way == named), None)
