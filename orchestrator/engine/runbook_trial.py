"""Runs a trial under a runbook, which may take several fresh invocations and survive a stop."""

import math
from dataclasses import dataclass, replace
from functools import partial

from evaluators.edit_rules import CheckedFiles
from evaluators.files.tree import Tree
from evaluators.task import Task
from orchestrator.agents.base import AgentResult, EndReason, is_readable
from orchestrator.agents.runbook_command import COMMAND, RunbookCommand
from orchestrator.agents.statem_command import StatemCommand
from orchestrator.config.load import pinned_runbook
from orchestrator.engine.active_trial import ActiveTrial, OpenTrial
from orchestrator.engine.contexts import worker_context
from orchestrator.engine.invocation import invoke
from orchestrator.engine.outcome import record_interruption
from orchestrator.engine.practices import report_unused_practices
from orchestrator.engine.run import Run
from orchestrator.engine.starting_point import StartingPoint, starting_point, starting_point_of
from orchestrator.runbook import messages
from orchestrator.runbook.runner import count_stop_attempt
from orchestrator.runbook.state import Event, State
from orchestrator.search.contexts.builder import Context
from orchestrator.search.lanes import Lane
from orchestrator.store import runbooks
from orchestrator.store.run.history import History, Trial
from orchestrator.store.run.transaction import Transaction
from orchestrator.store.runbooks import RunbookCheckpoint
from orchestrator.text import clip, size_of

_SESSION = "trial"
_MOST_EVENTS = 1000


