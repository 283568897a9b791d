"""These helpers make runs without agents: in the engine's own transactions, or in bulk."""

# ruff: noqa: C408  (rows read better as keywords)

import json
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from pathlib import Path

from sqlalchemy import literal_column as sql
from sqlalchemy import select, update
from sqlalchemy import text as clause

from evaluators.files.tree import File, Tree
from evaluators.judge.result import Evaluation
from orchestrator.search.contexts.builder import Context
from orchestrator.search.evidence import Diagnostics, DirectionStats
from orchestrator.search.lanes import SEED, Assignment, Outcome, advance, assign, displaces, retains
from orchestrator.search.objective import Objective
from orchestrator.search.scores import ScoreEstimate
from orchestrator.store.lease import Owner, take_lease
from orchestrator.store.read.status import RunInspector
from orchestrator.store.run.create import create_run
from orchestrator.store.run.history import History, StoredSettings, Trial
from orchestrator.store.run.spend import add_settled_calls
from orchestrator.store.run.transaction import Transaction
from orchestrator.store.schema import metadata
from orchestrator.store.schema import search as t
from orchestrator.usage import Charge, Usage
from tests.support.projects import JUDGE, TASK

WORKERS, TRIALS = 2, 5
OBJECTIVE = Objective("value", minimize=False)
TASK_FILES = Tree({"task.yaml": File(TASK.encode()), "private/judge.py": File(JUDGE.encode())})


def tree_of(text):
    return Tree({"solution.py": File(text.encode(errors="replace"))})


class Recorder:
    """Writes a run as the engine would, starting from a seed that scores 0."""

    def __init__(self, database, name="r", seed=None, settings=None):
        self.database, self.name = database, name
        config = json.dumps({"budget": {}, "workers": {"count": WORKERS}})
        settings = settings or StoredSettings(config, TASK_FILES, Tree(), "v1")
        create_run(database, name, settings, tree_of("seed") if seed is None else seed)
        self.lease = take_lease(database, name, Owner.this_process(Path("scratch")))
        self.seq = self.lease.seq
        self.around_transaction = nullcontext
        with self.step() as tx:
            tx.set_estimate(SEED, ScoreEstimate(0.0))
            tx.set_best(tx.candidate(SEED))

    @contextmanager
    def step(self):
        """Yield the run's next transaction."""
        self.seq += 1
        with self.database.writing() as connection, self.around_transaction(connection):
            yield Transaction(connection, self.database.content, self.lease.run_id, self.seq)

    @contextmanager
    def history(self, as_of=None):
        with self.database.reading() as connection, self.around_transaction(connection):
            yield History(connection, self.database.content, self.lease.run_id, as_of)

    def evidence(self):
        with self.history() as history:
            return replace(
                history.evidence(WORKERS),
                dead_ends=history.dead_ends(),
                runners_up=history.best_directions(OBJECTIVE.minimize),
                lost_gains=history.lost_gains(OBJECTIVE),
                offers=history.latest_offers(),
            )

    def status(self):
        with self.history() as history:
            return RunInspector(history.connection, history.content, self.name).status()

    def plan(self, *directions):
        with self.step() as tx:
            epoch, best = tx.last_epoch() + 1, tx.best()
            plan = [Assignment(epoch, w, d, f"try {d}") for w, d in enumerate(directions, 1)]
            tx.add_epoch(plan, best, fallback=False)
            for assignment in plan:
                tx.set_lane(assign(tx.lane(assignment.worker), assignment, best))

    def trial(self, worker, score, tree=None, text="text"):
        """Make all the reads and writes of one trial with one model call."""
        with self.history() as history:
            lane = history.lane(worker)
            number = history.trials_done(history.last_epoch())[worker] + 1
            history.trees_back_from(lane.candidate, 2)
            if lane.last_trial:
                history.attempt(lane.last_trial)
        with self.step() as tx:
            trial = tx.add_trial(lane, number)
            invocation = tx.add_invocation(Context("stable ", text), trial.rank.epoch, trial)
        with self.step() as tx:
            call = tx.reserve_call(invocation, "m", Charge(Usage(500, output=500)))
        with self.step() as tx:
            tx.settle_call(call, Charge(Usage(70, output=30)))
        with self.step() as tx:
            tx.set_transcript(invocation, text)
            tree = tree_of(f"trial {trial.id}") if tree is None else tree
            candidate = tx.add_candidate(tree, lane, trial.rank)
            tx.set_work(Trial(trial.id, trial.rank, candidate), text)
        with self.step() as tx:
            evaluation = Evaluation("invalid" if score is None else "valid", score, {text: 1}, text)
            assert tx.evaluation(candidate) is None
            tx.add_measurement(tx.candidate(candidate), evaluation, "v1", "first", 1)
            tx.set_estimate(candidate, ScoreEstimate(score))
        with self.step() as tx:
            improved = OBJECTIVE.better(score, lane.candidate.score)
            outcome, kept = Outcome.INVALID if score is None else Outcome.DISCARDED, None
            if score is not None and retains(lane, improved):
                outcome, kept = Outcome.KEPT, tx.candidate(candidate)
                if displaces(OBJECTIVE, kept, tx.best(), tx.metrics_of):
                    tx.set_best(kept)
            direction, epoch = lane.assignment.direction, trial.rank.epoch
            tally = tx.tally(direction) or DirectionStats(direction, epoch, epoch)
            tx.set_direction_stats(tally.with_trial(OBJECTIVE, epoch, score, improved))
            tx.set_lane(advance(lane, trial.id, kept, improved))
            tx.end_trial(replace(trial, candidate=candidate), outcome, score, Diagnostics(text))

    def recover(self):
        with self.step() as tx:
            tx.open_trials()
            tx.fallbacks_in_a_row()
            tx.settle_abandoned_calls()
            tx.add_event("resumed", "")

    def fill(self, trials, text="some words"):
        """Add whole epochs to a new run.

        Every trial gains and every direction is new, so ancestry is as deep (`trials / WORKERS`)
        and directions are as many as they can be.
        """
        numbers = f"""(
            WITH RECURSIVE up (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM up WHERE n < {trials})
            SELECT n, n * 10 AS seq, (n - 1) / {WORKERS * TRIALS} + 1 AS epoch,
                (n - 1) / {TRIALS} % {WORKERS} + 1 AS worker, (n - 1) % {TRIALS} + 1 AS number
            FROM up) numbers"""
        with self.step() as tx:
            run = self.lease.run_id
            tree = tx.candidate(SEED).tree
            for target, where, columns in _bulk_rows(
                f"'{text}'", f"'{tree}'", f"'{tx.judge_version()}'"
            ):
                columns = {"run_id": run, "seq": "seq", **columns}
                values = select(*(sql(str(value)) for value in columns.values()))
                rows = values.select_from(clause(numbers)).where(clause(where))
                tx.connection.execute(target.insert().from_select(list(columns), rows))
            totals = {"tokens": trials * 100, "counted_trials": trials, "seq": trials * 10 + 10}
            tx.connection.execute(update(t.runs).where(t.runs.c.id == run).values(totals))
            add_settled_calls(tx.connection, run)
            counts = {"run_id": run, "outcome": "kept", "trials": trials}
            tx.connection.execute(t.outcome_counts.insert(), counts)
        self.seq = trials * 10 + 10


