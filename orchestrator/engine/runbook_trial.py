"""A trial's course through its runbook, which may take several fresh invocations."""

import math
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial

from evaluators.edit_rules import CheckedFiles
from evaluators.files.tree import Tree
from orchestrator.agents.base import Service
from orchestrator.agents.runbook_command import COMMAND, RunbookCommand
from orchestrator.engine.contexts import worker_context
from orchestrator.engine.invocation import InvocationResult, ResumeState, invoke
from orchestrator.engine.run import Run
from orchestrator.engine.submissions import Submissions
from orchestrator.runbook import messages
from orchestrator.runbook.runner import held_back
from orchestrator.runbook.state import Event, State
from orchestrator.search.contexts.builder import Context
from orchestrator.search.evidence import Diagnostics
from orchestrator.search.lanes import Lane, Outcome
from orchestrator.store import runbooks
from orchestrator.store.run.history import History, Trial
from orchestrator.store.run.transaction import Transaction
from orchestrator.store.runbooks import RunbookCheckpoint
from orchestrator.text import clip, size_of

_SESSION = "trial"
_MOST_EVENTS = 1000


@dataclass(frozen=True)
class RunbookTrial:
    run: Run
    lane: Lane
    trial: Trial
    tree: Tree  # that the trial started from

    async def follow(
        self, variables: Mapping[str, str], judge: Callable[[CheckedFiles], Awaitable[str]] | None
    ) -> InvocationResult:
        """Until the runbook is finished, or something forbids another invocation."""
        run, reply = self.run, ""
        while True:
            checkpoint, context, invocation = await run.store.write(self._brief)
            tokens, seconds = allowance(run, checkpoint)
            command = RunbookCommand(context.for_phases)
            saved = await run.store.read(self._saved)
            ending = await invoke(
                run,
                run.workers[self.trial.rank.worker],
                invocation,
                context,
                variables,
                tree=self.tree,
                tokens=tokens,
                judge=judge,
                continuation=ResumeState(saved, seconds, [command], self._services(checkpoint)),
            )
            reply = ending.session.reply = ending.session.reply.strip() or reply
            if not await run.store.write(partial(self._keep, invocation, checkpoint, ending)):
                return ending

    def close(self, tx: Transaction, ending: InvocationResult) -> None:
        """In the step that commits the trial's work. Leaves the desk with the last saved files."""
        checkpoint, session = self._mark(tx), ending.session
        if session.submission is None and checkpoint.workspace:
            session.submission = self.run.task.apply_edit_rules(
                tx.tree(checkpoint.workspace), self.tree
            )
        remark = None
        if checkpoint.state.status != "finished":
            remark = unfinished(checkpoint.state)
            timeout = self.run.config.workers.timeout
            if (
                checkpoint.seconds >= timeout and not ending.exhausted
            ):  # as an invocation was ending
                remark = f"the agent ran out of time after {timeout:g} s; {remark}"
        elif checkpoint.moved_with not in (None, checkpoint.workspace):
            remark = "the files changed after the runbook's last move"
        if remark and remark not in session.notes:  # a step may be repeated
            session.notes.append(remark)
        runbooks.close(tx, checkpoint.id)

    def _brief(self, tx: Transaction) -> tuple[RunbookCheckpoint, Context, int]:
        run, checkpoint = self.run, self._mark(tx)
        slot, state = run.workers[self.trial.rank.worker], checkpoint.state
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
        context = worker_context(run, tx, smaller, self.lane, state.pinned.runbook.nodes)
        stable, rest = section(context.for_phases.get(state.phase, ""))
        context = replace(context, stable=context.stable + stable, rest=f"{context.rest}\n{rest}")
        context = replace(context, truncated=context.truncated or is_cut)
        return checkpoint, context, tx.add_invocation(context, self.trial.rank.epoch, self.trial)

    def _services(self, checkpoint: RunbookCheckpoint) -> dict[str, Service]:
        store = self.run.store

        async def runbook_read() -> State:
            return await store.read(
                lambda history: runbooks.state_of(history.connection, checkpoint.id)
            )

        async def runbook_commit(
            state: State, event: Event | None, files: CheckedFiles | None, seconds: float
        ) -> bool:
            def commit(tx: Transaction) -> bool:
                ours = state.but(pinned=checkpoint.state.pinned)  # whatever a node may say
                if not runbooks.commit(tx.connection, checkpoint.id, ours, event):
                    return False
                moved = bool(event and event.event in ("goto", "in_hook"))
                self._save(tx, checkpoint, files, seconds, moved=moved)
                return True

            return await store.write(commit)

        async def runbook_history(tail: int) -> list[tuple[str, Event]]:
            tail = min(max(tail, 1), _MOST_EVENTS)
            events = await store.read(
                lambda h: runbooks.history_of(h.connection, checkpoint.id, tail)
            )
            return [(f"{time:%Y-%m-%d %H:%M:%SZ}", event) for time, event in events]

        return {each.__name__: each for each in (runbook_read, runbook_commit, runbook_history)}

    def _keep(
        self, invocation: int, before: RunbookCheckpoint, ending: InvocationResult, tx: Transaction
    ) -> bool:
        """What an invocation left. Says whether another is to follow."""
        session = ending.session
        tx.set_transcript(invocation, session.transcript)
        self._save(tx, before, session.submission, session.seconds_used())
        checkpoint, run = self._mark(tx), self.run
        if ending.fault or ending.stopped or ending.exhausted or run.control.halted:
            return False
        if checkpoint.state.status != "open" or not has_allowance(run, checkpoint):
            return False
        if tx.candidate(checkpoint.parent).disqualified:
            return False
        retries = run.config.workers.runbook_retries
        state, event = held_back(checkpoint.state, _SESSION, retries, math.inf)
        runbooks.commit(tx.connection, checkpoint.id, state.but(revision=state.revision + 1), event)
        return not state.holds[_SESSION].released

    def _save(
        self,
        tx: Transaction,
        before: RunbookCheckpoint,
        files: CheckedFiles | None,
        seconds: float,
        *,
        moved: bool = False,
    ) -> None:
        runbooks.keep_seconds(tx, before.id, before.seconds + max(0.0, seconds))
        # A workspace that could not be read comes as the trial's first files, with a violation.
        if files and not (files.violation and files.tree.digest == self.tree.digest):
            like = tx.tree(self.lane.candidate.tree)
            runbooks.keep_workspace(tx, before.id, files.tree, like, moved=moved)

    def _saved(self, history: History) -> Tree | None:
        workspace = self._mark(history).workspace
        return history.tree(workspace) if workspace else None

    def _mark(self, history: History) -> RunbookCheckpoint:
        checkpoint = runbooks.checkpoint_of(history, self.trial)
        assert checkpoint is not None
        return checkpoint


