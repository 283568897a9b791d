"""The baseline is the seed, which a judge can run beside the candidate to compare the two."""

import math
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager

import anyio

from evaluators.judge.build import BuildFailed
from evaluators.judge.candidate_process import CandidateEnded, CandidateProcess


class BaselineFailed(Exception):
    """The seed did not do what the judge needs of it, which says nothing of the candidate."""


class Baseline:
    """The seed in a sandbox of its own, which starts at the judge's first request for it.

    It has a time limit of its own, and takes none of the evaluation's.
    """

    def __init__(self, start: Callable[[], Awaitable[CandidateProcess]], timeout: float) -> None:
        self.process: CandidateProcess | None = None
        self.limit = anyio.CancelScope()  # on the time of its latest request
        self._start = start
        self._timeout = self._seconds_left = timeout

    @asynccontextmanager
    async def serving(self, evaluation: anyio.CancelScope) -> AsyncIterator[CandidateProcess]:
        """Yield the seed's process for one request, with the `evaluation`'s deadline put off."""
        remaining = evaluation.deadline - anyio.current_time()
        evaluation.deadline = math.inf
        try:
            self.process = self.process or await self._start()
            with anyio.move_on_after(self._seconds_left) as limit:
                self.limit = limit
                try:
                    yield self.process
                finally:
                    self._seconds_left = limit.deadline - anyio.current_time()
        except (BuildFailed, CandidateEnded) as failure:
            raise BaselineFailed(str(failure)) from None
        finally:
            evaluation.deadline = anyio.current_time() + remaining
        if limit.cancelled_caught:
            raise BaselineFailed(f"It ran out of time (the limit is {self._timeout:g} s).")
