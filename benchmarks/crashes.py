"""Kill `sla` with SIGKILL at random moments, and check that nothing is lost or counted twice.

A built-in Advisor and three sandboxed Workers decide from their contexts alone. Each Worker calls
the gateway and leaves a detached child. After each kill of `sla run --resume`, it checks that:

- no snapshot, score, logged result or settled call has gone or changed;
- no trial counts twice, and no candidate was measured twice;
- the ledger is at least what the scripted provider served, and within the budget;
- every descendant process is gone within 5 s.

Merging is on. A run that ends on its epochs must match an undisturbed one in every direction,
outcome, score, parent and merge, by tree hash. In long trials, Workers save broken edits and gains
that no later attempt can make again. Workers run in parallel, so one kill can count in several
phases. The seed fixes the agents and the draws, but what a kill hits also depends on the machine.

Needs Linux and the Postgres server's programs. From the project's folder:
python -m benchmarks.crashes --kills 200
"""

import argparse
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from itertools import count
from pathlib import Path

from tests.crash.agents import CHECKPOINT_SECONDS
from tests.crash.harness import Pace, Result, run_to_the_end
from tests.crash.launcher import launcher
from tests.support.databases import running_postgres

SECONDS_TO_STORE = 1.5  # a checkpoint, on a loaded machine
KINDS = [
    ("epochs", 5, "barrier"),
    ("trials", 45, "long"),
    ("trials", 30, "rolling"),
    ("trials", 45, "long"),
    ("epochs", 5, "barrier"),
    ("tokens", 40_000, "barrier"),  # a few epochs, as a killed call is charged at its reservation
]


def campaign(kills: int, first_seed: int, new_database: Callable[[Path], str]) -> None:
    """Run searches of each kind in turn, killing them, until `kills` kills have been made."""
    kill_phases: list[set[str]] = []
    endings: Counter[str] = Counter()
    outcomes: Counter[str] = Counter()
    kept, lost = list[float](), list[float]()

    def run(seed: int, **details: object) -> Result:
        with tempfile.TemporaryDirectory() as name, tempfile.TemporaryDirectory() as scratch:
            folder = Path(name)
            Path(scratch).chmod(0o711)
            db = new_database(folder)
            return run_to_the_end(launch, folder, db, Path(scratch), seed=seed, **details)

    with launcher() as launch:
        for seed in count(first_seed):
            rule, limit, schedule = KINDS[(seed - first_seed) % len(KINDS)]
            budget = {rule: limit}
            if rule == "epochs":
                undisturbed = run(seed, budget=budget)
            disturbance = {"pace": undisturbed.pace, "most_kills": kills - len(kill_phases)}
            if schedule == "long":
                disturbance |= {"long": True, "pace": Pace(undisturbed.pace.start_up, epoch=5)}
            else:
                disturbance |= {"schedule": schedule}
            killed = run(seed, budget=budget, **disturbance)
            kept, lost = kept + killed.gains_kept, lost + killed.gains_lost
            assert killed.state.runs[0].stop_reason == killed.state.reason_for(rule, limit)
            assert rule != "epochs" or killed.state.lineage() == undisturbed.state.lineage()
            assert max(lost, default=0) <= CHECKPOINT_SECONDS + SECONDS_TO_STORE, "a gain was lost"
            kill_phases += killed.kills
            endings[f"{schedule}, {rule}"] += 1
            outcomes.update(trial.outcome for trial in killed.state.trials)
            outcomes.update(f"merge {offer.outcome}" for offer in killed.state.offers)
            print(f"  seed {seed}: {len(killed.kills)} kills, ended on {rule}", flush=True)
            if len(kill_phases) == kills:
                break

    print(f"  {kills} kills and no fault; runs: {dict(endings)}; trials: {dict(outcomes)}")
    print(
        f"  in long trials, with checkpoints every {CHECKPOINT_SECONDS} s: {len(kept)} gains kept, "
        f"{len(lost)} lost, of which the oldest had stood for {max(lost, default=0):.2f} s"
    )
    for phase, times in sorted(Counter(phase for kill in kill_phases for phase in kill).items()):
        print(f"  {times:5} {phase}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=200, help="on each database")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--only", choices=["sqlite", "postgres"])
    options = parser.parse_args()
    began = time.monotonic()
    if options.only != "postgres":
        print("SQLite")
        campaign(options.kills, options.seed, lambda folder: str(folder / "sla.db"))
    if options.only != "sqlite":
        print("Postgres")
        with running_postgres() as server:
            campaign(options.kills, options.seed, lambda _: server.new_database())
    print(f"{time.monotonic() - began:.0f} s")


if __name__ == "__main__":
    main()
