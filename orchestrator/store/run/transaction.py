"""A `Transaction` makes one atomic change to a run, under one sequence number (`seq`)."""

import json
import socket
from collections.abc import Sequence
from dataclasses import asdict, replace
from datetime import UTC, datetime
from typing import Any

from sqlalchemy import insert, update

from evaluators.files.tree import Tree
from evaluators.judge.result import Evaluation
from orchestrator.search.contexts.builder import Context
from orchestrator.search.evidence import Diagnostics, DirectionStats
from orchestrator.search.lanes import (
    NO_WORKER,
    SEED,
    Assignment,
    Candidate,
    Lane,
    Outcome,
    TrialKey,
)
from orchestrator.search.scores import Purpose, Sample, ScoreEstimate, split_for
from orchestrator.search.stop_rules import RULES_ON_SCORES
from orchestrator.store.changes import add_changes
from orchestrator.store.content import put_blob
from orchestrator.store.contexts import put_context
from orchestrator.store.practices import ActivePractices
from orchestrator.store.run import spend
from orchestrator.store.run.checkpoints import CheckpointWriter
from orchestrator.store.run.duels import DuelWriter
from orchestrator.store.run.history import History, StoredSettings, Trial
from orchestrator.store.run.profiles import ProfileWriter
from orchestrator.store.run.rows import RowWriter
from orchestrator.store.run.spend import charge_columns
from orchestrator.store.run.tuning import TuningWriter
from orchestrator.store.schema import search as t
from orchestrator.usage import Charge

_RECENT_INVOCATIONS = 40


class CallWriter(RowWriter):
    """The part of `Transaction` where a model call's charge is stored.

    A call's row in `calls` first holds its reservation, the most that it can cost, and then its
    actual charge. The run's totals in `runs` and `spend` are updated in the same transaction.
    """

    def reserve_call(self, invocation: int, model: str, bound: Charge) -> int:
        """Charge a call at its upper bound before it is sent, and return the call's id."""
        columns = charge_columns(bound) | {"estimated": True}
        tokens = bound.usage.tokens
        self._insert(t.calls, invocation=invocation, model=model, reserved_tokens=tokens, **columns)
        self._add_spend(tokens, bound.usd or 0.0, unpriced=bound.usd is None)
        return self.seq

    def settle_call(self, call: int, charge: Charge) -> None:
        """Replace a call's reservation with what it actually cost."""
        bound = self._one(t.calls, seq=call)
        self._update(t.calls, {"seq": call}, settled_seq=self.seq, **charge_columns(charge))
        spend.add_call(self.connection, self.run_id, call)
        self._add_spend(
            charge.usage.tokens - bound.tokens,
            (charge.usd or 0.0) - (bound.usd or 0.0),
            unpriced=(charge.usd is None) - (bound.usd is None),
        )
        if charge.estimated:
            self._increment(t.runs, {}, estimated_tokens=charge.usage.tokens)

    def settle_abandoned_calls(self) -> None:
        """Settle a dead run process's open calls at their reservations, as their use is unknown."""
        self._increment(t.runs, {}, estimated_tokens=self._reserved_tokens())
        for call in self._find(t.calls, before="settled_seq"):
            self._update(t.calls, {"seq": call.seq}, settled_seq=self.seq)
            spend.add_call(self.connection, self.run_id, call.seq)

    def _settled_tokens(self) -> int:
        """Return the tokens spent, without open reservations, so that progress never goes back."""
        return int(self._one(t.runs).tokens) - self._reserved_tokens()

    def _reserved_tokens(self) -> int:
        return sum(call.tokens for call in self._find(t.calls, before="settled_seq"))

    def _add_spend(self, tokens: int, usd: float, unpriced: int) -> None:
        self._increment(t.runs, {}, tokens=tokens, usd=usd, unpriced_calls=int(unpriced))


