"""Compare the measures beside a load on every core, on a task that `sla init` writes.

For each measure, a real run gets challengers that in turn do the same work and 2% less.
From the project's folder: python -m benchmarks.measures [MEASURE...]
"""

import json
import sys
import tempfile
from pathlib import Path
from statistics import fmean, stdev

import orchestrator
from benchmarks.measuring import busy_cores
from orchestrator.scaffold import ProjectOptions, init

GAINS = 2
PROJECT = {
    "Makefile": "bench: bench.c work.c\n\tcc -O1 -o bench bench.c work.c\n",
    "bench.c": """
        #include <stdio.h>
        #include <stdlib.h>
        unsigned work(unsigned);
        int main(void) { printf("%u\\n", work(atoi(getenv("SLA_SEED")))); }
    """,
    "work.c": """
        unsigned work(unsigned x) {
            volatile unsigned wasted = 0;
            for (int i = 0; i < 10000000; i++) wasted += x;
            return x * x;
        }
    """,
}
WORKER = """
import os, re
epoch, code = int(os.environ["SLA_EPOCH"]), open("work.c").read()
if epoch % 2 == 0:
    code = re.sub(r"(?<=i < )\\d+", lambda count: str(int(int(count[0]) * 0.98)), code)
open("work.c", "w").write(f"{code}// {epoch}\\n")
"""


def search(folder: Path, measure: str) -> str:
    """Run the search with one measure, and return its row of the table."""
    task, db = folder / measure, f"sqlite:///{folder}/{measure}.db"
    options = {"bench": "./bench", "same_output": True, "measure": measure}
    init(task, ProjectOptions(folder / "project", ["work.c"], ignore=["/bench"], **options))
    worker = {"agent": "command", "command": ["python3", "-c", WORKER], "count": 1, "trials": 1}
    settings = {"advisor": {"agent": "none"}, "workers": worker, "budget": {"trials": 2 * GAINS}}
    (task / "run.yaml").write_text(json.dumps({"task": ".", **settings}))
    orchestrator.run(task / "run.yaml", name=measure, db=db)
    with orchestrator.Records(db) as records:
        repeats = "SELECT score FROM v_measurements WHERE candidate = 0 AND purpose = 'repeat'"
        seed = records.sql(repeats).rows
        duels = records.sql("SELECT epoch, duel FROM v_trials").rows
    scores = [score for (score,) in seed]
    won = [epoch % 2 for epoch, duel in duels if duel == "won"]
    noise = f"{100 * stdev(scores) / fmean(scores):.2g}% of {len(scores)} scores"
    return f"| `{measure}` | {noise} | {won.count(0)} of {GAINS} | {won.count(1)} of {GAINS} |"


def main(*measures: str) -> None:
    print("| Measure | The seed's deviation | 2% gains that won | Equal ones that won |")
    with tempfile.TemporaryDirectory() as folder, busy_cores():
        (project := Path(folder, "project")).mkdir()
        for name, text in PROJECT.items():
            (project / name).write_text(text)
        for measure in measures or ("wall", "cpu", "instructions"):
            print(search(Path(folder), measure), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
