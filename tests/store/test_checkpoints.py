"""Checkpoints give back their files exactly, and take little room."""

import random

from sqlalchemy import func, select

from evaluators.files.tree import File, Tree
from orchestrator.search.evidence import Diagnostics
from orchestrator.search.lanes import Outcome
from orchestrator.store.run.checkpoints import CHECKPOINTS_KEPT
from orchestrator.store.schema import search as t
from tests.store.histories import Recorder


def test_a_burst_of_edits_does_not_push_out_a_periodic_checkpoint(recorder):
    recorder.plan("one")
    with recorder.step() as tx:
        trial = tx.add_trial(tx.lane(1), 1).id
        for number in range(50):
            tx.add_checkpoint(trial, Tree({"a": File(b"%d" % number)}))
            if number % 5 == 0 and number < 30:
                tx.mark_checkpoint_periodic(trial)
        kept = [int(tree["a"].content) for tree in tx.checkpoints(trial)]
        assert kept == [49, 48, 47, 46, 45, 44, 25, 20, 15, 10]
        assert tx.connection.scalar(select(func.count()).select_from(t.checkpoint_files)) == 11


def test_the_latest_checkpoints_come_back_whole_and_leave_nothing_behind(database):
    chance, stored = random.Random(0), []
    files = {"a": File(b"a"), "b/c": File(b"c")}
    recorder = Recorder(database, seed=Tree(files))
    recorder.plan("one")
    with recorder.step() as tx:
        trial = tx.add_trial(tx.lane(1), 1)
        blobs = tx.connection.scalar(select(func.count()).select_from(t.blobs))
    for _ in range(60):
        before, path = Tree(files), chance.choice(["a", "b/c", "new", "\u00e9 x"])
        files[path] = File(chance.choice([b"a", b"c", b""]), chance.choice(["file", "executable"]))
        if chance.random() < 0.3:
            del files[path]
        if Tree(files).digest != before.digest:
            stored.append(Tree(files).digest)
        with recorder.step() as tx:
            tx.add_checkpoint(trial.id, Tree(files))
            latest = [tree.digest for tree in tx.checkpoints(trial.id)]
            rows = tx.connection.scalar(select(func.count()).select_from(t.checkpoint_files))
        assert latest == stored[::-1][:CHECKPOINTS_KEPT]
        assert rows < 4 + CHECKPOINTS_KEPT
    with recorder.step() as tx:
        tx.end_trial(trial, Outcome.INTERRUPTED, None, Diagnostics())
        assert not tx.has_checkpoints(trial.id)
        assert tx.connection.scalar(select(func.count()).select_from(t.blobs)) == blobs
