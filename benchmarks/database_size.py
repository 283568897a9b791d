"""Measure how much each trial adds to the database, with a 100 KB program and one-line edits."""

import argparse
import os
import random
import tempfile
from contextlib import nullcontext
from pathlib import Path

from tests.store.dumps.write import connected
from tests.support.databases import running_postgres
from tests.support.projects import Project, is_advisor, plan
from tests.support.provider import ScriptedProvider

PROGRAM_BYTES, WARM_UP = 100_000, 12
SQLITE_SIZE = "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"
POSTGRES_SIZE = """SELECT sum(pg_total_relation_size(oid)) FROM pg_class
    WHERE relkind = 'r' AND relnamespace = 'public'::regnamespace"""


class Editor:
    """Plays a model that raises one term of a large program in each trial."""

    def __init__(self, whole_files: bool) -> None:
        self._random, self._whole_files = random.Random(0), whole_files
        self._lines = ["def value():\n", "    total = 0\n", "    return total\n"]
        while len(self.program) < PROGRAM_BYTES:
            self._lines.insert(-1, f"    total += 1  # {self._random.randbytes(12).hex()}\n")

    @property
    def program(self) -> str:
        return "".join(self._lines)

    def __call__(self, request) -> str:
        if is_advisor(request):
            return plan("raise a term")
        place = self._random.randrange(2, len(self._lines) - 1)
        old = self._lines[place]
        new = self._lines[place] = old.replace("+= ", "+= 1 + ")
        if self._whole_files:
            return f"```python\n{self.program}```"
        return f"solution.py\n<<<<<<< SEARCH\n{old}=======\n{new}>>>>>>> REPLACE\n"


def size_of(db: str) -> int:
    """Return the bytes that a database's tables and indexes take."""
    with connected(db) as connection:
        if db.startswith("postgres"):
            return int(connection.execute(POSTGRES_SIZE).fetchone()[0])
        return connection.execute(SQLITE_SIZE).fetchone()[0]


def growth_per_trial(project: Project, trials: int, whole_files: bool = False) -> float:
    editor = Editor(whole_files)
    project.write("task/seed/solution.py", editor.program)
    with ScriptedProvider(editor) as provider:
        project.run(
            provider=provider,
            model={"max_output_tokens": 64_000},
            advisor={"agent": "builtin"},
            workers={"agent": "rewrite", "count": 1, "trials": 3},
            budget={"trials": WARM_UP, "tokens": "1000M"},
        )
        before = size_of(project.db)
        status = project.resume(f"budget.trials={WARM_UP + trials}")
    assert status.outcomes == {"kept": WARM_UP + trials}, status.outcomes
    assert (
        min(project.column("SELECT length(text) FROM v_contexts WHERE trial > 0")) > PROGRAM_BYTES
    )
    return (size_of(project.db) - before) / trials


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=100)
    trials = parser.parse_args().trials
    print("| KB a trial | Replies with edits | Replies with whole files |\n|---|---|---|")
    for kind in ("SQLite", "Postgres"):
        figures = []
        with running_postgres() if kind == "Postgres" else nullcontext() as postgres:
            for whole_files in (False, True):
                with tempfile.TemporaryDirectory() as folder:
                    os.environ["SLA_SCRATCH"] = scratch = str(Path(folder, "scratch"))
                    db = postgres.new_database() if postgres else str(Path(folder, "sla.db"))
                    project = Project(Path(folder), db, scratch)
                    figures.append(growth_per_trial(project, trials, whole_files) / 1000)
        print(f"| {kind} | {figures[0]:.1f} | {figures[1]:.1f} |", flush=True)


if __name__ == "__main__":
    main()
