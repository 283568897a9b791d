"""One trial: context, agent, snapshot, judge, outcome."""

from dataclasses import replace
from functools import partial

import structlog

from evaluators.files.tree import Tree
from orchestrator.config.load import pinned_runbook
from orchestrator.engine.contexts import report_stray_practices, worker_context
from orchestrator.engine.epoch import apply_assignment
from orchestrator.engine.invocation import InvocationResult, invoke
from orchestrator.engine.outcome import TrialResult, judge_trial, record_outcome
from orchestrator.engine.run import Run
from orchestrator.engine.runbook_trial import (
    RunbookTrial,
    is_resumable,
    submit_saved_workspace,
    suspended_trials,
)
from orchestrator.engine.submissions import Submissions
from orchestrator.search.contexts.builder import Context
from orchestrator.search.lanes import Assignment, Lane, Outcome
from orchestrator.store import runbooks as runbook_trials
from orchestrator.store.run.history import History, Trial
from orchestrator.store.run.transaction import Transaction
from orchestrator.store.runbooks import RunbookCheckpoint
from orchestrator.text import clip, number

REPORT_SIZE = 2000
log = structlog.get_logger()


async def run_trial(run: Run, worker: int) -> TrialResult:
    run.require_disk_space()
    run.trials_running += 1
    trial, saved = await _work(run, worker)
    run.progress.workers[worker].doing = f"trial {trial.rank.trial}: scoring"
    verdict = saved if isinstance(saved, TrialResult) else await judge_trial(run, saved)
    run.trials_running -= 1
    log_outcome(run, trial, verdict)
    if verdict.is_best:
        await run.scorer.score_holdouts()
    return verdict


async def _work(run: Run, worker: int) -> tuple[Trial, Trial | TrialResult]:
    suspended, waiting = await run.store.read(
        lambda history: (suspended_trials(history, worker), _waiting_assignment(history, worker))
    )
    if suspended:
        trial, checkpoint = suspended[0]
        return trial, await _resume(run, trial, checkpoint)
    if waiting:
        await run.store.write(lambda tx: apply_assignment(run, tx, waiting))
    if run.config.workers.runbook is None:
        return await _run_plain_trial(run, worker)

    def begin(tx: Transaction) -> RunbookTrial:
        lane, number, tree = _start(run, tx, worker)
        trial = tx.add_trial(lane, number)
        pinned = pinned_runbook(tx.settings().prompts, run.config, run.task)
        runbook_trials.begin(tx, trial, pinned)
        report_stray_practices(run, tx, worker, pinned.runbook.nodes)
        return RunbookTrial(run, lane, trial, tree)

    runbook_trial = await run.store.write(begin)
    return runbook_trial.trial, await _follow_runbook(runbook_trial)


async def _run_plain_trial(run: Run, worker: int) -> tuple[Trial, Trial | TrialResult]:
    """With no runbook, a trial is one invocation."""
    slot = run.workers[worker]

    def prepare(history: History) -> tuple[Lane, int, Tree, Context]:
        lane, number, tree = _start(run, history, worker)
        return lane, number, tree, worker_context(run, history, slot, lane)

    lane, number, tree, context = await run.store.read(prepare)

    def begin(tx: Transaction) -> tuple[Trial, int]:
        report_stray_practices(run, tx, worker, phases=())
        trial = tx.add_trial(lane, number)
        return trial, tx.add_invocation(context, trial.rank.epoch, trial)

    trial, invocation = await run.store.write(begin)
    _show_under_way(run, lane, trial)
    submissions = Submissions(run, lane, trial, run.task.spec.evaluator.submissions)
    judge = submissions.judge if submissions.left else None
    cap = run.config.workers.tokens
    ending = await invoke(
        run, slot, invocation, context, _variables(trial), tree=tree, tokens=cap, judge=judge
    )

    def save(tx: Transaction) -> Trial | TrialResult:
        tx.set_transcript(invocation, ending.session.transcript)
        return save_work(tx, submissions, ending)

    return trial, await run.store.write(save)


