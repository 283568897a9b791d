"""The rounds that measure candidates afresh beside the seed, their result, and the words for it."""

import random
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from evaluators.judge.result import Evaluation
from orchestrator.search.change import ScoreChange, measure_change, typical
from orchestrator.search.lanes import SEED
from orchestrator.search.objective import Objective
from orchestrator.text import clip

BASELINE = -1  # the seed's place in a round, where the seed may be a candidate too
_MOST_VOID_ROUNDS = 3  # in a row


class CannotVerify(Exception):
    """There is no figure to be had, by no fault of the candidate. The message says why."""


@dataclass(frozen=True)
class ChangeFromSeed:
    """How a candidate's score differs from the seed's, in rounds that measured both."""

    candidate: int
    rounds: int
    change: float | None = None  # a fraction of the seed's score: 20% less time is -0.2
    low: float | None = None  # this and the next: its 95% interval
    high: float | None = None
    score: float | None = None  # the seed's, with that change
    seed_score: float | None = None  # in those rounds
    failure: str | None = None  # what the candidate did in a round; then there are no figures

    @property
    def may_be_noise(self) -> bool:
        return self.low is not None and self.high is not None and self.low < 0 < self.high

    @property
    def has_spread(self) -> bool:
        return self._score_change is not None and self._score_change.has_spread

    def figures(self) -> str:
        """Return the change and the scores in words, or else the failure."""
        if (change := self._score_change) is None:
            return str(self.failure)
        doubt = ", but that may be noise" * self.may_be_noise
        return f"{change.describe()}, {self.seed_score:.6g} to {self.score:.6g}{doubt}"

    @property
    def _score_change(self) -> ScoreChange | None:
        if self.change is None or self.low is None or self.high is None:
            return None
        return ScoreChange(self.change, self.low, self.high, self.rounds)


@dataclass(frozen=True)
class Verification(ChangeFromSeed):
    """The change of the candidate that was chosen before the rounds began."""

    wall: ChangeFromSeed | None = None  # the same in wall time, if the search used a proxy
    leaders: list[ChangeFromSeed] = field(default_factory=list)  # undecided, in the same rounds

    @classmethod
    def of_unbeaten_seed(cls, score: float | None) -> "Verification":
        return cls(SEED, 0, 0.0, 0.0, 0.0, score, score)

    def describe(self) -> str:
        """Say what was found, in one line for each figure."""
        if self.failure:
            return f"not verified: candidate {self.candidate} {self.failure}"
        if not self.rounds:
            return "the seed is unbeaten, so there is no change to verify"
        verdict = "no change verified" if self.may_be_noise or not self.change else "verified"
        level = " at 95%" * self.has_spread
        lines = [f"{verdict}{level}, from the seed to {_name(self.candidate)}: {self.figures()}"]
        if self.wall:
            lines.append(f"in wall time: {self.wall.figures()}")
        lines += [f"undecided leader {each.candidate}: {each.figures()}" for each in self.leaders]
        return "\n".join(lines)


