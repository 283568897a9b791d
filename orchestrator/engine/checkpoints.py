"""Stores checkpoints, and scores those of a trial whose Worker was cut off.

The last checkpoint is scored like any submission. If it is no gain, the earlier ones get a chance.
If the trial does not count, it runs again from the files that it left.
"""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import replace
from functools import partial

import anyio

from evaluators.edit_rules import CheckedFiles
from evaluators.files.tree import Tree
from evaluators.judge.result import Evaluation
from orchestrator.agents.base import AgentResult
from orchestrator.agents.session import TRANSCRIPT_SIZE, AgentSession
from orchestrator.engine.active_trial import OpenTrial
from orchestrator.engine.scorer import Scorer
from orchestrator.errors import RunBusy, StorageError
from orchestrator.search.evidence import Diagnostics, UnfinishedWork
from orchestrator.search.lanes import Candidate, Lane, Outcome
from orchestrator.store.run.history import History
from orchestrator.store.run.transaction import Transaction
from orchestrator.store.run_store import RunStore
from orchestrator.text import clip

# After so many errors in a row without new files, the files themselves may be the cause.
_ERRORS_BEFORE_FRESH_START = 3
_EARLIER_FILES = "the Worker's last files were no gain, so an earlier checkpoint's were scored"


async def store_checkpoint(
    store: RunStore,
    invocation: int,
    trial: int | None,
    files: Tree | None,
    transcript: str,
    periodic: bool,
) -> None:
    def record(tx: Transaction) -> None:
        tx.set_checkpoint_transcript(invocation, clip(transcript, TRANSCRIPT_SIZE))
        if trial and files is not None:
            tx.add_checkpoint(trial, files)
        if trial and periodic:
            tx.mark_checkpoint_periodic(trial)

    await store.write(record)


@asynccontextmanager
async def checkpoint_on_error(session: AgentSession) -> AsyncIterator[None]:
    """Store what the agent has saved if the block is cancelled, as by SIGTERM, or fails."""
    try:
        yield
    except BaseException:
        with anyio.CancelScope(shield=True), suppress(StorageError, RunBusy):
            await take_last_checkpoint(session)
        raise


async def take_last_checkpoint(session: AgentSession) -> None:
    """Store the snapshot, the toolbox and the transcript of an agent that has ended."""
    if session.saved.toolbox is not None:
        await session.engine.save_toolbox(session.saved.toolbox)
    files = session.saved.files
    tree = files.tree if files and session.request.is_new(files) else None
    await session.engine.checkpoint(tree, session.transcript, False)


async def score_checkpoints(scorer: Scorer, opened: OpenTrial, work: AgentResult) -> AgentResult:
    """Make a cut-off trial's latest gain one of its submissions, if its checkpoints hold one.

    Returns the work, with the last checkpoint's files if it had none of its own.
    """
    store, trial, start = scorer.store, opened.trial, opened.tree
    trees = await store.read(lambda history: history.checkpoints(trial.id))
    if not trees:
        return work

    async def check(tree: Tree) -> CheckedFiles:
        return await anyio.to_thread.run_sync(scorer.task.apply_edit_rules, tree, start)

    last = work.files or await check(trees[0])
    work = replace(work, files=last)
    seen = {start.digest, opened.initial_files.digest, last.tree.digest}
    earlier = [tree for tree in trees if tree.digest not in seen]
    if scorer.task.spec.evaluator.model_access:  # the budget keeps room for no more
        earlier = earlier[:1]
    if not earlier:
        return work

    def submit(files: CheckedFiles, tx: Transaction) -> None:
        tx.set_submission(opened.add_submission(tx, files))

    if opened.is_worth_keeping(last) and not last.violation:
        await store.write(partial(submit, last))
    to_beat = opened.lane.candidate
    for candidate in await store.read(lambda history: history.submissions(trial)):
        seen.add(candidate.tree)
        evaluation = await scorer.score(candidate)
        tree = await store.read(partial(History.tree, digest=candidate.tree))
        if await _is_gain(scorer, tree, evaluation, to_beat):
            if candidate.tree == last.tree.digest:
                return work
            to_beat = replace(candidate, score=evaluation.score)
    failure = None
    for tree in earlier:
        files = await check(tree)
        if files.violation or files.tree.digest in seen:
            continue
        seen.add(files.tree.digest)
        # Only a gain becomes a candidate, so that checkpoints stay out of the lineage.
        evaluation = await scorer.preview(files.tree)
        if await _is_gain(scorer, files.tree, evaluation, to_beat):
            await store.write(partial(submit, files))
            return work.with_note(_EARLIER_FILES)
        failure = evaluation if evaluation.score is None else failure
    if failure:  # the checkpoints are about to be deleted, so it must not be the judge's fault
        await scorer.judge_check.check(after=failure)
    return work


async def _is_gain(scorer: Scorer, tree: Tree, evaluation: Evaluation, to_beat: Candidate) -> bool:
    """Return whether files with this evaluation seem to beat a candidate.

    A noisy score is not compared with an old one. Each side is measured twice, and its better
    score counts, since the other may be a stall.
    """
    objective, score = scorer.objective, evaluation.score
    if score is None or objective.is_past_bound(score):
        return False
    if to_beat.score is None or not scorer.task.spec.evaluator.noisy:
        theirs = await scorer.store.read(lambda history: history.metrics_of(to_beat.tree))
        return objective.better(score, to_beat.score, (evaluation.metrics, theirs))
    other = await scorer.store.read(lambda history: history.tree(to_beat.tree))
    first, *ours, last = (e.score for e in await scorer.try_together([other, tree, tree, other]))
    return objective.better(objective.best_of(*ours), objective.best_of(first, last))


def unfinished_work(history: History, lane: Lane, number: int) -> UnfinishedWork | None:
    """Return what the last attempt at this trial left, if it was cut off and did not count."""
    errors = 0
    for outcome, left in history.uncounted_attempts(lane, number):
        if left and not left.disqualified:
            diagnostics = Diagnostics.of(history.evaluation(left.id))
            return UnfinishedWork(history.tree(left.tree), left.score, diagnostics)
        errors += outcome == Outcome.ERROR
        if left or errors == _ERRORS_BEFORE_FRESH_START:
            break
    return None
