"""Revises scores on a person's request: disqualify, approve, or rescore with a new judge."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import anyio
import structlog

from evaluators.environment.fingerprint import fingerprinted
from evaluators.judge.result import Evaluation
from evaluators.task import Task
from orchestrator.config.load import RunSpec, task_folder
from orchestrator.engine.scorer import Scorer, check_seed
from orchestrator.engine.startup import open_scorer
from orchestrator.search.lanes import SEED, Candidate
from orchestrator.search.objective import Objective
from orchestrator.search.revision import (
    Ancestry,
    ScoredCandidate,
    proven_despite_noise,
    recounted,
    rewound,
    successive_bests,
    with_descendants,
    with_own_gains,
)
from orchestrator.search.scores import ScoreEstimate, pooled_spread, samples_near
from orchestrator.store.run import revision
from orchestrator.store.run.history import History, StoredSettings
from orchestrator.store.run.requests import ControlReply, ControlRequest, set_reply
from orchestrator.store.run.transaction import Transaction
from orchestrator.store.run_store import RunStore
from orchestrator.text import number
from sandbox import SandboxError

_FINALISTS = 5
_REPORT_EVERY = 100
log = structlog.get_logger()


def revise(tx: Transaction, task: Task, *, new_judge: bool = False) -> str:
    """Work out the best, the lanes and the directions afresh, and say what the best is now."""
    ancestry = revision.ancestry(tx)
    revise_bests(tx, task, ancestry, new_judge=new_judge)
    return revise_lanes(tx, task, ancestry)


def revise_bests(
    tx: Transaction, task: Task, ancestry: Ancestry, *, new_judge: bool = False
) -> None:
    """Work out which candidates were the best in turn. This is the first half of `revise`."""
    objective, noisy = Objective.of(task.spec), task.spec.evaluator.noisy
    samples, least_gain = tx.noise_samples(), task.spec.evaluator.min_improvement

    def is_proven(entry: ScoredCandidate, best: ScoredCandidate) -> bool:
        if not noisy:
            return True
        if new_judge:  # only its finalists have repeats
            return entry.estimate.repeats.count > 0 or entry.estimate.review == "approved"
        score = best.estimate.score or 0.0
        noise, margin = (
            pooled_spread(samples_near(samples, score)),
            least_gain.of(score) if least_gain else 0,
        )
        return proven_despite_noise(entry, best, noise, margin)

    revision.replace_bests(tx, successive_bests(objective, ancestry, is_proven))
    tx.reopen_if_ended_by_score()


def revise_lanes(
    tx: Transaction, task: Task, ancestry: Ancestry, gains: Sequence[Candidate] = ()
) -> str:
    """Work out the lanes and the directions, and say what the best is now.

    `gains` have only now been found to be gains. A lane with no open trial may take one up.
    """
    objective, noisy, best = Objective.of(task.spec), task.spec.evaluator.noisy, tx.best()
    busy = {trial.rank.worker for trial in tx.open_trials()}
    for worker, lane in tx.lanes(revision.most_workers(tx)).items():
        changed = rewound(lane, ancestry, best)
        if worker not in busy:
            changed = with_own_gains(objective, changed, gains)
        if changed != lane:
            tx.set_lane(changed)
    for tally in recounted(objective, revision.past_trials(tx), ancestry, noisy):
        if tally != tx.tally(tally.direction):
            tx.set_direction_stats(tally)
    if best.score is None:
        return "no candidate is valid now"
    return f"the best is now candidate {best.id}, with {objective.metric} {number(best.score)}"


async def rescore(store: RunStore, request: ControlRequest, scratch: Path) -> ControlReply:
    """Score every candidate with a new judge, and then switch to it in one transaction."""
    stored = await store.read(History.settings)
    files = await store.read(lambda history: history.tree(request.arguments["tree"]))
    run_spec = RunSpec.from_stored(stored.config, files, stored.prompts)
    config = run_spec.config.model_copy(update={"task": request.arguments["task"]})
    fixed = replace(run_spec.task, folder=task_folder(config))
    task = await anyio.to_thread.run_sync(fingerprinted, fixed)
    if (files.digest, task.judge_version) == (stored.task.digest, stored.judge_version):
        withdrawn = ControlReply("the unfinished rescore is withdrawn, and the run keeps its judge")
        await store.write(lambda tx: set_reply(tx, request, withdrawn))
        return withdrawn
    run_spec = replace(run_spec, config=config, task=task)

    judged = await store.read(_judged_candidates)
    distinct = list({candidate.tree: candidate for candidate in reversed(judged)}.values())
    async with open_scorer(run_spec, store, scratch) as scorer:
        estimates = await _score_all(scorer, sorted(distinct, key=lambda candidate: candidate.id))
        if task.spec.evaluator.noisy:
            estimates |= await measure_leaders_again(scorer, distinct, estimates)

    def change_over(tx: Transaction) -> ControlReply:
        tx.set_settings(
            StoredSettings(run_spec.config_json, files, run_spec.prompts, task.judge_version)
        )
        earlier = revision.estimates(tx)
        for candidate in judged:
            new, old = estimates[candidate.tree], earlier[candidate.id]
            if old.review == "approved" and new.score == old.score:
                new = replace(new, review="approved")
            tx.set_estimate(candidate.id, new.held_if_past_bound(scorer.objective))
        done = f"rescored {len(judged):,} candidates with judge {task.judge_version}"
        if held := tx.held():
            done += f", of which {len(held):,} are held for review"
        answer = ControlReply(f"{done}; {revise(tx, task, new_judge=True)}")
        set_reply(tx, request, answer)
        return answer

    return await store.write(change_over)


def _judged_candidates(history: History) -> list[Candidate]:
    ancestry = revision.ancestry(history)
    return [ancestry[candidate].candidate for candidate in revision.estimates(history)]


async def _score_all(scorer: Scorer, candidates: Sequence[Candidate]) -> dict[str, ScoreEstimate]:
    """Score each candidate once. The seed goes first, to refuse a judge that crashes on it."""
    seed, *others = candidates
    of_seed = await _evaluation(scorer, seed)
    check_seed(scorer.task, of_seed)
    estimates = {seed.tree: ScoreEstimate(of_seed.score)}
    waiting = iter(others)

    async def work() -> None:
        for candidate in waiting:
            estimates[candidate.tree] = ScoreEstimate((await _evaluation(scorer, candidate)).score)
            if len(estimates) % _REPORT_EVERY == 0:
                log.info("rescoring", done=len(estimates), of=len(candidates))

    async with anyio.create_task_group() as tasks:
        for _ in range(scorer.task.spec.evaluator.concurrency):
            tasks.start_soon(work)
    await scorer.judge_check.check_remaining()
    return estimates


async def _evaluation(scorer: Scorer, candidate: Candidate) -> Evaluation:
    """Evaluate a candidate with the new judge, unless an interrupted rescore already has."""
    task, store = scorer.task, scorer.store
    if await breaks_edit_rules(scorer, candidate):
        return Evaluation("invalid")
    known = await store.read(lambda h: h.evaluation_of_tree(candidate.tree, task.judge_version))
    if known is None or known.status == "error":
        known = await scorer.measure(candidate, "first")
    if known.status == "error":
        raise SandboxError(f"candidate {candidate.id} could not be scored: {known.log}")
    return known


async def breaks_edit_rules(scorer: Scorer, candidate: Candidate) -> bool:
    """Return whether the task, which may be a fixed one, forbids what a candidate has changed."""
    task, tree = scorer.task, await scorer.store.read(lambda history: history.tree(candidate.tree))
    admitted = task.apply_edit_rules(tree, task.seed)
    return bool(admitted.violation or set(admitted.tree.changes_from(tree)) - set(task.spec.carry))


async def measure_leaders_again(
    scorer: Scorer, candidates: Sequence[Candidate], estimates: Mapping[str, ScoreEstimate]
) -> dict[str, ScoreEstimate]:
    """Measure the leaders again, since the luckiest of many single scores is not the best."""
    objective = scorer.objective
    scores = {
        candidate: score
        for candidate in candidates
        if (score := estimates[candidate.tree].held_if_past_bound(objective).standing) is not None
        and not candidate.disqualified
    }
    leaders = sorted(scores, key=lambda c: objective.gain(scores[c], 0), reverse=True)[:_FINALISTS]
    confirmed = {leader.tree: estimates[leader.tree] for leader in leaders}
    for _ in range(min(4, scorer.task.spec.evaluator.max_repeats)):
        for leader in leaders:
            score, so_far = (await scorer.measure(leader, "repeat")).score, confirmed[leader.tree]
            if score is None or so_far.score is None:
                confirmed[leader.tree] = ScoreEstimate(None)
            else:
                confirmed[leader.tree] = so_far.with_repeat(score)
        leaders.reverse()
    return confirmed


def disqualify(tx: Transaction, candidate: int, reason: str) -> ControlReply:
    """Ban a candidate's files, and every candidate that copied them or built on them."""
    tree = tx.candidate(candidate).tree
    if tree == tx.candidate(SEED).tree:
        return ControlReply(
            "the seed cannot be disqualified; fix the judge and rescore", refused=True
        )
    if tx.is_banned(tree):
        return ControlReply(f"candidate {candidate} is disqualified already", refused=True)
    cheats = with_descendants(revision.ancestry(tx), tree)
    revision.disqualify(tx, tree, cheats)
    why = f" ({reason})" if reason else ""
    others = f", and {len(cheats) - 1:,} that copied it or built on it" if len(cheats) > 1 else ""
    return _revised(tx, f"disqualified candidate {candidate}{why}{others}")


def approve(tx: Transaction, candidate: int) -> ControlReply:
    """Accept a score that was held for review."""
    estimate = tx.estimate(candidate)
    if not estimate or estimate.review != "held" or tx.candidate(candidate).disqualified:
        return ControlReply(f"candidate {candidate} is not held for review", refused=True)
    tx.set_estimate(candidate, replace(estimate, review="approved"))
    return _revised(tx, f"approved candidate {candidate}")


def _revised(tx: Transaction, done: str) -> ControlReply:
    return ControlReply(f"{done}; {revise(tx, Task.from_files(tx.settings().task))}")
