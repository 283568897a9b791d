"""One trial: context, agent, snapshot, judge, outcome."""

from dataclasses import replace
from functools import partial

import structlog

from evaluators.tree import Tree
from orchestrator.config.runbook import pinned_runbook
from orchestrator.engine.assigning import take_up
from orchestrator.engine.briefing import worker_context
from orchestrator.engine.invocation import Ending, invoke
from orchestrator.engine.judging.verdict import Verdict, conclude, judge_trial
from orchestrator.engine.run import Run
from orchestrator.engine.trials.course import Course
from orchestrator.engine.trials.phase_scopes import report_stray_practices
from orchestrator.engine.trials.resuming import can_go_on, hand_in, suspended_trials
from orchestrator.engine.trials.submissions import Submissions
from orchestrator.search.contexts import Context
from orchestrator.search.lanes import Assignment, Lane, Outcome
from orchestrator.search.text import clip, number
from orchestrator.store.history import History, Trial
from orchestrator.store.runbooks import trials as runbook_trials
from orchestrator.store.runbooks.trials import Bookmark
from orchestrator.store.step import Step

REPORT_SIZE = 2000
log = structlog.get_logger()


async def run_trial(run: Run, worker: int) -> Verdict:
    run.require_room()
    run.trials_running += 1
    trial, saved = await _work(run, worker)
    run.progress.workers[worker].doing = f"trial {trial.rank.trial}: scoring"
    verdict = saved if isinstance(saved, Verdict) else await judge_trial(run, saved)
    run.trials_running -= 1
    announce(run, trial, verdict)
    if verdict.is_best:
        await run.scorer.score_holdouts()
    return verdict


async def _work(run: Run, worker: int) -> tuple[Trial, Trial | Verdict]:
    suspended, waiting = await run.journal.read(
        lambda history: (suspended_trials(history, worker), _waiting_assignment(history, worker))
    )
    if suspended:
        trial, mark = suspended[0]
        return trial, await _resume(run, trial, mark)
    if waiting:
        await run.journal.write(lambda step: take_up(run, step, waiting))
    if run.config.workers.runbook is None:
        return await _work_freely(run, worker)

    def begin(step: Step) -> Course:
        lane, number, tree = _start(run, step, worker)
        trial = step.add_trial(lane, number)
        pinned = pinned_runbook(step.settings().prompts, run.config, run.task)
        runbook_trials.begin(step, trial, pinned)
        report_stray_practices(run, step, worker, pinned.runbook.nodes)
        return Course(run, lane, trial, tree)

    course = await run.journal.write(begin)
    return course.trial, await _follow_runbook(course)


async def _work_freely(run: Run, worker: int) -> tuple[Trial, Trial | Verdict]:
    """With no runbook, a trial is one invocation."""
    seat = run.workers[worker]

    def prepare(history: History) -> tuple[Lane, int, Tree, Context]:
        lane, number, tree = _start(run, history, worker)
        return lane, number, tree, worker_context(run, history, seat, lane)

    lane, number, tree, context = await run.journal.read(prepare)

    def begin(step: Step) -> tuple[Trial, int]:
        report_stray_practices(run, step, worker, phases=())
        trial = step.add_trial(lane, number)
        return trial, step.add_invocation(context, trial.rank.epoch, trial)

    trial, invocation = await run.journal.write(begin)
    _show_under_way(run, lane, trial)
    submissions = Submissions(run, lane, trial, run.task.spec.evaluator.submissions)
    judge = submissions.judge if submissions.left else None
    cap = run.config.workers.tokens
    ending = await invoke(
        run, seat, invocation, context, _variables(trial), tree=tree, tokens=cap, judge=judge
    )

    def save(step: Step) -> Trial | Verdict:
        step.set_transcript(invocation, ending.desk.transcript)
        return save_work(step, submissions, ending)

    return trial, await run.journal.write(save)


async def _follow_runbook(course: Course) -> Trial | Verdict:
    run, trial, allowed = course.run, course.trial, course.run.task.spec.evaluator.submissions
    _show_under_way(run, course.lane, trial)
    used = len(await run.journal.read(lambda history: history.submissions(trial)))
    submissions = Submissions(run, course.lane, trial, max(allowed - used, 0))
    judge = submissions.judge if allowed else None
    ending = await course.follow(_variables(trial), judge)
    stop = run.control.stop
    was_paused = ending.fault and run.control.halted and stop and stop.status == "paused"
    lost_its_node = ending.stopped and not (stop and stop.status == "finished")
    if was_paused or lost_its_node:  # it stays open
        return Verdict(Outcome.INTERRUPTED, "it will go on from its runbook's phase")

    def save(step: Step) -> Trial | Verdict:
        course.close(step, ending)
        return save_work(step, submissions, ending)

    return await run.journal.write(save)


async def _resume(run: Run, trial: Trial, mark: Bookmark) -> Trial | Verdict:
    if not await run.journal.read(partial(can_go_on, run, trial, mark)):
        submitted = await run.journal.write(partial(hand_in, run, trial, mark))
        return submitted or Verdict(Outcome.INTERRUPTED, "it could not go on")
    lane, _, tree = await run.journal.read(lambda history: _start(run, history, trial.rank.worker))
    return await _follow_runbook(Course(run, lane, trial, tree))


def _waiting_assignment(history: History, worker: int) -> Assignment | None:
    lane, latest = history.lane(worker), history.last_plan().get(worker)
    return None if lane and lane.assignment == latest else latest


def _start(run: Run, history: History, worker: int) -> tuple[Lane, int, Tree]:
    lane = history.lane(worker)
    assert lane is not None
    number = history.trials_done_by(worker, lane.assignment.epoch) + 1
    return lane, number, history.handed_on(lane.candidate.tree, run.task.spec.carry)


def _variables(trial: Trial) -> dict[str, str]:
    return {f"SLA_{name.upper()}": str(n) for name, n in trial.rank._asdict().items()}


def _show_under_way(run: Run, lane: Lane, trial: Trial) -> None:
    activity = run.progress.workers[trial.rank.worker]
    activity.direction, activity.doing = lane.assignment.direction, f"trial {trial.rank.trial}"


def save_work(step: Step, submissions: Submissions, ending: Ending) -> Trial | Verdict:
    """Commits the last snapshot; where there is nothing for the judge, also the outcome."""
    desk, last, lane = ending.desk, ending.desk.submission, submissions.lane
    trial = step.open_trial(submissions.trial.id)
    notes = [*desk.notes, *(last.notes if last else ())]
    if last and last.tree.digest == desk.tree.digest and (ending.fault or ending.stopped):
        # A carried file alone makes a new candidate, whose gain would hide the fault.
        last = last if last.violation else None
    verdict = Verdict(Outcome.INTERRUPTED if ending.stopped else Outcome.UNCHANGED, "", idle=True)
    if last and not last.violation:
        trial = submissions.add(step, last)
    elif last and last.violation and trial.candidate is not None:
        notes.append(f"the last files were not scored: {last.violation}")
    elif last and last.violation:
        verdict = Verdict(Outcome.INVALID, last.violation)
        if last.tree.digest != lane.candidate.tree:  # kept for people to see
            trial = replace(trial, candidate=step.add_candidate(last.tree, lane, trial.rank))
    trial = replace(trial, notes="; ".join(notes), fault=ending.fault)
    step.set_work(trial, clip(desk.reply.strip(), REPORT_SIZE))
    if step.submissions(trial):
        return trial
    return conclude(step, submissions.run.objective, trial, verdict)


def announce(run: Run, trial: Trial, verdict: Verdict) -> None:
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
