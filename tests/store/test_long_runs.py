"""These tests check that contexts and the engine's queries do not grow with a run."""

from contextlib import closing

import pytest
from sqlalchemy import event

from evaluators.files.tree import Tree
from evaluators.task import Task
from orchestrator.search.contexts.builder import ContextBuilder, ContextLimits
from orchestrator.search.contexts.templates import Templates
from orchestrator.search.evidence import DirectionStats
from orchestrator.store.database import Database
from orchestrator.store.read.status import RunInspector
from orchestrator.store.run import revision
from tests.store.histories import (
    ENGINE_ACTIONS,
    TASK_FILES,
    TRIALS,
    WORKERS,
    Recorder,
    never_analyse,
    work_of,
)

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("statistics", ["none", "from before the run"])
def test_after_10000_trials_contexts_and_reads_are_as_small_as_after_500(database, statistics):
    contexts = ContextBuilder(Task.from_files(TASK_FILES), Templates(Tree()), WORKERS, TRIALS)
    limits, sizes, work = ContextLimits(30_000, compact=False), {}, {}
    for trials in (500, 10_000):
        recorder = Recorder(database, f"run-{trials}")
        recorder.fill(trials, text="many words " * 30)
        with recorder.history() as history:
            evidence = history.evidence(WORKERS)
            context = contexts.for_advisor(
                limits, evidence, history.trees_back_from(evidence.best, 4)
            )
        assert f"The best has value {trials} " in context.text
        assert not context.truncated
        sizes[trials] = len(context.text.encode())
        work[trials] = {name: work_of(recorder, act) for name, act in ENGINE_ACTIONS.items()}
        with recorder.step() as tx:
            revision.replace_bests(tx, [revision.ancestry(tx)[0]])  # a revision keeps the seed
        work[trials]["revised status"] = work_of(recorder, Recorder.status)
        assert (recorder.status().standings is None) == (trials == 10_000)
        if statistics != "none" and not database.file:
            with database.writing() as connection:
                connection.exec_driver_sql("ANALYZE")

    assert max(sizes.values()) <= limits.size
    assert sizes[10_000] < sizes[500] * 1.2
    # A single scan of any table would add 1,000 or more.
    grown = {name: n for name, n in work[10_000].items() if n > work[500][name] * 1.5 + 500}
    assert not grown, work


def test_among_thousands_of_directions_old_dead_ends_and_runners_up_are_still_shown(database):
    recorder = Recorder(database)
    recorder.fill(10_000, text="many words " * 100)
    with recorder.step() as tx:
        tx.set_direction_stats(DirectionStats("hopeless", 1, 2, not_better=40, best_score=3.0))
        tx.set_direction_stats(DirectionStats("tried-once", 1, 2, not_better=1, best_score=3.0))
        tx.set_direction_stats(DirectionStats("so-close", 3, 4, improved=2, best_score=9_999.5))
    contexts = ContextBuilder(Task.from_files(TASK_FILES), Templates(Tree()), WORKERS, TRIALS)
    text = contexts.for_advisor(ContextLimits(150_000, compact=False), recorder.evidence(), []).text

    assert len(text.encode()) <= 40_000
    assert 'tried most:\n\n- "hopeless", epochs 1-2: 0 / 40 / 0; best 3\n- "tried-once"' in text
    assert 'closest to the best:\n\n- "so-close", epochs 3-4' in text
    assert '- 1000.1.5, "idea-1000-1": 9995, from 9990.' in text


def rows_handled(node):
    """Count the rows that a node of a Postgres plan and those below it returned or rejected."""
    own = sum(count for key, count in node.items() if key.startswith(("Actual Rows", "Rows Rem")))
    return own * node["Actual Loops"] + sum(map(rows_handled, node.get("Plans", ())))


def test_without_statistics_a_lineage_costs_postgres_in_step_with_its_length(postgres):
    with closing(Database(postgres.new_database())) as database:
        never_analyse(database)
        recorder, sent = Recorder(database), []
        recorder.fill(4000)
        with recorder.history() as history:
            connection = history.connection
            event.listen(connection, "before_cursor_execute", lambda *call: sent.append(call[2:4]))
            ancestors = RunInspector(connection, history.content, "r").lineage("best")
            explain = connection.exec_driver_sql
            plans = [
                explain(f"EXPLAIN (ANALYZE, FORMAT JSON) {statement}", parameters).scalar()
                for statement, parameters in list(sent)
            ]
    assert len(ancestors) == 2001
    assert sum(rows_handled(plan[0]["Plan"]) for plan in plans) < 50 * len(ancestors)


def test_a_lineage_is_the_same_in_batches(database, monkeypatch):
    recorder = Recorder(database)
    recorder.fill(20)
    with recorder.history() as history:
        inspector = RunInspector(history.connection, history.content, "r")
        whole = inspector.lineage("best")
        monkeypatch.setattr("orchestrator.store.read.status._IDS_AT_ONCE", 3)
        assert inspector.lineage("best") == whole
    assert [each.parents for each in whole[1:]] == [[each.candidate] for each in whole[:-1]]
