"""Compare a real run that goes on from 1,000 stored trials with one that does from 100,000.

From the project's folder: python -m benchmarks.endurance
"""

import argparse
import statistics
import time
from contextlib import closing
from itertools import count, pairwise

import psutil

from benchmarks.measuring import SLA, Script, cost_of, new_project
from orchestrator.config.load import load_run_spec
from orchestrator.engine.stored_settings import stored_form
from orchestrator.store.database import Database
from orchestrator.store.lease import release_lease
from tests.store.histories import TRIALS, WORKERS, Recorder
from tests.support.projects import Project
from tests.support.provider import ScriptedProvider

STORED = (1_000, 100_000)
RESUMES = 5
# The Advisor's first context holds stored trials, whose proposals and reports are this long.
WORDY = "many words " * 100


def store_a_run(project: Project, provider, trials: int) -> None:
    config = project.configure(
        advisor={"agent": "builtin"},
        workers={"agent": "rewrite", "count": WORKERS, "trials": TRIALS},
        provider=provider,
        search={"stall_epochs": 1_000_000},  # the stored scores are not the real judge's
        budget={"tokens": "10B"},
    )
    run_spec = load_run_spec(config)
    with closing(Database(project.db, create=True)) as database:
        recorder = Recorder(database, seed=run_spec.task.seed, settings=stored_form(run_spec))
        recorder.fill(trials, WORDY)
        release_lease(database, recorder.lease)


def measure(stored: int, further: int) -> dict[str, float]:
    replies, processes, memory = Script(WORKERS, count(stored + 1)), [], []

    def script(request):
        if len(replies.asked) % 20 == 0:
            memory.append(psutil.Process(processes[-1].pid).memory_info().rss / 2**20)
        return replies(request)

    def resume(trials: int) -> float:
        """Resume the run up to `trials`, and return the time to its first model call."""
        replies.asked.clear(), memory.clear()
        began, limit = time.monotonic(), f"budget.trials={trials}"
        cost_of([*SLA, "resume", "r", "--db", project.db, "--set", limit], processes.append)
        return replies.asked[0][0] - began

    with new_project() as project, ScriptedProvider(script) as provider:
        store_a_run(project, provider, stored)
        resumes = [resume(stored + n + 1) for n in range(RESUMES)]
        resume(stored + further)
        [context] = project.column(
            "SELECT max(length(text)) FROM v_contexts WHERE role = 'advisor'"
        )

    times, asked = replies.trials, replies.asked
    to_a_plan = [after - before for (before, _), (after, plans) in pairwise(asked) if plans]
    return {
        "A trial, ms": 1000 * (times[-1] - times[0]) / (len(times) - 1),
        "From an epoch's last trial to the Advisor's call, ms": 1000 * statistics.median(to_a_plan),
        "A resume, to its first call, ms": 1000 * statistics.median(resumes),
        f"The daemon's memory after {further // 5:,} more trials, MiB": memory[len(memory) // 5],
        f"... and after {further:,}, MiB": memory[-1],
        "The Advisor's largest context, task and code included, KB": context / 1000,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--further", type=int, default=1000, help="real trials at each size")
    further = parser.parse_args().further
    short, long = (measure(stored, further) for stored in STORED)
    print(f"| Stored trials | {STORED[0]:,} | {STORED[1]:,} | Ratio |\n|---|--:|--:|--:|")
    for name, first in short.items():
        print(f"| {name} | {first:,.0f} | {long[name]:,.0f} | {long[name] / first:.2f} |")


if __name__ == "__main__":
    main()
