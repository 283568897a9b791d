"""Measure how busy 15 Workers are with barrier and rolling epochs, for log-normal trial times.

From the project's folder: python -m benchmarks.rolling
"""

import argparse
import random
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import count
from pathlib import Path

import structlog

from tests.support.projects import Project, fenced, is_advisor, plan
from tests.support.provider import Reply, ScriptedProvider

WORKERS, TRIALS, SIGMA = 15, 3, 1.0


def measure(schedule: str, trials: int, median: float) -> str:
    rng, scores = random.Random(1), count(1)
    calls: list[tuple[float, float]] = []

    def answer(request):
        if is_advisor(request):
            return Reply(plan(*(f"idea-{n}" for n in range(WORKERS))), delay=median)
        delay = median * rng.lognormvariate(0, SIGMA)
        calls.append((time.monotonic(), delay))
        return Reply(fenced(next(scores)), delay=delay)

    with tempfile.TemporaryDirectory() as name, ScriptedProvider(answer) as provider:
        project = Project(Path(name), f"{name}/sla.db", None)
        project.run(
            advisor={"agent": "builtin"},
            workers={"agent": "rewrite", "count": WORKERS, "trials": TRIALS},
            provider=provider,
            search={"schedule": schedule},
            budget={"trials": trials, "tokens": "1B"},
        )
        [plans] = project.column("SELECT count(*) FROM v_calls WHERE role = 'advisor'")

    # Up to the last trial's start: after it, Workers are idle only because the budget has ended.
    first, last = calls[0][0], calls[-1][0]
    busy = sum(min(delay, last - start) for start, delay in calls) / (WORKERS * (last - first))
    rate = 60 * len(calls) / (last - first)
    return f"| `{schedule}` | {busy:.1%} | {rate:.0f} | {plans / len(calls):.4f} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=450)
    parser.add_argument("--median", type=float, default=3.0, help="seconds; also a plan's time")
    options = parser.parse_args()
    structlog.configure(wrapper_class=structlog.make_filtering_bound_logger("error"))
    print(
        "| Schedule | Workers busy | Trials a minute | Advisor calls a trial |\n|---|--:|--:|--:|"
    )
    with ThreadPoolExecutor() as pool:  # both mostly wait
        schedules = ("barrier", "rolling")
        for row in pool.map(lambda each: measure(each, options.trials, options.median), schedules):
            print(row)


if __name__ == "__main__":
    main()
