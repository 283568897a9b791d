"""Runs duels: on a noisy task, a candidate is compared with another in fresh, paired rounds."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

from evaluators.judge.result import Evaluation
from orchestrator.engine.scorer import Scorer
from orchestrator.search.change import Pair, without_stalls
from orchestrator.search.duel import Duel, Verdict
from orchestrator.search.lanes import Candidate
from orchestrator.search.scores import Sample, pooled_spread, samples_near
from orchestrator.store.run.history import History
from orchestrator.store.run.transaction import Transaction

_FAILURES_OF_INCUMBENT = 3  # in a row, after which there is nothing to compare with


@dataclass(frozen=True)
class DuelResult:
    """How a challenger fared against its lane's candidate and the best."""

    verdict: Verdict | None = None  # against the first that it met; None if there was no duel
    is_ahead: bool = False  # of that one, even if undecided
    is_tie: bool = False  # its scores are exactly that one's
    beat_best: bool = False
    failure: Evaluation | None = None  # of a repeat: what works only at times is not valid

    @property
    def is_gain(self) -> bool:
        return self.verdict == Verdict.WON or self.beat_best

    @property
    def is_undecided(self) -> bool:
        return self.verdict == Verdict.UNDECIDED and not self.beat_best


class RepeatFailed(Exception):
    """A challenger was not valid when it was measured again."""

    def __init__(self, evaluation: Evaluation) -> None:
        self.evaluation = evaluation


async def run_duels(scorer: Scorer, challenger: int, worker: int) -> DuelResult:
    """Test a challenger against its lane's candidate and, if the lane will retain it, the best.

    A candidate that no Worker made has no lane to beat.
    """
    candidate, lane, best = await scorer.store.read(
        lambda history: (history.candidate(challenger), history.lane(worker), history.best())
    )
    first = lane.candidate if lane else best
    try:
        result = await _challenge(scorer, candidate, first)
        if first.tree == best.tree:
            return replace(result, beat_best=result.is_gain)
        if result.is_ahead or (result.is_undecided and lane and lane.fresh):
            return replace(result, beat_best=(await _challenge(scorer, candidate, best)).is_gain)
        return result
    except RepeatFailed as failed:
        return DuelResult(failure=failed.evaluation)


async def run_duel(scorer: Scorer, challenger: Candidate, incumbent: Candidate) -> Duel:
    """Measure two candidates until their duel is over, and store it. May raise RepeatFailed.

    Two trees have one duel, which goes on where it stood, so a second try gives no second chance.
    """
    rounds = await _Rounds.open(scorer, challenger, incumbent)
    await rounds.measure(until=lambda duel: duel.is_over)
    with_anchor = await _break_tie(rounds) if scorer.objective.tie_breaks else None
    for each in filter(None, [rounds, with_anchor]):
        await scorer.store.write(each.record)
    return rounds.duel


@dataclass
class _Rounds:
    """A duel that is being measured, with its two sides."""

    scorer: Scorer
    challenger: Candidate
    incumbent: Candidate
    duel: Duel
    stored: int  # of its rounds

    @classmethod
    async def open(cls, scorer: Scorer, challenger: Candidate, incumbent: Candidate) -> Self:
        duel = await scorer.store.read(lambda h: duel_so_far(scorer, h, challenger, incumbent))
        return cls(scorer, challenger, incumbent, duel, len(duel.pairs))

    async def measure(self, until: Callable[[Duel], bool]) -> None:
        scorer, sides, failures = self.scorer, (self.challenger, self.incumbent), 0
        with scorer.jobs.track("duel") as job:
            while not until(self.duel) and failures < _FAILURES_OF_INCUMBENT:
                job.stage = describe_round(self.duel, *sides)
                if pair := await measure_round(scorer, self.duel, *sides):
                    self.duel, failures = self.duel.after(pair), 0
                else:
                    failures += 1

    def record(self, tx: Transaction) -> None:
        duel, version = self.duel, self.scorer.task.judge_version
        tx.add_rounds(self.challenger, self.incumbent, version, duel, duel.pairs[self.stored :])
        if not self.stored:
            tx.add_noise_samples(duel.samples, version)


