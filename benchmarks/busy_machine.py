"""Measure how often duels promote with real timings, beside a load on every core.

From the project's folder: python -m benchmarks.busy_machine

The load starts and stops at random; `--no-load` is for a machine that is busy already. Each
challenger is a trial of a best-of-N run, so each one meets the seed.
"""

import argparse
from contextlib import nullcontext

import structlog

from benchmarks.measuring import busy_cores, new_project
from tests.support.provider import ScriptedProvider

STEPS = 3_000_000
PROGRAM = "def value():\n    for _ in range({steps}):  # {number}\n        pass\n    return 1\n"
LOAD = """
import random, time
while True:
    until = time.monotonic() + random.uniform(0.2, 3)
    while time.monotonic() < until:
        pass
    time.sleep(random.uniform(0, 0.5))
"""


def measure(saving: float, challengers: int) -> str:
    steps = round(STEPS * (1 - saving))
    # The first is the best from then on, and so far ahead that duels with it take no time.
    programs = [PROGRAM.format(steps=steps if n else 0, number=n) for n in range(challengers + 1)]
    replies = (f"```\n{program}```" for program in programs)
    with new_project() as project, ScriptedProvider(lambda request: next(replies)) as provider:
        project.judge("return candidate.seconds", noisy=True)
        task = project.folder / "task/task.yaml"
        task.write_text(task.read_text().replace("maximize", "minimize"))
        project.write("task/seed/solution.py", PROGRAM.format(steps=STEPS, number="seed"))
        project.run(
            workers={"agent": "rewrite", "count": 1, "trials": len(programs)},
            provider=provider,
            search={"best_of_n": True},
            budget={"trials": len(programs), "tokens": "1B"},
        )
        [(won, lost, rounds)] = project.rows(
            """SELECT sum(verdict = 'won'), sum(verdict = 'lost'), avg(rounds)
            FROM v_duels WHERE incumbent = 0 AND candidate > 1"""
        )
        [noise] = project.column("SELECT spread / score FROM v_candidates WHERE candidate = 0")
    return f"| {saving:.0%} | {challengers} | {won} | {lost} | {rounds:.1f} | {noise:.0%} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--better", type=int, default=30)
    parser.add_argument("--equal", type=int, default=60)
    parser.add_argument("--no-load", action="store_true")
    options = parser.parse_args()
    structlog.configure(wrapper_class=structlog.make_filtering_bound_logger("error"))
    print("| Less work | Challengers | Won | Lost | Rounds | Noise |\n|--:|--:|--:|--:|--:|--:|")
    with nullcontext() if options.no_load else busy_cores(LOAD):
        for saving, challengers in ((0.2, options.better), (0, options.equal)):
            if challengers:
                print(measure(saving, challengers), flush=True)


if __name__ == "__main__":
    main()
