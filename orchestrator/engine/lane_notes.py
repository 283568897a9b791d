"""Reads what a lane remembers, and what is known of its files, for its Worker's context."""

from collections.abc import Sequence
from dataclasses import replace

from orchestrator.config.roles import WorkersConfig
from orchestrator.engine.run import AgentSlot, Run
from orchestrator.engine.starting_point import StartingPoint
from orchestrator.search.contexts.lane_notes import Briefing, Facilities, LaneChange, LaneRecord
from orchestrator.search.early_finish import without_claim
from orchestrator.search.evidence import Diagnostics, FinishedTrial
from orchestrator.search.lanes import Lane, Outcome
from orchestrator.store.run.history import History
from orchestrator.store.run.lane_memory import LaneStep

_TRIALS_SEARCHED = 6  # for a failed attempt, and past trials that gave no report
_ROLLED_BACK = (Outcome.DISCARDED, Outcome.INVALID, Outcome.FAILED)


def facilities(run: Run, start: StartingPoint) -> Facilities:
    config = run.config
    has_more = config.search.schedule == "rolling" or start.number < config.workers.trials
    return Facilities(run.submissions, config.workers.git, config.may_finish_early and has_more)


def lane_record(
    run: Run, history: History, start: StartingPoint, previous: FinishedTrial | None
) -> LaneRecord:
    """Return what the lane remembers. `previous` is its last trial."""
    lane, search = start.lane, run.config.search
    if previous is None:
        return LaneRecord(toolbox=start.toolbox)
    steps = history.steps_of(lane, max(search.reports, _TRIALS_SEARCHED))
    reported = [step for step in steps if step.has_report][: search.reports]
    failed = next((step for step in steps if _was_rolled_back(step)), None)
    wanted = [*reported, failed] if failed and search.diffs else reported
    trials = history.attempts({step.trial for step in wanted} - {steps[0].trial})
    trials[steps[0].trial] = previous
    reports = (trials[step.trial] for step in reversed(reported))
    return LaneRecord(
        [replace(each, report=text) for each in reports if (text := without_claim(each.report))],
        _failure(history, failed, trials[failed.trial]) if failed and search.diffs else None,
        _carried_out(history, lane, previous) if search.diffs else None,
        start.toolbox,
        _has_moved(lane, steps),
    )


def briefing(
    run: Run, history: History, slot: AgentSlot, lane: Lane, previous: FinishedTrial | None
) -> Briefing | None:
    """Return the trial's allowance, and the diagnostics and the profile of the lane's files."""
    workers, candidate = slot.config, lane.candidate
    assert isinstance(workers, WorkersConfig)
    if not workers.briefing:
        return None
    diagnostics = Diagnostics()
    is_told = previous and previous.rank == candidate.rank  # with that trial's outcome
    if not is_told and not (candidate.held or candidate.disqualified):
        diagnostics = Diagnostics.of(history.evaluation(candidate.id))
    profile = history.profile(candidate) if run.config.search.profile else None
    return Briefing(workers.timeout, workers.tokens, diagnostics, profile)


def _was_rolled_back(step: LaneStep) -> bool:
    return step.outcome in _ROLLED_BACK and step.candidate is not None


def _failure(
    history: History, step: LaneStep, trial: FinishedTrial
) -> tuple[FinishedTrial, LaneChange] | None:
    """Return a failed trial with its change, unless a person has disqualified that."""
    assert step.candidate is not None
    found = history.candidates([step.parent, step.candidate])
    if found[step.candidate].disqualified:
        return None
    before, after = (history.tree(found[each].tree) for each in (step.parent, step.candidate))
    return trial, LaneChange(before, after)


def _carried_out(history: History, lane: Lane, previous: FinishedTrial) -> LaneChange | None:
    if previous.assignment != lane.assignment:
        return None
    first = history.start_of_assignment(lane)
    if first.tree == lane.candidate.tree or first.disqualified:
        return None
    return LaneChange(history.tree(first.tree), history.tree(lane.candidate.tree))


def _has_moved(lane: Lane, steps: Sequence[LaneStep]) -> bool:
    return lane.candidate.id not in (steps[0].parent, steps[0].candidate)