class Transaction(History, ProfileWriter, CallWriter, CheckpointWriter, DuelWriter, TuningWriter):
    """One atomic change to a run, as passed to the function given to `RunStore.write`.

    Every row that it adds carries its `seq`. It can also read, and sees its own writes. The writes
    of the search are defined here, and the other methods in its base classes:

    - `CallWriter` (above): reserving and settling model calls.
    - `CheckpointWriter` (checkpoints.py): the files and transcripts of running trials.
    - `ProfileWriter` (profiles.py): what the task's profiler printed for each best.
    - `DuelWriter` and `Duels` (duels.py): the rounds and verdicts of duels.
    - `TuningWriter` (tuning.py): the tuner's steps and reports.
    - `History` (history.py): settings, epochs, lanes, trials and the Advisor's evidence.
    - `Lineage` (lineage.py): gains, merges and users' candidates.
    - `Directions` (lineage.py): the statistics of each direction.
    - `Scores` (scores.py): candidates, the best, estimates, evaluations and their outputs.
    - `RowWriter` and `RowReader` (rows.py): `tree`, and the row helpers that all of these use.
    """

    def set_settings(self, settings: StoredSettings) -> None:
        ActivePractices.of(self).follow_settings(settings.config, self.seq, self.last_epoch())
        self._insert(
            t.settings,
            config=settings.config,
            task=self.content.put(self.connection, settings.task),
            prompts=self.content.put(self.connection, settings.prompts),
            judge_version=settings.judge_version,
        )

    def set_running(self, sandbox: str) -> None:
        self._update(
            t.runs, {}, status="running", stop_reason=None, stop_detail=None, sandbox=sandbox
        )

    def set_stopped(self, status: str, reason: str, detail: str) -> None:
        self._update(t.runs, {}, status=status, stop_reason=reason, stop_detail=detail)
        self.add_event(status, f"{reason}: {detail}")

    def reopen_if_ended_by_score(self) -> None:
        """Mark a run that a score ended as paused, since a revision may have removed that score.

        If the score still stands, a resume ends the run again at once.
        """
        if self._run().stop_reason in RULES_ON_SCORES:
            self.set_stopped("paused", "revised", "its scores were revised after it had ended")

    def set_active_seconds(self, seconds: float) -> None:
        self._update(t.runs, {}, active_seconds=seconds)

    def add_event(self, kind: str, detail: str) -> None:
        self._insert(
            t.events, id=self._next_id(t.events), kind=kind, detail=detail, happened_at=_now()
        )

    def add_seed(self, tree: Tree) -> None:
        digest = self.content.put(self.connection, tree)
        self._insert(t.candidates, id=SEED, tree=digest, epoch=0, number=0)

    def add_epoch(self, plan: Sequence[Assignment], best: Candidate, fallback: bool) -> None:
        """Store an epoch and its assignments. `fallback` means that no plan was usable."""
        run = self._run()
        self._insert(
            t.epochs,
            epoch=plan[0].epoch,
            best=best.id,
            best_score=best.score,
            fallback=fallback,
            counted_trials=run.counted_trials,
            active_seconds=run.active_seconds,
        )
        if fallback:
            self._increment(t.runs, {}, unplanned_epochs=1)
        for assignment in plan:
            self._insert(t.assignments, **asdict(assignment))

    def set_lane(self, lane: Lane) -> None:
        self._insert(
            t.lanes,
            worker=lane.assignment.worker,
            epoch=lane.assignment.epoch,
            candidate=lane.candidate.id,
            since_epoch=lane.since_epoch,
            fresh=lane.fresh,
            last_trial=lane.last_trial,
            trials_without_gain=lane.trials_without_gain,
            idle_trials=lane.idle_trials,
            fixed=lane.fixed,
            toolbox=lane.toolbox,
            done=lane.is_done,
        )

    def set_toolbox(self, trial: Trial, toolbox: Tree) -> None:
        """Store an open trial's toolbox. It is also the lane's, unless a revision moved that."""
        before = self._latest(t.toolboxes, trial=trial.id)
        digest = self.content.put(self.connection, toolbox, before and self.tree(before.tree))
        self._insert(t.toolboxes, trial=trial.id, tree=digest)
        lane = self.lane(trial.rank.worker)
        if lane and lane.candidate.id == self.start_of(trial).id:
            self.set_lane(replace(lane, toolbox=digest))

    def add_invocation(self, context: Context, epoch: int, trial: Trial | None = None) -> int:
        """Store an invocation and return its id. It is a Worker's, or the Advisor's if no trial."""
        self._insert(
            t.invocations,
            role="worker" if trial else "advisor",
            epoch=epoch,
            worker=trial and trial.rank.worker,
            trial=trial and trial.id,
            parts=put_context(self.connection, context.stable + context.rest),
            truncated=context.truncated,
        )
        ActivePractices.of(self).add_readings(self.seq, context.practices)
        if context.truncated:
            self._increment(t.runs, {}, truncated_contexts=1)
        return self.seq

    def add_judge_invocation(self) -> int:
        """Store an evaluation as the invocation that its calls are charged to; return its id."""
        self._insert(t.invocations, role="judge", epoch=self.last_epoch(), truncated=False)
        return self.seq

    def set_transcript(self, invocation: int, transcript: str) -> None:
        like = self._similar_transcript(invocation)
        digest = put_blob(self.connection, transcript.encode(errors="replace"), like)
        self._update(t.invocations, {"seq": invocation}, transcript=digest, transcript_seq=self.seq)
        self.drop_checkpoint_transcript(invocation)

    def _similar_transcript(self, invocation: int) -> str | None:
        """Return the digest of a recent transcript of the same role, which may share much text."""
        role = self._one(t.invocations, seq=invocation).role
        recent = self._find(t.invocations, ("-seq",), _RECENT_INVOCATIONS)
        return next((row.transcript for row in recent if row.role == role and row.transcript), None)

    def add_trial(self, lane: Lane, number: int) -> Trial:
        rank = TrialKey(lane.assignment.epoch, lane.assignment.worker, number)
        trial = Trial(self._next_id(t.trials), rank)
        self._insert(
            t.trials,
            id=trial.id,
            epoch=rank.epoch,
            worker=rank.worker,
            number=number,
            parent=lane.candidate.id,
            parent_score=lane.candidate.score,
            previous=lane.last_trial,
            started_at=_now(),
        )
        if lane.toolbox:
            self._insert(t.toolboxes, trial=trial.id, tree=lane.toolbox)
        return trial

    def add_candidate(
        self, tree: Tree, lane: Lane, rank: TrialKey, trial: int | None = None
    ) -> int:
        """Store a tree as a child of the lane's candidate, and return its id.

        With `trial`, the candidate counts as one of that trial's submissions to the judge.
        """
        parents = [lane.candidate.id]
        if lane.porting is not None and lane.porting != lane.candidate.id:
            parents.append(lane.porting)
        origin = {"worker": rank.worker, "direction": lane.assignment.direction, "trial": trial}
        return self._add_candidate(tree, parents, epoch=rank.epoch, number=rank.trial, **origin)

    def add_gain(self, candidate: Candidate, parent: int) -> None:
        """Record that a candidate was confirmed to be better than its parent."""
        epoch, worker, number = candidate.rank
        place = {"epoch": epoch, "worker": worker, "number": number}
        self._insert(t.gains, **place, candidate=candidate.id, parent=parent)

    def add_offer(
        self, tree: Tree | None, onto: int, gain: int | None = None, direction: str | None = None
    ) -> TrialKey:
        """Store a candidate that no Worker made as a challenge to the best, and return its key.

        `tree` is None for a merge that gave nothing to score. Only the tuner's has a `direction`.
        """
        epoch = self.last_epoch()
        place = {"epoch": epoch, "number": self._largest(t.offers, "number", epoch=epoch) + 1}
        parents = [onto] if gain is None else [onto, gain]
        candidate = (
            None
            if tree is None
            else self._add_candidate(tree, parents, direction=direction, **place)
        )
        self._insert(t.offers, **place, onto=onto, gain=gain, candidate=candidate)
        return TrialKey(epoch, NO_WORKER, place["number"])

    def end_offer(self, rank: TrialKey, outcome: str) -> None:
        row = {"epoch": rank.epoch, "number": rank.trial}
        self._update(t.offers, row, end_seq=self.seq, outcome=outcome)

    def add_guidance(self, text: str) -> int:
        number = self._next_id(t.guidance)
        self._insert(t.guidance, id=number, text=text, given_at=_now())
        return number

    def withdraw_guidance(self, number: int) -> None:
        self._update(t.guidance, {"id": number}, withdrawn_seq=self.seq)

    def set_submission(self, trial: Trial) -> None:
        """Store a trial's latest submission as its candidate."""
        self._update(t.trials, {"id": trial.id}, candidate=trial.candidate, work_seq=self.seq)

    def set_work(self, trial: Trial, report: str) -> None:
        """Store what the Worker left, before it is scored."""
        work = {"candidate": trial.candidate, "notes": trial.notes, "fault": trial.fault}
        work |= {"end_reason": trial.end_reason, "last_candidate": trial.last_candidate}
        work |= {"freed": trial.freed}
        self._update(t.trials, {"id": trial.id}, report=report, work_seq=self.seq, **work)

    def end_trial(
        self,
        trial: Trial,
        outcome: Outcome,
        score: float | None,
        diagnostics: Diagnostics,
        idle: bool = False,
    ) -> None:
        """Store a trial's outcome, add it to the run's counts, and delete its checkpoints."""
        self.drop_checkpoints(trial.id)
        for unended in self._find(t.invocations, before="transcript_seq", trial=trial.id):
            if transcript := self.checkpoint_transcript(unended.seq):
                self.set_transcript(unended.seq, transcript)
        tokens, usd = spend.settled(self.connection, self.run_id)
        self._update(
            t.trials,
            {"id": trial.id},
            end_seq=self.seq,
            candidate=trial.candidate,
            outcome=outcome.value,
            score=score,
            detail=diagnostics.feedback,
            metrics=diagnostics.metrics,
            idle=idle,
            ended_at=_now(),
            active_seconds=self._run().active_seconds,
            settled_tokens=tokens,
            settled_usd=usd,
        )
        self.count_outcome(outcome)
        if outcome.counts:
            self._increment(t.runs, {}, counted_trials=1)

    def add_measurement(
        self,
        candidate: Candidate,
        evaluation: Evaluation,
        judge_version: str,
        purpose: Purpose,
        seed: int,
    ) -> None:
        files = None
        if evaluation.files:
            files = self.content.put(self.connection, evaluation.files, self.tree(candidate.tree))
        self._insert(
            t.measurements,
            candidate=candidate.id,
            tree=candidate.tree,
            judge_version=judge_version,
            purpose=purpose,
            split=split_for(purpose),
            seed=seed,
            node=evaluation.node or socket.gethostname(),
            hardware=evaluation.hardware,
            status=evaluation.status,
            score=evaluation.score,
            metrics=json.dumps(evaluation.metrics),
            feedback=evaluation.feedback,
            log=evaluation.log,
            files=files,
            seconds=evaluation.seconds,
            measured_at=_now(),
        )

    def set_estimate(self, candidate: int, estimate: ScoreEstimate) -> None:
        self._insert(
            t.estimates,
            candidate=candidate,
            score=estimate.score,
            repeats=estimate.repeats.count,
            spread=estimate.repeats.spread,
            review=estimate.review,
        )

    def add_noise_samples(self, samples: Sequence[Sample], judge_version: str) -> None:
        for position, sample in enumerate(samples):
            self._insert(
                t.noise_samples,
                judge_version=judge_version,
                position=position,
                size=sample.count,
                mean=sample.mean,
                squares=sample.squares,
            )

    def set_best(self, best: Candidate) -> None:
        tokens = self._settled_tokens()
        self._insert(t.bests, position=0, candidate=best.id, score=best.score, tokens=tokens)

    def refresh_seed_in_bests(self) -> None:
        """Start the curve of bests at the seed's current score, since its first may be a stall."""
        of, score = t.bests.c, self.candidate(SEED).score
        own = (of.run_id == self.run_id, of.candidate == SEED, of.replaced_seq.is_(None))
        self.connection.execute(update(t.bests).where(*own).values(score=score))

    def set_direction_stats(self, stats: DirectionStats) -> None:
        previous = self._largest(t.tallies, "seq", direction=stats.direction)
        row = {"direction": stats.direction, "seq": previous}
        self._update(t.tallies, row, replaced_seq=self.seq)
        self._insert(t.tallies, **asdict(stats))

    def _add_candidate(self, tree: Tree, parents: Sequence[int], **origin: Any) -> int:
        """Store a candidate. It is disqualified if a parent is, or if its tree is banned."""
        candidate, known = self._next_id(t.candidates), self.candidates(parents)
        tainted = any(each.disqualified for each in known.values()) or self.is_banned(tree.digest)
        parent_tree = self.tree(known[parents[0]].tree)
        self._insert(
            t.candidates,
            id=candidate,
            tree=self.content.put(self.connection, tree, parent_tree),
            tokens=self._settled_tokens(),
            disqualified_seq=self.seq if tainted else None,
            **origin,
        )
        for position, parent in enumerate(parents):
            self._insert(t.parents, candidate=candidate, position=position, parent=parent)
        add_changes(self.connection, self.run_id, candidate, self.seq, parent_tree, tree)
        return candidate

    def count_outcome(self, outcome: Outcome, trials: int = 1) -> None:
        if not self._increment(t.outcome_counts, {"outcome": outcome.value}, trials=trials):
            row = {"run_id": self.run_id, "outcome": outcome.value, "trials": trials}
            self.connection.execute(insert(t.outcome_counts), row)


def _now() -> datetime:
    return datetime.now(UTC)
