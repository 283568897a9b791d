"""Compare `sla check` on other tools' examples with the score that each tool gives the seed.

    python -m benchmarks.imported_examples PYTHON TOOL=CHECKOUT... [--only PATTERN] [--timeout 2m]

TOOL is openevolve, skydiscover, shinka or coral. PYTHON runs the tools' code, and needs numpy,
scipy, pyyaml, omegaconf, dacite and openai. The examples are those that need nothing more.
"""

import argparse
import json
import math
import re
import subprocess
from pathlib import Path

from evaluators.settings import InputError
from orchestrator.api.check import check

GEOMETRY = [
    *("circle_packing_rect", "heilbronn_triangle", "heilbronn_convex/13", "heilbronn_convex/14"),
    *("hexagon_packing/11", "hexagon_packing/12"),
]
DISTANCES = ["minimizing_max_min_dist/2", "minimizing_max_min_dist/3"]
ADRS = ["ADRS/prism", "ADRS/txn_scheduling"]
CORAL_MATH = [
    *(name.replace("/", "_") for name in GEOMETRY),
    *(f"{name.replace('/', '_')}d" for name in DISTANCES),
    *(f"{nth}_autocorr_ineq" for nth in ("first", "second", "third")),
    *("circle_packing", "erdos_min_overlap", "signal_processing", "sums_diffs_finite_sets"),
]
EXAMPLES = {
    "openevolve": [
        *(f"alphaevolve_math_problems/{n}" for n in [*GEOMETRY, *DISTANCES, "kissing_number"]),
        *("circle_packing", "circle_packing_with_artifacts", "function_minimization"),
        *("claude_code_quickstart", "background_blur", "k_module_problem", "signal_processing"),
    ],
    "skydiscover": [
        *(f"math/{n}" for n in [*GEOMETRY, *DISTANCES, "circle_packing", "signal_processing"]),
        *ADRS,
    ],
    "shinka": ["circle_packing", "game_2048", "sine_approx_headless"],
    "coral": [*(f"math/{n}" for n in CORAL_MATH), "circle_packing", "kernel_builder", *ADRS],
}
REPEATS = 6  # of the tool's own evaluation, where its first score is not ours


def own_score(python, tool, checkout, example):
    """Return the score that the tool's own code gives to an example's seed."""
    command = [python, "-B", Path(__file__).with_name("own_score.py"), tool, checkout, example]
    ran = subprocess.run(command, capture_output=True, text=True, check=True)
    return json.loads(ran.stdout.splitlines()[-1])


def compare(python, tool, checkout, name, timeout):
    """Return the table's cells for one example."""
    example = f"{'benchmarks' if tool == 'skydiscover' else 'examples'}/{name}"
    try:
        overrides = [f"imported.task.evaluator.timeout={timeout}"] if timeout else []
        ours = check(checkout / example, quick=True, overrides=overrides)
    except InputError as error:
        return f"refused: {error}"
    own = [own_score(python, tool, checkout, example)]
    if own[0] == ours.score or math.isclose(own[0] or math.nan, ours.score or math.nan):
        theirs = "the same"
    else:
        own += [own_score(python, tool, checkout, example) for _ in range(REPEATS - 1)]
        theirs = ", ".join("none" if score is None else f"{score:.6g}" for score in own)
    score = f"{ours.score:.6g}" if ours.valid else f"{ours.outcome}: {ours.feedback!r:.200}"
    return " | ".join([ours.integrity, score, theirs, *ours.warnings])


def main():
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("python")
    parser.add_argument("checkouts", nargs="+")
    parser.add_argument("--only", default="")
    parser.add_argument("--timeout", help="for each evaluation, in place of the example's own")
    arguments = parser.parse_args()
    print("tool | example | judge | sla check | the tool's own")
    for tool, checkout in (each.split("=", 1) for each in arguments.checkouts):
        for name in filter(re.compile(arguments.only).search, EXAMPLES[tool]):
            row = compare(arguments.python, tool, Path(checkout).resolve(), name, arguments.timeout)
            print(f"{tool} | {name} | {row}", flush=True)


if __name__ == "__main__":
    main()
