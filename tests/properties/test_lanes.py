"""The engine's own steps against a small model of the lane rules, in any order and with crashes.

Agents and the judge are left out: the machine chooses what a Worker leaves and what it scores.
"""

from dataclasses import dataclass
from itertools import count
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import patch

import anyio
import pytest
from hypothesis import strategies as st
from hypothesis.stateful import initialize, invariant, precondition, rule

from evaluators.edit_rules import CheckedFiles
from evaluators.judge.result import Evaluation
from orchestrator.agents.base import AgentResult, EndReason
from orchestrator.config.search import SearchConfig
from orchestrator.engine.active_trial import OpenTrial
from orchestrator.engine.epoch import open_epoch
from orchestrator.engine.outcome import decide_outcome
from orchestrator.engine.recovery import interrupt_open_trials
from orchestrator.engine.scorer import Scorer
from orchestrator.engine.trial import save_snapshot
from orchestrator.search.lanes import SEED, Assignment
from orchestrator.search.objective import Objective
from orchestrator.store.run.history import History
from tests.evaluators.tasks import make_task
from tests.properties.owned_run import OwnedRun, explore
from tests.store.histories import tree_of

pytestmark = pytest.mark.slow

WORKERS = (1, 2, 3)
PLANS = st.lists(st.sampled_from(["a", "a", "b", None]), min_size=3, max_size=3).filter(any)
RESULTS = st.sampled_from([1, 1, 0, 2, -1, 3, "invalid", "failed", "unchanged", "protected"])
MOVES = st.tuples(st.sampled_from(WORKERS), RESULTS, st.sampled_from([False] * 5 + [True]))


@dataclass(frozen=True)
class Work:
    tree: str
    merit: float  # larger is better, whichever way the metric goes
    rank: tuple = (0, 0, 0)


class Model:
    """The rules as the manual words them. It shares no code with the engine."""

    def __init__(self, seed):
        self.valid = [seed]
        self.directions, self.lanes, self.has_kept = {}, {}, {}

    @property
    def best(self):
        return min(self.valid, key=lambda work: (-work.merit, work.rank))

    def assign(self, worker, direction):
        if self.directions.get(worker) != direction:
            self.directions[worker] = direction
            self.lanes[worker], self.has_kept[worker] = self.best, False

    def conclude(self, worker, result, work, faulted):
        gains = work is not None and work.merit > self.lanes[worker].merit
        if faulted and not gains:
            return "error"
        if work is None:
            return "invalid" if result == "protected" else result
        if self.has_kept[worker] and not gains:
            return "discarded"
        self.valid.append(work)
        self.lanes[worker], self.has_kept[worker] = work, True
        return "kept"