class Rounds:
    """The scores of rounds that each measure the seed and every candidate once."""

    def __init__(self, candidates: Sequence[int], rng: random.Random) -> None:
        """The first candidate is the one to be quoted, so it is measured next to the seed."""
        self._candidates = candidates
        self._rng = rng
        self._order = [candidates[0], BASELINE, *candidates[1:]]
        self._scores: list[dict[int, float]] = []
        self._failures: dict[int, str] = {}
        self._begun = self._void = 0

    def __len__(self) -> int:
        return len(self._scores)

    @property
    def has_failed(self) -> bool:
        return self._candidates[0] in self._failures

    def next_order(self) -> list[int]:
        """Return who is measured in the next round, in order.

        Every second round mirrors the one before, which cancels a drift. The others are turned at
        random, so that a periodic load cannot keep step with one side.
        """
        if self._begun % 2 or self._rng.random() < 0.5:
            self._order.reverse()
        self._begun += 1
        return [each for each in self._order if each not in self._failures]

    def add(self, evaluations: Mapping[int, Evaluation]) -> None:
        """Add a round. It is void if the machine failed or the seed did, which blames no one."""
        faults = [e for n, e in evaluations.items() if n == BASELINE or e.status == "error"]
        if fault := next((each for each in faults if each.score is None), None):
            self._void += 1
            if self._void >= _MOST_VOID_ROUNDS:
                who = "the machine failed" if fault.status == "error" else "the seed had no score"
                raise CannotVerify(f"{who} in {self._void} rounds in a row: {_cause(fault)}")
            return
        self._void = 0
        self._scores.append({n: e.score for n, e in evaluations.items() if e.score is not None})
        for number, each in evaluations.items():
            if each.score is None:
                verb = "failed" if each.status == "failed" else "was invalid"
                self._failures[number] = f"{verb} in round {len(self)}: {_cause(each)}"

    def winner_over(self, best: int, objective: Objective) -> int | None:
        """Return the candidate that most clearly beat the best in these rounds, if one did."""
        baseline = BASELINE if best == SEED else best
        if self.has_failed or baseline not in self._order:
            return None
        least_gains = {
            candidate: min(objective.gain(found.low, 0), objective.gain(found.high, 0))
            for candidate in self._candidates
            if (found := self._change(candidate, baseline))
        }
        winners = [candidate for candidate, gain in least_gains.items() if gain > 0]
        return max(winners, key=least_gains.__getitem__, default=None)

    def _change(self, candidate: int, baseline: int) -> ScoreChange | None:
        """Return one side's change from another, if both passed every round."""
        if candidate in self._failures or baseline in self._failures:
            return None
        return measure_change([(each[candidate], each[baseline]) for each in self._scores])

    def changes_from_seed(self) -> list[ChangeFromSeed]:
        """Return each candidate's result. If the first has failed, that is the only one."""
        listed = self._candidates[:1] if self.has_failed else self._candidates
        return [self._change_from_seed(candidate) for candidate in listed]

    def _change_from_seed(self, candidate: int) -> ChangeFromSeed:
        if failure := self._failures.get(candidate):
            passed = sum(candidate in each for each in self._scores)
            return ChangeFromSeed(candidate, passed, failure=failure)
        own, seeds = ([each[side] for each in self._scores] for side in (candidate, BASELINE))
        found = self._change(candidate, BASELINE)
        if found is None or min(seeds) <= 0 <= max(seeds):
            raise CannotVerify(
                f"the seed scored from {min(seeds):.6g} to {max(seeds):.6g}, too near 0 for a "
                f"change to be a fraction of it; {_name(candidate)} scored {typical(own):.6g}"
            )
        seed_score = typical(seeds)
        # The candidate's own mean would leave out other stalls, and could contradict the change.
        score = seed_score + found.change * abs(seed_score)
        figures = found.change, found.low, found.high, score, seed_score
        return ChangeFromSeed(candidate, found.rounds, *figures)


def why_no_fraction_of(seed_score: float | None) -> str | None:
    """Say why a change cannot be given as a fraction of this score, if it cannot."""
    if seed_score is None:
        return "the seed has no score to compare with"
    return None if seed_score else "the seed scores 0, so a change is no fraction of it"


def describe_unverified(seed_score: float | None, command: str, *, is_stale: bool) -> str:
    """Return the warning for a score without a verification. `command` would make one."""
    state = "not verified"
    if is_stale:
        state += " since the best, the judge or a candidate's standing changed"
    cure = why_no_fraction_of(seed_score) or f"`{command}` measures it afresh"
    return f"{state}: the score is the search's own, which selection may flatter; {cure}"


def _name(candidate: int) -> str:
    return "the seed" if candidate == SEED else f"candidate {candidate}"


def _cause(evaluation: Evaluation) -> str:
    return clip(" ".join(evaluation.feedback.split()), 400, unit="chars").rstrip(".") or "no cause"
