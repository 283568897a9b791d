"""These tests check that transactions are atomic and fenced, and that history reads back."""

import random
from dataclasses import replace

import pytest
from sqlalchemy import func, select, update

from evaluators.files.tree import File, Tree
from orchestrator.errors import RunBusy
from orchestrator.search.contexts.builder import Context
from orchestrator.store.content import BlobStore
from orchestrator.store.lease import Owner, take_lease
from orchestrator.store.run_store import RunStore
from orchestrator.store.schema import search as t
from orchestrator.usage import Charge, Usage
from tests.store.histories import WORKERS, Recorder, tree_of


def everything(database):
    with database.reading() as connection:
        return {
            name: connection.execute(select(table)).all()
            for name, table in t.runs.metadata.tables.items()
        }


@pytest.mark.anyio
async def test_a_transaction_that_fails_leaves_nothing_and_the_next_goes_on(database, recorder):
    recorder.plan("a")
    store, before = RunStore(database, recorder.lease), everything(database)

    def fail_halfway(tx):
        lane = tx.lane(1)
        tx.add_candidate(tree_of("new"), lane, tx.add_trial(lane, 1).rank)
        tx.set_stopped("paused", "why", "")
        raise KeyError

    with pytest.raises(KeyError):
        await store.write(fail_halfway)
    assert everything(database) == before
    assert await store.write(lambda tx: tx.seq) == recorder.lease.seq + 1


@pytest.mark.anyio
async def test_an_owner_whose_lease_was_taken_writes_nothing(database, recorder, tmp_path):
    with pytest.raises(RunBusy, match="is being run by process"):
        take_lease(database, "r", Owner.this_process(tmp_path))
    with database.writing() as connection:
        connection.execute(update(t.runs).values(heartbeat=0))
    take_lease(database, "r", Owner.this_process(tmp_path))
    before = everything(database)
    with pytest.raises(RunBusy, match="taken over"):
        await RunStore(database, recorder.lease).write(lambda tx: tx.add_event("late", ""))
    assert everything(database) == before


def test_every_transaction_reads_back_as_it_stood(recorder):
    def state(history):
        done = history.trials_done(history.last_epoch())
        return history.evidence(WORKERS), history.open_trials(), done

    seen, plain_step = {}, recorder.step

    def step():
        with recorder.history() as history:
            seen[recorder.seq] = state(history)
        return plain_step()

    recorder.step = step
    for directions, scores in [("ab", [3, 1, 2, None]), ("ac", [5, -1]), ("b", [None])]:
        recorder.plan(*directions)
        for turn, score in enumerate(scores):
            recorder.trial(turn % 2 + 1, score)

    assert {evidence.best.score for evidence, _, _ in seen.values()} == {0, 3, 5}
    for seq, then in seen.items():
        with recorder.history(as_of=seq) as history:
            assert state(history) == then, seq


def test_evidence_does_not_depend_on_which_worker_finished_first(database):
    def evidence(name, order):
        recorder = Recorder(database, name)
        recorder.plan("a", "b")
        for worker in order:
            recorder.trial(worker, 7.0)
        return recorder.evidence()

    one, other = evidence("one", [1, 2]), evidence("other", [2, 1])
    assert one.best.rank == other.best.rank == (1, 1, 1)
    assert (one.attempts, one.tallies) == (other.attempts, other.tallies)


def test_status_totals_follow_the_history(recorder):
    recorder.plan("a")
    for score in (1, 0, None, 2):
        recorder.trial(1, score)
    with recorder.step() as tx:
        trial = tx.add_trial(tx.lane(1), 5)
        invocation = tx.add_invocation(Context("", "", truncated=True), 1, trial)
    bound = Charge(Usage(1000))
    for _ in range(2):
        with recorder.step() as tx:
            call = tx.reserve_call(invocation, "m", bound)
    with recorder.step() as tx:
        tx.settle_call(call, replace(bound, estimated=True))
    assert recorder.status().estimated_tokens == 1000
    recorder.recover()
    recorder.recover()

    status = recorder.status()
    assert status.outcomes == {"kept": 2, "discarded": 1, "invalid": 1, "open": 1}
    assert (status.tokens, status.estimated_tokens, status.usd) == (2400, 2000, None)
    assert (status.trials, status.truncated_contexts, status.best_score) == (4, 1, 2)


def test_nul_and_surrogates_are_replaced_in_text_and_kept_in_files(recorder, rows):
    tree = Tree({"données": File(b"\0\xff", "executable"), "link": File(b"x", "link")})
    recorder.plan("a\0\ud800")
    recorder.trial(1, 1, tree, text="x\0\udfffy")
    assert rows("SELECT direction, detail, report FROM v_trials") == [("a��", "x��y", "x��y")]
    assert rows("SELECT text FROM v_contexts") == [("stable x��y",)]
    with recorder.database.reading() as connection:
        assert BlobStore().get(connection, tree.digest) == tree


@pytest.mark.parametrize(("files", "size"), [(1, 1_000_000), (250, 4000)])
def test_100_small_edits_store_about_one_copy(database, files, size):
    chance = random.Random(0)
    trees = [Tree({f"file-{n}": File(chance.randbytes(size)) for n in range(files)})]
    with database.writing() as connection:
        database.content.put(connection, trees[0])
        for _ in range(100):
            path, at = chance.choice(list(trees[-1])), chance.randrange(size)
            old = trees[-1][path].content
            trees.append(Tree({**trees[-1], path: File(old[:at] + b"an edit" + old[at + 3 :])}))
            database.content.put(connection, trees[-1], trees[-2])
        assert (
            connection.scalar(select(func.sum(func.length(t.blobs.c.data)))) < files * size * 1.35
        )
        for tree in trees[::50]:
            assert BlobStore().get(connection, tree.digest) == tree


def test_runs_share_content_but_no_history(database, recorder):
    blobs = everything(database)["blobs"]
    other = Recorder(database, "other")
    assert everything(database)["blobs"] == blobs
    recorder.plan("a")
    recorder.trial(1, 5)
    with other.history() as history:
        assert (history.last_epoch(), history.best().score) == (0, 0)
