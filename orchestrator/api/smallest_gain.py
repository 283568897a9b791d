"""Finds the smallest gain that a duel can confirm on this machine, and a quieter measure."""

import secrets
from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import median
from typing import get_args

import anyio

from evaluators.judge.evaluator import Evaluator
from evaluators.judge.result import Evaluation
from evaluators.task import Task
from evaluators.task_fields import Measure
from orchestrator.search.duel import smallest_gain

_FINE_ENOUGH = 0.01  # a gain; at that, no other measure is tried
_WORTH_A_CHANGE = 0.7  # of the smallest gain by the task's own measure
_REPEATS = 8
_FEWEST_REPEATS = 3
_SECONDS_FOR_A_MEASURE = 20.0


@dataclass(frozen=True)
class SmallestGain:
    """The gain that a duel of all its rounds confirms four times in five."""

    gain: float  # a fraction of the score
    rounds: int
    seconds: float  # of that duel
    measure: str | None  # None if the task does not say what its score measures
    better_measure: str | None = None
    advice: str = ""

    def describe(self) -> str:
        gain = f"about {100 * self.gain:.2g}%" if self.gain < 1 else "over 100%"
        duel = f"a duel of up to {self.rounds} rounds, which takes {self.seconds:,.1f} s"
        return f"{gain if self.gain else 'any gain'}, in {duel}"


async def find_smallest_gain(
    task: Task, evaluator: Evaluator, repeats: Sequence[Evaluation]
) -> SmallestGain | None:
    """Work the gain out from valid repeats of the seed, and try the task's quieter measures."""
    own = _from_repeats(task, repeats, task.spec.evaluator.measure)
    if own is None or own.gain <= _FINE_ENOUGH:
        return own
    more_rounds = "Four times as many rounds (evaluator.max_repeats) would confirm half that gain."
    if own.measure is None:
        advice = (
            "If the score is a time, candidate.cpu_seconds is quieter than the clock, and "
            "candidate.run(argv, count=True).instructions quieter still."
        )
        return replace(own, advice=f"{advice} {more_rounds}")
    measures: tuple[Measure, ...] = get_args(Measure)  # the quietest is last
    lines, best = [], replace(own, gain=own.gain * _WORTH_A_CHANGE)
    for measure in measures[measures.index(own.measure) + 1 :]:
        found = await _try_measure(task, evaluator, measure)
        lines.append(f"By {measure}: {found if isinstance(found, str) else found.describe()}.")
        if isinstance(found, SmallestGain) and found.gain < best.gain:
            best = found
    if best.measure == own.measure:
        lines.append(f"No better measure was found. {more_rounds}")
        return replace(own, advice="\n".join(lines))
    lines.append(f"Use `sla init --measure {best.measure}`, or change evaluator.measure.")
    return replace(own, better_measure=best.measure, advice="\n".join(lines))


async def _try_measure(task: Task, evaluator: Evaluator, measure: Measure) -> SmallestGain | str:
    """Return the smallest gain by another measure, or why there is none."""
    repeats: list[Evaluation] = []
    with anyio.move_on_after(_SECONDS_FOR_A_MEASURE):
        while len(repeats) < _REPEATS:
            seed = secrets.randbits(31)
            found = await evaluator.evaluate(task.seed, seed=seed, measure=measure, repeat=True)
            if found.score is None:
                cause = found.log if found.judge_crashed or found.status == "error" else ""
                last_line = (cause or found.feedback).strip().rpartition("\n")[2]
                return f"not available ({last_line.rstrip('.') or found.status})"
            repeats.append(found)
    if len(repeats) < _FEWEST_REPEATS:
        return f"unknown, since {_FEWEST_REPEATS} repeats take over {_SECONDS_FOR_A_MEASURE:g} s"
    return _from_repeats(task, repeats, measure) or "the seed scores 0"


def _from_repeats(
    task: Task, repeats: Sequence[Evaluation], measure: Measure | None
) -> SmallestGain | None:
    seconds = median(each.seconds for each in repeats) if repeats else 0
    rounds = task.spec.evaluator.most_rounds(seconds)
    gain = smallest_gain([each.score for each in repeats if each.score is not None], rounds)
    if gain is None:
        return None
    return SmallestGain(gain, rounds, 2 * rounds * seconds, measure)
