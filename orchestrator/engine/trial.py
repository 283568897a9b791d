"""Runs one trial: context, agent, snapshot, judge, outcome."""

from dataclasses import dataclass, replace

import structlog

from evaluators.files.tree import Tree
from orchestrator.agents.base import AgentResult, EndReason
from orchestrator.engine.active_trial import ActiveTrial, OpenTrial
from orchestrator.engine.checkpoints import score_checkpoints, unfinished_work
from orchestrator.engine.contexts import worker_context
from orchestrator.engine.epoch import apply_waiting_assignment
from orchestrator.engine.invocation import invoke
from orchestrator.engine.outcome import (
    TrialResult,
    decide_outcome,
    decide_without_judge,
    suspended,
)
from orchestrator.engine.practices import report_unused_practices
from orchestrator.engine.run import Run
from orchestrator.engine.runbook_trial import RunbookTrial
from orchestrator.engine.starting_point import StartingPoint, starting_point
from orchestrator.search.contexts.builder import Context
from orchestrator.search.objective import Objective
from orchestrator.store.run.history import History, Trial
from orchestrator.store.run.transaction import Transaction
from orchestrator.text import clip, number

REPORT_SIZE = 2000
log = structlog.get_logger()


async def run_trial(run: Run, worker: int) -> TrialResult:
    """Run a Worker's next trial, and store its outcome unless it is suspended."""
    # 1. Context: store the trial and what its Worker is to see.
    active = await _start_trial(run, worker)
    # 2. Agent: let the Worker edit a copy of its lane's candidate.
    active.show_progress()
    work = await active.run_agent()
    if active.is_suspended(work):
        log_outcome(run, active.trial, suspension := suspended(work))
        return suspension
    if work.reason != EndReason.DONE:
        work = await score_checkpoints(run.scorer, active, work)
    # 3. Snapshot: store the files that it left. If there is nothing to score, that is the end.
    trial, result = await run.store.write(lambda tx: save_snapshot(tx, run.objective, active, work))
    if result is None:
        # 4. Judge: score those files.
        active.show_progress("scoring")
        trial, evaluation = await run.scorer.score_trial(trial)
        # 5. Outcome: compare the score with the lane's and the best, and record what follows.
        result = await decide_outcome(run.scorer, run.acceptance_lock, trial, evaluation)
    log_outcome(run, trial, result)
    return result


async def _start_trial(run: Run, worker: int) -> ActiveTrial:
    if resumed := await RunbookTrial.resume(run, worker):
        return resumed
    await apply_waiting_assignment(run, worker)
    kind = RunbookTrial if run.config.workers.runbook else PlainTrial
    return await kind.start(run, worker)


@dataclass
class PlainTrial(ActiveTrial):
    """A trial without a runbook, which is one invocation."""

    context: Context
    invocation: int

    @classmethod
    async def start(cls, run: Run, worker: int) -> "PlainTrial":
        """Build the Worker's context, and store it with a new trial."""

        def prepare(history: History) -> tuple[StartingPoint, Tree | None, Context]:
            start, slot, left = starting_point(run, history, worker), run.workers[worker], None
            if slot.agent.has_tools:
                left = unfinished_work(history, start.lane, start.number)
            context = worker_context(run, history, slot, start, unfinished=left)
            return start, left.files if left else start.ported, context

        start, files, context = await run.store.read(prepare)

        def begin(tx: Transaction) -> "PlainTrial":
            report_unused_practices(run, tx, worker, phases=())
            trial = tx.add_trial(start.lane, start.number)
            invocation = tx.add_invocation(context, trial.rank.epoch, trial)
            return cls(
                start.lane,
                trial,
                start.tree,
                run,
                context,
                invocation,
                resume_from=files,
                toolbox=start.toolbox,
            )

        return await run.store.write(begin)

    async def run_agent(self) -> AgentResult:
        request, tokens = self.request(self.context), self.run.config.workers.tokens
        return await invoke(
            self.run,
            self.slot,
            self.invocation,
            request,
            tokens=tokens,
            judge=self.judge,
            trial=self.trial.id,
            toolbox=self.save_toolbox,
        )

    def close(self, tx: Transaction, work: AgentResult) -> AgentResult:
        tx.set_transcript(self.invocation, work.transcript)
        return work


def save_snapshot(
    tx: Transaction, objective: Objective, active: OpenTrial, work: AgentResult
) -> tuple[Trial, TrialResult | None]:
    """Store the Worker's last files and its report.

    If the trial has nothing for the judge, its outcome is stored in the same transaction, and
    returned. Otherwise the result is None.
    """
    work = active.close(tx, work)
    trial, files, lane = tx.open_trial(active.trial.id), work.files, active.lane
    notes = [*work.notes, *(files.notes if files else ())]
    violation = files.violation if files else None
    last = None
    if files and not violation:
        was_cut = work.fault or work.reason.is_interruption
        if not was_cut or active.is_worth_keeping(files):
            trial = active.add_submission(tx, files)
            last = next((c.id for c in tx.submissions(trial) if c.tree == files.tree.digest), None)
    elif violation and trial.candidate is not None:
        notes.append(f"the last files were not scored: {violation}")
    elif files and files.tree.digest != lane.candidate.tree:  # stored for people, never scored
        trial = replace(trial, candidate=tx.add_candidate(files.tree, lane, trial.rank))
    trial = replace(trial, notes="; ".join(notes), fault=work.fault)
    trial = replace(trial, end_reason=work.reason.value, last_candidate=last)
    trial = replace(trial, freed=active.trials_freed_by(work))
    tx.set_work(trial, clip(work.reply.strip(), REPORT_SIZE))
    if tx.submissions(trial):
        return trial, None
    return trial, decide_without_judge(tx, objective, trial, violation)


def log_outcome(run: Run, trial: Trial, result: TrialResult) -> None:
    """Add a trial's result to the run's progress and to the log."""
    run.progress.trials += result.outcome.counts
    shown = {"detail": clip(result.detail, 200)}
    if result.score is not None:
        shown = {"score": number(result.score)} | ({"duel": result.duel} if result.duel else {})
    if activity := run.progress.workers.get(trial.rank.worker):
        activity.last = f"{result.outcome} {shown.get('score', '')}"
        activity.last += ", undecided" * result.is_undecided
    log.info(
        "new best" if result.is_best else "trial",
        trial=trial.id,
        worker=trial.rank.worker,
        outcome=result.outcome.value,
        **shown,
        tokens=run.gateway.spent_tokens,
    )