class RunbookTrial(ActiveTrial):
    """A trial whose Worker is invoked again until it has finished its runbook."""

    @classmethod
    async def start(cls, run: Run, worker: int) -> "RunbookTrial":
        """Store a new trial, with its own copy of the Workers' runbook."""

        def begin(tx: Transaction) -> "RunbookTrial":
            start = starting_point(run, tx, worker)
            trial = tx.add_trial(start.lane, start.number)
            pinned = pinned_runbook(tx.settings().prompts, run.config, run.task)
            runbooks.begin(tx, trial, pinned)
            report_unused_practices(run, tx, worker, pinned.runbook.nodes)
            return cls._at(start, trial, run, submissions=0)

        return await run.store.write(begin)

    @classmethod
    async def resume(cls, run: Run, worker: int) -> "RunbookTrial | None":
        """Return the Worker's suspended trial, if it has one."""

        def find(history: History) -> "RunbookTrial | None":
            for trial, _ in suspended_trials(history, worker):
                start = starting_point(run, history, worker)
                return cls._at(start, trial, run, len(history.submissions(trial)))
            return None

        return await run.store.read(find)

    @classmethod
    def _at(cls, start: StartingPoint, trial: Trial, run: Run, submissions: int) -> "RunbookTrial":
        active = cls(start.lane, trial, start.tree, run, submissions_used=submissions)
        return replace(active, resume_from=start.ported, toolbox=start.toolbox)

    async def run_agent(self) -> AgentResult:
        """Invoke the Worker until the runbook is finished, or something forbids another try."""
        run, reply = self.run, ""
        while True:
            checkpoint, context, invocation = await run.store.write(self._add_invocation)
            tokens, seconds = allowance(run, checkpoint)
            request = replace(
                self.request(context),
                role=self.slot.config.model_copy(update={"timeout": seconds}),
                resume_from=await run.store.read(self._saved_workspace),
                commands=[RunbookCommand(context.for_phases), StatemCommand(context.for_phases)],
            )
            runbook = _StoredRunbook(self, checkpoint)
            work = await invoke(
                run,
                self.slot,
                invocation,
                request,
                tokens=tokens,
                judge=self.judge,
                runbook=runbook,
                trial=self.trial.id,
                toolbox=self.save_toolbox,
            )
            reply = work.reply.strip() or reply
            if not await run.store.write(
                partial(self._end_invocation, invocation, checkpoint, work)
            ):
                return replace(work, reply=reply)

    def is_suspended(self, work: AgentResult) -> bool:
        """Return whether a pause or the loss of its node cut the Worker off."""
        control = self.run.control
        status = control.stop.status if control.stop else None
        was_paused = bool(work.fault) and control.halted and status == "paused"
        return was_paused or (work.reason.is_interruption and status != "finished")

    def close(self, tx: Transaction, work: AgentResult) -> AgentResult:
        """Close the runbook, and return the work with the last saved files and a note on it."""
        checkpoint, timeout = self._checkpoint(tx), self.run.config.workers.timeout
        if work.files is None and checkpoint.workspace:
            files = self.run.task.apply_edit_rules(tx.tree(checkpoint.workspace), self.tree)
            work = replace(work, files=files)
        runbooks.close(tx, checkpoint.id)
        if checkpoint.state.status != "finished":
            note = unfinished(checkpoint.state)
            if checkpoint.seconds >= timeout and not work.reason.is_limit:  # as the agent ended
                note = f"the agent ran out of time after {timeout:g} s; {note}"
            return work.with_note(note)
        if checkpoint.moved_with not in (None, checkpoint.workspace):
            return work.with_note("the files changed after the runbook's last move")
        return work

    def _add_invocation(self, tx: Transaction) -> tuple[RunbookCheckpoint, Context, int]:
        """Build the next invocation's context, with the runbook's status, and store it."""
        run, checkpoint = self.run, self._checkpoint(tx)
        slot, state = self.slot, checkpoint.state
        room = slot.limits.size // 4
        [(_, latest)] = runbooks.history_of(tx.connection, checkpoint.id, tail=1)
        sent_back = latest.event == "stop_blocked"
        standing, is_cut = runbook_status_within(room, state, sent_back)

        def section(advice: str) -> tuple[str, str]:
            return run.contexts.templates.render(
                "runbook",
                checks=[clip(check, room // 8) for check in run.task.spec.checks[:4]],
                sent_back=sent_back,
                resumed=checkpoint.invocations > 0,
                has_in_hook=bool(state.node.in_hook),
                standing=standing,
                advice=advice,
            )

        left = max(slot.limits.size - size_of("\n".join(section(""))), slot.limits.size // 3)
        smaller = replace(slot, limits=replace(slot.limits, size=left))
        tokens, seconds = allowance(run, checkpoint)
        own = slot.config.model_copy(update={"timeout": seconds, "tokens": tokens})
        start = replace(starting_point_of(run, tx, self.lane), toolbox=self.toolbox)
        phases = state.pinned.runbook.nodes
        context = worker_context(run, tx, replace(smaller, config=own), start, phases)
        stable, rest = section(context.for_phases.get(state.phase, ""))
        context = replace(context, stable=context.stable + stable, rest=f"{context.rest}\n{rest}")
        context = replace(context, truncated=context.truncated or is_cut)
        return checkpoint, context, tx.add_invocation(context, self.trial.rank.epoch, self.trial)

    def _end_invocation(
        self, invocation: int, before: RunbookCheckpoint, work: AgentResult, tx: Transaction
    ) -> bool:
        """Store what an invocation left, and return whether another is to follow."""
        tx.set_transcript(invocation, work.transcript)
        self.save_progress(tx, before, work.files, work.seconds)
        if work.files is None:
            adopt_last_checkpoint(tx, self.trial, before)
        checkpoint, run = self._checkpoint(tx), self.run
        if work.reason != EndReason.DONE or run.control.halted:
            return False
        if checkpoint.state.status != "open" or not has_allowance(run, checkpoint):
            return False
        if tx.candidate(checkpoint.parent).disqualified:
            return False
        retries = run.config.workers.runbook_retries
        state, event = count_stop_attempt(checkpoint.state, _SESSION, retries, math.inf)
        runbooks.commit(tx.connection, checkpoint.id, state.but(revision=state.revision + 1), event)
        return not state.holds[_SESSION].released

    def save_progress(
        self,
        tx: Transaction,
        before: RunbookCheckpoint,
        files: CheckedFiles | None,
        seconds: float,
        *,
        moved: bool = False,
    ) -> None:
        """Store the workspace, and the seconds used since the checkpoint `before`."""
        runbooks.save_seconds(tx, before.id, before.seconds + max(0.0, seconds))
        if files and is_readable(files, self.tree):
            tx.add_checkpoint(self.trial.id, files.tree)
            like = tx.tree(self.lane.candidate.tree)
            runbooks.save_workspace(tx, before.id, files.tree, like, moved=moved)

    def _saved_workspace(self, history: History) -> Tree | None:
        workspace = self._checkpoint(history).workspace
        return history.tree(workspace) if workspace else self.resume_from

    def _checkpoint(self, history: History) -> RunbookCheckpoint:
        checkpoint = runbooks.checkpoint_of(history, self.trial)
        assert checkpoint is not None
        return checkpoint


@dataclass(frozen=True)
class _StoredRunbook:
    """The `RunbookClient` of one invocation, which began at `checkpoint`."""

    active: RunbookTrial
    checkpoint: RunbookCheckpoint

    async def runbook_read(self) -> State:
        return await self.active.run.store.read(
            lambda history: runbooks.state_of(history.connection, self.checkpoint.id)
        )

    async def runbook_commit(
        self, state: State, event: Event | None, files: CheckedFiles | None, seconds: float
    ) -> bool:
        def commit(tx: Transaction) -> bool:
            ours = state.but(pinned=self.checkpoint.state.pinned)  # whatever a node may say
            if not runbooks.commit(tx.connection, self.checkpoint.id, ours, event):
                return False
            moved = bool(event and event.event in ("goto", "in_hook"))
            self.active.save_progress(tx, self.checkpoint, files, seconds, moved=moved)
            return True

        return await self.active.run.store.write(commit)

    async def runbook_history(self, tail: int) -> list[tuple[str, Event]]:
        tail = min(max(tail, 1), _MOST_EVENTS)
        events = await self.active.run.store.read(
            lambda history: runbooks.history_of(history.connection, self.checkpoint.id, tail)
        )
        return [(f"{time:%Y-%m-%d %H:%M:%SZ}", event) for time, event in events]


def runbook_status_within(room: int, state: State, sent_back: bool) -> tuple[str, bool]:
    """Return the runbook's status within `room` bytes, and whether it was cut.

    Old notes go first, so that the failure stays.
    """
    describe = messages.obligations if sent_back else messages.current
    text = whole = describe(state, COMMAND)
    while size_of(text) > room and len(state.notes) > 1:
        state = state.but(notes=state.notes[1:])
        text = describe(state, COMMAND)
    return clip(text, room), size_of(whole) > room


def allowance(run: Run, checkpoint: RunbookCheckpoint) -> tuple[int | None, float]:
    """Return the tokens and the seconds that are left to the trial."""
    workers = run.config.workers
    tokens = workers.tokens and workers.tokens - checkpoint.tokens
    return tokens, workers.timeout - checkpoint.seconds


def has_allowance(run: Run, checkpoint: RunbookCheckpoint) -> bool:
    return all(left is None or left > 0 for left in allowance(run, checkpoint))


def unfinished(state: State) -> str:
    """Return the note that says where a runbook was left."""
    blocked = state.visit.blocked
    failing = f", blocked by {clip(blocked.obstacles[0].what, 200)}" if blocked else ""
    return f"the runbook was left unfinished in {clip(state.phase, 100)}{failing}"


def suspended_trials(
    history: History, worker: int | None = None
) -> list[tuple[Trial, RunbookCheckpoint]]:
    """Return the open runbook trials of a Worker that is not at work, or of all Workers."""
    own = [trial for trial in history.open_trials() if worker in (None, trial.rank.worker)]
    found = [(trial, runbooks.checkpoint_of(history, trial)) for trial in own]
    return [(trial, checkpoint) for trial, checkpoint in found if checkpoint]


def adopt_last_checkpoint(tx: Transaction, trial: Trial, checkpoint: RunbookCheckpoint) -> None:
    """Make the trial's last checkpoint its saved workspace, which is never newer."""
    for tree in tx.checkpoints(trial.id)[:1]:
        runbooks.save_workspace(tx, checkpoint.id, tree, tx.tree(tx.start_of(trial).tree))


def is_resumable(run: Run, trial: Trial, checkpoint: RunbookCheckpoint, history: History) -> bool:
    """Return whether a suspended trial can go on, under the runbook that it began with."""
    workers, (epoch, worker, number) = run.config.workers, trial.rank
    is_due = run.config.search.schedule == "rolling" or (
        epoch == history.last_epoch() and number <= workers.trials
    )
    return bool(
        is_due
        and worker <= workers.count
        and run.workers[worker].agent.has_tools
        and has_allowance(run, checkpoint)
        and _own_lane(history, trial, checkpoint)
    )


def submit_saved_workspace(
    task: Task, trial: Trial, checkpoint: RunbookCheckpoint, tx: Transaction
) -> Trial | None:
    """Make a trial's saved workspace its submission, as work that was cut short.

    With nothing to judge, the trial ends here and None is returned.
    """
    if checkpoint.workspace and (lane := _own_lane(tx, trial, checkpoint)):
        start = tx.with_carried_outputs(lane.candidate.tree, task.spec.carry)
        files = task.apply_edit_rules(tx.tree(checkpoint.workspace), start)
        if not files.violation and files.tree.digest != start.digest:
            trial = OpenTrial(lane, trial, start).add_submission(tx, files)
    if trial.candidate is None:
        abandon_trial(tx, trial, checkpoint)
        return None
    notes = "" if checkpoint.state.status == "finished" else unfinished(checkpoint.state)
    trial = replace(trial, notes=notes, fault="the trial was interrupted, and could not go on")
    trial = replace(trial, end_reason=EndReason.FAULT.value)
    tx.set_work(trial, report="")
    runbooks.close(tx, checkpoint.id)
    return trial


def abandon_trial(tx: Transaction, trial: Trial, checkpoint: RunbookCheckpoint) -> None:
    """End the trial with no judge. Its saved workspace becomes a candidate for people to see."""
    lane, parent = tx.lane(trial.rank.worker), tx.candidate(checkpoint.parent)
    if lane and checkpoint.workspace and checkpoint.workspace != parent.tree:
        tree, lane = tx.tree(checkpoint.workspace), replace(lane, candidate=parent)
        trial = replace(trial, candidate=tx.add_candidate(tree, lane, trial.rank))
    runbooks.close(tx, checkpoint.id)
    record_interruption(tx, trial)


def _own_lane(history: History, trial: Trial, checkpoint: RunbookCheckpoint) -> Lane | None:
    """Return the trial's lane, unless a person's revision has moved it since."""
    lane = history.lane(trial.rank.worker)
    if lane is None or lane.candidate.disqualified:
        return None
    is_same = (lane.candidate.id, lane.assignment.epoch) == (checkpoint.parent, trial.rank.epoch)
    return lane if is_same else None
