"""Searches the values of marked constants with the real judge, and no agent.

Each setting is stored as a step of its study. Only a study's winner becomes a candidate, which
challenges the best as a merge does.
"""

import importlib
import math
import time
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

import anyio
import structlog
from anyio.abc import TaskStatus

from evaluators.judge.result import Evaluation
from orchestrator.engine.judge_check import JudgeBroken
from orchestrator.engine.merges import score_unassigned
from orchestrator.engine.run import Run
from orchestrator.engine.stop_rules import should_stop
from orchestrator.engine.tuning_targets import TuningTarget, find_targets
from orchestrator.search.stop_rules import RULES_ON_AGENTS
from orchestrator.search.tuning.study import TUNED, StudyReport, TuningStep, Values
from orchestrator.store.run.history import History
from orchestrator.store.run.transaction import Transaction
from orchestrator.store.run.tuning import StepRecord
from orchestrator.text import clip

_SAMPLER = "orchestrator.search.tuning.sampler"  # Optuna takes a second to import
_FAILURES_PER_CHECK = 4
_FAULTS_IN_A_ROW = 3
_FEEDBACK_SIZE = 500
log = structlog.get_logger()


async def tune_constants(
    run: Run, *, task_status: TaskStatus[None] = anyio.TASK_STATUS_IGNORED
) -> None:
    """Use what is left of the latest epoch's allowance for tuning, and score the winners.

    A run whose tokens, trials or epochs are used up still tunes. Any other stop ends the search
    for settings, but what has been found by then is scored.
    """
    async with run.tuning_lock:
        epoch = await run.store.read(History.last_epoch)
        task_status.started()  # from here on, the next plan may be made
        if not (epoch and run.config.search.is_tuning) or _is_stopping(run):
            return
        targets, problems = await run.store.read(partial(find_targets, run, epoch))
        if problems:
            await run.store.write(partial(_report_problems, problems))
        if not targets:
            return
        await anyio.to_thread.run_sync(importlib.import_module, _SAMPLER)
        allowance = await run.store.read(partial(_allowance, run, epoch))
        with suppress(JudgeBroken):  # the run pauses, and a resume goes on from the last step
            await _Tuner(run, epoch, allowance).search(targets)
            for target in targets:
                await _conclude(run, epoch, target)


def _is_stopping(run: Run) -> bool:
    cannot_score = run.scorer.judge_check.fault or run.gateway.is_only_for_scoring
    return run.control.is_stopping(despite=RULES_ON_AGENTS) or bool(cannot_score)


@dataclass
class _Allowance:
    """What the tuner may still use."""

    evaluations: float
    deadline: float  # by `time.monotonic`

    @property
    def seconds(self) -> float:
        return self.deadline - time.monotonic()


def _allowance(run: Run, epoch: int, history: History) -> _Allowance:
    (evaluations, used), tune = history.tuning_used(epoch), run.config.search.tune
    seconds = (run.config.budget.time or math.inf) - run.progress.seconds
    if tune == "auto" and run.task.spec.evaluator.model_access:  # then evaluations cost tokens
        tune = run.config.workers.count * run.config.workers.trials
    if tune != "auto":
        return _Allowance(tune - evaluations, time.monotonic() + seconds)
    seconds = min(seconds, history.seconds_of_trials(epoch, run.progress.seconds) - used)
    return _Allowance(math.inf, time.monotonic() + seconds)