class Lanes(OwnedRun):
    @initialize(minimize=st.booleans(), valid_seed=st.booleans(), plan=PLANS)
    def start(self, minimize, valid_seed, plan):
        self.task = make_task(direction="minimize" if minimize else "maximize")
        self.create(self.task)
        self.sign = -1 if minimize else 1
        self.results = {tree_of("seed").digest: 0 if valid_seed else "invalid"}
        self.model = Model(Work(tree_of("seed").digest, 0 if valid_seed else float("-inf")))
        self.epoch, self.names, self.outcomes, self.judged = 0, count(), {}, {}
        self.running, self.saved = {}, {}  # by Worker
        self.crash()
        self._measure(SEED)
        self.plan(plan)

    async def evaluate(self, tree, split, seed, rebuild, repeat):
        # Only a check of the judge, which repeats a measurement's seed, sees a tree again.
        assert self.judged.setdefault(tree.digest, seed) == seed, "a stored score was thrown away"
        result = self.results[tree.digest]
        if isinstance(result, str):
            return Evaluation(result)
        return Evaluation("valid", float(self.sign * result))

    @rule()
    def crash(self):
        self.take_over()
        with patch("orchestrator.engine.scorer.Evaluator", return_value=self):
            scorer = Scorer(self.task, SimpleNamespace(scratch=Path(), builds=None), self.store)
        self.run = SimpleNamespace(
            store=self.store,
            task=self.task,
            objective=Objective.of(self.task.spec),
            acceptance_lock=anyio.Lock(),
            scorer=scorer,
            advisor=object(),
            contexts=SimpleNamespace(workers=len(WORKERS)),
            # With so many trials, no lane is redirected. The model has the paper's rules alone.
            config=SimpleNamespace(
                workers=SimpleNamespace(trials=1000), search=SearchConfig(catch_up=False)
            ),
        )
        self.outcomes |= {trial.id: "interrupted" for trial, _ in self.running.values()}
        self.running = {}
        snapshots = {trial.rank.worker: trial for trial in self.write(interrupt_open_trials)}
        assert snapshots == {worker: trial for worker, (trial, *_) in self.saved.items()}

    @rule(directions=PLANS)
    def plan(self, directions):
        while busy := [*self.running, *self.saved]:
            self._move_on(busy[-1], 1, faulted=False)
        self.epoch += 1
        plan = [Assignment(self.epoch, w, d, "") for w, d in enumerate(directions, 1) if d]
        self.loop.call(open_epoch, self.run, self.epoch, plan)
        self.done = {assignment.worker: 0 for assignment in plan}
        for assignment in plan:
            self.model.assign(assignment.worker, assignment.direction)

    @rule(moves=st.lists(MOVES, min_size=3, max_size=12))
    def work(self, moves):
        for worker, result, faulted in moves:
            if worker in self.done:
                self._move_on(worker, result, faulted)

    @precondition(lambda self: self.saved)
    @rule()
    def measure_without_concluding(self):
        for trial, *_ in self.saved.values():
            self._measure(trial.candidate)

    def _measure(self, candidate):
        self.loop.call(self.run.scorer.score, self.read(lambda h: h.candidate(candidate)))

    def _move_on(self, worker, result, faulted):
        if worker in self.saved:
            trial, *ending = self.saved.pop(worker)
            scored = self.loop.call(self.run.scorer.score_trial, trial)
            self.loop.call(decide_outcome, self.run.scorer, self.run.acceptance_lock, *scored)
            self._expect(trial, *ending)
        elif worker in self.running:
            self._save(*self.running.pop(worker), result, faulted)
        else:
            lane = self.read(lambda history: history.lane(worker))
            assert lane.candidate.tree == self.model.lanes[worker].tree
            trial = self.write(lambda step: step.add_trial(lane, self.done[worker] + 1))
            self.running[worker], self.outcomes[trial.id] = (trial, lane), None

    def _save(self, trial, lane, result, faulted):
        tree = tree_of(f"work {next(self.names)}")
        self.results[tree.digest] = result
        violation = "it changed a protected file" if result == "protected" else None
        submission = None if result == "unchanged" else CheckedFiles(tree, violation=violation)
        left = AgentResult(files=submission)
        if faulted:
            left = AgentResult(
                files=submission, reason=EndReason.FAULT, fault="the provider broke off"
            )
        active = OpenTrial(lane, trial, tree_of("start"))
        saved, _ = self.write(lambda tx: save_snapshot(tx, self.run.objective, active, left))
        work = None if isinstance(result, str) else Work(tree.digest, result, tuple(trial.rank))
        if result in ("unchanged", "protected"):
            self._expect(trial, result, work, faulted)
        else:
            self.saved[trial.rank.worker] = saved, result, work, faulted

    def _expect(self, trial, *ending):
        outcome = self.outcomes[trial.id] = self.model.conclude(trial.rank.worker, *ending)
        self.done[trial.rank.worker] += outcome != "error"

    @invariant()
    def lanes_and_the_best_are_the_models(self):
        lanes = self.read(lambda history: history.lanes(len(WORKERS)))
        assert {
            w: (lane.assignment.direction, lane.candidate.tree) for w, lane in lanes.items()
        } == {w: (self.model.directions[w], work.tree) for w, work in self.model.lanes.items()}
        assert self.read(History.best).tree == self.model.best.tree

    @invariant()
    def each_trial_has_the_models_outcome_and_counts_once(self):
        assert dict(self.rows("v_trials", "trial, outcome")) == self.outcomes
        assert self.read(lambda history: history.trials_done(self.epoch)) == self.done
        counted = [o for o in self.outcomes.values() if o not in (None, "error", "interrupted")]
        assert self.rows("v_runs", "trials") == [(len(counted),)]


def test_the_lane_rules_under_any_interleaving(tmp_path):
    explore(Lanes, tmp_path, examples=15, steps=15)
