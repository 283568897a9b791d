"""A measurement is void if the machine slept or this process was stopped while it was taken."""

from collections.abc import Awaitable, Callable
from dataclasses import replace

from evaluators.judge.result import Evaluation
from sandbox.stops import Gap, watch_for_stops

TRIES = 4
_NEGLIGIBLE = 0.01  # of an evaluation's time; a long one is not repeated for a moment's stall


async def uninterrupted(measure: Callable[[], Awaitable[Evaluation]]) -> Evaluation:
    """Call `measure` until it runs without an interruption, at most `TRIES` times.

    If every try is interrupted, a valid result stands, and any other becomes an `error`.
    """
    for tries in range(1, TRIES + 1):
        gaps: list[Gap] = []
        with watch_for_stops(gaps.append):
            evaluation = await measure()
        if sum(map(sum, gaps)) <= _NEGLIGIBLE * evaluation.seconds:
            if tries == 1:
                return evaluation
            return _noted(evaluation, f"This is try {tries}: a sleep or a stop voided the earlier.")
    if evaluation.status != "valid":
        feedback = "The machine could not run this evaluation."
        evaluation = Evaluation("error", feedback=feedback, seconds=evaluation.seconds)
    return _noted(evaluation, f"A sleep or a stop interrupted each of {TRIES} tries.")


def _noted(evaluation: Evaluation, note: str) -> Evaluation:
    return replace(evaluation, log=f"{note}\n\n{evaluation.log}".strip())