class _Tuner:
    """Takes steps for each target in turn, until the allowance is used."""

    def __init__(self, run: Run, epoch: int, allowance: _Allowance) -> None:
        self._run = run
        self._epoch = epoch
        self._allowance = allowance
        self._cost = 2 if run.task.spec.evaluator.noisy else 1  # of a step, in evaluations
        self._faults = 0  # in a row
        # A failure is stored once the judge is known to have worked since.
        self._unstored: list[StepRecord] = []
        self._unchecked: list[Evaluation] = []

    async def search(self, targets: list[TuningTarget]) -> None:
        waiting = list(targets)
        while waiting and self._faults < _FAULTS_IN_A_ROW and not _is_stopping(self._run):
            target = waiting.pop(0)
            if self._has_room_for(target) and await self._step(target):
                waiting.append(target)
        await self._store_steps()

    def _has_room_for(self, target: TuningTarget) -> bool:
        left, config = self._allowance, self._run.config
        if target.study.is_full or (config.search.tune == "auto" and target.study.has_converged):
            return False
        if target.reaches(config.budget.target):
            return False
        return left.evaluations >= self._cost and left.seconds > self._cost * target.seconds

    async def _step(self, target: TuningTarget) -> bool:
        """Measure the target's next setting. Return False if it has none left."""
        from orchestrator.search.tuning.sampler import next_setting

        began, study = time.monotonic(), target.study
        values = study.planned(target.offered_values)
        if not (values := values or await anyio.to_thread.run_sync(next_setting, study)):
            return False
        await self._run.require_disk_space()
        self._run.progress.doing = "tuning"
        step, feedback = TuningStep(study.setting_of(values), "interrupted"), ""
        with anyio.move_on_after(self._allowance.seconds):
            step, feedback = await self._measure(target, step)
        self._allowance.evaluations -= self._cost
        self._faults = self._faults + 1 if step.status == "error" else 0
        target.study = replace(study, steps=[*study.steps, step])
        seconds, feedback = time.monotonic() - began, clip(feedback, _FEEDBACK_SIZE)
        record = StepRecord(study.key, target.candidate.id, step, feedback, self._cost, seconds)
        self._unstored.append(record)
        if len(self._unchecked) % _FAILURES_PER_CHECK == 0:
            await self._store_steps()
        return True

    async def _measure(self, target: TuningTarget, step: TuningStep) -> tuple[TuningStep, str]:
        """Evaluate a setting. On a noisy task the untuned files get the same seed, right beside it.

        The two take turns to go first, so that a steady drift cancels.
        """
        run = self._run
        trees = {"tuned": target.files.with_setting(step.setting)}
        if target.study.noisy:
            trees["untuned"] = target.files.tree
        order = sorted(trees, reverse=len(target.study.steps) % 2 == 1)
        evaluations = await run.scorer.try_together([trees[side] for side in order])
        found = dict(zip(order, evaluations, strict=True))
        for evaluation in evaluations:
            if evaluation.status == "valid":
                self._unchecked = []
            else:
                self._unchecked.append(evaluation)
        tuned, untuned = found["tuned"], found.get("untuned")
        if untuned and untuned.score is None:
            return replace(step, status="error"), f"the untuned files: {untuned.feedback}"
        status = "held" if run.objective.is_past_bound(tuned.score) else tuned.status
        beside = untuned.score if untuned else None
        return TuningStep(step.setting, status, tuned.score, beside, tuned.metrics), tuned.feedback

    async def _store_steps(self) -> None:
        """Store the steps that wait, unless a check shows that the judge is what has failed."""
        if self._unchecked:
            worst = max(self._unchecked, key=lambda failure: failure.build_failed)
            await self._run.scorer.judge_check.check(after=worst)
        records, self._unstored, self._unchecked = self._unstored, [], []
        if records:
            await self._run.store.write(lambda tx: tx.add_tuning_steps(self._epoch, records))


async def _conclude(run: Run, epoch: int, target: TuningTarget) -> None:
    """Report on a study that has new steps, and have its winner scored."""
    from orchestrator.search.tuning.sampler import shares

    is_new = await run.store.read(lambda history: history.has_unreported_steps(target.study.key))
    if not is_new and not (target.was_faulted and target.challengers()):
        return
    report = target.study.report(await anyio.to_thread.run_sync(shares, target.study))
    log.info("tuned", candidate=target.candidate.id, settings=report.settings, failed=report.failed)
    challengers: list[Values | None] = [*target.challengers()] or [None]
    for values in challengers:
        await run.store.write(partial(_record, epoch, target, report, values))
    await score_unassigned(run)
    await should_stop(run, between_epochs=False)
    run.control.notify()


def _record(
    epoch: int, target: TuningTarget, report: StudyReport, values: Values | None, tx: Transaction
) -> None:
    parent, offered = target.candidate.id, None
    if values:
        setting = target.study.setting_of(values)
        tx.add_offer(target.files.with_setting(setting), parent, direction=TUNED)
        candidate = tx.offer_made_in(tx.seq).candidate
        assert candidate is not None
        offered = setting, candidate.id
    tx.add_tuning_report(target.study.key, epoch, parent, report, offered)


def _report_problems(problems: list[str], tx: Transaction) -> None:
    for problem in problems:
        tx.add_event("bad-mark", problem)
        log.warning("a mark cannot be tuned", cause=problem)
