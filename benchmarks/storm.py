"""Run eight Workers against a provider that fails a third of the time, and check what that costs.

From the project's folder: python -m benchmarks.storm --minutes 30
"""

import argparse
import math
import time

from benchmarks.measuring import new_project
from tests.support.storm import WORKERS, run_through_a_storm

TRIALS_A_MINUTE = 6.5  # at a pace of 1, with the storm
FULL_PACE_MINUTES = 15  # a shorter run has faster replies and shorter spells, so that it meets some


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=30, help="roughly; it ends on its trials")
    parser.add_argument("--agent", choices=["builtin", "codex", "claude"], default="builtin")
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    pace = min(max(options.minutes / FULL_PACE_MINUTES, 0.25), 1)
    trials = WORKERS * math.ceil(options.minutes * TRIALS_A_MINUTE / pace / WORKERS)

    began = time.monotonic()
    with new_project() as project:
        result = run_through_a_storm(
            project, agent=options.agent, seed=options.seed, trials=trials, pace=pace
        )
    storm = result.storm
    print(f"{options.agent}, seed {options.seed}: {(time.monotonic() - began) / 60:.1f} minutes")
    print(f"It ended on its {trials} trials, and none was lost: {result.outcomes}")
    print(f"{storm.faults.total()} faults in up to {storm.spells} spells: {dict(storm.faults)}")
    print(f"The ledger has {result.tokens:,} tokens, and the provider served {result.served:,}")
    print(
        f"Estimated: {result.estimated / result.tokens:.2%} of the ledger, for probes and "
        f"{result.estimated_calls} of {result.calls:,} calls"
    )


if __name__ == "__main__":
    main()
