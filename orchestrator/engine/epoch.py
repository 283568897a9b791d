"""Gets an epoch's plan from a fresh Advisor, and puts the lanes on their assignments."""

from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

import structlog

from orchestrator.agents.base import AgentRequest, AgentResult, EndReason
from orchestrator.engine.contexts import advisor_context
from orchestrator.engine.control import Stop
from orchestrator.engine.invocation import invoke
from orchestrator.engine.outages import OUTAGES_BEFORE_ERROR
from orchestrator.engine.run import AgentSlot, Run
from orchestrator.search.contexts.advisor import FileRequests
from orchestrator.search.contexts.builder import Context
from orchestrator.search.lanes import (
    SEED,
    Assignment,
    Candidate,
    Lane,
    assign,
    goes_on,
    sampling_lane,
)
from orchestrator.search.plan import (
    UnusablePlan,
    default_plan,
    duplicates_in,
    files_asked_for,
    pages_asked_for,
    plan_schema,
    read_plan,
    sampling_plan,
)
from orchestrator.search.stop_rules import is_redirection, redirect_if_stalled
from orchestrator.store.run.history import History
from orchestrator.store.run.transaction import Transaction

log = structlog.get_logger()
EPOCHS_WITHOUT_A_PLAN = 2  # in a row; one more pauses the run
PAGE_TURNS = 6  # through the raw record, for one plan
_PAGES_AT_ONCE = 10


class _AdvisorFault(Exception):
    """The Advisor's invocation failed. Unlike a plan's mistakes, no context reports this."""


@dataclass
class _Planning:
    """What the Advisor's invocations for one epoch share. It holds none of their reasoning."""

    slot: AgentSlot
    epoch: int
    files: FileRequests

    def accept_request(self, reply: str) -> bool:
        """Note the files that a reply asks for, if it asks for any and still may."""
        if not (self.files.left and (asked := files_asked_for(reply))):
            return False
        log.info("the Advisor asks for files", epoch=self.epoch, files=asked)
        self.files = FileRequests((*self.files.asked, *asked), self.files.left - 1)
        return True


async def plan_epoch(run: Run) -> None:
    """Open the next epoch. After too many unusable plans, the lanes keep their directions."""
    run.resize_workers()
    epoch = await run.store.read(History.last_epoch) + 1
    run.progress.epoch, run.progress.doing = epoch, "planning"
    if run.advisor is None:
        await open_epoch(run, epoch, None)
        return

    planning = _Planning(run.advisor, epoch, FileRequests(left=run.config.advisor.file_requests))
    rejected, cause = None, ""
    for attempt in range(1 + run.config.advisor.retries):
        try:
            plan = await _ask_advisor(run, planning, rejected)
        except (UnusablePlan, _AdvisorFault) as problem:
            if run.control.stop:
                return
            cause = str(problem)
            await _record_problem(run, "unusable-plan", epoch, cause)
            if isinstance(problem, UnusablePlan):
                rejected = cause
            else:
                await run.control.back_off(attempt + 1)
        else:
            await open_epoch(run, epoch, await _without_duplicates(run, planning, plan))
            return

    if await run.store.read(History.fallbacks_in_a_row) < EPOCHS_WITHOUT_A_PLAN:
        await open_epoch(run, epoch, None)
    else:
        why = f"the Advisor has given no usable plan for {EPOCHS_WITHOUT_A_PLAN + 1} epochs"
        run.control.drain(Stop("paused", "plans", f"{why}. The last problem: {cause}"))


async def _without_duplicates(
    run: Run, planning: _Planning, plan: list[Assignment]
) -> list[Assignment]:
    """Send duplicate assignments back once. If that brings nothing usable, the plan stands."""
    if (same := duplicates_in(plan)) and not run.control.stop:
        await _record_problem(run, "duplicate-assignments", plan[0].epoch, same)
        with suppress(UnusablePlan, _AdvisorFault):
            return await _ask_advisor(run, planning, same)
    return plan


async def _ask_advisor(run: Run, planning: _Planning, rejected: str | None) -> list[Assignment]:
    """Invoke the Advisor until it gives a plan instead of asking for files or pages."""
    slot, epoch = planning.slot, planning.epoch
    turns = PAGE_TURNS if run.config.search.evidence == "record" else 0
    pages: list[int] = []
    outages = 0
    while True:
        build_context = partial(
            advisor_context,
            run,
            slot=slot,
            rejected=rejected,
            pages=pages,
            turns=turns,
            requests=planning.files,
        )
        result = await _invoke(run, slot, epoch, await run.store.read(build_context))
        try:
            return await run.store.read(partial(_plan_in, run, result.reply, epoch))
        except UnusablePlan as problem:
            outages += result.reason == EndReason.OUTAGE
            may_retry = outages <= OUTAGES_BEFORE_ERROR and not run.control.stop
            if result.reason == EndReason.OUTAGE and may_retry:
                continue  # the next invocation starts when the provider is back
            if result.fault:
                raise _AdvisorFault(result.fault) from None
            if not run.control.stop and planning.accept_request(result.reply):
                continue
            asked = pages_asked_for(result.reply, epoch - 1)[:_PAGES_AT_ONCE]
            if not (turns and asked) or run.control.stop:
                raise UnusablePlan("; ".join([str(problem), *result.notes])) from None
            pages, turns = [*pages, *asked], turns - 1


