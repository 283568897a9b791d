"""Runs duels: on a noisy task, a candidate is compared with another in fresh, paired rounds."""

from dataclasses import dataclass, replace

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
    duel = await scorer.store.read(lambda h: duel_so_far(scorer, h, challenger, incumbent))
    earlier, failures = len(duel.pairs), 0
    while not duel.is_over and failures < _FAILURES_OF_INCUMBENT:
        if pair := await measure_round(scorer, duel, challenger, incumbent):
            duel, failures = duel.after(pair), 0
        else:
            failures += 1

    def record(tx: Transaction) -> None:
        version = scorer.task.judge_version
        tx.add_rounds(challenger, incumbent, version, duel, duel.pairs[earlier:])
        if not earlier:
            tx.add_noise_samples(duel.samples, version)

    await scorer.store.write(record)
    return duel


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
    return Duel(scorer.objective, rounds, noise, settings.min_improvement, pairs)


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
    is_ahead = duel.is_ahead or not duel.pairs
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