def _bulk_rows(text, tree, version):
    direction, now = "'idea-' || epoch || '-' || worker", "CURRENT_TIMESTAMP"
    opening_best = f"(epoch - 1) * {WORKERS * TRIALS}"
    parent = f"CASE WHEN number = 1 THEN {opening_best} ELSE n - 1 END"
    slot = dict(epoch="epoch", worker="worker")
    ended = dict(end_seq="seq + 1", outcome="'kept'", detail=text, metrics="'{}'", ended_at=now)
    ended |= dict(active_seconds="n", settled_tokens="n * 100", settled_usd=0)
    began = dict(number="number", parent=parent, parent_score=parent, started_at=now)
    judge = dict(judge_version=version, split="'search'", seed=1, node="'node'", status="'valid'")
    said = dict(metrics="'{}'", feedback=text, log=text, seconds=1, measured_at=now)
    usage = dict(uncached=70, cached=0, cache_write=0, output=30, tokens=100, estimated="false")
    lane = dict(since_epoch="epoch", fresh="false", last_trial="n", trials_without_gain=0)
    tally = dict(improved="number", not_better=0, inconclusive=0, best_score="n")
    replaced = f"CASE WHEN number < {TRIALS} THEN seq + 10 END"
    epochs = dict(first_epoch="epoch", last_epoch="epoch", replaced_seq=replaced)
    context = dict(role="'worker'", preamble="''", context="''", parts="'[]'", truncated="false")
    opened = dict(epoch="epoch", best_score=opening_best, fallback="false")
    yield t.epochs, "number = 1 AND worker = 1", opened
    yield t.assignments, "number = 1", dict(slot, direction=direction, proposal=text)
    for target, columns in {
        t.trials: dict(slot | began | ended, id="n", candidate="n", score="n", report=text),
        t.candidates: dict(
            slot, id="n", trial="n", tree=tree, number="number", direction=direction
        ),
        t.gains: dict(slot, number="number", candidate="n", parent=parent),
        t.parents: dict(candidate="n", position=0, parent=parent),
        t.measurements: dict(judge | said, candidate="n", score="n", tree=tree, purpose="'first'"),
        t.estimates: dict(candidate="n", score="n"),
        t.bests: dict(position=0, candidate="n", score="n", tokens="n * 100"),
        t.lanes: dict(slot | lane, candidate="n"),
        t.tallies: dict(tally | epochs, direction=direction),
        t.invocations: dict(slot | context, trial="n"),
        t.calls: dict(usage, invocation="seq", model="'m'", reserved_tokens=1, settled_seq="seq"),
    }.items():
        yield target, "n > 0", columns


def never_analyse(database):
    """Keep Postgres from gathering statistics by itself."""
    with database.writing() as connection:
        for table in metadata.tables:
            connection.exec_driver_sql(f"ALTER TABLE {table} SET (autovacuum_enabled = false)")


def work_of(recorder, action):
    """Return how much work an action gives the database, whatever the machine's speed.

    The unit is an instruction of SQLite's virtual machine, or a row or index entry that Postgres
    reads.
    """
    work = 0

    def tick():
        nonlocal work
        work += 1

    @contextmanager
    def counting(connection):
        nonlocal work
        if recorder.database.file:
            connection.connection.set_progress_handler(tick, 1)
            yield
            connection.connection.set_progress_handler(None, 1)
        else:
            read = """SELECT sum(pg_stat_get_xact_tuples_returned(oid)) FROM pg_class
                WHERE relnamespace = 'public'::regnamespace"""
            work -= int(connection.exec_driver_sql(read).scalar())
            yield
            work += int(connection.exec_driver_sql(read).scalar())

    before, recorder.around_transaction = recorder.around_transaction, counting
    action(recorder)
    recorder.around_transaction = before
    return work


ENGINE_ACTIONS = {
    "evidence": Recorder.evidence,
    "plan": lambda recorder: recorder.plan("a", "b"),
    "trial": lambda recorder: recorder.trial(1, 1e6 + recorder.seq),
    "recovery": Recorder.recover,
    "status": Recorder.status,
}
