"""`History` reads a run's search state. Its queries do not slow down as the run grows."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import Any

from sqlalchemy import ColumnElement, Row, and_, select

from evaluators.files.tree import Tree
from orchestrator.search.early_finish import may_end_assignment, repeats
from orchestrator.search.evidence import (
    MOST_EPOCHS,
    RECENT_ATTEMPTS,
    Diagnostics,
    Evidence,
    FinishedTrial,
)
from orchestrator.search.lanes import SEED, Assignment, Candidate, Lane, Outcome, TrialKey
from orchestrator.search.scores import pooled_spread, samples_near
from orchestrator.store.run import spend
from orchestrator.store.run.checkpoints import CheckpointReader
from orchestrator.store.run.lane_memory import LaneMemory
from orchestrator.store.run.lineage import Directions, Lineage
from orchestrator.store.run.profiles import ProfileReader
from orchestrator.store.run.tuning import TuningReader
from orchestrator.store.schema import search as t

COUNTED = [outcome.value for outcome in Outcome if outcome.counts]


@dataclass(frozen=True)
class StoredSettings:
    """A run's config, task and prompts, in the form in which they are stored."""

    config: str  # JSON
    task: Tree
    prompts: Tree
    judge_version: str


@dataclass(frozen=True)
class Trial:
    """A trial that has no outcome yet."""

    id: int
    rank: TrialKey
    candidate: int | None = None  # once its snapshot is committed
    notes: str = ""  # the engine's remarks on the snapshot
    fault: str | None = None  # what cut the agent short
    end_reason: str | None = None  # an `EndReason`, once its Worker has ended
    last_candidate: int | None = None  # the one that holds the files that its Worker left
    freed: int | None = None  # the trials left to its assignment, if its Worker said it was done