async def _break_tie(rounds: _Rounds) -> _Rounds | None:
    """Give the duel to a challenger that is ahead on the tie-breaks, if its score is level.

    It must also be level with the anchor, the last candidate that won by its score, or a series of
    ties could each give a little away. Returns its rounds with the anchor, if it had any.
    """
    scorer, challenger, incumbent = rounds.scorer, rounds.challenger, rounds.incumbent
    version = scorer.task.judge_version
    metrics = await scorer.store.read(
        lambda history: [history.metrics_of(each.tree, version) for each in (challenger, incumbent)]
    )
    if not scorer.objective.wins_tie(*metrics):
        return None
    await rounds.measure(until=lambda duel: duel.verdict == Verdict.WON or duel.is_tie_settled)
    if rounds.duel.verdict == Verdict.WON or not rounds.duel.is_level:
        return None
    anchor = await scorer.store.read(lambda h: h.before_tie_breaks(incumbent, version))
    with_anchor = None
    if anchor.tree not in (incumbent.tree, challenger.tree):
        with_anchor = await _Rounds.open(scorer, challenger, anchor)
        await with_anchor.measure(until=lambda duel: duel.is_tie_settled)
    if with_anchor is None or with_anchor.duel.is_level:
        rounds.duel = replace(rounds.duel, by_tie_break=True)
    return with_anchor


def duel_so_far(
    scorer: Scorer, history: History, challenger: Candidate, incumbent: Candidate
) -> Duel:
    """Return the duel between two candidates, with the rounds that their trees have had."""
    settings, version = scorer.task.spec.evaluator, scorer.task.judge_version
    samples = history.noise_samples(version)
    if incumbent.score is not None:
        samples = list(samples_near(samples, incumbent.score))
    pairs = tuple(history.rounds_between(challenger.tree, incumbent.tree, version))
    noise = pooled_spread(samples)
    rounds = settings.most_rounds(history.seconds_to_measure(incumbent.tree, version))
    return Duel(scorer.objective, rounds, noise, scorer.task.spec.min_improvement, pairs)


def describe_round(duel: Duel, challenger: Candidate, incumbent: Candidate) -> str:
    """Say which round of a duel comes next, and how the challenger stands."""
    done, sides = len(duel.pairs), f"{challenger.rank.label} against {incumbent.rank.label}"
    most = f" of at most {duel.most_rounds}" * (done < duel.most_rounds)  # idle time gives more
    so_far = f", so far {duel.change.change:+.1%}" if duel.change else ""
    return f"{sides}, round {done + 1}{most}{so_far}"


async def measure_round(
    scorer: Scorer, duel: Duel, challenger: Candidate, incumbent: Candidate
) -> Pair | None:
    """Return one more round's scores, or None if the incumbent failed. May raise RepeatFailed."""
    sides = [challenger, incumbent] if duel.challenger_goes_first else [incumbent, challenger]
    evaluations = dict(zip(sides, await scorer.repeat_together(sides), strict=True))
    ours, theirs = evaluations[challenger].score, evaluations[incumbent].score
    if ours is None:
        raise RepeatFailed(evaluations[challenger])
    return None if theirs is None else (ours, theirs)


async def _challenge(scorer: Scorer, challenger: Candidate, incumbent: Candidate) -> DuelResult:
    if challenger.score is None:
        return DuelResult()
    if challenger.tree == incumbent.tree:
        return DuelResult(is_tie=True)
    if incumbent.score is None:
        await _calibrate(scorer, challenger)
        return DuelResult(Verdict.WON, is_ahead=True)
    duel = await run_duel(scorer, challenger, incumbent)
    # With no rounds the incumbent has stopped working, and its lane is better off without it.
    is_ahead = duel.is_ahead or duel.by_tie_break or not duel.pairs
    return DuelResult(duel.verdict, is_ahead, is_tie=duel.verdict == Verdict.LOST and duel.is_tie)


async def _calibrate(scorer: Scorer, first_valid: Candidate) -> None:
    """Repeat the first valid candidate, which has no incumbent to duel with."""
    scores = []
    for _ in range(scorer.seed_repeats):
        evaluation = await scorer.repeat(first_valid)
        if evaluation.score is None:
            raise RepeatFailed(evaluation)
        scores.append(evaluation.score)
    sample = Sample.of(without_stalls(scores))
    await scorer.store.write(lambda tx: tx.add_noise_samples([sample], scorer.task.judge_version))
