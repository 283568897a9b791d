"""Revises scores on a person's request: disqualify, approve, or rescore with a new judge."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import anyio

from evaluators.environment.fingerprint import fingerprinted
from evaluators.judge.result import Evaluation
from evaluators.settings import Document
from evaluators.task import Task
from orchestrator.config.judge_model import with_judge_model
from orchestrator.config.load import RunSpec, task_folder
from orchestrator.engine.duel import RepeatFailed, run_duel
from orchestrator.engine.scorer import Scorer, check_seed
from orchestrator.engine.startup import open_scorer
from orchestrator.search.duel import Verdict
from orchestrator.search.lanes import SEED, Candidate
from orchestrator.search.objective import Objective
from orchestrator.search.revision import (
    Ancestry,
    has_disqualified_work,
    recounted,
    rewound,
    successive_bests,
    successive_winners,
    with_descendants,
    with_own_gains,
)
from orchestrator.search.scores import ScoreEstimate
from orchestrator.store.run import revision
from orchestrator.store.run.history import History, StoredSettings
from orchestrator.store.run.requests import ControlReply, ControlRequest, set_reply
from orchestrator.store.run.transaction import Transaction
from orchestrator.store.run_store import RunStore
from orchestrator.text import number
from sandbox import SandboxError

_FINALISTS = 5
_NEAR_THE_TOP = 20


def revise(tx: Transaction, task: Task, *, keeps_duels: bool = True) -> str:
    """Work out the best, the lanes and the directions afresh, and say what the best is now."""
    ancestry = revision.ancestry(tx)
    revise_bests(tx, task, ancestry, keeps_duels=keeps_duels)
    return revise_lanes(tx, task, ancestry)


def revise_bests(
    tx: Transaction, task: Task, ancestry: Ancestry, *, keeps_duels: bool = True
) -> None:
    """Work out which candidates were the best in turn. This is the first half of `revise`.

    `keeps_duels` says that the former bests of a noisy task won their places under this judge.
    """
    objective = Objective.of(task.spec)
    if task.spec.evaluator.noisy:
        former = revision.bests(tx) if keeps_duels else []
        bests = successive_winners(objective, ancestry, former, revision.wins(tx), tx.metrics_of)
    else:
        bests = successive_bests(objective, ancestry, tx.metrics_of)
    revision.replace_bests(tx, bests)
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
            changed = with_own_gains(objective, changed, gains, tx.metrics_of)
        if changed != lane or has_disqualified_work(lane, ancestry):
            # Its tools may hold what was disqualified.
            changed = replace(changed, toolbox=tx.toolbox_of(changed.candidate.id))
        if changed != lane:
            tx.set_lane(changed)
    for tally in recounted(objective, revision.past_trials(tx), ancestry, noisy, tx.metrics_of):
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
    config = with_judge_model(config, task.spec, Document.from_data({}))
    run_spec = replace(run_spec, config=config, task=task)
    was_noisy = Task.from_files(stored.task).spec.evaluator.noisy
    keeps_duels = was_noisy and task.judge_version == stored.judge_version

    judged = await store.read(_judged_candidates)
    distinct = list({candidate.tree: candidate for candidate in reversed(judged)}.values())
    async with open_scorer(run_spec, store, scratch) as scorer:
        estimates = await _score_all(scorer, sorted(distinct, key=lambda candidate: candidate.id))
        if keeps_duels:  # only the settings of its measuring have changed
            known = await store.read(revision.estimates)
            for each in sorted(judged, key=lambda candidate: known[candidate.id].repeats.count):
                if estimates[each.tree].score is not None:
                    estimates[each.tree] = known[each.id]
        if task.spec.evaluator.noisy:
            best = await store.read(History.best)
            has_score = estimates.get(best.tree, ScoreEstimate(None)).score is not None
            holder = best if keeps_duels and has_score else None
            first = [best, *(await store.read(History.undecided_leaders))[:_FINALISTS]]
            estimates |= await challenge_with_leaders(scorer, distinct, estimates, holder, first)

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
        answer = ControlReply(f"{done}; {revise(tx, task, keeps_duels=keeps_duels)}")
        set_reply(tx, request, answer)
        return answer

    return await store.write(change_over)


def _judged_candidates(history: History) -> list[Candidate]:
    ancestry = revision.ancestry(history)
    return [ancestry[candidate].candidate for candidate in revision.estimates(history)]


async def _score_all(scorer: Scorer, candidates: Sequence[Candidate]) -> dict[str, ScoreEstimate]:
    """Score each candidate once. The seed goes first, to refuse a judge that crashes on it."""
    seed, *others = candidates
    with scorer.jobs.track("measuring the seed with the fixed judge"):
        of_seed = await _evaluation(scorer, seed)
    check_seed(scorer.task, of_seed)
    estimates = {seed.tree: ScoreEstimate(of_seed.score)}
    waiting = iter(others)

    async def work() -> None:
        for candidate in waiting:
            estimates[candidate.tree] = ScoreEstimate((await _evaluation(scorer, candidate)).score)
            job.stage = f"{len(estimates):,} of {len(candidates):,} candidates are done"

    with scorer.jobs.track("rescoring") as job:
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


async def challenge_with_leaders(
    scorer: Scorer,
    candidates: Sequence[Candidate],
    estimates: Mapping[str, ScoreEstimate],
    holder: Candidate | None,
    first: Sequence[Candidate] = (),
) -> dict[str, ScoreEstimate]:
    """Have `first` and then the top scorers challenge the holder, and return their new estimates.

    The luckiest of many single scores is not the best, so the scores only pick challengers. With
    no `holder`, the earliest candidate that has a score is it.
    """
    objective, version = scorer.objective, scorer.task.judge_version
    scored = [
        replace(candidate, score=score)
        for candidate in sorted(candidates, key=lambda candidate: candidate.id)
        if (score := estimates[candidate.tree].held_if_past_bound(objective).standing) is not None
        and not candidate.disqualified
    ]
    if not scored:
        return {}
    holder = holder or scored[0]
    ranked = sorted(scored, key=lambda c: objective.gain(c.score or 0, 0), reverse=True)
    named = [each for wanted in first for each in scored if each.tree == wanted.tree]
    challengers = [*named, *ranked[:_FINALISTS]]
    if objective.tie_breaks:  # last, so that they meet the best score
        challengers += await scorer.store.read(partial(_likely_to_win_ties, scorer, ranked))
    met, failed = {holder.tree}, set()
    for challenger in challengers:
        if challenger.tree not in met:
            met.add(challenger.tree)
            try:
                if (await run_duel(scorer, challenger, holder)).verdict == Verdict.WON:
                    holder = challenger
            except RepeatFailed as repeat:
                if repeat.evaluation.status == "error":
                    why = f"candidate {challenger.id} could not be scored: {repeat.evaluation.log}"
                    raise SandboxError(why) from None
                failed.add(challenger.tree)

    def refined(history: History) -> dict[str, ScoreEstimate]:
        return {
            tree: history.estimate_from_repeats(tree, version, estimates[tree])
            for tree in met & estimates.keys()
        }

    return await scorer.store.read(refined) | dict.fromkeys(failed, ScoreEstimate(None))


def _likely_to_win_ties(
    scorer: Scorer, ranked: Sequence[Candidate], history: History
) -> list[Candidate]:
    """Return those of the top scorers that do best on the tie-breaks."""

    def tie_order(candidate: Candidate) -> tuple[float, ...]:
        metrics = history.metrics_of(candidate.tree, scorer.task.judge_version)
        return scorer.objective.tie_order(metrics)

    return sorted(ranked[:_NEAR_THE_TOP], key=tie_order, reverse=True)[:_FINALISTS]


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