async def _invoke(run: Run, slot: AgentSlot, epoch: int, context: Context) -> AgentResult:
    await run.require_disk_space()
    invocation = await run.store.write(lambda tx: tx.add_invocation(context, epoch))
    variables, schema = {"SLA_EPOCH": str(epoch)}, plan_schema(run.contexts.workers)
    request = AgentRequest(slot.config, context, variables, reply_schema=schema)
    result = await invoke(run, slot, invocation, request)
    await run.store.write(lambda tx: tx.set_transcript(invocation, result.transcript))
    return result


def _plan_in(run: Run, reply: str, epoch: int, history: History) -> list[Assignment]:
    return read_plan(reply, epoch, run.contexts.workers, history.named)


async def _record_problem(run: Run, kind: str, epoch: int, cause: str) -> None:
    log.warning(kind.replace("-", " "), epoch=epoch, cause=cause)
    await run.store.write(
        partial(Transaction.add_event, kind=kind, detail=f"epoch {epoch}: {cause}")
    )


async def open_epoch(run: Run, epoch: int, plan: list[Assignment] | None) -> None:
    """Store a new epoch with its assignments. Without a plan, lanes keep their directions."""

    def record(tx: Transaction) -> list[Assignment]:
        lanes = tx.lanes(run.contexts.workers)
        planned = _assignments(run, tx, epoch, plan, lanes)
        trials = run.config.workers.trials
        assignments = [redirect_if_stalled(a, lanes.get(a.worker), trials) for a in planned]
        for stalled in set(planned) - set(assignments):
            tx.add_event("redirected", f"epoch {epoch}: Worker {stalled.worker} had stalled")
        fallback = plan is None and run.advisor is not None
        tx.add_epoch(assignments, tx.best(), fallback)
        if fallback:
            tx.add_event("no-plan", f"epoch {epoch}: the lanes keep their directions")
        if run.config.search.schedule == "barrier":  # else each waits for its running trial
            for assignment in assignments:
                apply_assignment(run, tx, assignment)
        return assignments

    assignments = await run.store.write(record)
    log.info("epoch", epoch=epoch, directions=[a.direction for a in assignments])


async def apply_waiting_assignment(run: Run, worker: int) -> None:
    """Put a lane on the assignment that a rolling epoch gave it during its last trial."""

    def waiting(history: History) -> Assignment | None:
        lane, latest = history.lane(worker), history.last_plan().get(worker)
        return None if lane and lane.assignment == latest else latest

    if assignment := await run.store.read(waiting):
        await run.store.write(lambda tx: apply_assignment(run, tx, assignment))


def apply_assignment(run: Run, tx: Transaction, assignment: Assignment) -> None:
    """Put a Worker's lane on an assignment, with the candidate that it starts from."""
    lane = tx.lane(assignment.worker)
    if assignment.start is None:
        start = tx.best_at_plan(assignment.epoch)
    else:
        start = tx.candidate(assignment.start)
    if start.score is None and start.id != SEED:  # disqualified or rescored since the plan
        start = tx.best()
    if run.config.search.best_of_n:
        lanes = map(tx.lane, range(1, run.contexts.workers + 1))
        origin = next((each.candidate for each in lanes if each and each.fixed), start)
        tx.set_lane(sampling_lane(assignment, origin))
    else:
        tx.set_lane(_assigned(run, tx, lane, assignment, start))


def _assigned(
    run: Run, history: History, lane: Lane | None, assignment: Assignment, start: Candidate
) -> Lane:
    """Return the lane on its new assignment.

    One that starts anew gets its starting candidate's toolbox, unless it had stalled. One that
    goes on moves onto the best, if that contains its candidate.
    """
    new = assign(lane, assignment, start)
    if lane is None or not goes_on(lane, assignment):
        toolbox = None if is_redirection(assignment) else history.toolbox_of(start.id)
        return replace(new, toolbox=toolbox)
    is_behind = start.id != lane.candidate.id and start.score is not None
    if run.config.search.catch_up and is_behind and history.contains(start, lane.candidate):
        return replace(new, candidate=start)
    return new


def plan_is_outdated(run: Run, history: History) -> bool:
    """Return whether a fork or a resume has changed the method since the last plan."""
    plan = list(history.last_plan().values())
    if not plan:
        return False
    sampling = set(plan) == set(sampling_plan(plan[0].epoch, len(plan)))
    if run.config.search.best_of_n:
        return not sampling
    return sampling or not all(_may_stand(run, assignment) for assignment in plan)


def _assignments(
    run: Run, tx: Transaction, epoch: int, plan: list[Assignment] | None, lanes: dict[int, Lane]
) -> list[Assignment]:
    """Return the epoch's assignments: the plan's, and else those that still stand."""
    workers = run.contexts.workers
    if run.config.search.best_of_n:
        return sampling_plan(epoch, workers)
    lanes = {worker: lane for worker, lane in lanes.items() if _may_stand(run, lane.assignment)}
    standing = {each.worker: each for each in default_plan(epoch, workers, lanes)}
    if run.config.search.schedule == "barrier":
        return plan or list(standing.values())
    for worker, waiting in tx.last_plan().items():
        applied = worker in lanes and lanes[worker].assignment == waiting
        is_due = worker <= workers and not applied and not tx.has_finished(worker)
        if is_due and _may_stand(run, waiting):
            standing[worker] = replace(waiting, epoch=epoch)
    return list((standing | {each.worker: each for each in plan or ()}).values())


def _may_stand(run: Run, assignment: Assignment) -> bool:
    """Return whether an assignment carries over. An Advisor's does not once it is removed."""
    is_open = assignment.direction.split("-")[:2] == ["open", str(assignment.worker)]
    return is_open or run.advisor is not None