class History(Lineage, ProfileReader, Directions, CheckpointReader, LaneMemory, TuningReader):
    """A read-only view of one run, now or as of an earlier transaction.

    `RunStore.read` passes one to its function, and every `Transaction` is one. Settings, epochs,
    lanes and trials are read here. The base classes read the rest: `Scores` (scores.py) candidates
    and evaluations, `Lineage` (lineage.py) gains and merges, `Directions` (lineage.py) the
    statistics of each direction, `CheckpointReader` (checkpoints.py) checkpoints, and `LaneMemory`
    (lane_memory.py) what a lane remembers.
    """

    def status(self) -> str:
        return str(self._run().status)

    def stop_reason(self) -> str | None:
        reason: str | None = self._run().stop_reason
        return reason

    def spent(self) -> tuple[int, float]:
        """Return the run's tokens and dollars, with the reservations of open calls."""
        run = self._run()
        return run.tokens, run.usd

    def trials_and_seconds(self) -> tuple[int, float]:
        """Return the trials that have counted, and the time for which the run has been active."""
        run = self._run()
        return run.counted_trials, run.active_seconds

    def settings(self) -> StoredSettings:
        row = self._latest(t.settings)
        assert row is not None
        return StoredSettings(
            row.config, self.tree(row.task), self.tree(row.prompts), row.judge_version
        )

    def config_at_last_answer(self, model: str) -> str | None:
        """Return the config under which a model last reported usage, if it ever has."""
        totals = spend.by_role(self.connection, self.run_id, with_open=False)
        if not any(each.model == model and each.tokens > each.estimated for each in totals):
            return None  # without reading every call
        of = t.calls.c
        answers = self._rows(t.calls).where(of.model == model, ~of.estimated, of.tokens > 0)
        call = self.connection.execute(answers.order_by(of.seq.desc()).limit(1)).one()
        earlier = self._rows(t.settings).where(t.settings.c.seq <= call.seq)
        row = self.connection.execute(earlier.order_by(t.settings.c.seq.desc()).limit(1)).first()
        return row and row.config

    def has_event(self, kind: str, detail: str | None = None) -> bool:
        keys = {"kind": kind} | ({} if detail is None else {"detail": detail})
        return bool(self._find(t.events, (), 1, None, **keys))

    def last_epoch(self) -> int:
        return self._largest(t.epochs, "epoch")

    def trials_before_last_plan(self) -> int | None:
        """Return how many trials had counted when the last plan was made, if there is a plan."""
        epochs = self._recent_epochs(1)
        return epochs[0].counted_trials if epochs else None

    def best_at_plan(self, epoch: int) -> Candidate:
        """Return the candidate that was the best when an epoch was planned."""
        return self.candidate(self._one(t.epochs, epoch=epoch).best)

    def last_plan(self) -> dict[int, Assignment]:
        rows = self._find(t.assignments, epoch=self.last_epoch())
        return {row.worker: _assignment_of(row) for row in rows}

    def guidance(self) -> dict[int, str]:
        """Return the guidance that is in force, by number."""
        return {row.id: row.text for row in self._find(t.guidance, ("id",), before="withdrawn_seq")}

    def fallbacks_in_a_row(self) -> int:
        """Return how many of the latest epochs in a row had no usable plan."""
        recent = [row.fallback for row in self._recent_epochs()]
        return recent.index(False) if False in recent else len(recent)

    def idleness_since(self, epoch: int) -> list[tuple[Outcome, bool]]:
        """Return the outcome of each counted trial from `epoch` on, and whether it was idle."""
        of = t.trials.c
        later = select(of.outcome, of.idle).where(self._counted(), of.epoch >= epoch)
        return [(Outcome(row.outcome), bool(row.idle)) for row in self.connection.execute(later)]

    def lane(self, worker: int) -> Lane | None:
        row = self._latest(t.lanes, worker=worker)
        if row is None:
            return None
        assignment = self._assignment(row.epoch, worker)
        port = assignment.port
        return Lane(
            assignment,
            self.candidate(row.candidate),
            row.since_epoch,
            row.fresh,
            row.last_trial,
            row.trials_without_gain,
            row.idle_trials,
            row.fixed,
            port_is_void=port is not None and self.candidate(port).score is None,
            toolbox=row.toolbox,
            is_done=bool(row.done),
        )

    def lanes(self, workers: int) -> dict[int, Lane]:
        return {worker: lane for worker in range(1, workers + 1) if (lane := self.lane(worker))}

    def has_finished(self, worker: int) -> bool:
        """Return whether a Worker has said that what the last plan asks of it is done.

        A rolling plan that was made during that trial may only have renewed its assignment.
        """
        lane = self.lane(worker)
        if not (lane and lane.is_done and (latest := self.last_plan().get(worker))):
            return False
        if latest == lane.assignment:
            return True
        if lane.last_trial is None or not repeats(latest, lane):
            return False
        planned = self._one(t.epochs, epoch=latest.epoch).seq
        return bool(planned < self._one(t.trials, id=lane.last_trial).end_seq)

    def incumbents(self, workers: int) -> set[str]:
        """Return the trees that new candidates must beat: the best's, and each lane's."""
        return {self.best().tree, *(lane.candidate.tree for lane in self.lanes(workers).values())}

    def trials_done(self, epoch: int) -> dict[int, int]:
        """Return how many trials have counted for each Worker that is assigned in an epoch."""
        workers = (row.worker for row in self._find(t.assignments, epoch=epoch))
        return {worker: self.trials_done_by(worker, epoch) for worker in workers}

    def trials_done_by(self, worker: int, epoch: int) -> int:
        rows = self._find(t.trials, epoch=epoch, worker=worker)
        return sum(self._has_happened(row.end_seq) and row.outcome in COUNTED for row in rows)

    def uncounted_attempts(self, lane: Lane, number: int) -> list[tuple[Outcome, Candidate | None]]:
        """Return the outcome and the files of each attempt at a lane's trial, latest first.

        Attempts that started from another candidate than the lane's are left out.
        """
        epoch, worker, attempts = lane.assignment.epoch, lane.assignment.worker, []
        for row in self._find(t.trials, ("-id",), epoch=epoch, worker=worker, number=number):
            if row.outcome and row.parent == lane.candidate.id:
                last = row.last_candidate or row.candidate
                attempts.append((Outcome(row.outcome), self.candidate(last) if last else None))
        return attempts

    def start_of(self, trial: Trial) -> Candidate:
        """Return the candidate that a trial started from."""
        return self.candidate(self._one(t.trials, id=trial.id).parent)

    def open_trials(self) -> list[Trial]:
        rows = self._find(t.trials, before="end_seq")
        return [self._open_trial(row) for row in sorted(rows, key=lambda row: row.id)]

    def open_trial(self, trial: int) -> Trial:
        return self._open_trial(self._one(t.trials, id=trial))

    def submissions(self, trial: Trial) -> list[Candidate]:
        """Return the trial's candidates that are for the judge, earliest first."""
        rows = sorted(self._find(t.candidates, trial=trial.id), key=lambda row: row.id)
        return [self._candidate(row) for row in rows]

    def attempt(self, trial: int) -> FinishedTrial:
        """Return a finished trial by its id."""
        return self._finished_trials(self._find(t.trials, id=trial))[0]

    def attempts(self, trials: Collection[int]) -> dict[int, FinishedTrial]:
        """Return finished trials by their ids."""
        if not trials:
            return {}
        rows = self._find_each(t.trials, "id", trials)
        return dict(zip((row.id for row in rows), self._finished_trials(rows), strict=True))

    def finished_trials_of(self, epoch: int) -> list[FinishedTrial]:
        """Return the counted trials of an epoch, latest first."""
        of = t.trials.c
        query = select(t.trials).where(self._counted(), of.epoch == epoch)
        latest_first = query.order_by(of.worker.desc(), of.number.desc())
        return self._finished_trials(self.connection.execute(latest_first).all())

    def latest_changes(self, count: int) -> list[tuple[Tree, Tree]]:
        """Return the files before and after each of the latest counted trials that left any."""
        of = t.trials.c
        query = select(of.parent, of.candidate).where(self._counted())
        latest = query.order_by(of.epoch.desc(), of.worker.desc(), of.number.desc()).limit(count)
        pairs = [row for row in self.connection.execute(latest) if row.candidate is not None]
        found = self.candidates({each for pair in pairs for each in pair})
        return [(self.tree(found[old].tree), self.tree(found[new].tree)) for old, new in pairs]

    def evidence(
        self, workers: int, attempts: int = RECENT_ATTEMPTS, *, rolling: bool = False
    ) -> Evidence:
        """Return what the Advisor is shown of the run.

        With `rolling`, recent trials are chosen by when they ended, because those that ended last
        may belong to early epochs.
        """
        best, revised = self.best(), self._revised_at()
        evaluation, estimate = self.evaluation(best.id), self.estimate(best.id)
        rank = (t.trials.c.epoch.desc(), t.trials.c.worker.desc(), t.trials.c.number.desc())
        order = (t.trials.c.end_seq.desc(),) if rolling else rank
        query = select(t.trials).where(self._counted()).order_by(*order).limit(attempts)
        latest = self._finished_trials(self.connection.execute(query).all())
        epochs = [row for row in reversed(self._recent_epochs()) if row.seq > revised]
        return Evidence(
            epoch=self.last_epoch() + 1,
            seed_score=self.candidate(SEED).score,
            best=best,
            best_diagnostics=Diagnostics.of(evaluation),
            progress=[(row.epoch, row.best_score) for row in epochs],
            lanes=self.lanes(workers),
            tallies=self.recent_direction_stats(),
            attempts=sorted(latest, key=lambda attempt: attempt.rank, reverse=True),
            noise=self.noise_at(best.score),
            best_repeats=estimate.repeats.count if estimate else 0,
            guidance=list(self.guidance().values()),
        )

    def noise_at(self, score: float | None) -> float | None:
        """Return the standard deviation of one measurement near a score, if repeats show it."""
        return None if score is None else pooled_spread(samples_near(self.noise_samples(), score))

    def _finished_trials(self, rows: Sequence[Row[Any]]) -> list[FinishedTrial]:
        """Convert rows of `trials`, giving those from before a revision their current scores."""
        revised = self._revised_at()
        assignments = {key: self._assignment(*key) for key in {(r.epoch, r.worker) for r in rows}}
        candidates = self.candidates({row.candidate for row in rows} - {None})
        duels = self.duel_records(candidates)
        attempts = []
        for row in rows:
            candidate = candidates.get(row.candidate)
            attempt = FinishedTrial(
                assignments[row.epoch, row.worker],
                row.number,
                Outcome(row.outcome),
                row.score,
                row.parent_score,
                Diagnostics(row.detail, row.metrics),
                row.report,
                twin=self.earliest_twin(candidate) if candidate else None,
                was_cut_off=row.end_reason not in (None, "done"),
                duel=duels.get(row.candidate),
                said_done=row.freed is not None and may_end_assignment(Outcome(row.outcome)),
            )
            # `rescore --failed` corrects a trial's row, which a reader of the past must not see.
            is_ahead = candidate and candidate.score is None and row.score is not None
            if candidate and (row.seq < revised or is_ahead):
                parent_score = self.candidate(row.parent).score
                attempt = replace(attempt, parent_score=parent_score)
                attempt = attempt.as_now_scored(candidate, self.evaluation(candidate.id))
            attempts.append(attempt)
        return attempts

    def _open_trial(self, row: Row[Any]) -> Trial:
        rank = TrialKey(row.epoch, row.worker, row.number)
        # The work is saved in the transaction that adds its candidate, which may lie after `as_of`.
        if row.candidate is None or not self._find(t.candidates, id=row.candidate):
            return Trial(row.id, rank)
        work = (row.notes, row.fault, row.end_reason, row.last_candidate, row.freed)
        return Trial(row.id, rank, row.candidate, *work)

    def _recent_epochs(self, count: int = MOST_EPOCHS) -> Sequence[Row[Any]]:
        return self._find(t.epochs, ("-epoch",), count)

    def _assignment(self, epoch: int, worker: int) -> Assignment:
        return _assignment_of(self._one(t.assignments, epoch=epoch, worker=worker))

    def _run(self) -> Row[Any]:
        return self._one(t.runs)

    def _counted(self) -> ColumnElement[bool]:
        """Match the run's trials that have ended with an outcome that counts."""
        ended = ~self._not_yet(t.trials.c.end_seq)
        return and_(self._visible(t.trials), ended, t.trials.c.outcome.in_(COUNTED))


def _assignment_of(row: Row[Any]) -> Assignment:
    return Assignment(row.epoch, row.worker, row.direction, row.proposal, row.start, row.port)
