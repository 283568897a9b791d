"""Measure whether the store slows down as a run grows from 1,000 candidates to 100,000.

Needs the Postgres server's programs. Run from the project's folder: python -m benchmarks.long_run
"""

import statistics
import tempfile
import time
from contextlib import closing
from functools import partial
from pathlib import Path

from orchestrator.store.database import Database
from orchestrator.store.read.status import RunInspector
from orchestrator.store.user_sql import read_only_query
from tests.store.histories import ENGINE_ACTIONS, WORKERS, Recorder, never_analyse, work_of
from tests.support.databases import running_postgres

SIZES = (1_000, 100_000)
REPEATS = 7


def milliseconds(action) -> float:
    """Return the median time that an action takes."""
    times = []
    for _ in range(REPEATS):
        started = time.perf_counter()
        action()
        times.append(time.perf_counter() - started)
    return statistics.median(times) * 1000


def measure(label: str, recorder: Recorder, size: int) -> None:
    def ancestry() -> None:
        query = f"SELECT ancestor, depth FROM v_lineage WHERE run = 'r' AND candidate = {size}"
        assert len(read_only_query(recorder.database, query).rows) == size // WORKERS

    print(f"{label}, {size:,} candidates\n  {'ancestry':9}{milliseconds(ancestry):8.1f} ms")
    with recorder.history() as history:
        inspector = RunInspector(history.connection, history.content, "r")
        print(f"  {'lineage':9}{milliseconds(partial(inspector.lineage, size)):8.1f} ms")
    for name, action in ENGINE_ACTIONS.items():
        taken = milliseconds(partial(action, recorder))
        print(f"  {name:9}{taken:8.1f} ms  work {work_of(recorder, action):,}", flush=True)


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, running_postgres() as postgres:
        for size in SIZES:
            with closing(Database(Path(folder, f"{size}.db"), create=True)) as database:
                recorder = Recorder(database)
                recorder.fill(size)
                measure("SQLite", recorder, size)
            with closing(Database(postgres.new_database())) as database:
                never_analyse(database)
                recorder = Recorder(database)
                recorder.fill(size)
                measure("Postgres without statistics", recorder, size)
                with database.writing() as connection:
                    connection.exec_driver_sql("ANALYZE")
                measure("Postgres", recorder, size)


if __name__ == "__main__":
    main()
