"""What a killed run left in its database, and what must hold of it."""

import re
import shutil
import sqlite3
import tempfile
from collections import Counter, namedtuple
from contextlib import closing, contextmanager
from pathlib import Path

import psycopg

from orchestrator.store.content import zstd
from tests.crash.agents import TRIALS

_TABLES = (
    *("runs", "events", "epochs", "assignments", "trials", "candidates", "parents"),
    *("measurements", "estimates", "bests", "invocations", "calls", "outcome_counts"),
    *("gains", "offers", "checkpoint_files"),
)
_COUNTED = ("kept", "discarded", "invalid", "failed", "unchanged")


class State:
    """Each table's rows, as an attribute. It is read without `sla`, which would repair things."""

    def __init__(self, db=None):
        self.__dict__ = {table: [] for table in _TABLES}
        if db:
            with _connected(db) as (connection, present):
                self.__dict__ |= {t: _rows(connection, t) for t in _TABLES if t in present}

    @property
    def counted(self):
        return [trial for trial in self.trials if trial.outcome in _COUNTED]

    @property
    def tokens(self):
        return sum(call.tokens for call in self.calls)

    def reason_for(self, rule, limit):
        """Return the stop reason of a run that has reached this limit."""
        estimated = sum(call.tokens for call in self.calls if call.estimated)
        return "estimated" if rule == "tokens" and estimated > 0.05 * limit else rule

    def checkpointed_gains(self):
        """Return each trial's id with each number that its checkpoints' solutions return."""
        texts = [(row.trial, zstd.decompress(row.data)) for row in self.checkpoint_files]
        return [(t, int(n[1])) for t, text in texts if (n := re.search(rb"return (\d+)\n", text))]

    def check_keeps(self, earlier):
        """Nothing that was finished has gone or changed."""
        for table in (
            "assignments",
            "candidates",
            "parents",
            "measurements",
            "estimates",
            "bests",
            "gains",
        ):
            assert set(getattr(earlier, table)) <= set(getattr(self, table)), f"{table} were lost"
        assert {t for t in earlier.trials if t.outcome} <= set(self.trials), "trials were lost"
        assert {c for c in earlier.calls if c.settled_seq} <= set(self.calls), "calls were lost"
        assert {o for o in earlier.offers if o.outcome} <= set(self.offers), "merges were lost"
        now = {trial.id: trial for trial in self.trials}
        for trial in earlier.trials:
            if trial.candidate is not None and trial.end_reason == "done":
                assert now[trial.id].candidate == trial.candidate, "a snapshot was lost"
                assert now[trial.id].outcome != "interrupted", "a snapshot was not scored"

    def check_holds_what_was_announced(self, output):
        announced = re.findall(r"\btrial=(\d+) worker=\d+ outcome=(\w+)", output)
        assert set(announced) <= {(str(t.id), t.outcome) for t in self.trials}, "a result was lost"
        return len(announced)

    def check_counts_once(self, schedule):
        ranks = Counter((t.epoch, t.worker, t.number) for t in self.counted)
        assert set(ranks.values()) <= {1}, ranks
        assert schedule == "rolling" or all(number <= TRIALS for _, _, number in ranks), ranks
        merges = [(offer.onto, offer.gain) for offer in self.offers]
        assert len(merges) == len(set(merges)), "a merge was made twice"
        assert sum(run.counted_trials for run in self.runs) == len(self.counted)
        outcomes = Counter(trial.outcome for trial in self.trials if trial.outcome)
        assert {row.outcome: row.trials for row in self.outcome_counts} == outcomes
        measured = [m.candidate for m in self.measurements if m.purpose == "first"]
        assert len(measured) == len(set(measured)), "a candidate was measured twice"

    def check_ledger(self, served, budget):
        assert served <= self.tokens == sum(run.tokens for run in self.runs) <= budget

    def lineage(self):
        """The whole search by tree hash. Ids are left out, since they follow timing."""
        tree = {candidate.id: candidate.tree for candidate in self.candidates}
        trials = {
            (t.epoch, t.worker, t.number): (
                t.outcome,
                t.score,
                tree[t.parent],
                tree.get(t.candidate),
            )
            for t in self.counted
        }
        return {
            "directions": {(a.epoch, a.worker): a.direction for a in self.assignments},
            "trials": trials,
            "merges": {
                (o.epoch, o.number): (tree[o.onto], tree[o.gain], o.outcome) for o in self.offers
            },
            "edges": sorted((tree[edge.parent], tree[edge.candidate]) for edge in self.parents),
            "best": tree[max(self.bests, key=lambda best: best.seq).candidate],
        }

    def phases(self, earlier):
        """What the process that took over from `earlier` was doing when it was killed."""
        if not self.runs:
            return {"creating the database or the run"}
        if self.runs[0].status == "finished":
            return {"finishing"}
        if self._starts() == earlier._starts():
            return {"resuming" if earlier._starts() else "first start-up"}
        if any(offer.outcome is None for offer in self.offers):
            return {"a merge with the judge"}
        if running := [trial for trial in self.trials if trial.outcome is None]:
            return {self._phase_of(trial) for trial in running}
        planned = max((epoch.epoch for epoch in self.epochs), default=0)
        planning = any(invocation.epoch > planned for invocation in self.invocations)
        return {"planning" if planning else "between trials"}

    def _starts(self):
        return sum(event.kind == "running" for event in self.events)

    def _phase_of(self, trial):
        if trial.end_reason is None and any(c.trial == trial.id for c in self.checkpoint_files):
            return "trial: after a checkpoint"
        if trial.candidate is not None:
            measured = any(e.candidate == trial.candidate for e in self.estimates)
            return "trial: scored, not concluded" if measured else "trial: snapshot with the judge"
        invocations = {i.seq for i in self.invocations if i.trial == trial.id}
        calls = [call for call in self.calls if call.invocation in invocations]
        if not calls:
            return "trial: before its call"
        return "trial: after its call" if calls[0].settled_seq else "trial: call in flight"


@contextmanager
def _connected(db):
    if "://" in db:
        with psycopg.connect(db) as connection:
            connection.isolation_level = psycopg.IsolationLevel.REPEATABLE_READ
            names = connection.execute("SELECT tablename FROM pg_tables")
            yield connection, {name for (name,) in names}
        return
    # A copy, so that recovering the write-ahead log is left to the next `sla`.
    with tempfile.TemporaryDirectory() as folder:
        for file in Path(db).parent.glob(f"{Path(db).name}*"):
            shutil.copy(file, folder)
        with closing(sqlite3.connect(Path(folder, Path(db).name))) as connection:
            assert connection.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
            names = connection.execute("SELECT name FROM sqlite_master")
            yield connection, {name for (name,) in names}


def _rows(connection, table):
    cursor = connection.execute(f"SELECT * FROM {table}")
    row = namedtuple(table, [column[0] for column in cursor.description])
    return [row(*values) for values in cursor]