async def _follow_runbook(runbook_trial: RunbookTrial) -> Trial | TrialResult:
    run, trial, allowed = (
        runbook_trial.run,
        runbook_trial.trial,
        runbook_trial.run.task.spec.evaluator.submissions,
    )
    _show_under_way(run, runbook_trial.lane, trial)
    used = len(await run.store.read(lambda history: history.submissions(trial)))
    submissions = Submissions(run, runbook_trial.lane, trial, max(allowed - used, 0))
    judge = submissions.judge if allowed else None
    ending = await runbook_trial.follow(_variables(trial), judge)
    stop = run.control.stop
    was_paused = ending.fault and run.control.halted and stop and stop.status == "paused"
    lost_its_node = ending.stopped and not (stop and stop.status == "finished")
    if was_paused or lost_its_node:  # it stays open
        return TrialResult(Outcome.INTERRUPTED, "it will go on from its runbook's phase")

    def save(tx: Transaction) -> Trial | TrialResult:
        runbook_trial.close(tx, ending)
        return save_work(tx, submissions, ending)

    return await run.store.write(save)


async def _resume(run: Run, trial: Trial, checkpoint: RunbookCheckpoint) -> Trial | TrialResult:
    if not await run.store.read(partial(is_resumable, run, trial, checkpoint)):
        submitted = await run.store.write(partial(submit_saved_workspace, run, trial, checkpoint))
        return submitted or TrialResult(Outcome.INTERRUPTED, "it could not go on")
    lane, _, tree = await run.store.read(lambda history: _start(run, history, trial.rank.worker))
    return await _follow_runbook(RunbookTrial(run, lane, trial, tree))


def _waiting_assignment(history: History, worker: int) -> Assignment | None:
    lane, latest = history.lane(worker), history.last_plan().get(worker)
    return None if lane and lane.assignment == latest else latest


def _start(run: Run, history: History, worker: int) -> tuple[Lane, int, Tree]:
    lane = history.lane(worker)
    assert lane is not None
    number = history.trials_done_by(worker, lane.assignment.epoch) + 1
    return lane, number, history.with_carried_outputs(lane.candidate.tree, run.task.spec.carry)


def _variables(trial: Trial) -> dict[str, str]:
    return {f"SLA_{name.upper()}": str(n) for name, n in trial.rank._asdict().items()}


def _show_under_way(run: Run, lane: Lane, trial: Trial) -> None:
    activity = run.progress.workers[trial.rank.worker]
    activity.direction, activity.doing = lane.assignment.direction, f"trial {trial.rank.trial}"


def save_work(
    tx: Transaction, submissions: Submissions, ending: InvocationResult
) -> Trial | TrialResult:
    """Commits the last snapshot; where there is nothing for the judge, also the outcome."""
    session, last, lane = ending.session, ending.session.submission, submissions.lane
    trial = tx.open_trial(submissions.trial.id)
    notes = [*session.notes, *(last.notes if last else ())]
    if last and last.tree.digest == session.tree.digest and (ending.fault or ending.stopped):
        # A carried file alone makes a new candidate, whose gain would hide the fault.
        last = last if last.violation else None
    verdict = TrialResult(
        Outcome.INTERRUPTED if ending.stopped else Outcome.UNCHANGED, "", idle=True
    )
    if last and not last.violation:
        trial = submissions.add(tx, last)
    elif last and last.violation and trial.candidate is not None:
        notes.append(f"the last files were not scored: {last.violation}")
    elif last and last.violation:
        verdict = TrialResult(Outcome.INVALID, last.violation)
        if last.tree.digest != lane.candidate.tree:  # kept for people to see
            trial = replace(trial, candidate=tx.add_candidate(last.tree, lane, trial.rank))
    trial = replace(trial, notes="; ".join(notes), fault=ending.fault)
    tx.set_work(trial, clip(session.reply.strip(), REPORT_SIZE))
    if tx.submissions(trial):
        return trial
    return record_outcome(tx, submissions.run.objective, trial, verdict)


def log_outcome(run: Run, trial: Trial, verdict: TrialResult) -> None:
    run.progress.trials += verdict.outcome.counts
    result = {"detail": clip(verdict.detail, 200)}
    if verdict.score is not None:
        result = {"score": number(verdict.score)}
    if activity := run.progress.workers.get(trial.rank.worker):
        activity.last = f"{verdict.outcome} {result.get('score', '')}"
    log.info(
        "new best" if verdict.is_best else "trial",
        trial=trial.id,
        worker=trial.rank.worker,
        outcome=verdict.outcome.value,
        **result,
        tokens=run.gateway.spent_tokens,
    )