def runbook_status_within(room: int, state: State, sent_back: bool) -> tuple[str, bool]:
    """And whether anything was left out. Old notes go first, so that the failure stays."""
    word = messages.obligations if sent_back else messages.current
    text = whole = word(state, COMMAND)
    while size_of(text) > room and len(state.notes) > 1:
        state = state.but(notes=state.notes[1:])
        text = word(state, COMMAND)
    return clip(text, room), size_of(whole) > room


def allowance(run: Run, checkpoint: RunbookCheckpoint) -> tuple[int | None, float]:
    """The tokens and the seconds that are left to the trial."""
    workers_config = run.config.workers
    return (
        workers_config.tokens and workers_config.tokens - checkpoint.tokens,
        workers_config.timeout - checkpoint.seconds,
    )


def has_allowance(run: Run, checkpoint: RunbookCheckpoint) -> bool:
    return all(left is None or left > 0 for left in allowance(run, checkpoint))


def unfinished(state: State) -> str:
    blocked = state.visit.blocked
    failing = f", blocked by {clip(blocked.obstacles[0].what, 200)}" if blocked else ""
    return f"the runbook was left unfinished in {clip(state.phase, 100)}{failing}"


def suspended_trials(
    history: History, worker: int | None = None
) -> list[tuple[Trial, RunbookCheckpoint]]:
    """Of one Worker between its trials, or of all while none is at work."""
    own = [trial for trial in history.open_trials() if worker in (None, trial.rank.worker)]
    marks = [(trial, runbooks.checkpoint_of(history, trial)) for trial in own]
    return [(trial, checkpoint) for trial, checkpoint in marks if checkpoint]


def is_resumable(run: Run, trial: Trial, checkpoint: RunbookCheckpoint, history: History) -> bool:
    """It keeps the runbook that it pinned, whatever the run's is now."""
    workers_config, (epoch, worker, number) = run.config.workers, trial.rank
    has_a_turn = run.config.search.schedule == "rolling" or (
        epoch == history.last_epoch() and number <= workers_config.trials
    )
    return bool(
        has_a_turn
        and worker <= workers_config.count
        and run.workers[worker].agent.has_tools
        and has_allowance(run, checkpoint)
        and _own_lane(history, trial, checkpoint)
    )


def submit_saved_workspace(
    run: Run, trial: Trial, checkpoint: RunbookCheckpoint, tx: Transaction
) -> Trial | None:
    """The saved workspace goes to the judge, as work that was cut short. With nothing to judge,
    the trial ends here."""
    if checkpoint.workspace and (lane := _own_lane(tx, trial, checkpoint)):
        start = tx.with_carried_outputs(lane.candidate.tree, run.task.spec.carry)
        files = run.task.apply_edit_rules(tx.tree(checkpoint.workspace), start)
        if not files.violation and files.tree.digest != start.digest:
            trial = Submissions(run, lane, trial, 0).add(tx, files)
    if trial.candidate is None:
        abandon_trial(tx, trial, checkpoint)
        return None
    notes = "" if checkpoint.state.status == "finished" else unfinished(checkpoint.state)
    trial = replace(trial, notes=notes, fault="the trial was interrupted, and could not go on")
    tx.set_work(trial, report="")
    runbooks.close(tx, checkpoint.id)
    return trial


def abandon_trial(tx: Transaction, trial: Trial, checkpoint: RunbookCheckpoint) -> None:
    """Ends the trial with no judge. Its saved workspace becomes a candidate for people to see."""
    lane, parent = tx.lane(trial.rank.worker), tx.candidate(checkpoint.parent)
    if lane and checkpoint.workspace and checkpoint.workspace != parent.tree:
        tree, lane = tx.tree(checkpoint.workspace), replace(lane, candidate=parent)
        trial = replace(trial, candidate=tx.add_candidate(tree, lane, trial.rank))
    runbooks.close(tx, checkpoint.id)
    end_unjudged(tx, trial)


def end_unjudged(tx: Transaction, trial: Trial) -> None:
    stopped = Diagnostics("the run stopped before the Worker had finished")
    tx.end_trial(trial, Outcome.INTERRUPTED, None, stopped)


def _own_lane(history: History, trial: Trial, checkpoint: RunbookCheckpoint) -> Lane | None:
    """A person's revision may have moved it since."""
    lane = history.lane(trial.rank.worker)
    if lane is None or lane.candidate.disqualified:
        return None
    is_same = (lane.candidate.id, lane.assignment.epoch) == (checkpoint.parent, trial.rank.epoch)
    return lane if is_same else None
