"""Runs duels: on a noisy task, an apparent winner must win again in interleaved repeats."""

from dataclasses import dataclass

from evaluators.judge.result import Evaluation
from orchestrator.engine.scorer import Scorer
from orchestrator.search.lanes import Candidate
from orchestrator.search.scores import Duel, Sample, looks_better, samples_near
from orchestrator.store.run.history import History


@dataclass(frozen=True)
class DuelResult:
    """Whether a challenger beat its lane's candidate and the best."""

    beat_lane: bool = False
    beat_best: bool = False
    failure: Evaluation | None = None  # of a repeat: what works only at times is not valid


class _RepeatFailed(Exception):
    def __init__(self, evaluation: Evaluation) -> None:
        self.evaluation = evaluation


async def run_duels(scorer: Scorer, challenger: int, worker: int) -> DuelResult:
    """Test a challenger against its lane's candidate and the best.

    A candidate that no Worker made has no lane to beat.
    """
    lane, best = await scorer.store.read(lambda history: (history.lane(worker), history.best()))
    try:
        if lane is None:
            return DuelResult(beat_best=await _beats(scorer, challenger, best))
        beat_lane = await _beats(scorer, challenger, lane.candidate)
        if best.tree == lane.candidate.tree:
            return DuelResult(beat_lane, beat_lane)
        retained = beat_lane or lane.fresh
        return DuelResult(beat_lane, retained and await _beats(scorer, challenger, best))
    except _RepeatFailed as failed:
        return DuelResult(failure=failed.evaluation)


async def _beats(scorer: Scorer, challenger_id: int, incumbent: Candidate) -> bool:
    settings, store = scorer.task.spec.evaluator, scorer.store
    challenger = await store.read(lambda history: history.candidate(challenger_id))
    if challenger.score is None or challenger.tree == incumbent.tree:
        return False
    if incumbent.score is None:
        await _calibrate(scorer, challenger)
        return True
    margin = settings.min_improvement.of(incumbent.score) if settings.min_improvement else 0.0
    if not looks_better(scorer.objective, challenger.score, incumbent.score, margin):
        return False

    pool = samples_near(await store.read(History.noise_samples), incumbent.score)
    duel = Duel(scorer.objective, pool, settings.max_repeats, margin)

    async def measure_challenger() -> None:
        duel.challenger.append(await _repeat(scorer, challenger))

    async def measure_incumbent(estimate: float = incumbent.score) -> None:
        # An incumbent that fails once stands at its estimate, and the failure is on record.
        score = (await scorer.repeat(incumbent)).score
        duel.incumbent.append(estimate if score is None else score)

    while (won := duel.won) is None:
        order = [measure_incumbent, measure_challenger]
        for measure in reversed(order) if duel.challenger_goes_first else order:
            await measure()
    if len(duel.challenger) > 1:
        await store.write(lambda tx: tx.add_noise_samples(duel.samples))
    return won


async def _calibrate(scorer: Scorer, first_valid: Candidate) -> None:
    """Repeat the first valid candidate, which has no incumbent to duel with."""
    scores = [await _repeat(scorer, first_valid) for _ in range(scorer.seed_repeats)]
    await scorer.store.write(lambda tx: tx.add_noise_samples([Sample.of(scores)]))


async def _repeat(scorer: Scorer, challenger: Candidate) -> float:
    evaluation = await scorer.repeat(challenger)
    if evaluation.score is None:
        raise _RepeatFailed(evaluation)
    return evaluation.score
