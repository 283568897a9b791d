"""Count how often a `builtin` Worker with a small real model changes a file, and gains.

Every trial starts from the seed, with no Advisor. From the project's folder:
python -m benchmarks.local_worker --trials 8
"""

import argparse
import json
from collections import Counter

from benchmarks.measuring import SLA, cost_of, new_project


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-1.7B-Instruct")
    parser.add_argument("--trials", type=int, default=8)
    parser.add_argument("--db", help="keep the run, for `sla show`, in this new database")
    options = parser.parse_args()
    model = {"context_tokens": 4096, "max_output_tokens": 512, "temperature": 0.7}
    config = {
        "task": "count-primes",
        "model": {"api": "local", "name": options.model, **model},
        "advisor": {"agent": "none"},
        # The cap allows about four calls, so a briefing would at once tell the Worker to finish.
        "workers": {"agent": "builtin", "count": 1, "trials": 1, "tokens": "8k", "briefing": False},
        "search": {"best_of_n": True},
        "budget": {"epochs": options.trials, "tokens": "100M"},
    }
    with new_project() as project:
        project.db = options.db or project.db
        file = project.write("run.yaml", json.dumps(config))
        cost = cost_of([*SLA, "run", file, "--name", "r", "--db", project.db])
        [seed] = project.column("SELECT score FROM v_candidates WHERE candidate = 0")
        trials = project.rows("SELECT trial, outcome, candidate, score FROM v_trials ORDER BY 1")

    ratios = {trial: seed / score for trial, _, _, score in trials if score}
    for trial, outcome, _, _ in trials:
        print(f"{trial:3} {outcome}" + (f", {ratios[trial]:.2f} x" if trial in ratios else ""))
    print(f"{options.model} on count-primes: {dict(Counter(row[1] for row in trials))}")
    print(f"Changed a file, which was judged: {sum(row[2] is not None for row in trials)}")
    print(f"Valid: {len(ratios)}")
    print(f"Better than the seed by over 20%: {sum(ratio > 1.2 for ratio in ratios.values())}")
    print(f"{cost.tree_cpu / 60:.1f} minutes of CPU, in {cost.seconds / 60:.1f} minutes")


if __name__ == "__main__":
    main()
